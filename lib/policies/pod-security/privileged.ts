// Restricts each container's securityContext.privileged.

import { type Check, violation } from './check.ts';

export const privileged: Check = {
  id: 'privileged',
  name: 'privileged',
  level: 'baseline',
  find: ({ containers }) =>
    containers
      .filter(({ context }) => context.privileged)
      .map((scope) => violation(scope, 'privileged', 'must not set it to true')),
};
