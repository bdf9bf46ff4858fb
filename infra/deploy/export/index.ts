// A cluster's CEL validations as native policies: a backstop for when the endpoint gives no answer.

import { type Cluster, cappedEnforcement, type Exception } from '../../../lib/fleet/definition.ts';
import { inForceIn, policiesOf } from '../../../lib/fleet/exceptions.ts';
import { MANAGED_BY } from '../../../lib/installation/names.ts';
import type { Rule } from '../../../lib/kubernetes/rule.ts';
import { allOfSelectors } from '../../../lib/kubernetes/selector.ts';
import { matchesPodCreation } from '../../../lib/policy/workloads.ts';
import { digest } from '../../../lib/support/digest.ts';
import type { NativeForm } from '../../languages/language.ts';
import { appliesTo, type ConfiguredPolicy } from '../../project/configured-policies.ts';
import type { Project } from '../../project/project.ts';
import { namespaceExclusion, systemConditions } from '../manifests/exclusions.ts';
import { webhookRules } from '../manifests/rules.ts';
import { coveredBy } from './cel-text.ts';
import { exportExpressions, NotExportable } from './expressions.ts';
import { type Variant, variantsOf } from './variants.ts';

export interface Export {
  objects: object[];
  /** The names of the policies that are in `objects`. */
  exported: string[];
  /** What was left out or weakened. */
  notes: { policy: string; text: string }[];
  /** Those that the objects hold. A native policy has no clock, so they outlive their expiry. */
  exceptions: Exception[];
}

/** Tells exported objects from all others, for `kubectl apply --prune` and `kubectl delete`. */
export const EXPORT_LABEL = 'app.kubernetes.io/component=pratique-export';

const API_VERSION = 'admissionregistration.k8s.io/v1';
const ACTIONS = { audit: 'Audit', warn: 'Warn', deny: 'Deny' };
const MAX_CONDITIONS = 64;

export function exportPolicies(project: Project, cluster: Cluster, now: Date): Export {
  const result: Export = { objects: [], exported: [], notes: [], exceptions: [] };
  const current = inForceIn(project.fleet.value.exceptions, cluster, now);
  const policies = project.policies.filter((one) => appliesTo(one, cluster));
  const mutatesPods = policies.some(
    ({ instance, match }) => instance.traits.phase === 'mutate' && matchesPodCreation(match),
  );
  const counts = new Map<string, number>();
  // The Pod policy's own form stands for its autogen copies.
  for (const configured of policies.filter(({ instance }) => !instance.autogen)) {
    const policy = configured.policy.name;
    const form = configured.instance.native;
    const note = (text: string): void => {
      if (!result.notes.some((other) => other.policy === policy && other.text === text))
        result.notes.push({ policy, text });
    };
    try {
      if (configured.instance.traits.phase === 'mutate') throw new NotExportable('it is a mutation');
      if (typeof form === 'string') throw new NotExportable(form);
      const exceptions = current.filter((exception) => policiesOf(exception).includes(policy));
      if (exceptions.some(({ workloads, checks, images }) => workloads ?? checks ?? images))
        note('is exported with its exceptions for workloads, checks or images widened to their whole namespaces');
      for (const specs of variantsOf(configured, form, mutatesPods, note).map((variant) =>
        specsOf(configured, form, variant, cluster, exceptions, note),
      )) {
        counts.set(policy, (counts.get(policy) ?? 0) + 1);
        result.objects.push(...objectsOf(nameFor(policy, counts.get(policy) as number), specs, exceptions));
      }
    } catch (error) {
      if (!(error instanceof NotExportable)) throw error;
      note(`is not exported: ${error.message}`);
    }
  }
  return {
    ...result,
    exported: [...counts.keys()],
    exceptions: current.filter((exception) => policiesOf(exception).some((policy) => counts.has(policy))),
  };
}

