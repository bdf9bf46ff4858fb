// Kyverno's `globalContext` library.

import { step } from '../../cel/meter.ts';
import { Failure, type Value } from '../../cel/values.ts';
import { attempt, EvaluationError, startMeter } from '../../jmespath/meter.ts';
import { Variables } from '../variables.ts';
import type { Handle } from './scope.ts';

/** The build has made sure that there is such an entry. */
export function getGlobal({ value: { logic, review } }: Handle, name: string, projection = ''): Value {
  const load = logic.globals?.get(projection ? `${name}.${projection}` : name);
  step(10_000);
  startMeter(review.context);
  const value = attempt(() => load?.(new Variables(review)) ?? null);
  return value instanceof EvaluationError ? new Failure(value.summary) : (value as Value);
}
