import type { AdmissionRequest } from '../kubernetes/request.ts';
import { type Decision, isAllowed, type PolicyResult } from './decision.ts';
import type { Evaluation } from './evaluation.ts';
import { decideFinalizerRemoval, isFinalizerRemoval } from './finalizer-removal.ts';
import { judgeAll } from './judge.ts';

/** Runs every selected validation. */
export function validate(request: AdmissionRequest, evaluation: Evaluation): Promise<Decision> {
  return isFinalizerRemoval(request)
    ? decideFinalizerRemoval(request, evaluation, runValidations)
    : runValidations(request, evaluation);
}

async function runValidations(request: AdmissionRequest, evaluation: Evaluation): Promise<Decision> {
  const judging = judgeAll(evaluation.selection.policies, request, evaluation);
  const results: PolicyResult[] = [];
  for (const result of judging instanceof Promise ? await judging : judging) {
    if (result) results.push(result);
    if (result?.excepted) results.push(...result.excepted);
  }
  return { allowed: isAllowed(results), results, patch: [], object: request.object };
}
