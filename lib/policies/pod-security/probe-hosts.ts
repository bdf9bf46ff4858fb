// Restricts the host of each container's probes and lifecycle hooks, which the kubelet calls from the node.

import type { Check } from './check.ts';

export const probeHosts: Check = {
  id: 'hostProbesAndHostLifecycle',
  name: 'probe or lifecycle host',
  level: 'baseline',
  since: 34,
  *find({ containers }) {
    for (const { visit, who } of containers) {
      const { livenessProbe, readinessProbe, startupProbe, lifecycle } = visit.container;
      const hooks = { 'lifecycle.postStart': lifecycle?.postStart, 'lifecycle.preStop': lifecycle?.preStop };
      for (const [path, handler] of Object.entries({ livenessProbe, readinessProbe, startupProbe, ...hooks })) {
        for (const action of ['httpGet', 'tcpSocket'] as const) {
          const host = handler?.[action]?.host;
          if (!host) continue;
          const message = `${who} must leave it out, not set it to ${JSON.stringify(host)}`;
          yield { field: `${visit.field}.${path}.${action}.host`, message };
        }
      }
    }
  },
};
