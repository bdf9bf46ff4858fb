// A built-in kind's way into the API server's Go types and out again, with each type's defaults on the way.

import { cloneJson, equalJson, getOwn, isRecord, type Json, type JsonObject } from '../../json/json.ts';
import type { FieldPath } from '../field-path.ts';
import { canonicalScalar, roundResourceList, SCALARS } from '../scalars.ts';
import { resolveShape, type ShapeRef, type Shapes, type StructShape } from '../shape.ts';
import { CONSTANT_DEFAULTS } from './constants.ts';
import { DERIVED_DEFAULTS } from './derived.ts';
import { podDefaultInputs } from './pods.ts';
import { writtenWhenUnset } from './unset.ts';

/** Hears of what does not fit a shape. */
export interface DecodeListener {
  /** Returns whether to keep the field. The API server drops it. */
  unknownField(path: FieldPath, owner: { fields: object; open?: boolean }): boolean;
  /** Unless this throws, decoding goes on as if the value had been left out. */
  wrongType(path: FieldPath, wanted: string, value: Json): undefined;
}

export interface DecodeOptions {
  shapes: Shapes;
  listener: DecodeListener;
  /**
   * The value before a change. What is still identical to it has been through the API server, and is shared with the
   * result unread. Defaults are filled in only while it has its own: where it lacks them, it came from a server with
   * other ideas, or from no server.
   */
  before?: Json;
  /** Where the value stands in its object. */
  path?: FieldPath;
}

/** Leaves `value` as it is. Null stands for the type's zero, and what cannot be read gives undefined. */
export function decode(value: Json, ref: ShapeRef, options: DecodeOptions): Json | undefined {
  return value === options.before ? value : new Decoder(options).decode(value, options.before, ref, true);
}

class Decoder {
  readonly #shapes: Shapes;
  readonly #listener: DecodeListener;
  /** Of the value in hand. */
  readonly #path: (string | number)[];

  constructor({ shapes, listener, path = [] }: DecodeOptions) {
    this.#shapes = shapes;
    this.#listener = listener;
    this.#path = [...path];
  }

