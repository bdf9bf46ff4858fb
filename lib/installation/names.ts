// The names, kinds and namespace of what Pratique keeps in a cluster. Clusters hold them, so none of them ever changes.

import type { Cluster } from '../fleet/definition.ts';
import type { Phase } from '../fleet/plan.ts';
import type { ResourceType } from '../kubernetes/resources.ts';

export const MANAGED_BY = { 'app.kubernetes.io/managed-by': 'pratique' };

/** Each names a ServiceAccount, its ClusterRole and their binding. */
export const READER = 'pratique-reader';
export const WRITER = 'pratique-writer';

/** Names each of the relay's objects. */
export const RELAY = 'pratique-relay';
export const HINTS = 'pratique-hints';
/** Names the Secret that holds a rollout's checkpoint, and the Lease that is its lock. */
export const ROLLOUT = 'pratique-rollout';

export const CONFIGURATION_TYPES: Record<Phase, ResourceType> = {
  mutate: { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'MutatingWebhookConfiguration' },
  validate: { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' },
};

/** Autopilot lets nobody write to kube-system. kube-public is always there too, and no workloads run in it. */
export function ownNamespaceIn({ platform }: Pick<Cluster, 'platform'>): string {
  return platform === 'gke-autopilot' ? 'kube-public' : 'kube-system';
}

export function accountIn(cluster: Pick<Cluster, 'platform'>, name: string): string {
  return `system:serviceaccount:${ownNamespaceIn(cluster)}:${name}`;
}

/** The API server calls mutating configurations in the order of their names. */
export function configurationName(index: number): string {
  return index === 0 ? 'pratique' : `pratique-${String(index + 1).padStart(3, '0')}`;
}

/** Comes after any other webhook, and so sees what those add. */
export function lateConfigurationName(index: number): string {
  return `zzzzzzzz-${configurationName(index)}`;
}

/** Not that of the hints, which are outside every plan. */
export function isConfigurationName(name = ''): boolean {
  return /^(zzzzzzzz-)?pratique(-\d{3})?$/.test(name);
}

export function isConfiguration({ kind }: ResourceType): boolean {
  return Object.values(CONFIGURATION_TYPES).some((type) => type.kind === kind);
}
