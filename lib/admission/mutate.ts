import type { PlannedPolicy } from '../fleet/plan.ts';
import { nestsDeeperThan, stringifyJson } from '../json/json.ts';
import { diffJson, type PatchOperation } from '../json/patch.ts';
import { MAX_NESTING, MAX_PATCH_BYTES } from '../kubernetes/limits.ts';
import { withoutSharedUnread } from '../kubernetes/managed-fields.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import type { KubernetesObject } from '../kubernetes/types.ts';
import { type MutatingPolicy, type PureMutator, Refusal } from '../policy/policy.ts';
import { copyRequest } from './copy.ts';
import { type Decision, isAllowed, type PolicyResult } from './decision.ts';
import type { Evaluation } from './evaluation.ts';
import { decideFinalizerRemoval, isFinalizerRemoval } from './finalizer-removal.ts';
import { runPolicy, takesEffect } from './run-policy.ts';

export function mutate(request: AdmissionRequest, evaluation: Evaluation): Promise<Decision> {
  return isFinalizerRemoval(request)
    ? decideFinalizerRemoval(request, evaluation, runMutations)
    : runMutations(request, evaluation);
}

/** Runs the selected mutators in order, each on its own copy, and then once more those that ask for it. */
export async function runMutations(request: AdmissionRequest, evaluation: Evaluation): Promise<Decision> {
  const results = new Map<PlannedPolicy, PolicyResult>();
  /** The object as each mutator left it. */
  const leftBehind = new Map<PlannedPolicy, KubernetesObject>();
  /** Those that returned another object than they were given. */
  const applied = new Set<PlannedPolicy>();
  let object = request.object;
  let patchBytes = 0;

  const run = (planned: PlannedPolicy): ReturnType<typeof runPolicy> => {
    const current = { ...request, object };
    const policy = planned.policy as MutatingPolicy & Partial<PureMutator>;
    return runPolicy(planned, current, evaluation, {
      invoke: (context) => policy.mutate(policy.pure ? current : copyRequest(current), context),
      record(returned: KubernetesObject, result) {
        if (returned !== object) applied.add(planned);
        const changes = changesOf(object, returned);
        if (changes.length === 0) return;
        const bytes = Buffer.byteLength(stringifyJson(changes));
        if (patchBytes + bytes > MAX_PATCH_BYTES) {
          throw new Refusal({ message: `the mutation is above the limit of ${MAX_PATCH_BYTES} bytes` });
        }
        Object.assign(result, { outcome: 'mutated', changes });
        if (!takesEffect(result)) return;
        object = returned;
        patchBytes += bytes;
      },
    });
  };

  const runsAgain = (planned: PlannedPolicy, round: number): boolean => {
    const outcome = results.get(planned)?.outcome;
    if (outcome !== 'pass' && outcome !== 'mutated') return false;
    const { reinvocation } = planned.policy as MutatingPolicy;
    if (reinvocation === 'IfApplied') return round === 1 && applied.has(planned);
    const mayRun = reinvocation === 'UntilStable' || (reinvocation === 'IfNeeded' && round === 1);
    return mayRun && leftBehind.get(planned) !== object;
  };

  const { policies } = evaluation.selection;
  for (let round = 0, before = object; round < 2 || (object !== before && round <= policies.length); round++) {
    before = object;
    for (const planned of policies) {
      if (round > 0 && !runsAgain(planned, round)) continue;
      const running = run(planned);
      const result = running instanceof Promise ? await running : running;
      if (result && (!results.has(planned) || result.outcome !== 'pass')) results.set(planned, result);
      leftBehind.set(planned, object);
    }
  }

  const allowed = isAllowed([...results.values()]);
  const patch = allowed && object !== request.object ? diffJson(...withoutSharedUnread([request.object, object])) : [];
  return { allowed, results: [...results.values()], patch, object };
}

function changesOf(before: KubernetesObject | null, after: KubernetesObject): PatchOperation[] {
  // A DELETE has no object, and the API server refuses a patch for it.
  if (!before) return [];
  if (after?.apiVersion !== before.apiVersion || after.kind !== before.kind) {
    throw new TypeError('a mutation must keep the apiVersion and kind');
  }
  const changes = diffJson(...withoutSharedUnread([before, after]));
  if (nestsDeeperThan(changes, MAX_NESTING))
    throw new RangeError(`the mutation nests deeper than ${MAX_NESTING} levels`);
  return changes;
}
