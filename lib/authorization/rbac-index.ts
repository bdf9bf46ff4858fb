import { type AccessRequest, coversPath, verbOf } from '../kubernetes/access-request.ts';
import type { Subject } from '../kubernetes/api/rbac-v1.generated.ts';
import { listed } from '../kubernetes/rule.ts';
import { type LabelSelector, type Labels, matchesSelector } from '../kubernetes/selector.ts';
import { remembered } from '../support/remembered.ts';

interface RbacRule {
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

/** A RoleBinding, or with no namespace a ClusterRoleBinding. */
export interface RbacBinding {
  metadata: { name: string; namespace?: string };
  roleRef: { kind: string; name: string };
  subjects?: readonly Subject[] | null;
}

export interface Grant {
  binding: RbacBinding;
  subject: Subject;
}

/** By namespace, by subject, then by role: a second binding of one role to one subject adds nothing. */
type GrantIndex = ReadonlyMap<string, ReadonlyMap<string, ReadonlyMap<string, Grant>>>;

// Keyed by the list itself, so an index lasts exactly as long as the cached read that it was made from.
const grantIndexes = new WeakMap<readonly RbacBinding[], GrantIndex>();
const ruleIndexes = new WeakMap<readonly RbacRole[], ReadonlyMap<string, readonly RbacRule[]>>();

export function subjectKey(kind: string, name: string): string {
  return `${kind}:${name}`;
}

export function grantsIn(bindings: readonly RbacBinding[]): GrantIndex {
  return remembered(grantIndexes, bindings, () => {
    const index = new Map<string, Map<string, Map<string, Grant>>>();
    for (const binding of bindings) {
      const { metadata, roleRef, subjects } = binding;
      const bySubject = remembered(index, metadata.namespace ?? '', () => new Map());
      for (const subject of subjects ?? []) {
        const key = keyOf(subject, metadata.namespace);
        if (key === undefined) continue;
        const byRole = remembered(bySubject, key, () => new Map());
        remembered(byRole, `${roleRef.kind}/${roleRef.name}`, () => ({ binding, subject }));
      }
    }
    return index;
  });
}

/** Undefined when there is no such role. A ClusterRole's namespace is empty. */
export function rulesOf(roles: readonly RbacRole[], namespace: string, name: string): readonly RbacRule[] | undefined {
  const entryOf = (role: RbacRole): [string, readonly RbacRule[]] => [
    `${role.metadata.namespace ?? ''}/${role.metadata.name}`,
    effectiveRules(role, roles),
  ];
  return remembered(ruleIndexes, roles, () => new Map(roles.map(entryOf))).get(`${namespace}/${name}`);
}

function keyOf({ kind, name, namespace }: Subject, bindingNamespace: string | undefined): string | undefined {
  if (kind !== 'ServiceAccount') return subjectKey(kind, name);
  const home = namespace || bindingNamespace;
  return home ? subjectKey('User', `system:serviceaccount:${home}:${name}`) : undefined;
}
