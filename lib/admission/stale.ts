// Validation between a deploy and its apply. What the applied plan and the deployed plan both refuse is refused, and
// what both allow is allowed. So a request is refused only when one of the two plans is certain to refuse it.

import { exclusionOf } from '../fleet/exclusions.ts';
import type { PlannedPolicy } from '../fleet/plan.ts';
import type { StaleEntry } from '../fleet/stale-entry.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import { selectsNamespace } from '../policy/namespace-selection.ts';
import { acts, atMostWarning, type PolicyResult } from './decision.ts';
import type { Evaluation } from './evaluation.ts';
import { judgeAll } from './judge.ts';
import { namespaceLabelsFor } from './namespace-labels.ts';

interface Run {
  planned: PlannedPolicy;
  /** Whether the deployed plan applies it in this namespace. Undefined when that cannot be known. */
  selected: boolean | undefined;
  /** That follows from the namespace's own name or labels, and not only from the calling entry's selector. */
  isExact: boolean;
  result: PolicyResult;
}

export async function judgeStale(
  request: AdmissionRequest,
  evaluation: Evaluation,
  entry: StaleEntry,
): Promise<PolicyResult[]> {
  const runs = await runCandidates(request, evaluation, entry);
  const doubtful = runs.filter(({ selected, result }) => selected === undefined && acts(result, 'deny'));
  const isAppliedRefusal = ({ planned, result }: Run): boolean =>
    result.violations.length > 0 && !result.exception && entry.slotsKeptBy(planned).some(({ enforcing }) => enforcing);
  const isCertain =
    doubtful.length > 0 && (runs.some(isAppliedRefusal) || entry.isCoveredBy(doubtful.map(({ planned }) => planned)));

  const standing = runs.flatMap((run): Run[] => {
    const { planned, selected, isExact, result } = run;
    if (selected || (isCertain && doubtful.includes(run))) return [run];
    if (isExact || entry.applied.hasOwnEntry(planned)) return [];
    // Until its new selector is applied, a listing goes on under the one that the cluster has.
    const kept = entry.slotsKeptBy(planned);
    if (kept.length > 0)
      return [kept.some(({ enforcing }) => enforcing) ? run : { ...run, result: atMostWarning(result) }];
    return standsIn(run, runs, entry) ? [run] : [];
  });

  // A slot with no variant may be any listing of its name, and so may have refused this before the deploy.
  const wasApplied = (run: Run): boolean =>
    isAppliedRefusal(run) || entry.slotsNamed(run.planned).some(({ variant }) => variant === undefined);
  const excusable = standing.filter((run) => acts(run.result, 'deny') && !wasApplied(run));
  const excused = entry.applied.mutationsDiffer ? await passingOnceMutated(excusable, request, evaluation) : [];
  return standing.map((run) => (excused.includes(run) ? atMostWarning(run.result) : run.result));
}

async function runCandidates(request: AdmissionRequest, evaluation: Evaluation, entry: StaleEntry): Promise<Run[]> {
  // Some entries are sent a few requests that are otherwise excluded, for their own policies alone.
  const isExcluded = exclusionOf(evaluation.cluster, request) !== undefined;
  const policies = evaluation.selection.policies.filter(
    (planned) => !isExcluded || entry.slotsNamed(planned).length > 0,
  );
  const needsLabels = policies.some((planned) => entry.selects(planned) === undefined);
  const labels = needsLabels ? await namespaceLabelsFor(request, evaluation) : undefined;
  const candidates = policies
    .map((planned) => {
      const known = selectsNamespace(planned.policy.match.namespaceSelector, request, labels);
      return { planned, selected: known ?? entry.selects(planned), isExact: known !== undefined };
    })
    .filter(({ planned, selected }) => selected !== false || entry.slotsNamed(planned).length > 0);
  // A policy that may not apply here must not change the cluster, and one that does gets its turn after the apply.
  const isTrial = candidates.some(({ selected }) => !selected);
  const results = await judgeAll(
    candidates.map(({ planned }) => planned),
    request,
    { ...evaluation, isTrial },
  );
  return candidates.flatMap((candidate, index) => {
    const result = results[index];
    return result ? { ...candidate, result } : [];
  });
}

/**
 * The last resort, for an edit that the deploy warns of: the applied params are gone, and the listings that took their
 * place have other selectors. What every one of those that enforces would refuse is refused.
 */
function standsIn(run: Run, runs: readonly Run[], entry: StaleEntry): boolean {
  const { planned } = run;
  const lost = entry.lostSlotsOf(planned);
  const candidates = runs.filter(
    (other) =>
      other.planned.policy.name === planned.policy.name &&
      other.planned.policy.binding === planned.policy.binding &&
      // A slot that does not say its params may well be a listing whose selector alone has moved elsewhere.
      (other.selected !== false || lost.some(({ variant }) => variant === undefined)) &&
      entry.applied.hasOwnEntry(other.planned) === false,
  );
  if (lost.length === 0 || !candidates.includes(run)) return false;
  if (planned.action !== 'deny') return candidates.length === 1;
  const enforcing = candidates.filter((other) => other.planned.action === 'deny');
  return lost.some((slot) => slot.enforcing) && enforcing.every(({ result }) => acts(result, 'deny'));
}

/** A new validation may count on a new mutation, which the cluster does not call yet. */
async function passingOnceMutated(
  runs: readonly Run[],
  request: AdmissionRequest,
  evaluation: Evaluation,
): Promise<Run[]> {
  if (runs.length === 0 || !evaluation.preview) return [];
  const passing: Run[] = [];
  for (const object of await evaluation.preview(request, evaluation)) {
    if (object === request.object) continue;
    const results = await judgeAll(
      runs.map(({ planned }) => planned),
      { ...request, object },
      { ...evaluation, isTrial: true },
    );
    passing.push(...runs.filter((_, index) => !results[index]?.violations.length));
  }
  return passing;
}
