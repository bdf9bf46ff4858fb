import type { AdmissionRequest } from '../kubernetes/request.ts';
import { type Decision, isAllowed, type PolicyResult } from './decision.ts';
import type { Evaluation, Preview } from './evaluation.ts';
import { decideFinalizerRemoval, isFinalizerRemoval } from './finalizer-removal.ts';
import { judgeAll, leastOf } from './judge.ts';

/** Runs every selected validation. */
export function validate(request: AdmissionRequest, evaluation: Evaluation): Promise<Decision> {
  if (isFinalizerRemoval(request)) return decideFinalizerRemoval(request, evaluation, runValidations);
  const { cluster, preview, isTrial, selection } = evaluation;
  const missesMutations =
    cluster.enforcement === 'audit' && !isTrial && request.object && selection.policies.length > 0;
  return preview && missesMutations
    ? validateAsMutated(request, evaluation, preview)
    : runValidations(request, evaluation);
}

async function runValidations(request: AdmissionRequest, evaluation: Evaluation): Promise<Decision> {
  const judging = judgeAll(evaluation.selection.policies, request, evaluation);
  return decisionOf(request, judging instanceof Promise ? await judging : judging);
}

/** Under audit no mutation is applied, but what is logged must be what deny would do. */
async function validateAsMutated(
  request: AdmissionRequest,
  evaluation: Evaluation,
  preview: Preview,
): Promise<Decision> {
  const { policies } = evaluation.selection;
  const objects = await preview(request, evaluation, { withDefaults: true });
  const ways = await Promise.all(objects.map((object) => judgeAll(policies, { ...request, object }, evaluation)));
  return decisionOf(
    request,
    policies.map((_, index) =>
      leastOf(
        ways.map((results) => results[index]),
        'it is',
      ),
    ),
  );
}

function decisionOf({ object }: AdmissionRequest, judged: readonly (PolicyResult | undefined)[]): Decision {
  const results: PolicyResult[] = [];
  for (const result of judged) {
    if (result) results.push(result);
    if (result?.excepted) results.push(...result.excepted);
  }
  return { allowed: isAllowed(results), results, patch: [], object };
}
