// The users that Kubernetes' own controllers act as.

import type { UserInfo } from './request.ts';

/** Every controller is this user, unless the manager gives each a ServiceAccount of its own, as it usually does. */
const MANAGER = 'system:kube-controller-manager';
const ACCOUNT_PREFIX = 'system:serviceaccount:kube-system:';

/** Those that remove finalizers or owner references. */
const FINALIZING = `generic-garbage-collector namespace-controller job-controller cronjob-controller deployment-controller
  replicaset-controller replication-controller daemon-set-controller statefulset-controller pod-garbage-collector
  pv-protection-controller pvc-protection-controller persistent-volume-binder service-controller
  resource-claim-controller service-cidrs-controller volumeattributesclass-protection-controller`;

export function usersOf(controller: string): string[] {
  return [ACCOUNT_PREFIX + controller, MANAGER];
}

export function controllerUser(controller: string): UserInfo {
  const groups = ['system:serviceaccounts', 'system:serviceaccounts:kube-system', 'system:authenticated'];
  return { username: ACCOUNT_PREFIX + controller, groups };
}

export function removesFinalizers({ username }: UserInfo): boolean {
  if (!username.startsWith(ACCOUNT_PREFIX)) return username === MANAGER;
  return FINALIZING.split(/\s+/).includes(username.slice(ACCOUNT_PREFIX.length));
}
