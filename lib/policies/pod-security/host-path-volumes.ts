// Restricts spec.volumes[*].hostPath.

import type { Check } from './check.ts';

export const hostPathVolumes: Check = {
  id: 'hostPathVolumes',
  name: 'hostPath volumes',
  level: 'baseline',
  *find({ spec }) {
    for (const [index, { name, hostPath }] of (spec.volumes ?? []).entries()) {
      if (!hostPath) continue;
      const message = `volume ${JSON.stringify(name)} must not mount the node's ${JSON.stringify(hostPath.path)}`;
      yield { field: `spec.volumes[${index}].hostPath`, message: `${message}; use an emptyDir or a claim` };
    }
  },
};
