// Restricts securityContext.runAsUser of the Pod and of each container.

import { type Check, violation } from './check.ts';

export const runAsUser: Check = {
  id: 'runAsUser',
  name: 'runAsUser=0',
  level: 'restricted',
  since: 23,
  aboutRoot: true,
  find: ({ scopes }) =>
    scopes
      .filter(({ context }) => context.runAsUser === 0)
      .map((scope) => violation(scope, 'runAsUser', 'must run as a user other than 0')),
};
