// Equality, order, membership and logic.

import { entryOf, isMap, keysOf } from './access.ts';
import { chargeCall, chargeText, step } from './meter.ts';
import {
  amountOf,
  Boxed,
  Bytes,
  Duration,
  Failure,
  isList,
  type List,
  noOverload,
  Opaque,
  Optional,
  Struct,
  Timestamp,
  typeName,
  type Value,
} from './values.ts';

export function equals(left: Value, right: Value): boolean | Failure {
  if (typeof left === 'string' && typeof right === 'string') {
    chargeText(Math.min(left.length, right.length));
    return left === right;
  }
  if (typeof left !== 'object' && typeof right !== 'object' && typeof left === typeof right) return left === right;
  if (left instanceof Failure || right instanceof Failure) return noOverload(left, right);
  if (left === null || right === null) return left === right;
  chargeText(Math.min(breadthOf(left), breadthOf(right)));
  return same(left, right);
}

export function differs(left: Value, right: Value): boolean | Failure {
  const equal = equals(left, right);
  return left instanceof Failure || right instanceof Failure ? equal : equal !== true;
}

function breadthOf(value: Value): number {
  if (typeof value === 'string' || isList(value)) return value.length;
  if (value instanceof Bytes) return value.value.length;
  return isMap(value) ? keysOf(value).length : 1;
}

/** Values of different types are unequal, except that numbers compare by amount. */
export function same(left: Value, right: Value): boolean | Failure {
  if (typeof left === 'string') {
    step(1 + (left.length >> 6));
    return left === right;
  }
  step(2);
  if (left === null || right === null || typeof left === 'boolean') return left === right;
  if (amountOf(left) !== undefined) return compareAmounts(left, right) === 0;
  if (isList(left)) {
    return isList(right) && left.length === right.length && left.every((item, i) => same(item, right[i] as Value));
  }
  if (isMap(left)) {
    if (!isMap(right)) return false;
    const keys = keysOf(left);
    return (
      keys.length === keysOf(right).length && keys.every((key) => sameIfAny(entryOf(left, key), entryOf(right, key)))
    );
  }
  if (left instanceof Optional || left instanceof Struct) {
    return right instanceof Boxed && right.type === left.type && sameIfAny(left.value, right.value as Value);
  }
  return left instanceof Opaque && left.equals(right);
}

function sameIfAny(left: Value | undefined, right: Value | undefined): boolean | Failure {
  return left === undefined || right === undefined ? left === right : same(left, right);
}

/** NaN when one is NaN. Beside a double, an integer is rounded to a double first. */
function compareAmounts(left: Value, right: Value): number | undefined {
  let a = amountOf(left);
  let b = amountOf(right);
  if (a === undefined || b === undefined) return undefined;
  if (typeof a !== typeof b) [a, b] = [Number(a), Number(b)];
  return a < b ? -1 : a > b ? 1 : a === b ? 0 : Number.NaN;
}

/** By code point. UTF-16 puts the surrogates below U+E000, although they stand for more. */
export function compareText(left: string, right: string): number {
  let i = 0;
  while (i < left.length && left.charCodeAt(i) === right.charCodeAt(i)) i++;
  step(i);
  return Math.sign((left.codePointAt(i) ?? -1) - (right.codePointAt(i) ?? -1));
}

export function compare(left: Value, right: Value): number | Failure {
  const order = compareAmounts(left, right);
  if (order !== undefined) return Number.isNaN(order) ? new Failure('NaN values cannot be ordered') : order;
  if (typeName(left) !== typeName(right)) return noOverload(left, right);
  if (typeof left === 'string') return compareText(left, right as string);
  if (typeof left === 'boolean') return Number(left) - Number(right);
  if (left instanceof Bytes) return compareText(left.value, (right as Bytes).value);
  if (left instanceof Duration || left instanceof Timestamp) return compare(left.value, (right as Duration).value);
  return noOverload(left, right);
}

function ordered(left: Value, right: Value, lowest: number, highest: number): boolean | Failure {
  const order = compare(left, right);
  return typeof order === 'number' ? order >= lowest && order <= highest : order;
}

export const less = (left: Value, right: Value): Value => ordered(left, right, -1, -1);
export const atMost = (left: Value, right: Value): Value => ordered(left, right, -1, 0);
export const atLeast = (left: Value, right: Value): Value => ordered(left, right, 0, 1);
export const greater = (left: Value, right: Value): Value => ordered(left, right, 1, 1);

export function includes(list: List, item: Value): boolean {
  const at = typeof item === 'object' ? -1 : list.indexOf(item);
  step((at < 0 ? list.length : at) * (typeof item === 'string' ? 1 + (item.length >> 6) : 1));
  // Only a string has no equal in another form.
  return at >= 0 || (typeof item !== 'string' && list.some((other) => same(item, other) === true));
}

export function isIn(item: Value, collection: Value): Value {
  if (item instanceof Failure) return item;
  if (isList(collection)) return includes(collection, item);
  if (isMap(collection)) return entryOf(collection, item) !== undefined;
  return noOverload(collection);
}

/** `in`, where the operand is known to be a list. Only then does the API server charge by its length. */
export function isInList(item: Value, list: Value): Value {
  if (isList(list)) chargeCall(list.length);
  return isIn(item, list);
}

export function not(value: Value): Value {
  return typeof value === 'boolean' ? !value : noOverload(value);
}

/** The end of `&&` or `||` when neither side settled it: both are the other boolean, or one is an error. */
export function unsettled(left: Value, right: Value): Value {
  const last = typeof left === 'boolean' ? right : left;
  return typeof last === 'boolean' ? last : noOverload(last);
}
