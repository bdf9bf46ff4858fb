// Restricts each container's securityContext.allowPrivilegeEscalation, which is on unless turned off.

import { type Check, violation } from './check.ts';

export const privilegeEscalation: Check = {
  id: 'allowPrivilegeEscalation',
  name: 'allowPrivilegeEscalation != false',
  level: 'restricted',
  since: 8,
  linuxOnly: true,
  find: ({ containers }) =>
    containers
      .filter(({ context }) => context.allowPrivilegeEscalation !== false)
      .map((scope) => violation(scope, 'allowPrivilegeEscalation', 'must set it to false')),
};
