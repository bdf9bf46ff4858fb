// Restricts spec.hostNetwork, spec.hostPID and spec.hostIPC.

import type { Check } from './check.ts';

export const hostNamespaces: Check = {
  id: 'hostNamespaces',
  name: 'host namespaces',
  level: 'baseline',
  *find({ spec }) {
    for (const key of ['hostNetwork', 'hostPID', 'hostIPC'] as const) {
      if (spec[key]) yield { field: `spec.${key}`, message: 'the Pod must not set it to true' };
    }
  },
};
