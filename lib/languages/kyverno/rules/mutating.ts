// A ClusterPolicy's mutate rule as a Policy.

import { equalJson, type JsonObject } from '../../../json/json.ts';
import { keepingUnread, withoutSharedUnread } from '../../../kubernetes/managed-fields.ts';
import type { KubernetesObject } from '../../../kubernetes/types.ts';
import type { PureMutator } from '../../../policy/policy.ts';
import { once } from '../../../support/remembered.ts';
import { startMeter } from '../../jmespath/meter.ts';
import { found } from '../../jmespath/operators.ts';
import { sparingJobTemplate, sparingPodSpec } from '../../native/fixed-fields.ts';
import type { Judging } from '../review.ts';
import { mutateExcusing, type Review, settleReview } from '../review.ts';
import { isOwnedReplicaSet } from '../upkeep.ts';
import type { Variables } from '../variables.ts';
import type { Loop } from './checks.ts';
import { conditionsMet } from './conditions.ts';
import { enter, isMatched, type Rule, type Rules, rulesFor, waiversFor } from './rule.ts';

/** Gives a new object, which shares what is unchanged. Throws an EvaluationError. */
export type Change = (variables: Variables, object: JsonObject) => JsonObject;

interface MutateRule extends Rule<Change> {
  autogen: boolean;
  /** It names managed fields, which are otherwise left unread. */
  touchesManagedFields: boolean;
}

/** `load` is called on first use. */
export function mutatingRule(
  traits: Omit<PureMutator, 'mutate'>,
  load: () => Rules<MutateRule>,
): PureMutator & Judging {
  const instance = once(load);
  return {
    ...traits,
    // For an object that it left as it was.
    verdictOn: (request, context) =>
      settleReview(request, context, (review) => {
        const matches = (rule: MutateRule): boolean => isMatched(rule, { review, selected: instance().selected });
        return rulesFor(instance(), review).some(matches) ? 'skip' : 'none';
      }),
    mutate: mutateExcusing(traits, (review) => mutateRequest(instance(), review)),
  };
}

function mutateRequest(instance: Rules<MutateRule>, review: Review): KubernetesObject {
  const { request, context } = review;
  const mutate = (object: KubernetesObject): KubernetesObject =>
    mutateBy(instance, { ...review, request: { ...request, object } });
  startMeter(context);
  const mutated = request.object && mutate(request.object);
  if (mutated === request.object || context.treatsUpdateAsEdit) return mutated;
  const mutateOld = (): KubernetesObject => mutate(request.oldObject as KubernetesObject);
  return sparingPodSpec(request, sparingJobTemplate(request, mutated, mutateOld));
}

function mutateBy(instance: Rules<MutateRule>, review: Review): KubernetesObject {
  const { request } = review;
  const candidate = { review, selected: instance.selected };
  const before = request.object as unknown as JsonObject;
  for (const rule of rulesFor(instance, review)) {
    const variables = rule.autogen && isOwnedReplicaSet(request) ? undefined : enter(rule, candidate);
    if (!variables || !waiversFor(rule, candidate, variables)) continue;
    const change = (object: JsonObject): JsonObject => rule.body(variables, object);
    const after = rule.touchesManagedFields ? change(before) : keepingUnread(before, change);
    if (!equalJson(...withoutSharedUnread([before, after]))) return after as unknown as KubernetesObject;
  }
  return request.object;
}

interface ChangingLoop extends Loop {
  text: string;
  descending: boolean;
  change: Change;
}

/** A loop sees in `request.object` what the loops before it made, but not what its own elements did. */
export function foreachChange(loops: readonly ChangingLoop[]): Change {
  return (start, original) => {
    let object = original;
    for (const { list, text, depth, context, preconditions, descending, change } of loops) {
      const outer = object === original ? start : start.withRequest({ object });
      const value = found(list(outer), text);
      const elements = [...(Array.isArray(value) ? value : [value]).entries()];
      for (const [index, element] of descending ? elements.reverse() : elements) {
        const variables = outer.withElement(element, index, depth).withEntries(context);
        if (element !== null && conditionsMet(preconditions, variables)) object = change(variables, object);
      }
    }
    return object;
  };
}
