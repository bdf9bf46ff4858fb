// Restricts each container's securityContext.capabilities.drop and .add.

import { baselineCapabilities } from './baseline-capabilities.ts';
import { type Check, violation } from './check.ts';

export const restrictedCapabilities: Check = {
  id: 'capabilities_restricted',
  name: 'unrestricted capabilities',
  level: 'restricted',
  since: 22,
  replaces: baselineCapabilities,
  linuxOnly: true,
  *find({ containers }) {
    for (const scope of containers) {
      const { add, drop } = scope.context.capabilities ?? {};
      if (!drop?.includes('ALL')) yield violation(scope, 'capabilities.drop', 'must set it to ["ALL"]');
      for (const added of add ?? []) {
        if (added === 'NET_BIND_SERVICE') continue;
        yield violation(scope, 'capabilities.add', `may add only NET_BIND_SERVICE, not ${JSON.stringify(added)}`);
      }
    }
  },
};
