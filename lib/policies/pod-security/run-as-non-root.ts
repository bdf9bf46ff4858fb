// Restricts securityContext.runAsNonRoot: never false, and true for each container, if only by the Pod's.

import { type Check, violation } from './check.ts';

export const runAsNonRoot: Check = {
  id: 'runAsNonRoot',
  name: 'runAsNonRoot != true',
  level: 'restricted',
  aboutRoot: true,
  *find({ pod, containers, scopes }) {
    for (const scope of scopes) {
      if (scope.context.runAsNonRoot === false)
        yield violation(scope, 'runAsNonRoot', 'must set it to true, not false');
    }
    for (const scope of containers) {
      const isUnset = typeof (scope.context.runAsNonRoot ?? pod.context.runAsNonRoot) !== 'boolean';
      if (isUnset) yield violation(scope, 'runAsNonRoot', 'or the Pod must set it to true');
    }
  },
};
