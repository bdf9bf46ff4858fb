// Aggregates, arrays, sets and graphs.

import { intOf } from '../decimal.ts';
import { MEMBER_STEPS, step } from '../meter.ts';
import {
  compare,
  dot,
  entriesOf,
  equal,
  isObject,
  membersOf,
  RegoSet,
  type Result,
  setOf,
  sizeOf,
  type Value,
} from '../values.ts';
import { lengthOf } from './strings.ts';

export const count = (value: Value): Result => (typeof value === 'string' ? lengthOf(value) : sizeOf(value));
export const sort = (value: Value): Result => membersOf(value)?.toSorted(compare);
export const all = (value: Value): Result => membersOf(value)?.every((member) => member === true);
export const any = (value: Value): Result => membersOf(value)?.includes(true);

function extreme(members: readonly Value[] | undefined, sign: number): Result {
  return members?.length
    ? members.reduce((best, member) => (compare(member, best) * sign >= 0 ? member : best))
    : undefined;
}

export const max = (value: Value): Result => extreme(membersOf(value), 1);

export function min(value: Value): Result {
  // In a set, OPA takes a null for the start of its search, and so passes over it.
  const skipsNull = value instanceof RegoSet && value.size > 1 && value.has(null);
  return extreme(membersOf(value)?.slice(skipsNull ? 1 : 0), -1);
}

/** `member in collection` */
export function internalMember2(member: Value, collection: Value): boolean {
  if (collection instanceof RegoSet) return collection.has(member);
  const values = membersOf(collection) ?? entriesOf(collection).map(([, value]) => value);
  return values.some((value) => equal(member, value));
}

/** `key, member in collection` */
export function internalMember3(key: Value, member: Value, collection: Value): boolean {
  const found = collection instanceof RegoSet ? undefined : dot(collection, key);
  return found !== undefined && equal(found, member);
}

function made(array: Value[]): Value[] {
  step(2 * array.length);
  return array;
}

export const arrayConcat = (a: Value, b: Value): Result =>
  Array.isArray(a) && Array.isArray(b) ? made(a.concat(b)) : undefined;
export const arrayReverse = (array: Value): Result => (Array.isArray(array) ? made(array.toReversed()) : undefined);

export function arrayFlatten(array: Value): Result {
  if (!Array.isArray(array)) return undefined;
  for (const member of array) step(Array.isArray(member) ? 2 * member.length : 2);
  return array.flatMap((member): Value[] => (Array.isArray(member) ? member : [member]));
}

export function arraySlice(array: Value, start: Value, stop: Value): Result {
  const from = intOf(start);
  const to = intOf(stop);
  if (!Array.isArray(array) || from === undefined || to === undefined) return undefined;
  return made(array.slice(Math.max(from, 0), Math.max(to, 0)));
}

function sifted(set: RegoSet, other: RegoSet, isKept: boolean): RegoSet {
  step(2 * set.size);
  const kept = new RegoSet();
  for (const member of set.unordered()) if (other.has(member) === isKept) kept.add(member);
  return kept;
}

const isSet = (value: Value): value is RegoSet => value instanceof RegoSet;
const common = (a: RegoSet, b: RegoSet): RegoSet => (a.size > b.size ? sifted(b, a, true) : sifted(a, b, true));

function joined(sets: readonly RegoSet[]): RegoSet {
  for (const set of sets) step(2 * set.size);
  return setOf(sets.flatMap((set) => set.unordered()));
}

export const setDiff = (a: Value, b: Value): Result => (isSet(a) && isSet(b) ? sifted(a, b, false) : undefined);
export const and = (a: Value, b: Value): Result => (isSet(a) && isSet(b) ? common(a, b) : undefined);
export const or = (a: Value, b: Value): Result => (isSet(a) && isSet(b) ? joined([a, b]) : undefined);

export function union(sets: Value): Result {
  const members = isSet(sets) ? sets.keys() : undefined;
  return members?.every(isSet) ? joined(members) : undefined;
}

export function intersection(sets: Value): Result {
  const members = isSet(sets) ? sets.keys() : undefined;
  if (!members?.every(isSet)) return undefined;
  return members.length === 0 ? new RegoSet() : members.reduce(common);
}

/** Every `[path, value]`, for the plan to go through. */
export function walk(root: Value): Value[] {
  const found: Value[] = [];
  const visit = (path: Value[], value: Value): void => {
    step(2 * (MEMBER_STEPS + path.length));
    found.push([path, value]);
    if (typeof value === 'object') for (const [key, member] of entriesOf(value)) visit([...path, key], member);
  };
  visit([], root);
  return found;
}

export function graphReachable(graph: Value, initial: Value): Result {
  const queue = membersOf(initial)?.slice();
  if (!isObject(graph) || !queue) return undefined;
  const reached = new RegoSet();
  for (const node of queue) {
    const edges = reached.has(node) ? undefined : dot(graph, node);
    if (edges === undefined) continue;
    reached.add(node);
    for (const neighbour of membersOf(edges) ?? []) queue.push(neighbour);
  }
  return reached;
}

export function graphReachablePaths(graph: Value, initial: Value): Result {
  const roots = membersOf(initial);
  if (!isObject(graph) || !roots) return undefined;
  const paths = new RegoSet();
  const follow = (before: Value[], node: Value): void => {
    step(MEMBER_STEPS + 4 * before.length);
    const edges = dot(graph, node);
    const path = edges === undefined ? before : [...before, node];
    const neighbours = membersOf(edges) ?? [];
    if (neighbours.length === 0 && path.length > 0) paths.add(path);
    for (const next of neighbours) {
      if (before.length > 0 && internalMember2(next, path)) paths.add(path);
      else follow(path, next);
    }
  };
  for (const root of roots) follow([], root);
  return paths;
}
