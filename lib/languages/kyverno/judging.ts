import type { JsonObject } from '../../json/json.ts';
import type { AdmissionRequest } from '../../kubernetes/request.ts';
import type { ValidatingPolicy, Violation } from '../../policy/policy.ts';
import { type Review, type RuleContext, settleReview } from './review.ts';

export interface ContainerViolation extends Violation {
  /** The container that it is about, where the check stopped there and has not looked at the others. */
  container?: JsonObject;
}

/** `none`: the rule had nothing to judge. Only Kyverno's tests tell that, a skip and a pass apart. */
export type Verdict = 'pass' | 'skip' | 'none' | ContainerViolation[];

/** A policy that can also tell a pass from a skip, as Kyverno's tests do. */
export interface Judging {
  verdictOn(request: AdmissionRequest, context: RuleContext): Verdict | Promise<Verdict>;
}

export function judging(
  traits: Omit<ValidatingPolicy, 'validate'>,
  judge: (review: Review) => Verdict,
): ValidatingPolicy & Judging {
  return {
    ...traits,
    validate: (request, context) => settleReview(request, context, (review) => violationsOf(judge(review))),
    verdictOn: (request, context) => settleReview(request, context, judge),
  };
}

function violationsOf(verdict: Verdict): Violation[] {
  return typeof verdict === 'string' ? [] : verdict;
}
