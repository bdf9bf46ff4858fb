// What the plan's statements need beyond the values themselves.

import { remembered } from '../../support/remembered.ts';
import { Conflict, conflict, MEMBER_STEPS, meter, step } from './meter.ts';
import {
  dot,
  entriesOf,
  equal,
  insert,
  isObject,
  keysOf,
  objectOf,
  type RegoObject,
  RegoSet,
  type Result,
  type Value,
  valueAt,
} from './values.ts';

/** A compiled entry point. Call `startMeter` first. */
export type Program = (input: Result, data: Value) => Result;

type Compiled = (...args: Result[]) => Result;

/** Parameters, `input` and `data` among them. */
export const MOST_REMEMBERED = 5;

/** Up to this many different calls, only the last is kept: that is the one which a loop repeats. */
const FEW_CALLS = 16;

/** A level for each argument. Collections count as the same only if they are one object. */
type Calls = Map<Result, Calls | Result>;

/** OPA remembers the values of rules and functions within an evaluation. */
export function remembering(compute: Compiled): Compiled {
  let run = 0;
  let count = 0;
  let last: Result[] = [];
  let calls: Calls | undefined;
  return (input, data, a, b, c) => {
    if (run !== meter.run) {
      count = 0;
      calls = undefined;
    } else if (last[0] === input && last[1] === data && last[2] === a && last[3] === b && last[4] === c) {
      return last[MOST_REMEMBERED];
    }
    if (++count > FEW_CALLS) calls ??= new Map();
    const value = calls ? recall(calls, compute, [input, data, a, b, c]) : compute(input, data, a, b, c);
    last = [input, data, a, b, c, value];
    run = meter.run;
    return value;
  };
}

function recall(calls: Calls, compute: Compiled, args: readonly Result[]): Result {
  let level = calls;
  for (const arg of args.slice(0, compute.length - 1)) {
    level = remembered(level, arg, () => {
      step(4 * MEMBER_STEPS);
      return new Map();
    }) as Calls;
  }
  return remembered(level, args[compute.length - 1], () => {
    step(MEMBER_STEPS);
    return compute(...args);
  }) as Result;
}

/** One key of a rule's set or object. OPA works out only that key, so a conflict at another does not count. */
export function ruleAt(rule: Compiled, input: Result, data: Result, key: Value): Result {
  try {
    return dot(rule(input, data), key);
  } catch (error) {
    if (!(error instanceof Conflict)) throw error;
    // What it cost to throw.
    step(1000);
    return dot(rule(input, data, key), key);
  }
}

/** One step of a path into `data`, where a number and its digits are the same step. */
export function storedAt(source: Result, key: Value): Result {
  if (!Array.isArray(source)) return dot(source, typeof key === 'number' ? String(key) : key);
  return dot(source, typeof key === 'string' && /^\d+$/.test(key) ? Number(key) : key);
}

/** The values that a loop goes through. */
export function scanned(source: Result): readonly Value[] {
  if (Array.isArray(source)) return source;
  const keys = keysOf(source);
  if (keys.length === 0 || source instanceof RegoSet) return keys;
  step(keys.length);
  return keys.map((key) => valueAt(source as RegoObject, key));
}

export function append(array: Value[], value: Value): void {
  step(MEMBER_STEPS);
  array.push(value);
}

export function assignOnce(old: Result, value: Value, place: string, what: string): Value {
  if (old === undefined) return value;
  return equal(old, value)
    ? old
    : conflict(place, `${what} must not produce multiple outputs${what === 'functions' ? ' for same inputs' : ''}`);
}

export function insertOnce(object: RegoObject, key: Value, value: Value, place: string): RegoObject {
  const old = dot(object, key);
  if (old === undefined) return insert(object, key, value);
  return equal(old, value) ? object : conflict(place, 'object keys must be unique');
}

/** Objects are merged at every depth. Of any other two values, the second counts. */
export function merge(base: Result, over: Value): Value {
  if (!isObject(base) || !isObject(over)) return over;
  const merged = entriesOf(over).map(([key, value]): [Value, Value] => [key, merge(dot(base, key), value)]);
  return objectOf([...entriesOf(base), ...merged]);
}

/** For `with`: a copy of the document that has the value at the path. */
export function replaceAt(document: Result, [key, ...rest]: readonly string[], value: Value): Value {
  if (key === undefined) return value;
  const object = isObject(document) ? document : {};
  return objectOf([...entriesOf(object), [key, replaceAt(dot(object, key), rest, value)]]);
}

/** `regex.match`, for a pattern that the build found safe to run as a RegExp. */
export function matchNatively(pattern: RegExp, text: Value): Result {
  if (typeof text !== 'string') return undefined;
  step(4 + text.length);
  return pattern.test(text);
}
