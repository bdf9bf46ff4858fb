// The roles that are bound to the user who makes a request.

import type { Review, Roles } from '../review.ts';

export interface RoleSubject {
  kind: string;
  name: string;
  namespace?: string;
}

interface Binding {
  metadata: { namespace?: string };
  roleRef: { kind: string; name: string };
  subjects?: RoleSubject[];
}

export function rolesOf({ request, context, reads }: Review): Roles {
  if (context.givenRoles) return context.givenRoles;
  const { username, groups = [] } = request.userInfo;
  const isTheirs = ({ metadata, subjects }: Binding): boolean | undefined =>
    subjects?.some(({ kind, name, namespace }) => {
      if (kind === 'Group') return groups.includes(name);
      return username === (kind === 'User' ? name : `system:serviceaccount:${namespace || metadata.namespace}:${name}`);
    });
  return reads.demand('roles', async (state) => {
    const lists = ['RoleBinding', 'ClusterRoleBinding'].map((kind) =>
      state.list<Binding>({ apiVersion: 'rbac.authorization.k8s.io/v1', kind }),
    );
    const roles = new Set<string>();
    const clusterRoles = new Set<string>();
    for (const { metadata, roleRef } of (await Promise.all(lists)).flat().filter(isTheirs)) {
      if (roleRef.kind === 'Role') roles.add(`${metadata.namespace}:${roleRef.name}`);
      else if (!metadata.namespace || metadata.namespace === request.namespace) clusterRoles.add(roleRef.name);
    }
    return { roles: [...roles].sort(), clusterRoles: [...clusterRoles].sort() };
  });
}
