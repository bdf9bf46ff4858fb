import type { JsonObject } from '../../json/json.ts';
import type { AdmissionRequest } from '../../kubernetes/request.ts';
import type { ValidatingPolicy, Violation } from '../../policy/policy.ts';
import { Reads, settle } from '../../policy/reads.ts';
import type { Review, RuleContext } from './review.ts';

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
  const run = <T>(request: AdmissionRequest, context: RuleContext, finish: (verdict: Verdict) => T): T | Promise<T> => {
    const review = { request, context, reads: new Reads(context) };
    return settle(() => finish(judge(review)));
  };
  return {
    ...traits,
    validate: (request, context) => run(request, context, violationsOf),
    verdictOn: (request, context) => run(request, context, (verdict) => verdict),
  };
}

function violationsOf(verdict: Verdict): Violation[] {
  return typeof verdict === 'string' ? [] : verdict;
}
