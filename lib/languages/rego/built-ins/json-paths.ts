// The built-ins that take paths into a document, as `a/b` or as `["a", "b"]`.

import { intOf } from '../decimal.ts';
import { step, stepText } from '../meter.ts';
import {
  dot,
  entriesOf,
  equal,
  insert,
  isObject,
  membersOf,
  objectOf,
  type RegoObject,
  RegoSet,
  type Result,
  setOf,
  sizeOf,
  type Value,
} from '../values.ts';

type Path = readonly Value[];

function pathOf(written: Result): Path | undefined {
  if (typeof written !== 'string') return Array.isArray(written) ? written : undefined;
  const steps = written === '' ? [] : stepText(written).replace(/^\/+/, '').split('/');
  return steps.map((name) => name.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** A tree of keys, with null where a path ends. */
function graft(tree: RegoObject, [key, ...rest]: Path): RegoObject {
  step(rest.length);
  const branch = key === undefined ? null : (dot(tree, key) as RegoObject | null | undefined);
  if (branch === null) return tree;
  return insert(tree, key as Value, rest.length === 0 ? null : graft(branch ?? {}, rest));
}

function rebuilt(like: Value, entries: [Value, Value][]): Value {
  if (isObject(like)) return objectOf(entries);
  const members = entries.map(([, member]) => member);
  return like instanceof RegoSet ? setOf(members) : members;
}

function prune(value: Value, tree: Value, isKept: boolean): Value {
  if (sizeOf(value) === undefined) return value;
  const entries = entriesOf(value).flatMap(([key, member]): [Value, Value][] => {
    const branch = dot(tree, Array.isArray(value) ? String(key) : key);
    if (branch) return [[key, prune(member, branch, isKept)]];
    return (branch === null) === isKept ? [[key, member]] : [];
  });
  return rebuilt(value, entries);
}

function pruned(object: Value, written: Value, isKept: boolean): Result {
  const paths = membersOf(written)?.map(pathOf);
  if (!isObject(object) || !paths?.every((path) => path !== undefined)) return undefined;
  return prune(object, paths.reduce<RegoObject>(graft, {}), isKept);
}

export const jsonFilter = (object: Value, paths: Value): Result => pruned(object, paths, true);
export const jsonRemove = (object: Value, paths: Value): Result => pruned(object, paths, false);

function keyIn(container: Result, key: Value): Value {
  if (!Array.isArray(container)) return key;
  if (key === '-') return container.length;
  return typeof key === 'string' && /^(0|[1-9]\d*)$/.test(key) ? Number(key) : (intOf(key) ?? -1);
}

const read = (document: Result, path: Path): Result =>
  path.reduce<Result>((at, key) => dot(at, keyIn(at, key)), document);

/** A copy with the value added at the path, or with what is there removed. */
function edit(document: Result, [written, ...rest]: Path, added: Result): Result {
  if (written === undefined) return added;
  if (document === undefined || sizeOf(document) === undefined) return undefined;
  const key = keyIn(document, written);
  const old = dot(document, key);
  const isAdding = rest.length === 0 && added !== undefined;
  const fresh = edit(old, rest, added);
  if ((!isAdding && old === undefined) || (rest.length > 0 && fresh === undefined)) return undefined;
  const entries: [Value, Value][] = fresh === undefined ? [] : [[key, fresh]];
  if (Array.isArray(document)) {
    const index = key as number;
    if (index < 0 || index > document.length) return undefined;
    return rebuilt(document, entriesOf(document).toSpliced(index, isAdding ? 0 : 1, ...entries));
  }
  if (isAdding && document instanceof RegoSet && !equal(key, added)) return undefined;
  return rebuilt(document, [...entriesOf(document).filter(([other]) => !equal(other, key)), ...entries]);
}

function applyOperation(document: Result, operation: Value): Result {
  const op = dot(operation, 'op');
  const path = pathOf(dot(operation, 'path'));
  const from = pathOf(dot(operation, 'from'));
  if (document === undefined || !path) return undefined;
  if (op === 'remove') return edit(document, path, undefined);
  const value = op === 'move' || op === 'copy' ? from && read(document, from) : dot(operation, 'value');
  if (value === undefined) return undefined;
  if (op === 'add' || op === 'copy') return edit(document, path, value);
  if (op === 'replace' || op === 'move')
    return edit(edit(document, op === 'move' ? (from as Path) : path, undefined), path, value);
  const found = op === 'test' ? read(document, path) : undefined;
  return found !== undefined && equal(found, value) ? document : undefined;
}

export function jsonPatch(document: Value, operations: Value): Result {
  return Array.isArray(operations) ? operations.reduce<Result>(applyOperation, document) : undefined;
}