/** Apart from the original's, which may be in the cluster too. */
function nameFor(policy: string, count: number): string {
  const isUsable = policy.length <= 200 && /^[a-z\d]([-a-z\d]*[a-z\d])?$/.test(policy);
  const tidied = policy.toLowerCase().replace(/[^a-z\d]+/g, '-');
  const base = isUsable ? policy : `${tidied.slice(0, 200)}x.${digest(policy, 8)}`;
  return `pratique-${base}${count > 1 ? `.${count}` : ''}`;
}

interface Specs {
  policy: object;
  binding: object;
}

function objectsOf(name: string, specs: Specs, exceptions: readonly Exception[]): object[] {
  const [key = '', value] = EXPORT_LABEL.split('=');
  const metadata = { name, labels: { ...MANAGED_BY, [key]: value } };
  const expiries = exceptions.map((exception) => `${exception.name} until ${exception.expires}`).join(', ');
  const annotations = expiries ? { 'pratique/exceptions': expiries } : undefined;
  return [
    {
      apiVersion: API_VERSION,
      kind: 'ValidatingAdmissionPolicy',
      metadata: { ...metadata, annotations },
      spec: specs.policy,
    },
    {
      apiVersion: API_VERSION,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: name, ...specs.binding },
    },
  ];
}

/** In a form that the API server takes, less the resources that are excluded. */
function exportRules(rules: readonly Rule[], sendSecrets: boolean | undefined): Rule[] {
  return rules.flatMap(({ resourceNames, ...rule }) =>
    webhookRules([rule], sendSecrets).map((part) => (resourceNames?.length ? { ...part, resourceNames } : part)),
  );
}

function specsOf(
  configured: ConfiguredPolicy,
  form: NativeForm,
  variant: Variant,
  cluster: Cluster,
  exceptions: readonly Exception[],
  note: (text: string) => void,
): Specs {
  const { spec, params } = form;
  const { rules, excludeRules = [], matchPolicy, namespaceSelector, objectSelectors = [] } = variant.match;
  const resourceRules = exportRules(rules, cluster.sendSecrets);
  const excludeResourceRules = exportRules(excludeRules, true);
  if (resourceRules.length === 0) throw new NotExportable('it matches only what the cluster excludes');

  const { matchConditions: own = [], ...expressions } = exportExpressions(form, variant);
  const excepted = exceptions.map((exception) => `!(${coveredBy(exception)})`).join(' && ');
  const added = [
    ...systemConditions(cluster, rules),
    ...Object.entries({ ...variant.conditions, ...(excepted && { exceptions: excepted }) }).map(
      ([name, expression]) => ({ name, expression }),
    ),
  ];
  const matchConditions = [...added.map((condition) => ({ ...condition, name: `pratique/${condition.name}` })), ...own];
  if (matchConditions.length > MAX_CONDITIONS)
    throw new NotExportable(`it would need more than ${MAX_CONDITIONS} match conditions`);

  const paramRef = params && !('params' in variant.names) ? form.paramRef : undefined;
  // The API server looks for params before it tests any condition, so a denial would reach even excluded users.
  if (paramRef && params?.required) note('is exported to allow a request when its params are missing');
  const enforcement = cappedEnforcement(configured.settings, cluster);
  const [objectSelector, ...otherSelectors] = objectSelectors;
  return {
    policy: {
      // Some errors deny whatever the binding's action is.
      failurePolicy: enforcement === 'deny' ? (spec.failurePolicy ?? 'Fail') : 'Ignore',
      paramKind: paramRef && spec.paramKind,
      matchConstraints: {
        matchPolicy,
        namespaceSelector: allOfSelectors(namespaceExclusion(cluster), namespaceSelector),
        objectSelector,
        resourceRules,
        excludeResourceRules: excludeResourceRules.length > 0 ? excludeResourceRules : undefined,
      },
      matchConditions,
      ...expressions,
    },
    binding: {
      validationActions: [ACTIONS[enforcement]],
      paramRef: paramRef && { ...paramRef, parameterNotFoundAction: 'Allow' },
      matchResources: otherSelectors.length > 0 ? { objectSelector: allOfSelectors(...otherSelectors) } : undefined,
    },
  };
}
