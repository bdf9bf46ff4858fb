// Restricts the type of each of spec.volumes.

import type { Check } from './check.ts';
import { hostPathVolumes } from './host-path-volumes.ts';

export const ALLOWED: readonly string[] = [
  'configMap',
  'csi',
  'downwardAPI',
  'emptyDir',
  'ephemeral',
  'image',
  'persistentVolumeClaim',
  'projected',
  'secret',
];

export const volumeTypes: Check = {
  id: 'restrictedVolumes',
  name: 'restricted volume types',
  level: 'restricted',
  replaces: hostPathVolumes,
  *find({ spec }) {
    for (const [index, { name, ...sources }] of (spec.volumes ?? []).entries()) {
      const types = Object.entries(sources).flatMap(([type, source]) => (source ? type : []));
      if (types.some((type) => ALLOWED.includes(type))) continue;
      const found = `${types[0] ?? 'an unknown type'}${sources.hostPath ? ` ${JSON.stringify(sources.hostPath.path)}` : ''}`;
      const message = `volume ${JSON.stringify(name)} must not use ${found}; use one of ${ALLOWED.join(', ')}`;
      yield { field: `spec.volumes[${index}]`, message };
    }
  },
};
