import type { ValidatingPolicy } from '../../../policy/policy.ts';
import { changesTemplate, inTemplate, workloadOf } from '../../../policy/workloads.ts';
import { Fault } from '../../native/faults.ts';
import type { ValidatingLogic } from '../../native/scope.ts';
import { meetsConditions } from '../../native/steps.ts';
import { judge } from '../../native/validating.ts';
import type { Review } from '../review.ts';
import { type Judging, judging, type Verdict } from '../review.ts';
import { isCleanup, isReplicaSetUpkeep } from '../upkeep.ts';
import { annotate, coveringExceptions, type KyvernoLogic, KyvernoScope } from './scope.ts';

interface CelValidation extends KyvernoLogic, ValidatingLogic {
  /** It is not written for deletions, and so is not meant to keep a namespace from going. */
  ignoresCleanup: boolean;
}

/** A ValidatingPolicy, or with `judgesTemplates` an autogen copy of one. `load` is called on first use. */
export function celValidatingPolicy(
  traits: Omit<ValidatingPolicy, 'validate'>,
  load: () => CelValidation,
): ValidatingPolicy & Judging {
  let logic: CelValidation | undefined;
  return judging(traits, (review) => {
    logic ??= load();
    const { request, context } = review;
    const workload = traits.judgesTemplates && workloadOf(request);
    if (logic.ignoresCleanup && isCleanup(request)) return 'skip';
    if (!workload) return validate(logic, review);
    // With its template unchanged, an old workload can still be scaled down.
    const isUpkeep =
      isReplicaSetUpkeep(request) || (request.operation === 'UPDATE' && !changesTemplate(request, workload));
    const verdict = isUpkeep && !context.treatsUpdateAsEdit ? 'skip' : validate(logic, review);
    return typeof verdict === 'string' ? verdict : inTemplate(verdict, workload);
  });
}

/** The `failurePolicy` covers the match conditions alone. Any later error is a refusal. */
function validate(logic: CelValidation, review: Review): Verdict {
  const covering = coveringExceptions(logic, review);
  if (!covering) return 'skip';
  if (covering instanceof Fault) return [covering.toViolation(422)];
  const scope = new KyvernoScope(logic, review, covering);
  const meets = meetsConditions(logic, scope);
  if (meets === false) return 'skip';
  if (meets !== true && logic.failurePolicy === 'Ignore') throw meets.toError();
  const findings = meets === true ? [...judge(logic, scope), ...annotate(scope)] : [meets];
  return findings.length === 0
    ? 'pass'
    : findings.map((found) => (found instanceof Fault ? found.toViolation(422) : found));
}
