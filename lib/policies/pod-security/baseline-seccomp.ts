// Restricts securityContext.seccompProfile.type or, before v1.19, the annotations that did its job.

import { POD_SECCOMP_ANNOTATION, seccompAnnotationOf } from '../parts/seccomp.ts';
import { type Check, unconfined, unconfinedAnnotation } from './check.ts';

export const baselineSeccomp: Check = {
  id: 'seccompProfile_baseline',
  name: 'seccompProfile',
  level: 'baseline',
  find({ scopes, containers, annotations }, version) {
    if (version >= 19) return unconfined(scopes, 'seccompProfile');
    const keys = [POD_SECCOMP_ANNOTATION, ...containers.map(({ visit }) => seccompAnnotationOf(visit.container.name))];
    return keys.flatMap((key) => {
      const value = annotations[key];
      const isConfined = value === undefined || /^((runtime|docker)\/default$|localhost\/)/.test(value);
      return isConfined ? [] : unconfinedAnnotation(key, value);
    });
  },
};
