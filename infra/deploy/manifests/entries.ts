import type { Cluster } from '../../../lib/fleet/definition.ts';
import { failurePolicyOf } from '../../../lib/fleet/definition.ts';
import type { Plan, PlannedPolicy } from '../../../lib/fleet/plan.ts';
import { intersectRules, type Rule } from '../../../lib/kubernetes/rule.ts';
import { allOfSelectors } from '../../../lib/kubernetes/selector.ts';
import type { Match } from '../../../lib/policy/match.ts';
import { isReinvoked, type MutatingPolicy } from '../../../lib/policy/policy.ts';

/** Groups that serve every resource as v1 alone, so that `v1` and `*` ask for the same. */
const SINGLE_VERSION_GROUPS = ['', 'apps', 'batch', 'policy', 'rbac.authorization.k8s.io'];
const SINGLE_VERSION_RESOURCES = ['ingresses', 'networkpolicies', 'storageclasses'];

/**
 * Cuts a plan into webhook entries. Validations run side by side, so any with the same selector can share one.
 * Mutating entries run in order, so only neighbours can. Those that are `isApart` share only with each other.
 */
export function cutEntries({ phase, policies }: Plan, isApart: (planned: PlannedPolicy) => boolean): PlannedPolicy[][] {
  const entries: { key: string; policies: PlannedPolicy[]; rules: Map<string, Rule> }[] = [];
  for (const planned of policies) {
    const { match } = planned.policy;
    const key = `${entryKey(match)} ${isApart(planned)}`;
    const open = phase === 'validate' ? entries : entries.slice(-1);
    let entry = open.find((other) => other.key === key && agreeOnVersions([...other.rules.values()], match.rules));
    if (!entry) {
      entry = { key, policies: [], rules: new Map() };
      entries.push(entry);
    }
    entry.policies.push(planned);
    for (const rule of match.rules) entry.rules.set(JSON.stringify(rule), rule);
  }
  return entries.map((entry) => entry.policies);
}

/** What cannot refuse must not block a write while the endpoint is down. */
export function failsOpen({ policy, action }: PlannedPolicy, cluster: Cluster): boolean {
  const cannotRefuse = policy.failurePolicy === 'Ignore' || (policy.phase === 'validate' && action !== 'deny');
  return cannotRefuse && failurePolicyOf(cluster) === 'Fail';
}

/**
 * It must reach what a later webhook adds, such as a sidecar. One that is `IfApplied` is called whenever its conditions
 * hold, and its engine does not run it again otherwise.
 */
export function reachesLaterChanges({ policy, action }: PlannedPolicy): boolean {
  return action !== 'audit' && isReinvoked(policy) && (policy as MutatingPolicy).reinvocation !== 'IfApplied';
}

/** Equal for policies that the API server can select namespaces for together. */
export function entryKey({
  namespaceSelector,
  missingNamespaces,
  excludedNamespaceDeletes,
}: Omit<Match, 'rules'>): string {
  return JSON.stringify([
    allOfSelectors(namespaceSelector),
    Boolean(missingNamespaces),
    Boolean(excludedNamespaceDeletes),
  ]);
}

/**
 * The API server converts a request only when no rule of the entry matches it as it is. So a policy for v2 of a
 * resource would miss v1 requests if it shared an entry with a policy that takes v1.
 */
function agreeOnVersions(left: readonly Rule[], right: readonly Rule[]): boolean {
  return left.every((a) =>
    right.every((b) => {
      if (String([...a.apiVersions].sort()) === String([...b.apiVersions].sort())) return true;
      const [overlap] = intersectRules([{ ...a, apiVersions: ['*'] }], [{ ...b, apiVersions: ['*'] }]);
      return (
        !overlap ||
        (isSingleVersion(overlap) &&
          [a, b].every(({ apiVersions }) => apiVersions.includes('v1') || apiVersions.includes('*')))
      );
    }),
  );
}

export function isSingleVersion({ apiGroups, resources }: Rule): boolean {
  if (apiGroups.every((group) => SINGLE_VERSION_GROUPS.includes(group))) return true;
  return (
    apiGroups.every((group) => group.endsWith('.k8s.io')) &&
    resources.every((name) => SINGLE_VERSION_RESOURCES.includes(name))
  );
}
