import type { ClusterState, StateNeed } from '../cluster/state.ts';
import { getOwn } from '../json/json.ts';
import type { ResourceAttributes } from '../kubernetes/access-request.ts';
import type { PersistentVolume, Pod } from '../kubernetes/types.ts';
import { type Authorizer, abstain, NO_OPINION, type Opinion } from '../policy/authorizer.ts';
import { referencesOfPod, referencesOfVolume, referenceTo } from './pod-references.ts';
import { nodeNameOf } from './system.ts';

/** Which objects a verb is granted on. */
type Reach =
  /** Any. The NodeRestriction admission plugin narrows writes to the node's own. */
  | 'any'
  /** The one that has the node's name. */
  | 'own'
  /** One that is assigned to the node, or that a Pod on it uses. */
  | 'related'
  /** A collection under a field selector for the node. */
  | 'selected';

const READ = ['get', 'list', 'watch'];
const WRITE = ['update', 'patch'];
const MANAGE = ['get', 'update', 'patch', 'delete'];

/** What Kubernetes 1.34 grants a kubelet, by `group:resource[/subresource]`. Reaches are tried in this order. */
function kubeletPermissions(): Record<string, Partial<Record<Reach, readonly string[]>>> {
  return {
    ':nodes': { any: ['create', ...WRITE], own: READ },
    ':nodes/status': { any: WRITE },
    ':pods': { any: ['create', 'delete'], selected: ['list', 'watch'], related: READ },
    ':pods/status': { any: WRITE },
    ':pods/eviction': { any: ['create'] },
    ':secrets': { related: READ },
    ':configmaps': { related: READ },
    ':persistentvolumeclaims': { related: ['get'] },
    ':persistentvolumeclaims/status': { related: WRITE },
    ':persistentvolumes': { related: ['get'] },
    ':serviceaccounts': { related: ['get'] },
    ':serviceaccounts/token': { related: ['create'] },
    ':services': { any: READ },
    ':endpoints': { any: ['get'] },
    ':events': { any: ['create', ...WRITE] },
    'authentication.k8s.io:tokenreviews': { any: ['create'] },
    'authorization.k8s.io:subjectaccessreviews': { any: ['create'] },
    'authorization.k8s.io:localsubjectaccessreviews': { any: ['create'] },
    'certificates.k8s.io:certificatesigningrequests': { any: ['create', ...READ] },
    'coordination.k8s.io:leases': { any: ['create'], own: MANAGE },
    'node.k8s.io:runtimeclasses': { any: READ },
    'resource.k8s.io:resourceclaims': { related: ['get'] },
    'resource.k8s.io:resourceslices': {
      any: ['create'],
      selected: ['list', 'watch', 'deletecollection'],
      related: MANAGE,
    },
    'storage.k8s.io:csidrivers': { any: READ },
    'storage.k8s.io:csinodes': { any: ['create'], own: MANAGE },
    'storage.k8s.io:volumeattachments': { related: ['get'] },
  };
}

export function nodeAuthorizer(): Authorizer {
  const permissions = kubeletPermissions();
  return {
    reads: relationNeeds(),
    async authorize(request, { state }) {
      const node = nodeNameOf(request);
      const attributes = request.resourceAttributes;
      if (!node || !attributes) return NO_OPINION;
      const { verb, group, resource, subresource, namespace, name } = attributes;
      const isLease = group === 'coordination.k8s.io' && resource === 'leases';
      if (isLease && namespace !== 'kube-node-lease') return abstain('a node has leases only in kube-node-lease');
      // Upstream ignores a lease's subresource.
      const target = subresource && !isLease ? `${resource}/${subresource}` : resource;
      const granted = getOwn(permissions, `${group}:${target}`);
      const grants = (reach: Reach): boolean => granted?.[reach]?.includes(verb) ?? false;
      const allow = (rule: string): Opinion => ({ verdict: 'allow', reason: `Node: allowed as ${rule}`, rule });

      if (grants('any')) return allow('a permission of every kubelet');
      if (grants('own')) {
        return name === node
          ? allow("the node's own object")
          : abstain(`node '${node}' can reach only its own ${target}`);
      }
      if (grants('selected') && selectsNode(attributes, node)) return allow('a collection limited to the node');
      if (!grants('related') || !name) {
        return grants('selected')
          ? abstain(`can only ${verb} ${target} with a spec.nodeName field selector`)
          : NO_OPINION;
      }
      return (await isRelated(node, attributes, state))
        ? allow('an object that the node or its pods use')
        : abstain(`no relationship found between node '${node}' and this object`);
    },
  };
}

function selectsNode({ fieldSelector }: ResourceAttributes, node: string): boolean {
  return (fieldSelector?.requirements ?? []).some(
    ({ key, operator, values }) =>
      key === 'spec.nodeName' && operator === 'In' && values.length === 1 && values[0] === node,
  );
}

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
async function isRelated(node: string, attributes: ResourceAttributes, state: ClusterState): Promise<boolean> {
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
