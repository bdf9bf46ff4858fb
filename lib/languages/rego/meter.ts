// Counts what an evaluation spends, since a timer cannot stop synchronous code.

import { SummarizedError } from '../../support/errors.ts';

/** A step is about one statement of the plan. Memory is charged too, at about four bytes a step. */
export const STEP_LIMIT = 50_000_000;

/** What one more member of a collection costs. */
export const MEMBER_STEPS = 16;

interface Clock {
  readonly now: Date;
}

interface Meter {
  steps: number;
  /** Counts the evaluations. */
  run: number;
  clock?: Clock;
  request?: object;
  /** The keys of large objects, in order. */
  keys?: WeakMap<object, string[]>;
}

/** Evaluation is synchronous, so one meter serves every request. */
export const meter: Meter = { steps: 0, run: 0, clock: undefined, request: undefined, keys: undefined };

/** Ends an evaluation. A built-in's own errors do not: they leave its result undefined. */
export class RegoError extends SummarizedError {}

/** Evaluations for one request share the sorting of its objects' keys. */
export function startMeter(clock?: Clock, request: object = {}): void {
  meter.steps = STEP_LIMIT;
  meter.clock = clock;
  meter.run++;
  if (meter.request !== request) meter.keys = undefined;
  meter.request = request;
}

export function step(count: number): void {
  meter.steps -= count;
  if (meter.steps < 0) throw new RegoError(`the Rego exceeded its limit of ${STEP_LIMIT} steps`);
}

/** Charges for one pass over a text, or for making it. */
export function stepText(text: string): string {
  step(text.length >> 2);
  return text;
}

export class Conflict extends RegoError {}

export function conflict(place: string, what: string): never {
  throw new Conflict(`${place}: eval_conflict_error: ${what}`);
}
