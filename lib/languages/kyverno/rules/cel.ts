// CEL inside a ClusterPolicy: `validate.cel`, and the policy's own match conditions.

import { Fault, throwIfFault } from '../../native/faults.ts';
import { findParams, type ParamSource } from '../../native/params.ts';
import type { Logic, ValidatingLogic } from '../../native/scope.ts';
import { Scope } from '../../native/scope.ts';
import { meetsConditions } from '../../native/steps.ts';
import { judge } from '../../native/validating.ts';
import type { Review } from '../review.ts';
import type { Check } from './checks.ts';

/** The first expression that fails or errs is the verdict, whatever the policy's `failurePolicy`. */
export function celCheck(rule: string, logic: ValidatingLogic, source?: ParamSource): Check {
  return ({ review: { request, context, reads } }) => {
    for (const params of throwIfFault(findParams(source, request, context, reads))) {
      const scope = new Scope(logic, request, params, reads);
      const meets = meetsConditions(logic, scope);
      if (meets === false) return 'skip';
      const [first] = meets === true ? judge(logic, scope) : [meets];
      if (first instanceof Fault) return [first.toViolation(403, 'Forbidden')];
      if (first) return [{ message: `${first.message} (rule ${rule})` }];
    }
    return 'pass';
  };
}

/** The API server tests these before it calls Kyverno, so an error counts under the `failurePolicy`. */
export function celConditions(logic: Logic): (review: Review) => boolean {
  return ({ request, reads }) => throwIfFault(meetsConditions(logic, new Scope(logic, request, null, reads)));
}
