// CleanupPolicy, DeletingPolicy and the `ttl` label as Cleanups.

import type { Json } from '../../../json/json.ts';
import type { Cleanup } from '../../../policy/cleanup.ts';
import { once } from '../../../support/remembered.ts';
import { startMeter } from '../../jmespath/meter.ts';
import { throwIfFault } from '../../native/faults.ts';
import type { Expression } from '../../native/scope.ts';
import { meetsConditions } from '../../native/steps.ts';
import { coveringExceptions, type KyvernoLogic, KyvernoScope } from '../cel/scope.ts';
import { type Review, type RuleContext, settleReview } from '../review.ts';
import { type Conditions, conditionsMet } from '../rules/conditions.ts';
import { type Filters, matchesFilters } from '../rules/matching.ts';
import { endByLabel } from '../ttl.ts';
import { type ContextEntry, Variables } from '../variables.ts';

type Traits = Omit<Cleanup, 'selects'>;

interface CleanupRule {
  match: Filters;
  exclude?: Filters;
  context?: readonly ContextEntry[];
  conditions?: Conditions;
}

/** `load` is called on first use. */
function cleanupOf<T>(traits: Traits, load: () => T, judge: (loaded: T, review: Review) => boolean): Cleanup {
  const loaded = once(load);
  const selects: Cleanup['selects'] = (request, context) =>
    settleReview(request, context as RuleContext, (review) => {
      startMeter(context);
      return judge(loaded(), review);
    });
  return { ...traits, selects };
}

/** A namespace selector never matches a Namespace, and always excludes one, so that in doubt nothing is deleted. */
export function cleanupPolicy(traits: Traits, load: () => CleanupRule): Cleanup {
  return cleanupOf(traits, load, ({ match, exclude, context, conditions }, review) => {
    const candidate = { review, selected: {} };
    if (!matchesFilters(match, candidate)) return false;
    if (exclude && matchesFilters(exclude, { ...candidate, forException: true })) return false;
    const variables = new Variables(review).with({ target: review.request.object as unknown as Json });
    return conditionsMet(conditions, variables.withEntries(context)) !== undefined;
  });
}

export function deletingPolicy(
  traits: Traits,
  load: () => KyvernoLogic & { conditions: readonly Expression[] },
): Cleanup {
  return cleanupOf(traits, load, (logic, review) => {
    const covering = throwIfFault(coveringExceptions(logic, review));
    const scope = covering && new KyvernoScope(logic, review, covering);
    return scope ? throwIfFault(meetsConditions({ ...logic, matchConditions: logic.conditions }, scope)) : false;
  });
}

export function ttlPolicy(traits: Traits): Cleanup {
  return { ...traits, selects: ({ object }, { now }) => (endByLabel(object.metadata) ?? Infinity) <= now.getTime() };
}
