// Rego's values. JSON stands for itself, so a request is read in place. No value changes once it is made.

import { setOwn } from '../../json/json.ts';
import { compareNumbers, Decimal, isNumeric, type Numeric, ratioOf } from './decimal.ts';
import { MEMBER_STEPS, meter, step, stepText } from './meter.ts';

export type Value = null | boolean | string | Numeric | Value[] | RegoObject | RegoSet;

/** An object is a RegoMap only once it has a key that is no string. */
export type RegoObject = Fields | RegoMap;

export interface Fields {
  [key: string]: Value;
}

/** Undefined is also what a built-in gives for an error. */
export type Result = Value | undefined;

/** Up to this many keys, comparing with each is faster than an index. */
export const FEW = 8;

/** Keys of any type, which are given back in Rego's order. */
export abstract class Keyed {
  readonly #keys: Value[] = [];
  #texts: Map<string, number> | undefined;
  #others: Map<string, number> | undefined;
  #sorted: Value[] | undefined;

  get size(): number {
    return this.#keys.length;
  }

  abstract get(key: Value): Result;

  keys(): readonly Value[] {
    if (this.#keys.length < 2) return this.#keys;
    this.#sorted ??= this.#keys.toSorted(compare);
    return this.#sorted;
  }

  /** For work whose result does not depend on the order. */
  unordered(): readonly Value[] {
    return this.#keys;
  }

  protected indexOf(key: Value): number {
    if (this.#texts) return (typeof key === 'string' ? this.#texts.get(key) : this.#others?.get(identity(key))) ?? -1;
    for (let i = 0; i < this.#keys.length; i++) if (equal(this.#keys[i] as Value, key)) return i;
    return -1;
  }

  /** The key's index, old or new. */
  protected place(key: Value): number {
    const found = this.indexOf(key);
    if (found >= 0) return found;
    step(2 * MEMBER_STEPS);
    this.#sorted = undefined;
    const size = this.#keys.push(key);
    if (size > FEW) for (let i = this.#texts ? size - 1 : 0; i < size; i++) this.#index(i);
    return size - 1;
  }

  #index(at: number): void {
    const key = this.#keys[at] as Value;
    this.#texts ??= new Map();
    this.#others ??= new Map();
    if (typeof key === 'string') this.#texts.set(key, at);
    else this.#others.set(identity(key), at);
  }
}

export class RegoSet extends Keyed {
  add(member: Value): void {
    this.place(member);
  }

  has(member: Value): boolean {
    return this.indexOf(member) >= 0;
  }

  get(member: Value): Result {
    return this.has(member) ? member : undefined;
  }
}

export class RegoMap extends Keyed {
  readonly #values: Value[] = [];

  set(key: Value, value: Value): void {
    this.#values[this.place(key)] = value;
  }

  get(key: Value): Result {
    return this.#values[this.indexOf(key)];
  }
}

export function setOf(members: Iterable<Value>): RegoSet {
  const set = new RegoSet();
  for (const member of members) set.add(member);
  return set;
}

export function objectOf(entries: Iterable<readonly [Value, Value]>): RegoObject {
  let object: RegoObject = {};
  for (const [key, value] of entries) object = insert(object, key, value);
  return object;
}

/** Only for an object that is being made. Carry on with what it returns. */
export function insert(object: RegoObject, key: Value, value: Value): RegoObject {
  step(MEMBER_STEPS);
  if (object instanceof RegoMap) object.set(key, value);
  else if (typeof key === 'string') setOwn(object, key, value);
  else {
    const map = new RegoMap();
    for (const [name, member] of Object.entries(object)) map.set(name, member);
    return insert(map, key, value);
  }
  return object;
}

export function isObject(value: Result): value is RegoObject {
  return (
    typeof value === 'object' &&
    value !== null &&
    !(Array.isArray(value) || value instanceof RegoSet || value instanceof Decimal)
  );
}

/** `source[key]` */
export function dot(source: Result, key: Value): Result {
  if (typeof source !== 'object' || source === null) return undefined;
  if (Array.isArray(source)) return typeof key === 'number' ? source[key] : undefined;
  if (source instanceof Keyed) return source.get(key);
  return typeof key === 'string' && Object.hasOwn(source, key) && !(source instanceof Decimal)
    ? source[key]
    : undefined;
}

const NONE: readonly Value[] = [];

/** In order, for an object or a set. Anything else has none. */
export function keysOf(source: Result): readonly Value[] {
  if (source instanceof Keyed) return source.keys();
  if (!isObject(source)) return NONE;
  const known = meter.keys?.get(source);
  if (known) return known;
  const keys = Object.keys(source).sort(compareTexts);
  step(keys.length);
  if (keys.length > FEW) {
    meter.keys ??= new WeakMap();
    meter.keys.set(source, keys);
  }
  return keys;
}

/** For one of the collection's own keys. */
export function valueAt(source: RegoObject | RegoSet, key: Value): Value {
  if (source instanceof Keyed) return source instanceof RegoSet ? key : (source.get(key) as Value);
  return source[key as string] as Value;
}

export function entriesOf(source: Result): [Value, Value][] {
  const entries = Array.isArray(source)
    ? [...source.entries()]
    : keysOf(source).map((key): [Value, Value] => [key, valueAt(source as RegoObject, key)]);
  step(entries.length * 4);
  return entries;
}

/** The members of an array or a set, in order. */
export function membersOf(source: Result): readonly Value[] | undefined {
  const members = Array.isArray(source) ? source : source instanceof RegoSet ? source.keys() : undefined;
  step(members?.length ?? 0);
  return members;
}

export function sizeOf(source: Result): number | undefined {
  if (Array.isArray(source)) return source.length;
  if (source instanceof Keyed) return source.size;
  return isObject(source) ? keysOf(source).length : undefined;
}

/** In the order that they sort in. */
export const TYPES = ['null', 'boolean', 'number', 'string', 'array', 'object', 'set'] as const;

export function rankOf(value: Value): number {
  if (typeof value === 'string') return 3;
  if (value === null) return 0;
  if (typeof value === 'boolean') return 1;
  if (isNumeric(value)) return 2;
  if (Array.isArray(value)) return 4;
  return value instanceof RegoSet ? 6 : 5;
}

export function equal(left: Value, right: Value): boolean {
  if (typeof left === 'string') return stepText(left) === right;
  if (left === right) return true;
  if (typeof left === typeof right && typeof left !== 'object') return false;
  const rank = rankOf(left);
  if (rank !== rankOf(right) || rank < 2) return false;
  if (rank === 2) return compareNumbers(left as Numeric, right as Numeric) === 0;
  if (Array.isArray(left)) {
    const other = right as Value[];
    if (left.length !== other.length) return false;
    step(2 + left.length);
    return left.every((item, i) => equal(item, other[i] as Value));
  }
  const keys = left instanceof Keyed ? left.unordered() : Object.keys(left as Fields);
  step(4 + 4 * keys.length);
  for (const key of keys) {
    const other = dot(right, key);
    if (other === undefined || !equal(valueAt(left as RegoObject, key), other)) return false;
  }
  return keys.length === sizeOf(right);
}

export function compare(left: Value, right: Value): number {
  step(4);
  const rank = rankOf(left);
  if (rank !== rankOf(right)) return rank - rankOf(right);
  if (rank < 2) return Number(left) - Number(right);
  if (rank === 2) return compareNumbers(left as Numeric, right as Numeric);
  if (rank === 3) return compareTexts(left as string, right as string);
  const [these, those] = [left, right].map((side) => (Array.isArray(side) ? side : keysOf(side))) as [Value[], Value[]];
  for (let i = 0; i < these.length && i < those.length; i++) {
    const a = these[i] as Value;
    const b = those[i] as Value;
    const order = compare(a, b) || (rank === 5 && compare(valueAt(left as Fields, a), valueAt(right as Fields, b)));
    if (order) return order;
  }
  return these.length - those.length;
}

/** By code point, as Go orders UTF-8. JavaScript puts surrogates before the characters from U+E000. */
export function compareTexts(left: string, right: string): number {
  const length = Math.min(left.length, right.length);
  let i = 0;
  while (i < length && left.charCodeAt(i) === right.charCodeAt(i)) i++;
  step(1 + (i >> 1));
  return i === length ? left.length - right.length : (left.codePointAt(i) as number) - (right.codePointAt(i) as number);
}

/** A text that equal values share, and no others. */
function identity(value: Value): string {
  step(8);
  if (typeof value === 'string') return `${value.length}"${stepText(value)}`;
  if (value === null || typeof value === 'boolean' || Number.isSafeInteger(value)) return String(value);
  if (Array.isArray(value)) return `[${value.map(identity)}]`;
  if (value instanceof RegoSet) return `<${value.keys().map(identity)}>`;
  if (!isNumeric(value)) return `{${keysOf(value).map((key) => `${identity(key)}:${identity(valueAt(value, key))}`)}}`;
  let [numerator, denominator] = ratioOf(value);
  for (const prime of [2n, 5n]) {
    while (numerator % prime === 0n && denominator % prime === 0n) {
      step(100);
      [numerator, denominator] = [numerator / prime, denominator / prime];
    }
  }
  return denominator === 1n ? String(numerator) : `${numerator}/${denominator}`;
}
