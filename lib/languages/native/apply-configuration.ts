// Merges an apply configuration into an object, as server-side apply does with no field ownership.

import { getOwn, isRecord, type Json, type JsonObject, setOwn, stringifyJson } from '../../json/json.ts';
import { fitsScalar } from '../../kubernetes/scalars.ts';
import { type ListShape, resolveShape, type Shape, type ShapeRef, type Shapes } from '../../kubernetes/shape.ts';
import { Struct, type Value } from '../cel/values.ts';
import { Fault } from './faults.ts';
import { findDuplicate, isMerged, keyOf } from './list-keys.ts';
import { type Schema, UNKNOWN_KIND } from './schemas.ts';
import { JsonWriter } from './to-json.ts';

const BAD_PATCH = 'error applying patch: failed to convert patch object to typed object';
const BAD_OBJECT = 'error applying patch: failed to convert original object to typed object';
const ATOMIC = 'error applying patch: invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs';
const UNKNOWN_LIST = 'a list cannot be merged without the CustomResourceDefinition under policies/';

export function applyConfiguration(object: JsonObject, value: Value, schema: Schema): JsonObject {
  const merged = applyDespiteDuplicates(object, value, schema);
  const duplicate = findDuplicate(object, schema.root, schema.shapes);
  if (duplicate) throw new Fault(BAD_OBJECT, `${BAD_OBJECT}: ${duplicate}`);
  return merged;
}

/** As releases after 1.34 merge, which take an object that has two items with one key. */
export function applyDespiteDuplicates(object: JsonObject, value: Value, { root, shapes }: Schema): JsonObject {
  const patch = readPatch(object, value, root, shapes);
  const atomics = findAtomics(patch, root, shapes, '');
  if (atomics.length > 0) throw new Fault(ATOMIC, `${ATOMIC}: ${atomics.join(', ')}`);
  return mergeObject(object, patch, root, shapes);
}

/** As server-side apply merges: an atomic field is replaced, and the object may have duplicate keys. */
export function applyServerSide(object: JsonObject, value: Value, { root, shapes }: Schema): JsonObject {
  return mergeObject(object, readPatch(object, value, root, shapes), root, shapes);
}

function mergeObject(object: JsonObject, patch: JsonObject, root: ShapeRef, shapes: Shapes): JsonObject {
  const merged = merge(object, patch, root, shapes) as JsonObject;
  const lost = root === UNKNOWN_KIND && findLostItems({ ...object, metadata: null }, merged, '');
  if (lost) throw new Fault(UNKNOWN_LIST, `${UNKNOWN_LIST}: ${lost}`);
  return merged;
}

/** A cluster knows the kind's schema, and might merge such a list by its keys. */
function findLostItems(before: Json, after: Json | undefined, path: string): string | undefined {
  if (before === after) return undefined;
  if (Array.isArray(before)) {
    const kept = new Set(Array.isArray(after) ? after.map((item) => stringifyJson(item)) : []);
    return before.every((item) => kept.has(stringifyJson(item))) ? undefined : path;
  }
  if (!isRecord(before) || !isRecord(after)) return undefined;
  return Object.entries(before)
    .map(([key, member]) => findLostItems(member, getOwn(after as JsonObject, key), `${path}.${key}`))
    .find(Boolean);
}

function readPatch({ apiVersion, kind }: JsonObject, value: Value, root: ShapeRef, shapes: Shapes): JsonObject {
  if (!(value instanceof Struct)) throw new Fault('unsupported return type from ApplyConfiguration expression');
  const patch = Object.assign(new JsonWriter().write(value, value.type) as JsonObject, { apiVersion, kind });
  checkPatch(patch, root, shapes, '');
  return patch;
}

/** Undefined for a field that may not be there. */
function shapeOfField(shape: Shape, key: string): ShapeRef | undefined {
  if (typeof shape === 'string' || 'list' in shape) return 'any';
  return 'map' in shape ? shape.map : (getOwn(shape.fields, key) ?? (shape.open && 'any'));
}

