// Restricts securityContext.appArmorProfile.type, and the annotations that came before it.

import { type Check, unconfined, unconfinedAnnotation } from './check.ts';

const ANNOTATION_PREFIX = 'container.apparmor.security.beta.kubernetes.io/';

export const appArmor: Check = {
  id: 'appArmorProfile',
  name: 'forbidden AppArmor profile',
  level: 'baseline',
  *find({ scopes, annotations }) {
    yield* unconfined(scopes, 'appArmorProfile');
    for (const [key, value] of Object.entries(annotations)) {
      if (key.startsWith(ANNOTATION_PREFIX) && !/^($|runtime\/default$|localhost\/)/.test(value)) {
        yield unconfinedAnnotation(key, value);
      }
    }
  },
};
