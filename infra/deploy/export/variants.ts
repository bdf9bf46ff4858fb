// One policy in force can take several native ones: one for each params object from the project, which the cluster does
// not have, and another for the templates of workloads. Each redefines some names inside the original expressions.

import { intersectRules, type Rule } from '../../../lib/kubernetes/rule.ts';
import type { Match } from '../../../lib/policy/match.ts';
import { matchesPodCreation, workloadRules } from '../../../lib/policy/workloads.ts';
import type { NativeForm } from '../../languages/language.ts';
import type { ConfiguredPolicy } from '../../project/configured-policies.ts';
import { celValue, isAmong, selectedBy } from './cel-text.ts';

export interface Variant {
  match: Match;
  /** What names such as `params` and `object` stand for. */
  names: Record<string, string>;
  /** Further match conditions, by name. They see the real request. */
  conditions: Record<string, string>;
  /** Refuses everything with this message, in place of the policy's own expressions. */
  refusal?: string;
}

const podRule = (operation: 'CREATE' | 'UPDATE'): Rule => ({
  apiGroups: [''],
  apiVersions: ['v1'],
  resources: ['pods'],
  operations: [operation],
});

export function variantsOf(
  configured: ConfiguredPolicy,
  form: NativeForm,
  mutatesPods: boolean,
  note: (text: string) => void,
): Variant[] {
  const { params: source, spec, controllers } = form;
  const plain: Variant = { match: configured.match, names: {}, conditions: {} };
  const hasTemplates =
    (configured.settings.workloads ?? controllers.length > 0) && matchesPodCreation(configured.match);
  if (hasTemplates && mutatesPods)
    note('is exported for Pods but not for workloads, whose Pods a mutation may yet put right');
  const targets = [plain, ...(hasTemplates && !mutatesPods ? forTemplates(configured.match, controllers, note) : [])];
  const given = Object.keys(configured.settings.params ?? {}).length > 0 ? configured.settings.params : undefined;
  const using = (params: unknown, conditions = {}): Variant[] =>
    targets.map((target) => ({
      match: target.match,
      names: { ...target.names, params: `dyn(${celValue(params)})` },
      conditions: { ...target.conditions, ...conditions },
    }));
  if (!spec.paramKind) return targets;
  if (given || !source) return using(given ?? null);
  if (!source.objects) return targets;

  // With no namespace in the binding, a namespaced object serves the requests in its own.
  const homes = source.objects.map(({ metadata }) => (source.namespace ? undefined : metadata.namespace));
  const variants = source.objects.flatMap((object, i) =>
    using(object, homes[i] ? { 'params-namespace': isAmong('request.namespace', [homes[i]]) } : {}),
  );
  if (!source.required || spec.failurePolicy === 'Ignore' || homes.includes(undefined)) return variants;
  const homeless = { 'params-missing': `!${isAmong('request.namespace', homes as string[])}` };
  const refusal = 'no params found for policy binding with `Deny` parameterNotFoundAction';
  return [...variants, ...using(null, homeless).map((variant) => ({ ...variant, refusal }))];
}

function templateIn(object: string): string {
  return `(${object}.kind == 'CronJob' ? ${object}.spec.jobTemplate.spec.template : ${object}.spec.template)`;
}

function podIn(object: string): string {
  const own = ['name', 'namespace'].map((key) => `?'${key}': ${object}.metadata.?${key}`);
  const given = ['labels', 'annotations', 'finalizers'].map((key) => `?'${key}': t.?metadata.?${key}`);
  const pod = `{'apiVersion': dyn('v1'), 'kind': dyn('Pod'), 'metadata': dyn({${[...own, ...given].join(', ')}}), 'spec': t.spec}`;
  return `dyn([${templateIn(object)}].map(t, ${pod})[0])`;
}

function podRequest(operation: string): string {
  const kind = celValue({ group: '', version: 'v1', kind: 'Pod' });
  const resource = celValue({ group: '', version: 'v1', resource: 'pods' });
  const changed = Object.entries({ kind, requestKind: kind, resource, requestResource: resource, operation });
  const kept = ['name', 'namespace', 'userInfo', 'dryRun', 'options'].map((key) => `?'${key}': dyn(request).?${key}`);
  return `dyn({${[...changed.map(([key, value]) => `'${key}': dyn(${value})`), ...kept].join(', ')}})`;
}

/** What `withWorkloads` does, in CEL. */
function forTemplates(match: Match, controllers: readonly string[], note: (text: string) => void): Variant[] {
  const onCreate = intersectRules(match.rules, [podRule('CREATE')]);
  const onUpdate = intersectRules(match.rules, [podRule('UPDATE')]);
  const excluded = intersectRules(match.excludeRules ?? [], [podRule('CREATE'), podRule('UPDATE')]);
  if (excluded.length > 0 || [...onCreate, ...onUpdate].some((rule) => rule.resourceNames?.length)) {
    note('is exported for Pods but not for workloads, since it picks Pods by name or excludes some');
    return [];
  }
  const now = templateIn('object');
  const before = templateIn('oldObject');
  const variant = (operation: 'CREATE' | 'UPDATE'): Variant => {
    const isUpdate = operation === 'UPDATE';
    const selectors = (match.objectSelectors ?? []).map(
      (selector) => `(${selectedBy(selector, now)}${isUpdate ? ` || ${selectedBy(selector, before)}` : ''})`,
    );
    return {
      match: {
        ...match,
        rules: workloadRules(
          isUpdate ? ['UPDATE'] : ['CREATE', 'UPDATE'],
          controllers.length > 0 ? controllers : undefined,
        ),
        // A workload that the policy names itself is judged as it is.
        excludeRules: [...(match.excludeRules ?? []), ...match.rules],
        objectSelectors: [],
      },
      names: {
        object: podIn('object'),
        oldObject: isUpdate ? podIn('oldObject') : 'dyn(null)',
        request: podRequest(`'${operation}'`),
      },
      conditions: {
        'template-changed': `(object.kind == 'CronJob' || has(object.spec.template)) && (oldObject == null || ${now} != ${before})`,
        ...(selectors.length > 0 && { 'template-labels': selectors.join(' && ') }),
      },
    };
  };
  return onUpdate.length > 0 ? [variant('CREATE'), variant('UPDATE')] : [variant('CREATE')];
}
