import { remembered } from '../support/remembered.ts';
import { effectiveRules, type RbacRole, type RbacRule } from './rbac-rules.ts';

export interface RbacSubject {
  kind: string;
  name: string;
  namespace?: string;
}

/** A RoleBinding, or with no namespace a ClusterRoleBinding. */
export interface RbacBinding {
  metadata: { name: string; namespace?: string };
  roleRef: { kind: string; name: string };
  subjects?: readonly RbacSubject[] | null;
}

export interface Grant {
  binding: RbacBinding;
  subject: RbacSubject;
}

/** By namespace, by subject, then by role: a second binding of one role to one subject adds nothing. */
export type GrantIndex = ReadonlyMap<string, ReadonlyMap<string, ReadonlyMap<string, Grant>>>;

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

function keyOf({ kind, name, namespace }: RbacSubject, bindingNamespace: string | undefined): string | undefined {
  if (kind !== 'ServiceAccount') return subjectKey(kind, name);
  const home = namespace || bindingNamespace;
  return home ? subjectKey('User', `system:serviceaccount:${home}:${name}`) : undefined;
}
