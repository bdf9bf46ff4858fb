// Writes at a mutator's `location`. What it changes is copied, and all else is shared with the original.

import { equalJson, getOwn, isRecord, setOwn } from '../../json/json.ts';
import { SummarizedError } from '../../support/errors.ts';

/** A field, or with `key` the items of a list: those whose key has this `value`, or else all of them. */
export interface Step {
  field?: string;
  key?: string;
  value?: string | number;
  /** Its path test. */
  mustExist?: boolean;
}

/** Gives the new value for the old one. Undefined is for a field that is not there. */
type Setter = (old: unknown) => unknown;

/** A path test failed, so nothing on the way to it is made. */
const UNMET = Symbol();

export function writeAt<T>(object: T, steps: readonly Step[], setter: Setter): T {
  const written = write(object, steps, 0, setter);
  return written === UNMET || equalJson(written, object) ? object : (written as T);
}

function write(node: unknown, steps: readonly Step[], depth: number, setter: Setter): unknown {
  const step = steps[depth];
  if (!step) return setter(node);
  const next = (member: unknown, exists: boolean): unknown =>
    step.mustExist === !exists ? UNMET : write(member, steps, depth + 1, setter);
  const { field, key, value } = step;
  if (field !== undefined) {
    const object = node === undefined ? {} : node;
    if (!isRecord(object)) throw mismatch(steps, depth, 'a mapping');
    const member = next(getOwn(object, field), getOwn(object, field) !== undefined);
    if (member === UNMET) return UNMET;
    if (member === undefined) return object;
    const copy = { ...object };
    setOwn(copy, field, member);
    return copy;
  }
  const list = node === undefined ? [] : node;
  if (!Array.isArray(list)) throw mismatch(steps, depth, 'a list');
  const isNamed = (item: unknown): boolean => isRecord(item) && getOwn(item, key as string) === value;
  if (value !== undefined && !list.some(isNamed)) {
    const added = next({ [key as string]: value }, false);
    return added === UNMET ? UNMET : [...list, added];
  }
  // A whole item replaces only the first of its name.
  const only = depth === steps.length - 1 ? list.findIndex(isNamed) : undefined;
  const items = list.map((item, i) =>
    value === undefined || (isNamed(item) && (only ?? i) === i) ? next(item, true) : UNMET,
  );
  return items.every((item) => item === UNMET) ? UNMET : items.map((item, i) => (item === UNMET ? list[i] : item));
}

function mismatch(steps: readonly Step[], depth: number, wanted: string): Error {
  const path = steps
    .slice(0, depth)
    .map(({ field, key, value = '*' }) => (field === undefined ? `[${key}: ${value}]` : `.${field}`));
  return new SummarizedError(`${path.join('').slice(1)} is not ${wanted}`);
}
