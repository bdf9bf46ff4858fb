import type { ServicePort, ServiceSpec } from '../api/core-v1.generated.ts';
import type { Defaulters } from '../shape.ts';

export const SERVICE_DEFAULTS: Defaulters = {
  'core.v1.ServicePort'(port: ServicePort) {
    port.targetPort ||= port.port;
  },
  'core.v1.ServiceSpec'(spec: ServiceSpec) {
    const { type, sessionAffinity } = spec;
    if (sessionAffinity === 'None') delete spec.sessionAffinityConfig;
    if (sessionAffinity === 'ClientIP') {
      spec.sessionAffinityConfig = { clientIP: { timeoutSeconds: 10800, ...spec.sessionAffinityConfig?.clientIP } };
    }
    if (type !== 'ClusterIP' && type !== 'NodePort' && type !== 'LoadBalancer') return;
    spec.internalTrafficPolicy ??= 'Cluster';
    if (type !== 'ClusterIP' || spec.externalIPs) spec.externalTrafficPolicy ??= 'Cluster';
    if (type === 'LoadBalancer') spec.allocateLoadBalancerNodePorts ??= true;
  },
};
