// Runs validations on one request. Those that wait do so side by side.

import type { PlannedPolicy } from '../fleet/plan.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import type { ValidatingPolicy, Violation } from '../policy/policy.ts';
import { copyRequest } from './copy.ts';
import { atMostWarning, type PolicyResult } from './decision.ts';
import type { Evaluation } from './evaluation.ts';
import { runPolicy } from './run-policy.ts';
import { previewTemplates } from './templates.ts';

/** Undefined where a policy's selectors leave the request out. */
type OptionalResult = PolicyResult | undefined;

/** One result for each policy, in order. It gives a promise only when something has to be waited for. */
export function judgeAll(
  policies: readonly PlannedPolicy[],
  request: AdmissionRequest,
  evaluation: Evaluation,
): OptionalResult[] | Promise<OptionalResult[]> {
  const ways = policies.some(judgesTemplates) ? previewTemplates(request, evaluation) : undefined;
  const running = policies.map((planned) =>
    ways && judgesTemplates(planned) ? judgeEveryWay(planned, ways, evaluation) : judge(planned, request, evaluation),
  );
  return running.some((result) => result instanceof Promise) ? Promise.all(running) : (running as OptionalResult[]);
}

function judgesTemplates({ policy }: PlannedPolicy): boolean {
  return (policy as ValidatingPolicy).judgesTemplates === true;
}

function judge(
  planned: PlannedPolicy,
  request: AdmissionRequest,
  evaluation: Evaluation,
): OptionalResult | Promise<OptionalResult> {
  const policy = planned.policy as ValidatingPolicy;
  return runPolicy(planned, request, evaluation, {
    invoke: (context) => policy.validate(policy.pure ? request : copyRequest(request), context),
    record,
  });
}

function record(violations: Violation[], result: PolicyResult): void {
  result.violations = violations;
}

async function judgeEveryWay(
  planned: PlannedPolicy,
  ways: Promise<AdmissionRequest[]>,
  evaluation: Evaluation,
): Promise<OptionalResult> {
  return leastOf(await Promise.all((await ways).map((way) => judge(planned, way, evaluation))), 'its Pods are');
}

/** One policy's results for each way that mutations could go. It refuses only if all fail, and warns if some do. */
export function leastOf(results: readonly OptionalResult[], subject: string): OptionalResult {
  const failed = results.filter((result): result is PolicyResult =>
    Boolean(result?.violations.length && !result.exception),
  );
  const [least] = failed.sort((a, b) => a.violations.length - b.violations.length);
  if (!least) return results.find(Boolean);
  if (failed.length === results.length) return least;
  const doubt = `; whether ${subject} refused depends on a mutation that goes by the namespace's labels`;
  const violations = least.violations.map((violation) => ({ ...violation, message: violation.message + doubt }));
  return atMostWarning({ ...least, violations });
}
