// Restricts securityContext.windowsOptions.hostProcess of the Pod and of each container.

import { type Check, violation } from './check.ts';

export const hostProcess: Check = {
  id: 'windowsHostProcess',
  name: 'hostProcess',
  level: 'baseline',
  find: ({ scopes }) =>
    scopes
      .filter(({ context }) => context.windowsOptions?.hostProcess)
      .map((scope) => violation(scope, 'windowsOptions.hostProcess', 'must not set it to true')),
};
