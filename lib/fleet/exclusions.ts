// What a cluster never sends. With any of the system's own traffic behind a webhook that is down, the controller
// manager loses its lease and the API server cannot start.

import type { AdmissionRequest } from '../kubernetes/request.ts';
import { isBootstrapWrite } from './bootstrap-writes.ts';
import type { Cluster } from './definition.ts';
import { providerParts } from './platforms.ts';

const SYSTEM_NAMESPACES = ['kube-system', 'kube-node-lease'];
/** The relay's Pods must be able to start while none of them is up. */
export const RELAY_NAMESPACE = 'pratique-relay';
export const SYSTEM_API_GROUPS = [
  'coordination.k8s.io',
  'authentication.k8s.io',
  'authorization.k8s.io',
  'events.k8s.io',
];
const SYSTEM_USER = 'system:apiserver';
export const SYSTEM_USER_GROUP = 'system:nodes';

export function excludedNamespaces(cluster: Cluster): string[] {
  return [
    ...new Set([
      ...SYSTEM_NAMESPACES,
      ...providerParts(cluster.platform).namespaces,
      ...(cluster.relay ? [RELAY_NAMESPACE] : []),
      ...(cluster.excludeNamespaces ?? []),
    ]),
  ].sort();
}

export function excludedUsers(cluster: Cluster): string[] {
  return [SYSTEM_USER, ...providerParts(cluster.platform).users];
}

export function excludedCoreResources(sendSecrets: boolean | undefined): string[] {
  return sendSecrets ? ['events'] : ['events', 'secrets'];
}

export function isExcludedResource(group: string, resource: string, sendSecrets: boolean | undefined): boolean {
  return group === '' ? excludedCoreResources(sendSecrets).includes(resource) : SYSTEM_API_GROUPS.includes(group);
}

/** Why the cluster would not send this request, if it would not. */
export function exclusionOf(cluster: Cluster, request: AdmissionRequest): string | undefined {
  const { namespace, resource, userInfo } = request;
  if (namespace && excludedNamespaces(cluster).includes(namespace)) return `namespace ${namespace} is excluded`;
  if (isExcludedResource(resource.group, resource.resource, cluster.sendSecrets))
    return `${resource.resource} are excluded`;
  if (excludedUsers(cluster).includes(userInfo.username) || userInfo.groups?.includes(SYSTEM_USER_GROUP))
    return `${userInfo.username} is excluded`;
  if (isBootstrapWrite(request)) return `${userInfo.username} needs to write these`;
  // The API server itself keeps these from webhooks, so that a broken configuration can always be deleted.
  const isAdmissionConfiguration = resource.group === 'admissionregistration.k8s.io';
  return isAdmissionConfiguration ? `the API server sends no ${resource.resource} to webhooks` : undefined;
}
