import type { ClusterState, StateNeed } from '../cluster/state.ts';
import type { ResourceAttributes } from '../kubernetes/access-request.ts';
import type { PersistentVolume, Pod } from '../kubernetes/types.ts';
import { referencesOfPod, referencesOfVolume, referenceTo } from './pod-references.ts';

const PODS = { apiVersion: 'v1', kind: 'Pod' };
const VOLUMES = { apiVersion: 'v1', kind: 'PersistentVolume' };
const ATTACHMENTS = { apiVersion: 'storage.k8s.io/v1', kind: 'VolumeAttachment' };
const SLICES = { apiVersion: 'resource.k8s.io/v1', kind: 'ResourceSlice' };

export function relationNeeds(): StateNeed[] {
  return [
    ...[PODS, VOLUMES].map((type): StateNeed => ({ ...type, verbs: ['list'] })),
    ...[ATTACHMENTS, SLICES].map((type): StateNeed => ({ ...type, verbs: ['get'] })),
  ];
}

/** Whether the named object is assigned to the node, or is used by a Pod that is. */
export async function isRelated(node: string, attributes: ResourceAttributes, state: ClusterState): Promise<boolean> {
  // A kubelet asks for a new Pod's Secrets at once, so a cached "no" is checked again.
  return (await lookUp(node, attributes, state, false)) || lookUp(node, attributes, state, true);
}

async function lookUp(
  node: string,
  { resource, namespace, name }: ResourceAttributes,
  state: ClusterState,
  fresh: boolean,
): Promise<boolean> {
  if (resource === 'volumeattachments' || resource === 'resourceslices') {
    if (namespace) return false;
    const type = resource === 'resourceslices' ? SLICES : ATTACHMENTS;
    return (await state.get<{ spec?: { nodeName?: string } }>({ ...type, name, fresh }))?.spec?.nodeName === node;
  }
  const wanted = referenceTo(resource, namespace, name);
  const pods = await state.list<Pod>({ ...PODS, fields: { 'spec.nodeName': node }, fresh });
  const used = new Set(pods.flatMap(referencesOfPod));
  if (used.has(wanted)) return true;
  if (resource !== 'persistentvolumes' && resource !== 'secrets') return false;
  // A volume's own claimRef counts, since anyone can write any volume's name into a claim.
  const isMounted = ({ spec: { claimRef } }: PersistentVolume): boolean =>
    used.has(referenceTo('persistentvolumeclaims', claimRef?.namespace, claimRef?.name));
  const volumes = await state.list<PersistentVolume>({ ...VOLUMES, fresh });
  return volumes.some((volume) => isMounted(volume) && referencesOfVolume(volume).includes(wanted));
}