  decode(value: Json, before: Json | undefined, ref: ShapeRef, defaulting: boolean): Json | undefined {
    const shape = resolveShape(ref, this.#shapes);
    if (shape === 'any') return cloneJson(value);
    if (typeof shape === 'string') {
      if (value === null) return SCALARS[shape].zero;
      return canonicalScalar(value, shape, this.#path.at(-1)) ?? this.#wrongType(SCALARS[shape].wanted, value);
    }
    if ('list' in shape) {
      if (value === null) return null;
      if (!Array.isArray(value)) return this.#wrongType('a list', value);
      const earlier = Array.isArray(before) ? before : undefined;
      return value.map((item, index) => this.#decodeItem(index, item, earlier?.[index], shape.list, defaulting));
    }
    const written = (value ?? {}) as JsonObject;
    if (!isRecord(written)) return this.#wrongType('a mapping', value);
    const earlier = isRecord(before) ? (before as JsonObject) : undefined;
    if ('fields' in shape)
      return this.#decodeStruct(written, earlier, shape, typeof ref === 'string' ? ref : '', defaulting);
    // The API server writes keys in order. A map that it has written before is only being added to.
    const keys = earlier ? Object.keys(written) : Object.keys(written).sort();
    return Object.fromEntries(
      keys.map((key) => [key, this.#decodeItem(key, written[key], getOwn(earlier, key), shape.map, defaulting)]),
    );
  }

  /** An item of a list or map keeps its place, so one that cannot be read becomes a zero. */
  #decodeItem(
    step: string | number,
    item: Json | undefined,
    before: Json | undefined,
    ref: ShapeRef,
    defaulting: boolean,
  ): Json {
    if (item === before && item !== undefined) return item;
    this.#path.push(step);
    const decoded = this.decode(item ?? null, before, ref, defaulting) ?? this.decode(null, before, ref, defaulting);
    this.#path.pop();
    return decoded ?? null;
  }

  #decodeStruct(
    written: JsonObject,
    before: JsonObject | undefined,
    shape: StructShape,
    name: string,
    mayDefault: boolean,
  ): JsonObject {
    const defaulting =
      mayDefault && (!before || Object.keys(CONSTANT_DEFAULTS[name] ?? {}).every((key) => key in before));
    const decoded = { ...written };
    for (const key in written) {
      const member = written[key];
      if (member === before?.[key] && member !== undefined) continue;
      if (Object.hasOwn(shape.fields, key)) {
        const result = this.#decodeField(key, member, getOwn(before, key), shape, name, defaulting);
        if (result === undefined) delete decoded[key];
        else decoded[key] = result;
      } else if (!this.#listener.unknownField([...this.#path, key], shape)) delete decoded[key];
    }
    if (!defaulting) return decoded;
    for (const { key, byDefault, whenUnset } of fallbacksOf(shape, name)) {
      if (key in decoded || (before && !(key in before))) continue;
      const result = this.#decodeField(key, byDefault, undefined, shape, name, true) ?? whenUnset;
      if (result !== undefined) decoded[key] = result;
    }
    if (before) return deriveAgain(decoded, before, name);
    DERIVED_DEFAULTS[name]?.(decoded as never);
    return decoded;
  }

  /** Undefined for a field that is left out. */
  #decodeField(
    key: string,
    member: Json | undefined,
    before: Json | undefined,
    owner: StructShape,
    name: string,
    defaulting: boolean,
  ): Json | undefined {
    if (member === undefined || member === null) return undefined;
    const ref = owner.fields[key] as ShapeRef;
    this.#path.push(key);
    const result = this.decode(member, before, ref, defaulting);
    this.#path.pop();
    if (result === undefined || result === null || this.#isOmitted(result, key, owner, name)) return undefined;
    return isResourceList(ref, name) ? roundResourceList(result as JsonObject) : result;
  }

  /** An empty list, map or run of bytes goes, and so does a zero that is not behind a pointer. An empty struct stays. */
  #isOmitted(value: Json, key: string, owner: StructShape, name: string): boolean {
    const shape = resolveShape(owner.fields[key] as ShapeRef, this.#shapes);
    const isCollection = shape === 'bytes' || (typeof shape === 'object' && !('fields' in shape));
    if (!isCollection) return !value && Boolean(owner.omitEmpty?.includes(key));
    const { length } = isRecord(value) ? Object.keys(value) : (value as string | Json[]);
    return length === 0 && writtenWhenUnset(owner, name, key) === undefined;
  }

  #wrongType(wanted: string, value: Json): undefined {
    return this.#listener.wrongType([...this.#path], wanted, value);
  }
}

function isResourceList(field: ShapeRef, owner: string): boolean {
  return typeof field === 'object' && 'map' in field && field.map === 'quantity' && owner.startsWith('core.');
}

/** What a field holds when it is left out. */
interface Fallback {
  key: string;
  byDefault: Json | undefined;
  whenUnset: Json | undefined;
}

const FALLBACKS = new WeakMap<StructShape, Fallback[]>();

/** Few of a struct's fields have one, so they are found once. */
function fallbacksOf(shape: StructShape, name: string): Fallback[] {
  let fallbacks = FALLBACKS.get(shape);
  if (!fallbacks) {
    const defaults = { ...shape.defaults, ...CONSTANT_DEFAULTS[name] } as JsonObject;
    fallbacks = Object.keys(shape.fields)
      .map((key) => ({ key, byDefault: defaults[key], whenUnset: writtenWhenUnset(shape, name, key) }))
      .filter(({ byDefault, whenUnset }) => byDefault !== undefined || whenUnset !== undefined);
    FALLBACKS.set(shape, fallbacks);
  }
  return fallbacks;
}

/** `decoded` shares parts with `before`, so its derived defaults go into a copy. */
function deriveAgain(decoded: JsonObject, before: JsonObject, name: string): JsonObject {
  if (name === 'core.v1.Pod' && hasSameDefaultInputs(decoded.spec, before.spec)) return decoded;
  const derived = withDerivedDefaults(decoded, name);
  return derived === decoded || withDerivedDefaults(before, name) !== before ? decoded : derived;
}

function hasSameDefaultInputs(spec: unknown, earlier: unknown): boolean {
  if (spec === earlier || !isRecord(spec) || !isRecord(earlier)) return spec === earlier;
  return equalJson(podDefaultInputs(spec as never), podDefaultInputs(earlier as never));
}

/** The common shapes whose defaults touch only their own fields, and so need no deep copy. */
const SHALLOW = /^core\.v1\.(PodSpec|Container|Volume)$/;

/** The same object, if they change nothing. */
function withDerivedDefaults(struct: JsonObject, name: string): JsonObject {
  const derive = DERIVED_DEFAULTS[name];
  if (!derive) return struct;
  // No default reaches deep into the metadata, which with its managed fields is half of an object.
  const { metadata, ...rest } = struct;
  const copy = Object.assign(
    SHALLOW.test(name) ? rest : cloneJson(rest),
    isRecord(metadata) && { metadata: { ...metadata } },
  ) as JsonObject;
  try {
    derive(copy as never);
  } catch {
    // It lacks a part that every decoded object has.
    return struct;
  }
  return equalJson(copy, struct) ? struct : copy;
}
