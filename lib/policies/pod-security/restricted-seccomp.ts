// Restricts securityContext.seccompProfile.type: each container must have a profile, if only the Pod's.

import { baselineSeccomp } from './baseline-seccomp.ts';
import { type Check, unconfined, violation } from './check.ts';

export const restrictedSeccomp: Check = {
  id: 'seccompProfile_restricted',
  name: 'seccompProfile',
  level: 'restricted',
  since: 19,
  replaces: baselineSeccomp,
  linuxOnly: true,
  *find({ pod, containers, scopes }) {
    yield* unconfined(scopes, 'seccompProfile');
    for (const scope of containers) {
      if (scope.context.seccompProfile || pod.context.seccompProfile) continue;
      yield violation(scope, 'seccompProfile.type', 'or the Pod must set it to RuntimeDefault or Localhost');
    }
  },
};
