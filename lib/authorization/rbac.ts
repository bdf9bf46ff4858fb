import type { StateNeed } from '../cluster/state.ts';
import type { AccessRequest } from '../kubernetes/access-request.ts';
import { type Authorizer, abstain, NO_OPINION, type Opinion } from '../policy/authorizer.ts';
import { type Grant, grantsIn, type RbacBinding, rulesOf, subjectKey } from './rbac-index.ts';
import { type RbacRole, ruleAllows } from './rbac-rules.ts';

export interface RbacObjects {
  ClusterRole: readonly RbacRole[];
  ClusterRoleBinding: readonly RbacBinding[];
  Role: readonly RbacRole[];
  RoleBinding: readonly RbacBinding[];
}

export const RBAC_VERSION = 'rbac.authorization.k8s.io/v1';

export const RBAC_KINDS = ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding'] as const;

export function rbacAuthorizer(objects: RbacObjects): Authorizer {
  return { authorize: (request) => judge(objects, request) };
}

export function rbacFromState(): Authorizer {
  return {
    reads: RBAC_KINDS.map((kind): StateNeed => ({ apiVersion: RBAC_VERSION, kind, verbs: ['list'], purpose: 'RBAC' })),
    async authorize(request, { state }) {
      const lists = RBAC_KINDS.map(async (kind) => [kind, await state.list({ apiVersion: RBAC_VERSION, kind })]);
      return judge(Object.fromEntries(await Promise.all(lists)), request);
    },
  };
}

function judge(objects: RbacObjects, request: AccessRequest): Opinion {
  const namespace = request.resourceAttributes?.namespace ?? '';
  const subjects = [subjectKey('User', request.user), ...request.groups.map((group) => subjectKey('Group', group))];
  const scopes = [grantsIn(objects.ClusterRoleBinding).get('')];
  if (namespace) scopes.push(grantsIn(objects.RoleBinding).get(namespace));
  let missing: Opinion | undefined;
  for (const bySubject of scopes) {
    for (const subject of subjects) {
      for (const grant of bySubject?.get(subject)?.values() ?? []) {
        const { kind, name } = grant.binding.roleRef;
        const rules = kind === 'Role' ? rulesOf(objects.Role, namespace, name) : rulesOf(objects.ClusterRole, '', name);
        if (rules?.some((rule) => ruleAllows(rule, request))) return allowedBy(grant);
        if (!rules) missing ??= abstain(`RBAC: ${kind.toLowerCase()}.rbac.authorization.k8s.io "${name}" not found`);
      }
    }
  }
  return missing ?? NO_OPINION;
}

/** In the API server's words, which operators already search for. */
function allowedBy({ binding: { metadata, roleRef }, subject }: Grant): Opinion {
  const { name, namespace } = metadata;
  const binding = namespace ? `RoleBinding "${name}/${namespace}"` : `ClusterRoleBinding "${name}"`;
  const rule = `${binding} of ${roleRef.kind} "${roleRef.name}"`;
  const who = subject.kind === 'ServiceAccount' ? `${subject.name}/${subject.namespace || namespace}` : subject.name;
  return { verdict: 'allow', reason: `RBAC: allowed by ${rule} to ${subject.kind} "${who}"`, rule };
}