function checkPatch(value: Json, ref: ShapeRef | undefined, shapes: Shapes, path: string): void {
  const refuse = (cause: string): Fault => new Fault(BAD_PATCH, `${BAD_PATCH}: ${path}: ${cause}`);
  if (!ref) throw refuse('field not declared in schema');
  const shape = resolveShape(ref, shapes);
  if (typeof shape === 'string') {
    if (value === null || !fitsScalar(value, shape)) throw refuse(`expected ${shape}, got ${stringifyJson(value)}`);
  } else if ('list' in shape) {
    if (!Array.isArray(value)) throw refuse(`expected list, got ${stringifyJson(value)}`);
    const seen = new Set<string>();
    for (const [index, item] of value.entries()) {
      const key = isMerged(shape) ? keyOf(item, shape, shapes) : `[${index}]`;
      if (key === '[]')
        throw refuse(`element ${index}: associative list with keys has an element that omits all key fields`);
      if (seen.has(key)) throw refuse(`duplicate entries for key ${key}`);
      seen.add(key);
      checkPatch(item, shape.list, shapes, path + key);
    }
  } else {
    if (!isRecord(value)) throw refuse(`expected map, got ${stringifyJson(value)}`);
    for (const [key, member] of Object.entries(value))
      checkPatch(member, shapeOfField(shape, key), shapes, `${path}.${key}`);
  }
}

/** The API server looks only under declared fields. */
function findAtomics(value: Json, ref: ShapeRef | undefined, shapes: Shapes, path: string): string[] {
  const shape = ref && resolveShape(ref, shapes);
  if (!shape || typeof shape === 'string') return shape && Array.isArray(value) ? [path] : [];
  if ('list' in shape) {
    const inside = (value as Json[]).flatMap((item, i) => findAtomics(item, shape.list, shapes, `${path}[${i}]`));
    return isMerged(shape) ? inside : [path, ...inside];
  }
  const inside = Object.entries(value as JsonObject).flatMap(([key, member]) =>
    findAtomics(member, 'fields' in shape ? getOwn(shape.fields, key) : undefined, shapes, `${path}.${key}`),
  );
  return shape.atomic ? [path, ...inside] : inside;
}

function merge(current: Json | undefined, patch: Json, ref: ShapeRef, shapes: Shapes): Json {
  const shape = resolveShape(ref, shapes);
  if (Array.isArray(current) && Array.isArray(patch) && isMerged(shape))
    return mergeLists(current, patch, shape, shapes);
  if (!isRecord(current) || !isRecord(patch) || (typeof shape === 'object' && 'atomic' in shape)) return patch;
  const merged = { ...current } as JsonObject;
  for (const [key, member] of Object.entries(patch as JsonObject)) {
    const result = merge(getOwn(merged, key), member, shapeOfField(shape, key) ?? 'any', shapes);
    // The API server reads an empty list in a patch as null.
    if (Array.isArray(result) && result.length === 0) delete merged[key];
    else setOwn(merged, key, result);
  }
  return merged;
}

/** The patch's items come in its order. The object's other items stay ahead of the next item that both have. */
function mergeLists(current: Json[], patch: Json[], shape: ListShape, shapes: Shapes): Json[] {
  const keyed = (items: Json[]): [string, Json][] => items.map((item) => [keyOf(item, shape, shapes), item]);
  const own = keyed(current);
  const given = new Map(keyed(patch));
  const existing = new Map(own);
  const shared = [...given.keys()].filter((key) => existing.has(key)).reverse();
  const merged: Json[] = [];
  let next = 0;
  const keepOthers = (): void => {
    for (let entry = own[next]; entry && entry[0] !== shared.at(-1); entry = own[++next]) {
      if (!given.has(entry[0])) merged.push(entry[1]);
    }
  };
  for (const [key, item] of given) {
    keepOthers();
    merged.push(merge(existing.get(key), item, shape.list, shapes));
    if (key === shared.at(-1)) shared.pop();
  }
  keepOthers();
  return merged;
}
