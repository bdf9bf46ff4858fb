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
import { concerns, exceptionCondition, hasClock, InexactException } from './exceptions.ts';
import { exportExpressions, NotExportable } from './expressions.ts';
import { type Variant, variantsOf } from './variants.ts';

export interface Export {
  objects: object[];
  /** The names of the policies that are in `objects`. */
  exported: string[];
  /** What was left out or weakened. */
  notes: { policy: string; text: string }[];
  /** Those that will outlive their expiry in the objects. */
  exceptions: Exception[];
  /** Some policy was left out only for one of its exceptions. */
  isIncomplete: boolean;
}

export interface ExportOptions {
  ignoreExpiry?: boolean;
}

/** Tells exported objects from all others, for `kubectl apply --prune` and `kubectl delete`. */
export const EXPORT_LABEL = 'app.kubernetes.io/component=pratique-export';

const API_VERSION = 'admissionregistration.k8s.io/v1';
const ACTIONS = { audit: 'Audit', warn: 'Warn', deny: 'Deny' };
const MAX_CONDITIONS = 64;

export function exportPolicies(project: Project, cluster: Cluster, now: Date, options: ExportOptions = {}): Export {
  const result: Export = { objects: [], exported: [], notes: [], exceptions: [], isIncomplete: false };
  const current = inForceIn(project.fleet.value.exceptions, cluster, now);
  const policies = project.policies.filter((one) => appliesTo(one, cluster));
  const mutatesPods = policies.some(
    ({ instance, match }) => instance.traits.phase === 'mutate' && matchesPodCreation(match),
  );
  // The Pod policy's own form stands for its autogen copies.
  const own = policies.filter(({ instance }) => !instance.autogen);
  for (const policy of new Set(own.map((configured) => configured.policy.name))) {
    const notes = new Set<string>();
    const exceptions = current.filter((exception) => policiesOf(exception).includes(policy));
    const settings = { ...options, cluster, exceptions, note: (text: string): void => void notes.add(text) };
    const specsFor = (configured: ConfiguredPolicy): Specs[] => {
      const { native: form, traits } = configured.instance;
      try {
        if (traits.phase === 'mutate') throw new NotExportable('it is a mutation');
        if (typeof form === 'string') throw new NotExportable(form);
        const variants = variantsOf(configured, form, mutatesPods, settings.note);
        return variants.map((variant) => specsOf(configured, form, variant, settings));
      } catch (error) {
        if (!(error instanceof NotExportable) || error instanceof InexactException) throw error;
        notes.add(`is not exported: ${error.message}`);
        return [];
      }
    };
    try {
      const all = own.filter((configured) => configured.policy.name === policy).flatMap(specsFor);
      result.objects.push(...all.flatMap((specs, index) => objectsOf(nameFor(policy, index + 1), specs)));
      result.exceptions = [...new Set([...result.exceptions, ...all.flatMap(({ timeless }) => timeless)])];
      result.notes.push(...[...notes].map((text) => ({ policy, text })));
      if (all.length > 0) result.exported.push(policy);
    } catch (error) {
      if (!(error instanceof InexactException)) throw error;
      result.notes.push({ policy, text: `is not exported: ${error.message}` });
      result.isIncomplete = true;
    }
  }
  return result;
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
  /** The exceptions that it holds without their expiry. */
  timeless: readonly Exception[];
}

interface Settings extends ExportOptions {
  cluster: Cluster;
  /** Those of the policy, for any of its bindings. */
  exceptions: readonly Exception[];
  note(text: string): void;
}

function objectsOf(name: string, specs: Specs): object[] {
  const [key = '', value] = EXPORT_LABEL.split('=');
  const metadata = { name, labels: { ...MANAGED_BY, [key]: value } };
  const expiries = specs.timeless.map((exception) => `${exception.name} until ${exception.expires}`).join(', ');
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
  { cluster, exceptions: all, note, ignoreExpiry = false }: Settings,
): Specs {
  const { spec, params } = form;
  const { rules, excludeRules = [], matchPolicy, namespaceSelector, objectSelectors = [] } = variant.match;
  const resourceRules = exportRules(rules, cluster.sendSecrets);
  const excludeResourceRules = exportRules(excludeRules, true);
  if (resourceRules.length === 0) throw new NotExportable('it matches only what the cluster excludes');

  const { matchConditions: own = [], ...expressions } = exportExpressions(form, variant);
  const exceptions = all.filter((exception) => concerns(exception, form.binding));
  const excepted = exceptions
    .map((exception) => `!(${exceptionCondition(exception, rules, ignoreExpiry)})`)
    .join(' && ');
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
    timeless: hasClock(rules) ? [] : exceptions,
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
