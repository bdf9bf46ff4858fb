// The steps that validating and mutating policies share.

import type { Context } from '../../policy/policy.ts';
import { evaluate } from '../cel/program.ts';
import { trimSpace } from '../cel/strings.ts';
import { Failure, noOverload } from '../cel/values.ts';
import { Fault, faultIn, outOfBudget } from './faults.ts';
import type { Logic, Scope } from './scope.ts';

/** What the API server lets all of a binding's validations cost, or one mutation. */
export const BUDGET = 10_000_000;
const CONDITIONS_BUDGET = 2_500_000;

/** One false condition outweighs any error in the others. */
export function meetsConditions({ matchConditions }: Logic, scope: Scope): boolean | Fault {
  let faults: Fault[] | undefined;
  for (const condition of matchConditions) {
    const value = evaluate(condition.program, scope, scope.account);
    if (scope.account.cost > CONDITIONS_BUDGET) return outOfBudget();
    if (value === false) return false;
    if (value !== true) faults = [...(faults ?? []), faultIn(condition, noOverload(value))];
  }
  scope.account.cost = 0;
  if (!faults) return true;
  const [first] = faults as [Fault];
  const messages = [...new Set(faults.map(({ message }) => message))];
  return messages.length === 1 ? first : new Fault(first.summary, `[${messages.join(', ')}]`);
}

export type Annotation = readonly [key: string, value: string];

export function evaluateAnnotations({ auditAnnotations }: Logic, scope: Scope): (Annotation | Fault)[] {
  const found: (Annotation | Fault)[] = [];
  scope.account.cost = 0;
  for (const annotation of auditAnnotations) {
    const value = evaluate(annotation.program, scope, scope.account);
    if (scope.account.cost > BUDGET) return [outOfBudget()];
    if (typeof value === 'string') found.push([annotation.key, trimSpace(value)]);
    else if (value !== null) found.push(faultIn(annotation, value instanceof Failure ? value : noOverload()));
  }
  return found;
}

/** Several params objects can give one key several values. */
export function publishAnnotations(annotations: readonly Annotation[], context: Context): void {
  const byKey = new Map<string, Set<string>>();
  for (const [key, value] of annotations) if (value) byKey.set(key, (byKey.get(key) ?? new Set()).add(value));
  for (const [key, values] of byKey) context.annotate(key, [...values].join(', '));
}
