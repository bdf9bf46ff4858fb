import type { ServiceSpec } from '../api/core-v1.generated.ts';
import type { Service } from '../types.ts';

// Stand-ins for what only the cluster can allocate, from the usual ranges.
const CLUSTER_IP = '10.96.0.0';
const FIRST_NODE_PORT = 30000;

/** Addresses and ports as an IPv4 cluster would allocate them. An update keeps those of the old Service. */
export function allocateService({ spec }: Service, old: ServiceSpec | undefined): void {
  if (spec.type === 'ExternalName') return;
  spec.clusterIP ??= spec.clusterIPs?.[0] ?? old?.clusterIP ?? CLUSTER_IP;
  spec.clusterIPs ??= old?.clusterIP === spec.clusterIP && old.clusterIPs ? [...old.clusterIPs] : [spec.clusterIP];
  const needsNoAddress = spec.clusterIP === 'None' && !spec.selector;
  spec.ipFamilyPolicy ??= old?.ipFamilyPolicy ?? (needsNoAddress ? 'RequireDualStack' : 'SingleStack');
  spec.ipFamilies ??= spec.clusterIPs.map((address) => (address.includes(':') ? 'IPv6' : 'IPv4'));
  if (needsNoAddress && spec.ipFamilyPolicy !== 'SingleStack')
    spec.ipFamilies = [...new Set([...spec.ipFamilies, 'IPv4', 'IPv6'])];

  let next = FIRST_NODE_PORT;
  if (spec.type === 'NodePort' || (spec.type === 'LoadBalancer' && spec.allocateLoadBalancerNodePorts)) {
    for (const port of spec.ports ?? [])
      port.nodePort ??= old?.ports?.find(({ name }) => name === port.name)?.nodePort ?? next++;
  }
  if (spec.type === 'LoadBalancer' && spec.externalTrafficPolicy === 'Local')
    spec.healthCheckNodePort ??= old?.healthCheckNodePort ?? next;
}
