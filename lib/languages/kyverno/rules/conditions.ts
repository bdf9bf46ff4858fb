// Preconditions and the conditions of `deny`.

import type { Json } from '../../../json/json.ts';
import type { Template, Variables } from '../variables.ts';

export type Operator = (key: Json, value: Json) => boolean;

export interface Condition {
  key: Template;
  operator: Operator;
  value: Template;
  message?: Template<string>;
}

export interface Conditions {
  any?: readonly Condition[];
  all?: readonly Condition[];
}

const NONE: readonly Condition[] = [];

/** The conditions that made them hold, or undefined when they do not. */
export function conditionsMet(
  conditions: Conditions | undefined,
  variables: Variables,
): readonly Condition[] | undefined {
  if (!conditions) return NONE;
  const { any, all = NONE } = conditions;
  const holds = ({ key, operator, value }: Condition): boolean => operator(key(variables), value(variables));
  const first = any?.find(holds);
  // Kyverno looks at `all` even when `any` has failed, so an error there still counts.
  if (!all.every(holds) || (any && !first)) return undefined;
  return first ? [first, ...all] : all;
}
