import { type AccessRequest, coversPath, verbOf } from '../kubernetes/access-request.ts';
import { listed } from '../kubernetes/rule.ts';
import { type LabelSelector, type Labels, matchesSelector } from '../kubernetes/selector.ts';

export interface RbacRule {
  verbs: readonly string[];
  apiGroups?: readonly string[] | null;
  resources?: readonly string[] | null;
  resourceNames?: readonly string[] | null;
  nonResourceURLs?: readonly string[] | null;
}

/** A Role, or with no namespace a ClusterRole. */
export interface RbacRole {
  metadata: { name: string; namespace?: string; labels?: Labels };
  rules?: readonly RbacRule[] | null;
  aggregationRule?: { clusterRoleSelectors?: readonly LabelSelector[] };
}

export function ruleAllows(rule: RbacRule, request: AccessRequest): boolean {
  if (!listed(rule.verbs, verbOf(request))) return false;
  if (!request.resourceAttributes) {
    return rule.nonResourceURLs?.some((url) => coversPath(url, request.nonResourceAttributes.path)) ?? false;
  }
  const { group, resource, subresource, name } = request.resourceAttributes;
  const resources = rule.resources ?? [];
  // Unlike in a webhook's rules, `*` covers subresources and `pods/*` is no wildcard.
  const coversResource = subresource
    ? listed(resources, `${resource}/${subresource}`) || resources.includes(`*/${subresource}`)
    : listed(resources, resource);
  return (
    coversResource &&
    listed(rule.apiGroups ?? [], group) &&
    (!rule.resourceNames?.length || rule.resourceNames.includes(name))
  );
}

/** A role's rules once the aggregation controller has settled: those of the roles it selects replace its own. */
export function effectiveRules(role: RbacRole, clusterRoles: readonly RbacRole[]): readonly RbacRule[] {
  // A Set's loop also visits what is added on the way, and visits a cycle once.
  const reached = new Set([role]);
  for (const { aggregationRule } of reached) {
    for (const selector of aggregationRule?.clusterRoleSelectors ?? []) {
      for (const other of clusterRoles) if (matchesSelector(selector, other.metadata.labels)) reached.add(other);
    }
  }
  return [...reached].flatMap(({ aggregationRule, rules }) => (aggregationRule ? [] : (rules ?? [])));
}
