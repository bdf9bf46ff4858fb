// Restricts each container's securityContext.procMount.

import { type Check, violation } from './check.ts';

export const procMount: Check = {
  id: 'procMount',
  name: 'procMount',
  level: 'baseline',
  aboutRoot: true,
  find: ({ containers }) =>
    containers
      .filter(({ context }) => (context.procMount ?? 'Default') !== 'Default')
      .map((scope) => violation(scope, 'procMount', 'must leave it out, or set it to Default')),
};
