// Who must keep working whatever the chain says. The generated match conditions are written from the same lists.

import { accountIn, READER } from '../installation/names.ts';
import type { AccessRequest } from '../kubernetes/access-request.ts';

export const STATE_READER = accountIn({}, READER);

export const SYSTEM_USERS: readonly string[] = [
  'system:apiserver',
  'system:kube-controller-manager',
  'system:kube-scheduler',
  'system:kube-proxy',
];

/** The controllers, and the state reader. */
export const SYSTEM_ACCOUNT_PREFIX = 'system:serviceaccount:kube-system:';

export const NODE_PREFIX = 'system:node:';
export const NODES_GROUP = 'system:nodes';

export const HEALTH_PATHS: readonly string[] = ['/healthz', '/livez', '/readyz'];

/** Undefined for anyone but a kubelet. */
export function nodeNameOf({ user, groups }: AccessRequest): string | undefined {
  return user.startsWith(NODE_PREFIX) && groups.includes(NODES_GROUP) ? user.slice(NODE_PREFIX.length) : undefined;
}

export function isSystemTraffic(request: AccessRequest): boolean {
  const { user, nonResourceAttributes } = request;
  const path = nonResourceAttributes?.path ?? '';
  return (
    SYSTEM_USERS.includes(user) ||
    user.startsWith(SYSTEM_ACCOUNT_PREFIX) ||
    nodeNameOf(request) !== undefined ||
    HEALTH_PATHS.some((health) => path === health || path.startsWith(`${health}/`))
  );
}
