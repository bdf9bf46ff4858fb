// Restricts each container's ports[*].hostPort.

import type { Check } from './check.ts';

export const hostPorts: Check = {
  id: 'hostPorts',
  name: 'hostPort',
  level: 'baseline',
  *find({ containers }) {
    for (const { visit, who } of containers) {
      for (const [index, { hostPort }] of (visit.container.ports ?? []).entries()) {
        if (!hostPort) continue;
        const message = `${who} must not take the node's port ${hostPort}; use a Service`;
        yield { field: `${visit.field}.ports[${index}].hostPort`, message };
      }
    }
  },
};
