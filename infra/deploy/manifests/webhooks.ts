import type { Cluster } from '../../../lib/fleet/definition.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import { PHASES, type Phase } from '../../../lib/fleet/plan.ts';
import {
  CONFIGURATION_TYPES,
  configurationName,
  lateConfigurationName,
  MANAGED_BY,
} from '../../../lib/installation/names.ts';
import type { Target } from '../../../lib/installation/url.ts';
import { webhookPath } from '../../../lib/installation/url.ts';
import { allOfSelectors } from '../../../lib/kubernetes/selector.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { UserError } from '../../input/diagnostics.ts';
import { storedLength } from '../../prefilter/condition.ts';
import { newestRouteKey } from '../../project/route-key.ts';
import { namespaceCondition, namespaceExclusion, statusConditions, systemConditions } from './exclusions.ts';
import type { LayoutEntry, WrittenEntry } from './layout.ts';
import { layoutOf, writtenEntries } from './layout.ts';
import { platformMarks } from './platforms.ts';

/** `kubectl apply` keeps a copy in an annotation, which may have 262,144 bytes and writes each `&` in six. */
const MAX_CONFIGURATION_BYTES = 200_000;

export interface WebhookConfiguration extends KubernetesObject {
  webhooks: Record<string, unknown>[];
}

/** One that has no entries is written too, so that a plain `kubectl apply` removes the entries of an earlier release. */
export function webhookConfigurations(
  fleet: Fleet,
  cluster: Cluster,
  target: Target,
  urlToken: string | undefined,
): WebhookConfiguration[] {
  const settings = sparingEndpoint(cluster, target);
  const own = layoutOf(fleet, cluster);
  return PHASES.flatMap((phase) => {
    const webhookOf = ({ entry, index, scope, isLate }: WrittenEntry): Record<string, unknown> => ({
      name: `${phase}${index === 0 ? '' : `-${index + 1}`}${isLate ? '.late' : ''}.pratique.internal`,
      clientConfig: clientConfig(target, pathOf(phase, cluster, target, urlToken, scope)),
      rules: entry.rules,
      ...selection(entry, settings),
      failurePolicy: entry.failurePolicy,
      timeoutSeconds: own.layout.timeoutSeconds,
      sideEffects: entry.sideEffects ? 'NoneOnDryRun' : 'None',
      admissionReviewVersions: ['v1', 'v1beta1'],
      ...(phase === 'mutate' && { reinvocationPolicy: entry.reinvoked ? 'IfNeeded' : 'Never' }),
    });
    const named = (name: (index: number) => string, entries: WrittenEntry[]): WebhookConfiguration[] =>
      cutBySize(entries.map(webhookOf)).map((part, index) => configurationOf(phase, name(index), cluster, part));
    const written = writtenEntries(own, phase);
    const first = written.filter(({ isLate }) => !isLate);
    const late = written.filter(({ isLate }) => isLate);
    const hasLate = late.length > 0 || (phase === 'mutate' && cluster.prefilter && cluster.enforcement !== 'audit');
    return [...named(configurationName, first), ...(hasLate ? named(lateConfigurationName, late) : [])];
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
    const size = storedLength(JSON.stringify(webhook));
    if (bytes + size > MAX_CONFIGURATION_BYTES && bytes > 0) {
      parts.push([]);
      bytes = 0;
    }
    parts.at(-1)?.push(webhook);
    bytes += size;
  }
  return parts;
}

/** Only API Gateway has routes, and no Service leads straight to it. */
export function pathOf(
  phase: Phase,
  cluster: Cluster,
  target: Target,
  token: string | undefined,
  scope: string,
): string {
  return webhookPath(phase, cluster.name, token, target.service ? undefined : newestRouteKey(cluster), scope);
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

function selection(entry: LayoutEntry, cluster: Cluster): object {
  const { namespaceSelector, missingNamespaces, excludedNamespaceDeletes = false, matchPolicy, rules, extras } = entry;
  const matchConditions = [...systemConditions(cluster, rules, extras), ...statusConditions(rules, extras)];
  const prefilter = entry.prefilter ? [{ name: 'prefilter', expression: entry.prefilter.expression }] : [];
  if (missingNamespaces || excludedNamespaceDeletes) {
    return {
      matchPolicy,
      matchConditions: [...matchConditions, namespaceCondition(cluster, excludedNamespaceDeletes), ...prefilter],
    };
  }
  return {
    matchPolicy,
    namespaceSelector: allOfSelectors(namespaceExclusion(cluster), namespaceSelector),
    matchConditions: [...matchConditions, ...prefilter],
  };
}
