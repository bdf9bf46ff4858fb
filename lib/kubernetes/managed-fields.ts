// `metadata.managedFields` is about half of a review, the dearest half to parse, and policies seldom read it.
// So it stays text behind an accessor until something does. To any reader it is an ordinary property.

import { cloneJson, isRecord, parseJson, setOwn } from '../json/json.ts';

const KEY = 'managedFields';
const OPENING = `,"${KEY}":[`;

type Metadata = Record<string, unknown>;

/** Where metadata keeps its managed fields: a way to read them until something has, and then their value. */
const SLOT: unique symbol = Symbol(KEY);

interface Deferred {
  [SLOT]: { read?: () => unknown; value?: unknown };
}

// One pair for all objects, so that they keep one fast shape. It stays in place, since a policy may freeze its copy.
const ACCESSOR = {
  enumerable: true,
  configurable: true,
  get(this: Deferred): unknown {
    const slot = this[SLOT];
    if (slot.read) Object.assign(slot, { value: slot.read(), read: undefined });
    return slot.value;
  },
  set(this: Deferred, value: unknown): void {
    Object.assign(this[SLOT], { value, read: undefined });
  },
};

export interface Cut {
  /** With the number of each list, from 0, in its place. */
  text: string;
  lists: string[];
}

/**
 * Takes up to two lists out of compact JSON, without reading its strings. Where the first `]` is outside a string and
 * no `[` comes before it, it ends the list. Where it is inside one, an odd number of quotes is left, and the rest is
 * never JSON. So a cut whose text parses is a right one.
 */
export function cutManagedFields(json: string): Cut {
  const cut: Cut = { text: '', lists: [] };
  let copied = 0;
  // A creation has one list, and says so at its end.
  const most = json.includes('"oldObject":null', json.length - 512) ? 1 : 2;
  while (cut.lists.length < most) {
    const found = json.indexOf(OPENING, copied);
    const start = found + OPENING.length - 1;
    const end = found < 0 ? 0 : json.indexOf(']', start) + 1;
    const list = end > 0 && json.slice(start, end);
    if (!list || list.includes('[', 1)) break;
    cut.text += json.slice(copied, start) + cut.lists.length;
    cut.lists.push(list);
    copied = end;
  }
  cut.text += json.slice(copied);
  return cut;
}

/** Puts the lists back, unread. False, with nothing done, unless each one came from the metadata of these objects. */
export function deferManagedFields(
  objects: readonly unknown[],
  lists: readonly string[],
  check: (list: object) => void,
): boolean {
  const holders = objects.map(metadataOf).filter((metadata) => typeof metadata?.[KEY] === 'number') as Metadata[];
  if (holders.length !== lists.length || holders.some((metadata, index) => metadata[KEY] !== index)) return false;
  holders.forEach((metadata, index) => {
    defer(metadata, () => {
      const list = parseJson(lists[index] as string) as object;
      check(list);
      return list;
    });
  });
  return true;
}

function defer(metadata: Metadata, read: () => unknown): void {
  delete metadata[KEY];
  Object.defineProperty(metadata, SLOT, { value: { read, value: undefined } });
  Object.defineProperty(metadata, KEY, ACCESSOR);
}

function metadataOf(object: unknown): Metadata | undefined {
  return isRecord(object) && isRecord(object.metadata) ? object.metadata : undefined;
}

/** A policy may also have deleted the property. */
function readerOf(metadata: Metadata | undefined): (() => unknown) | undefined {
  return (
    metadata && Object.getOwnPropertyDescriptor(metadata, KEY)?.get && (metadata as unknown as Deferred)[SLOT]?.read
  );
}

function withoutKey(metadata: Metadata): Metadata {
  const copy: Metadata = {};
  for (const key of Object.keys(metadata)) if (key !== KEY) setOwn(copy, key, metadata[key]);
  return copy;
}

/**
 * Runs `change` on a view of the object that has no unread managed fields, and gives them back to its result, still
 * unread. `change` must return new metadata or the view's own, and must neither read nor write managed fields.
 */
export function keepingUnread<T>(object: T, change: (view: T) => T): T {
  const metadata = metadataOf(object);
  const read = readerOf(metadata);
  if (!metadata || !read) return change(object);
  const changed = change({ ...object, metadata: withoutKey(metadata) });
  const holder = metadataOf(changed);
  if (holder) defer(holder, read);
  return changed;
}

export function cloneObject<T>(object: T): T {
  return keepingUnread(object, cloneJson);
}

/** Views of two objects that differ just as they do, without the managed fields that both have left unread. */
export function withoutSharedUnread<T>(objects: [T, T]): [T, T] {
  const [left, right] = objects.map(metadataOf);
  const read = readerOf(left);
  if (!left || !right || !read || read !== readerOf(right)) return objects;
  return [
    { ...objects[0], metadata: withoutKey(left) },
    { ...objects[1], metadata: withoutKey(right) },
  ];
}
