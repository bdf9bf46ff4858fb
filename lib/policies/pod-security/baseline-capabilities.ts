// Restricts each container's securityContext.capabilities.add to what runtimes grant anyway, less NET_RAW.

import { type Check, violation } from './check.ts';

export const ALLOWED: readonly string[] = [
  'AUDIT_WRITE',
  'CHOWN',
  'DAC_OVERRIDE',
  'FOWNER',
  'FSETID',
  'KILL',
  'MKNOD',
  'NET_BIND_SERVICE',
  'SETFCAP',
  'SETGID',
  'SETPCAP',
  'SETUID',
  'SYS_CHROOT',
];

export const baselineCapabilities: Check = {
  id: 'capabilities_baseline',
  name: 'non-default capabilities',
  level: 'baseline',
  *find({ containers }) {
    for (const scope of containers) {
      for (const added of scope.context.capabilities?.add ?? []) {
        if (!ALLOWED.includes(added))
          yield violation(scope, 'capabilities.add', `must not add ${JSON.stringify(added)}`);
      }
    }
  },
};
