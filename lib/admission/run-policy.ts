import type { Exception } from '../fleet/definition.ts';
import { coversEverything, coversFinding } from '../fleet/excepted-findings.ts';
import { coversRequest } from '../fleet/exceptions.ts';
import type { PlannedPolicy } from '../fleet/plan.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import { matchesObjectSelectors } from '../policy/match.ts';
import { selectsNamespace } from '../policy/namespace-selection.ts';
import type { Context, Refusal, Violation } from '../policy/policy.ts';
import { toViolation } from '../policy/violations.ts';
import { isInexcusable, messageOf, summarizeError } from '../support/errors.ts';
import { isSecret, summarized } from './confidential.ts';
import { PolicyContext } from './context.ts';
import type { PolicyResult } from './decision.ts';
import type { Evaluation } from './evaluation.ts';

/** The part of running a policy that differs between the phases. Either step may throw. */
export interface PolicyCall<T> {
  invoke(context: Context): T | Promise<T>;
  record(returned: T, result: PolicyResult): void;
}

/**
 * Runs one policy whose rules match, and never throws. Undefined when its selectors leave the request out.
 * It returns a promise only when the policy does, so synchronous policies cost no timer and no turn of the event loop.
 */
export function runPolicy<T>(
  planned: PlannedPolicy,
  request: AdmissionRequest,
  evaluation: Evaluation,
  call: PolicyCall<T>,
): PolicyResult | Promise<PolicyResult> | undefined {
  const { policy, action, exceptions } = planned;
  const { selection, pastLimit, deadline, caller } = evaluation;
  if (!pastLimit && !matchesObjectSelectors(policy.match, request)) return undefined;
  const selected =
    selection.namespaceSelected ||
    selectsNamespace(policy.match.namespaceSelector, request, evaluation.namespaceLabels);
  if (selected === false) return undefined;

  const covering =
    exceptions.length > 0 ? exceptions.filter((each) => coversRequest(each, request, evaluation.now)) : exceptions;
  const exception = covering.find((each) => coversEverything(each, policy.binding))?.name;
  const result: PolicyResult = {
    policy: policy.name,
    binding: policy.binding,
    contact: planned.settings.contact,
    outcome: 'pass',
    action,
    exception,
    violations: [],
  };
  if (selected === undefined) return { ...result, outcome: 'skipped' };
  // Not an error, which `Ignore` would turn into a way around the policy.
  if (pastLimit) return { ...result, outcome: 'violation', violations: [{ message: pastLimit }] };

  const sideEffects = caller === 'strong' && !request.dryRun && !evaluation.isTrial && takesEffect(result);
  const context = new PolicyContext(planned, request, evaluation, sideEffects);
  const finish = (): PolicyResult => {
    if ((request.resource.resource === 'secrets' && request.resource.group === '') || policy.reads.some(isSecret))
      result.sawSecret = true;
    conclude(result, context, result.sawSecret || (caller === 'weak' && policy.reads.length > 0));
    return covering.length > 0 && !result.exception && policy.phase === 'validate'
      ? partExcepted(result, covering, request)
      : result;
  };
  const fail = (thrown: unknown): PolicyResult => {
    result.exception ??= context.exception;
    recordFailure(thrown, planned, result);
    return finish();
  };
  const succeed = (returned: T): PolicyResult => {
    result.exception ??= context.exception;
    call.record(returned, result);
    return finish();
  };
  try {
    deadline.throwIfOver();
    const returned = call.invoke(context);
    if (!(returned instanceof Promise)) return succeed(returned);
    return deadline
      .wait(returned, () => context.abort())
      .then(succeed)
      .catch(fail);
  } catch (thrown) {
    return fail(thrown);
  }
}

/** Whether a mutation or side effect is carried out, or only logged. */
export function takesEffect({ action, exception }: PolicyResult): boolean {
  return action !== 'audit' && exception === undefined;
}

function recordFailure(thrown: unknown, { policy }: PlannedPolicy, result: PolicyResult): void {
  // By name, since a bundle has its own copy of the class.
  if (
    thrown instanceof Error &&
    thrown.name === 'Refusal' &&
    typeof (thrown as Refusal).violation?.message === 'string'
  ) {
    result.violations = [toViolation((thrown as Refusal).violation)];
    return;
  }
  const error: Violation = { message: `policy error: ${messageOf(thrown)}`, error: summarizeError(thrown), thrown };
  const isIgnored = policy.failurePolicy === 'Ignore' || (thrown instanceof Error && thrown.name === 'IgnoredError');
  if (isIgnored && !isInexcusable(thrown)) result.ignoredError = error;
  else result.violations = [error];
}

function conclude(result: PolicyResult, context: PolicyContext, withholdErrors: boolean): PolicyResult {
  result.annotations = context.annotations;
  if (result.ignoredError) result.outcome = 'error';
  // An error's text may quote whatever the policy read, which no author chose to show.
  if (withholdErrors && result.ignoredError) result.ignoredError = summarized(result.ignoredError);
  if (result.violations.length === 0) return result;
  result.outcome = result.violations.some(({ error }) => error === undefined) ? 'violation' : 'error';
  if (withholdErrors) result.violations = result.violations.map(summarized);
  return result;
}

/** Moves what exceptions with `checks` or `images` cover into results of their own. */
function partExcepted(result: PolicyResult, exceptions: readonly Exception[], request: AdmissionRequest): PolicyResult {
  const names = result.violations.map(
    (violation) => exceptions.find((exception) => coversFinding(exception, violation, result.binding, request))?.name,
  );
  // The part that nothing covers comes first, since it decides.
  const parts = new Set(names.includes(undefined) ? [undefined, ...names] : names);
  const [first = result, ...excepted] = [...parts].map((exception) => ({
    ...result,
    exception,
    violations: result.violations.filter((_, index) => names[index] === exception),
  }));
  return excepted.length > 0 ? { ...first, excepted } : first;
}
