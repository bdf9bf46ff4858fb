// The engine K8sNativeValidation: a native policy whose params object is the constraint.

import type { ValidatingPolicy, Violation } from '../../policy/policy.ts';
import { remembered } from '../../support/remembered.ts';
import type { ValidatingLogic } from '../native/scope.ts';
import { validatingPolicy } from '../native/validating.ts';
import type { Constraint, Engine } from './constraint.ts';

/** Gatekeeper answers 403, whatever reason a validation gives. */
const plain = (violations: Violation[]): Violation[] => violations.map(({ code: _, reason: __, ...rest }) => rest);

export function celEngine(load: () => ValidatingLogic): Engine {
  const policies = new Map<Constraint, ValidatingPolicy>();
  return (request, constraint, context) => {
    const policy = remembered(policies, constraint, () =>
      validatingPolicy({} as ValidatingPolicy, load, () => ({
        type: constraint,
        required: true,
        isFinal: true,
        objects: [constraint],
      })),
    );
    const found = policy.validate(request, context);
    return found instanceof Promise ? found.then(plain) : plain(found);
  };
}
