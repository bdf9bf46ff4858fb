// The values that a prefilter speaks of: constants, and places in the request. Each knows which types it can have.

import { getOwn, stringifyJson } from '../../lib/json/json.ts';
import { builtInShape } from '../../lib/kubernetes/registry/built-in.ts';
import type { Shape, ShapeRef } from '../../lib/kubernetes/shape.ts';
import type { Position } from '../input/diagnostics.ts';

// Sets of types are bits. There is one type of number, since the API server tells 1.0 from 1 and a review does not.
export const ABSENT = 1;
export const NULL = 2;
export const BOOL = 4;
export const NUMBER = 8;
export const STRING = 16;
export const LIST = 32;
export const MAP = 64;
export const ANY = 127;
export const PRESENT: number = ANY & ~ABSENT;

/** A construct that cannot be translated, as in "the function url". */
export interface Cause {
  what: string;
  at?: Position;
}

interface Common {
  /** Equal for equal terms. */
  key: string;
  types: number;
  shape?: ShapeRef;
  /** Within a Pod's spec or an object's metadata, where few fields can be null. */
  dense?: boolean;
  /** Fields that are known apart from the value itself. */
  known?: Readonly<Record<string, Term>>;
}

export type Term = Common &
  (
    | { kind: 'constant'; value: unknown }
    | { kind: 'root'; name: string }
    | { kind: 'item'; range: Term; over: 'items' | 'keys' }
    | { kind: 'field'; of: Term; name: Term }
    | { kind: 'call'; name: FunctionName; args: readonly Term[] }
    | { kind: 'opaque'; cause: Cause }
  );

export function typeOfValue(value: unknown): number {
  if (value === undefined) return ABSENT;
  if (value === null) return NULL;
  if (typeof value === 'object') return Array.isArray(value) ? LIST : MAP;
  return typeof value === 'string' ? STRING : typeof value === 'boolean' ? BOOL : NUMBER;
}

export function constant(value: unknown): Term {
  if (typeof value === 'bigint') return opaque({ what: 'a number above 2^53' }, NUMBER);
  return {
    kind: 'constant',
    value,
    key: value === undefined ? 'absent' : stringifyJson(value),
    types: typeOfValue(value),
  };
}

export const NOTHING: Term = constant(undefined);

export function opaque(cause: Cause, types: number = ANY, known?: Term['known']): Term {
  return { kind: 'opaque', cause, key: `?${cause.what}`, types, known };
}

export function root(name: string, types: number, shape?: ShapeRef, known?: Term['known']): Term {
  return { kind: 'root', name, key: `${name}<${typeof shape === 'string' ? shape : ''}>`, types, shape, known };
}

/** Undefined unless the term is a constant. */
export function constantIn(term: Term): unknown {
  return term.kind === 'constant' ? term.value : undefined;
}

const SCALAR_TYPES: Record<string, number> = {
  string: STRING,
  quantity: STRING,
  integer: NUMBER,
  number: NUMBER,
  boolean: BOOL,
  'int-or-string': STRING | NUMBER,
  bytes: STRING | NULL,
  time: STRING | NULL,
};

const DENSE_SHAPES: readonly unknown[] = ['core.v1.PodSpec', 'meta.v1.ObjectMeta'];
/** Go writes these as null when they are empty, as it does the lists that are required. */
const NULLABLE_FIELDS = ['sources', 'service', 'fieldsV1'];

function typesOfShape(ref: ShapeRef | undefined): number {
  const shape = ref && builtInShape(ref);
  if (!shape || shape === 'any') return PRESENT;
  if (typeof shape === 'string') return SCALAR_TYPES[shape] ?? PRESENT;
  return 'list' in shape ? LIST : MAP;
}

function memberOf(of: Term, name: Term): Pick<Common, 'types' | 'shape' | 'dense'> {
  const shape: Shape | undefined = of.shape && builtInShape(of.shape);
  if (typeof shape !== 'object') return { types: ANY };
  const text = String(constantIn(name));
  // A cluster of a later version may have fields that we do not know.
  const ref = 'list' in shape ? shape.list : 'map' in shape ? shape.map : getOwn(shape.fields, text);
  const types = typesOfShape(ref);
  const dense = of.dense || DENSE_SHAPES.includes(ref);
  const isRequired = 'fields' in shape && types === LIST && shape.required?.includes(text);
  const isNullable = !dense || isRequired || NULLABLE_FIELDS.includes(text);
  // These two are structs, and not pointers, in every kind that has them.
  const isAlwaysThere =
    of.kind === 'root' && of.types === MAP && DENSE_SHAPES.includes(ref) && of.name !== 'pod' && of.name !== 'oldPod';
  return { types: types | (isAlwaysThere ? 0 : ABSENT) | (isNullable ? NULL : 0), shape: ref, dense };
}

