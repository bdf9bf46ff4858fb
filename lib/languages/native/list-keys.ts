// What tells apart the items of a list that merges.

import { getOwn, isRecord, type Json, type JsonObject, stringifyJson } from '../../json/json.ts';
import { type ListShape, resolveShape, type Shape, type ShapeRef, type Shapes } from '../../kubernetes/shape.ts';

export function isMerged(shape: Shape): shape is ListShape {
  return typeof shape === 'object' && 'list' in shape && Boolean(shape.keys ?? shape.set);
}

/** Such as `[name="web"]`. A key that is left out has its default. */
export function keyOf(item: Json, { list, keys }: ListShape, shapes: Shapes): string {
  if (!keys) return `[=${stringifyJson(item)}]`;
  const name = keys.length === 1 && (item as JsonObject | null)?.[keys[0] as string];
  if (typeof name === 'string') return `[${keys[0]}=${JSON.stringify(name)}]`;
  const shape = resolveShape(list, shapes);
  const defaults = typeof shape === 'object' && 'fields' in shape ? shape.defaults : undefined;
  const parts = keys.flatMap((key) => {
    const value = getOwn(item as JsonObject, key) ?? getOwn(defaults, key);
    return value === undefined ? [] : `${key}=${stringifyJson(value)}`;
  });
  return `[${parts.join(',')}]`;
}

/** Gives the path to a duplicate. Paths are built only once there is one. */
type Search = (value: Json | undefined) => string | undefined;

/** Null for a shape that holds no list that merges, as most do. */
const searches = new WeakMap<object, Search | null>();

/** Where the object has two items with one key, as a Pod may in `env`. It then takes no apply configuration. */
export function findDuplicate(object: JsonObject, root: ShapeRef, shapes: Shapes): string | undefined {
  return searchFor(root, shapes)?.(object);
}

function searchFor(ref: ShapeRef, shapes: Shapes): Search | null {
  const shape = resolveShape(ref, shapes);
  if (typeof shape === 'string') return null;
  if (!searches.has(shape)) {
    // Stands in while a shape that contains itself is worked out.
    searches.set(shape, (value) => searches.get(shape)?.(value));
    if ('list' in shape) searches.set(shape, listSearch(shape, shapes));
    else if ('map' in shape) searches.set(shape, mapSearch(searchFor(shape.map, shapes)));
    else
      searches.set(
        shape,
        structSearch(Object.entries(shape.fields).map(([key, field]) => [key, searchFor(field, shapes)])),
      );
  }
  return searches.get(shape) ?? null;
}

function listSearch(shape: ListShape, shapes: Shapes): Search | null {
  const inItem = searchFor(shape.list, shapes);
  const merges = isMerged(shape);
  const [firstKey] = shape.keys ?? [];
  if (!inItem && !merges) return null;
  return (items) => {
    if (!Array.isArray(items)) return undefined;
    // Items that differ in a first key of text differ, and nearly all do.
    const firsts =
      merges && items.length > 1 && items.map((item) => (firstKey ? (item as JsonObject | null)?.[firstKey] : item));
    if (firsts && (new Set(firsts).size < items.length || firsts.some((first) => typeof first !== 'string'))) {
      const seen = new Set<string>();
      const twice = items.map((item) => keyOf(item, shape, shapes)).find((key) => seen.size === seen.add(key).size);
      if (twice) return `: duplicate entries for key ${twice}`;
    }
    for (const [index, item] of inItem ? items.entries() : []) {
      const found = inItem?.(item);
      if (found) return (merges ? keyOf(item, shape, shapes) : `[${index}]`) + found;
    }
    return undefined;
  };
}

function mapSearch(inMember: Search | null): Search | null {
  return (
    inMember &&
    ((value) => structSearch(Object.keys(isRecord(value) ? value : {}).map((key) => [key, inMember]))?.(value))
  );
}

function structSearch(members: [string, Search | null][]): Search | null {
  const searched = members.filter(([, search]) => search);
  if (searched.length === 0) return null;
  return (value) => {
    if (!isRecord(value)) return undefined;
    for (const [key, search] of searched) {
      const found = search?.(getOwn(value as JsonObject, key));
      if (found) return `.${key}${found}`;
    }
    return undefined;
  };
}
