// One request as a Kyverno policy sees it, in a cluster or in a `kyverno-test.yaml`.

import type { Json, JsonObject } from '../../json/json.ts';
import type { AdmissionRequest } from '../../kubernetes/request.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import type { Needs } from '../../policy/needs.ts';
import type { Context, PureMutator, ValidatingPolicy, Violation } from '../../policy/policy.ts';
import { Reads, settle } from '../../policy/reads.ts';

export type Roles = {
  /** Each as `namespace:name`. */
  roles: string[];
  clusterRoles: string[];
};

/** All that a `kyverno-test.yaml` changes, so that it gets the results of Kyverno's CLI. Admission sets none of it. */
export interface TestOverrides {
  /** Stand in for the variables that come from outside the request. */
  givenValues: JsonObject;
  /** The same, by the index of a foreach's element. */
  givenByElement: readonly JsonObject[];
  /** What variables read as `request.operation`, where that is not what the rules are matched by. */
  givenOperation: Json | undefined;
  /** Stand in for the cluster's role bindings. */
  givenRoles: Roles;
  /** A rule that is for some users matches, since the test names no user. */
  matchesAnyUser: boolean;
  /** An update is not spared for leaving a Pod or template as it was, since a test has one object for both sides. */
  treatsUpdateAsEdit: boolean;
  /** An audited rule reports what the old object failed too, since no fleet file can be enforcing it. */
  auditsExistingViolations: boolean;
}

export interface RuleContext extends Context, Partial<Readonly<TestOverrides>> {
  /** At admission and in scans: what the policy finds or changes from here on is logged under this name, and has no effect. */
  excuse?(exception: string): void;
}

export interface Review {
  request: AdmissionRequest;
  context: RuleContext;
  reads: Reads;
  /** The names of the PolicyExceptions that have covered it so far. */
  covering?: string[];
  ignoresExceptions?: boolean;
}

/** Runs `work` again after each read that it has to wait for. */
export function settleReview<T>(
  request: AdmissionRequest,
  context: RuleContext,
  work: (review: Review) => T,
): T | Promise<T> {
  const review = { request, context, reads: new Reads(context) };
  return settle(() => work(review));
}

/** Until when an exception holds. */
export interface Validity {
  name: string;
  /** In milliseconds since 1970. */
  expires?: number;
}

export function isValid({ expires }: Validity, { context, ignoresExceptions }: Review): boolean {
  return !ignoresExceptions && (expires === undefined || context.now.getTime() < expires);
}

export function noteExceptions(exceptions: readonly Validity[], { context, covering }: Review): void {
  if (exceptions.length > 0) context.annotate('exception', exceptions.map(({ name }) => name).join(', '));
  for (const { name } of exceptions) covering?.push(name);
}

/** Where exceptions have left `work` with nothing, gives what it would have made without them, and marks that as excused. */
function settleExcusing<T>(
  request: AdmissionRequest,
  context: RuleContext,
  work: (review: Review) => T,
  isNothing: (result: T) => boolean,
): T | Promise<T> {
  const reads = new Reads(context);
  return settle(() => {
    const covering: string[] = [];
    // Written out, since a spread here adds a tenth to the cost of ten rules.
    const result = work({ request, context, reads, covering });
    const [name] = covering;
    if (name === undefined || !context.excuse || !isNothing(result)) return result;
    context.excuse(name);
    return work({ request, context, reads, ignoresExceptions: true });
  });
}

/** A registry is not asked about what is excused, since its being out of reach may be the very reason. */
export const UNASKED: Violation[] = [{ message: 'its images were not checked' }];

/** For a mutation. One that asks a registry is not run again. */
export function mutateExcusing(
  { calls }: Pick<Needs, 'calls'>,
  mutate: (review: Review) => KubernetesObject,
): PureMutator['mutate'] {
  return (request, context) =>
    calls?.length
      ? settleReview(request, context, mutate)
      : settleExcusing(request, context, mutate, (object) => object === request.object);
}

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
  const violations = (verdict: Verdict): Violation[] => (typeof verdict === 'string' ? [] : verdict);
  const find = (review: Review): Violation[] =>
    review.ignoresExceptions && traits.calls?.length ? UNASKED : violations(judge(review));
  return {
    ...traits,
    validate: (request, context) => settleExcusing(request, context, find, (found) => found.length === 0),
    verdictOn: (request, context) => settleReview(request, context, judge),
  };
}
