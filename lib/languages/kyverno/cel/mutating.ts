import type { AdmissionRequest } from '../../../kubernetes/request.ts';
import type { KubernetesObject } from '../../../kubernetes/types.ts';
import { type PureMutator, Refusal } from '../../../policy/policy.ts';
import { once } from '../../../support/remembered.ts';
import { Fault } from '../../native/faults.ts';
import { sparingJobTemplate, sparingPodSpec } from '../../native/fixed-fields.ts';
import { applyMutation, type MutatingLogic } from '../../native/mutating.ts';
import { evaluateAnnotations, meetsConditions, publishAnnotations } from '../../native/steps.ts';
import { mutateExcusing, type Review } from '../review.ts';
import { mutateTemplate } from './autogen.ts';
import { type CelException, coveringExceptions, type KyvernoLogic, KyvernoScope } from './scope.ts';

type CelMutation = KyvernoLogic & MutatingLogic;

/** A MutatingPolicy. With `autogen`, it changes the template of a workload. `load` is called on first use. */
export function celMutatingPolicy(
  traits: Omit<PureMutator, 'mutate'>,
  load: () => CelMutation,
  autogen: boolean,
): PureMutator {
  const logic = once(load);
  return {
    ...traits,
    mutate: mutateExcusing(traits, (review) => mutateRequest(logic(), review, autogen)),
  };
}

function unlessFault<T>({ failurePolicy }: CelMutation, result: T | Fault): T {
  if (!(result instanceof Fault)) return result;
  throw failurePolicy === 'Fail' ? new Refusal(result.toViolation(403)) : result.toError();
}

function mutateRequest(logic: CelMutation, review: Review, autogen: boolean): KubernetesObject {
  const { request } = review;
  const covering = request.object && unlessFault(logic, coveringExceptions(logic, review));
  if (!covering) return request.object;
  const mutateObject = (each: AdmissionRequest): KubernetesObject =>
    mutate(logic, { ...review, request: each }, covering);
  const mutateAny = (each: AdmissionRequest): KubernetesObject =>
    autogen ? mutateTemplate(each, mutateObject) : mutateObject(each);
  const stored = request.oldObject as KubernetesObject;
  const mutated = sparingJobTemplate(request, mutateAny(request), () =>
    mutateAny({ ...request, operation: 'CREATE', object: stored, oldObject: null }),
  );
  return review.context.treatsUpdateAsEdit ? mutated : sparingPodSpec(request, mutated);
}

/** Kyverno keeps all of a policy's mutations or none, works out each variable once, and passes plain JSON between them. */
function mutate(logic: CelMutation, review: Review, covering: readonly CelException[]): KubernetesObject {
  const scope = new KyvernoScope(logic, review, covering);
  if (!unlessFault(logic, meetsConditions(logic, scope))) return review.request.object;
  for (const mutation of logic.mutations)
    scope.object = { ...unlessFault(logic, applyMutation(mutation, logic, scope)) };
  const annotations = evaluateAnnotations(logic, scope).map((each) => unlessFault(logic, each));
  publishAnnotations(annotations, review.context);
  return scope.object as KubernetesObject;
}
