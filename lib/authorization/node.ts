import { getOwn } from '../json/json.ts';
import type { ResourceAttributes } from '../kubernetes/access-request.ts';
import { type Authorizer, abstain, NO_OPINION, type Opinion } from '../policy/authorizer.ts';
import { isRelated, relationNeeds } from './node-relations.ts';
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
