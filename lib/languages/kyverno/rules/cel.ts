// CEL inside a ClusterPolicy: `validate.cel`, and the policy's own match conditions.

import { Fault, throwIfFault } from '../../native/faults.ts';
import { findParams, type ParamSource } from '../../native/params.ts';
import type { Logic, ValidatingLogic } from '../../native/scope.ts';
import { Scope } from '../../native/scope.ts';
import { meetsConditions } from '../../native/steps.ts';
import { judge } from '../../native/validating.ts';
import type { Review } from '../review.ts';
import type { Check } from './checks.ts';

/**
 * What becomes of an expression on a DELETE, when `object` is null. One that reads its fields is `skipped`, unless it
 * also asks about the operation: then only its error is `forgiven`.
 */
export type OnDelete = 'skipped' | 'forgiven' | 'run';

interface CelRule {
  name: string;
  logic: ValidatingLogic;
  source?: ParamSource;
  /** For each precondition and validation. Undefined for a rule that is written for deletions. */
  onDelete?: { conditions: OnDelete[]; validations: OnDelete[] };
}

/** The first expression that fails or errs is the verdict, whatever the policy's `failurePolicy`. */
export function celCheck({ name, logic, source, onDelete }: CelRule): Check {
  return ({ review: { request, context, reads } }) => {
    const spared = request.operation === 'DELETE' ? onDelete : undefined;
    if (spared?.validations.every((each) => each === 'skipped')) return 'skip';
    for (const params of throwIfFault(findParams(source, request, context, reads))) {
      const scope = new Scope(logic, request, params, reads);
      const meets = meetsConditions(logic, scope);
      if (meets === false || (meets !== true && spared?.conditions.some((each) => each !== 'run'))) return 'skip';
      const [first] =
        meets !== true ? [meets] : spared ? judgeDeletion(logic, scope, spared.validations) : judge(logic, scope);
      if (first instanceof Fault) return [first.toViolation(403, 'Forbidden')];
      if (first) return [{ message: `${first.message} (rule ${name})` }];
    }
    return 'pass';
  };
}

function judgeDeletion(logic: ValidatingLogic, scope: Scope, fates: readonly OnDelete[]): ReturnType<typeof judge> {
  return logic.validations.flatMap((validation, i) => {
    const findings = fates[i] === 'skipped' ? [] : judge({ ...logic, validations: [validation] }, scope);
    return findings.filter((each) => fates[i] === 'run' || !(each instanceof Fault));
  });
}

/** The API server tests these before it calls Kyverno, so an error counts under the `failurePolicy`. */
export function celConditions(logic: Logic): (review: Review) => boolean {
  return ({ request, reads }) => throwIfFault(meetsConditions(logic, new Scope(logic, request, null, reads)));
}
