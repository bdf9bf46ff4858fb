import { type Cluster, failurePolicyOf, timeoutSecondsOf } from '../../../lib/fleet/definition.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import { PHASES, type Phase, type PlannedPolicy } from '../../../lib/fleet/plan.ts';
import { CONFIGURATION_TYPES, configurationName, MANAGED_BY } from '../../../lib/installation/names.ts';
import type { Target } from '../../../lib/installation/url.ts';
import { webhookPath } from '../../../lib/installation/url.ts';
import { allOfSelectors } from '../../../lib/kubernetes/selector.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { changesCluster } from '../../../lib/policy/needs.ts';
import { isReinvoked } from '../../../lib/policy/policy.ts';
import { UserError } from '../../input/diagnostics.ts';
import { cutEntries } from './entries.ts';
import { namespaceCondition, namespaceExclusion, statusConditions, systemConditions } from './exclusions.ts';
import { acceptedRules, platformMarks } from './platforms.ts';
import { webhookRules } from './rules.ts';
import { encodeScopes } from './scopes.ts';

/** API Gateway takes 10,240 bytes of request line and headers, and the API server's headers need some. */
const MAX_PATH_LENGTH = 9000;

/** `kubectl apply` keeps a copy in an annotation, which may have 262,144 bytes and writes each `&` in six. */
const MAX_CONFIGURATION_BYTES = 200_000;

export interface WebhookConfiguration extends KubernetesObject {
  webhooks: Record<string, unknown>[];
}

/** At least one of each kind, even with no entries, so that applying them removes the entries of an earlier release. */
export function webhookConfigurations(
  fleet: Fleet,
  cluster: Cluster,
  target: Target,
  urlToken: string | undefined,
): WebhookConfiguration[] {
  const settings = sparingEndpoint(cluster, target);
  // The build adds this to the fleet file's entry, and a plan's digest covers it.
  const built = { hasLiveState: fleet.cluster(cluster.name)?.hasLiveState, ...cluster };

  return PHASES.flatMap((phase) => {
    const plan = fleet.plan(built, phase);
    const entries = cutEntries(plan);
    const scopes = encodeScopes(plan, fleet.plan(built, 'mutate'), entries);
    const webhooks = entries.flatMap((entry, index) => {
      const wanted = entry.flatMap(({ policy }) => policy.match.rules);
      const rules = webhookRules(
        acceptedRules(wanted, cluster.platform, fleet.definition.customGroups),
        cluster.sendSecrets,
      );
      if (rules.length === 0) return [];
      const path = webhookPath(phase, cluster.name, urlToken, scopes[index]);
      if (path.length > MAX_PATH_LENGTH) {
        throw new UserError(
          `cluster "${cluster.name}" has ${plan.policies.length} policies to ${phase}, more than a webhook's URL can name`,
          'merge some of them',
        );
      }
      const name = `${phase}${index === 0 ? '' : `-${index + 1}`}.pratique.internal`;
      return {
        name,
        clientConfig: clientConfig(target, path),
        rules,
        ...selection(entry, phase, settings),
        ...behaviour(entry, phase, cluster),
      };
    });
    return cutBySize(webhooks).map((part, index) => configurationOf(phase, configurationName(index), cluster, part));
  });
}

export function configurationOf(
  phase: Phase,
  name: string,
  { platform }: Cluster,
  webhooks: WebhookConfiguration['webhooks'],
): WebhookConfiguration {
  const marks = platformMarks(platform);
  const metadata = { name, labels: { ...MANAGED_BY, ...marks }, ...(marks && { annotations: marks }) };
  return { ...CONFIGURATION_TYPES[phase], metadata, webhooks };
}

/** The endpoint's own Pods must be able to start while it is down. */
export function sparingEndpoint(cluster: Cluster, { service }: Target): Cluster {
  return service
    ? { ...cluster, excludeNamespaces: [...(cluster.excludeNamespaces ?? []), service.namespace] }
    : cluster;
}

function cutBySize<T>(webhooks: readonly T[]): T[][] {
  const parts: T[][] = [[]];
  let bytes = 0;
  for (const webhook of webhooks) {
    const size = JSON.stringify(webhook).length;
    if (bytes + size > MAX_CONFIGURATION_BYTES && bytes > 0) {
      parts.push([]);
      bytes = 0;
    }
    parts.at(-1)?.push(webhook);
    bytes += size;
  }
  return parts;
}

export function clientConfig({ baseUrl, service, ca }: Target, path: string): object {
  if (service && !/^(\/[a-z0-9]+((-+|\.)[a-z0-9]+)*)+$/.test(path)) {
    throw new UserError(
      "the cluster's name or URL token cannot stand in the path of a Service reference",
      'use only lower-case letters, digits and inner "-"',
    );
  }
  return {
    ...(service ? { service: { ...service, path } } : { url: baseUrl + path }),
    ...(ca && { caBundle: Buffer.from(ca).toString('base64') }),
  };
}

/** All policies of an entry have the same selector. */
function selection(entry: readonly PlannedPolicy[], phase: Phase, cluster: Cluster): object {
  const { namespaceSelector, missingNamespaces, excludedNamespaceDeletes = false } = entry[0]?.policy.match ?? {};
  const matchPolicy = entry.every(({ policy }) => policy.match.matchPolicy === 'Exact') ? 'Exact' : 'Equivalent';
  const rules = entry.flatMap(({ policy }) => policy.match.rules);
  const matchConditions = [...systemConditions(cluster, rules, phase), ...statusConditions(rules)];
  if (missingNamespaces || excludedNamespaceDeletes) {
    return {
      matchPolicy,
      matchConditions: [...matchConditions, namespaceCondition(cluster, excludedNamespaceDeletes)],
    };
  }
  return {
    matchPolicy,
    namespaceSelector: allOfSelectors(namespaceExclusion(cluster), namespaceSelector),
    matchConditions,
  };
}

function behaviour(entry: readonly PlannedPolicy[], phase: Phase, cluster: Cluster): object {
  const creates = entry.some(({ policy }) => policy.reads.some(changesCluster));
  // A handler cannot tell a second call from a first, so one policy that must not run twice decides for its entry.
  const reinvoked = entry.every(({ policy }) => isReinvoked(policy));
  return {
    failurePolicy: failurePolicyOf(cluster),
    timeoutSeconds: timeoutSecondsOf(cluster),
    sideEffects: creates ? 'NoneOnDryRun' : 'None',
    admissionReviewVersions: ['v1', 'v1beta1'],
    ...(phase === 'mutate' && { reinvocationPolicy: reinvoked ? 'IfNeeded' : 'Never' }),
  };
}