/** It has a fixed set of fields. */
export function isStruct({ shape }: Term): boolean {
  const resolved = shape && builtInShape(shape);
  return typeof resolved === 'object' && 'fields' in resolved;
}

/** A key of a map, or a constant index of a list. It is absent in a value of any other type. */
export function field(of: Term, given: string | number | Term): Term {
  const name = typeof given === 'object' ? given : constant(given);
  const step = constantIn(name);
  const known = typeof step === 'string' ? getOwn(of.known, step) : undefined;
  if (known) return known;
  const isIndex = typeof step === 'number';
  if (!isIndex && name.kind !== 'constant' && name.types & NUMBER && of.types & LIST) {
    if (!(name.types & STRING)) return opaque({ what: 'an index that the request decides' });
  }
  const fits = isIndex ? of.types & LIST && Number.isInteger(step) && step >= 0 : of.types & MAP && name.types & STRING;
  if (!fits) return NOTHING;
  if (of.kind === 'opaque') return opaque(of.cause);
  if (name.kind === 'opaque') return opaque(name.cause);
  if (of.kind === 'constant' && name.kind === 'constant') return constant(getOwn(of.value as never, String(step)));
  if (of.kind === 'constant' || (of.known && name.kind !== 'constant'))
    return opaque({ what: 'a key that the request decides' });
  const member = isStruct(of) && name.kind !== 'constant' ? { types: ANY } : memberOf(of, name);
  return { kind: 'field', of, name, key: `${of.key}[${name.key}]`, ...member };
}

/** Follows a path such as `spec.containers`. */
export function path(of: Term, steps: string): Term {
  return steps.split('.').reduce<Term>((term, step) => field(term, step), of);
}

/** The variable of a loop. `nesting` tells it from those of the loops around it that have the same range. */
export function itemOf(range: Term, over: 'items' | 'keys', nesting: number): Term {
  const key = `${range.key}[${over} ${nesting}]`;
  if (over === 'keys') return { kind: 'item', range, over, key, types: STRING };
  const { types, ...member } = memberOf(range, constant(0));
  return { kind: 'item', range, over, key, types: types & PRESENT, ...member };
}

interface Signature {
  takes: readonly number[];
  gives: number;
  shape?: ShapeRef;
  print(...args: string[]): string;
  fold(...args: never[]): unknown;
}

/** As in CEL. */
export const FUNCTIONS = {
  size: {
    takes: [STRING | LIST | MAP],
    gives: NUMBER,
    print: (value) => `size(${value})`,
    fold: (value: string | object) => (typeof value === 'string' ? [...value] : Object.keys(value)).length,
  },
  concat: {
    takes: [STRING, STRING],
    gives: STRING,
    print: (a, b) => `(${a} + ${b})`,
    fold: (a: string, b: string) => a + b,
  },
  lowerAscii: {
    takes: [STRING],
    gives: STRING,
    print: (text) => `${text}.lowerAscii()`,
    fold: (text: string) => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase()),
  },
  upperAscii: {
    takes: [STRING],
    gives: STRING,
    print: (text) => `${text}.upperAscii()`,
    fold: (text: string) => text.replace(/[a-z]/g, (letter) => letter.toUpperCase()),
  },
  split: {
    takes: [STRING, STRING],
    gives: LIST,
    shape: { list: 'string' },
    print: (text, by) => `dyn(${text}.split(${by}))`,
    fold: (text: string, by: string) => (by === '' ? [...text] : text.split(by)),
  },
} satisfies Record<string, Signature>;

export type FunctionName = 'size' | 'concat' | 'lowerAscii' | 'upperAscii' | 'split';

/** It is absent unless each argument has the type that the function takes. */
export function call(name: FunctionName, ...args: Term[]): Term {
  const { takes, gives, shape, fold }: Signature = FUNCTIONS[name];
  if (args.some(({ types }, index) => !(types & (takes[index] as number)))) return NOTHING;
  if (args.every(({ kind }) => kind === 'constant')) return constant(fold(...(args.map(constantIn) as never[])));
  const types = gives | (args.every((arg, index) => !(arg.types & ~(takes[index] as number))) ? 0 : ABSENT);
  const cause = causeIn(args);
  if (cause) return opaque(cause, types);
  return { kind: 'call', name, args, key: `${name}(${args.map(({ key }) => key)})`, types, shape, dense: true };
}

/** Why these terms cannot be written whole, if they cannot. */
export function causeIn(terms: readonly Term[]): Cause | undefined {
  for (const term of terms) if (term.kind === 'opaque') return term.cause;
  return undefined;
}
