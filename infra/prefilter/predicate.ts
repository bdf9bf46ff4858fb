// What every language lowers a policy to. A test is true or false for any request, and never fails: one of a value that
// is absent, or of another type, is false. `unknown` stands for a truth that cannot be translated.

import { equalJson } from '../../lib/json/json.ts';
import { compareQuantities, parseQuantity, type Quantity } from '../../lib/kubernetes/quantity.ts';
import { compilePattern } from '../../lib/languages/cel/regex.ts';
import {
  ABSENT,
  ANY,
  BOOL,
  type Cause,
  call,
  causeIn,
  constant,
  constantIn,
  field,
  itemOf,
  LIST,
  MAP,
  NULL,
  NUMBER,
  opaque,
  PRESENT,
  STRING,
  type Term,
  typeOfValue,
} from './terms.ts';

export type Scalar = string | number | boolean;
export type Comparison = keyof typeof COMPARISONS;

export type Predicate = {
  /** Equal for equal predicates. */
  key: string;
  negation?: Predicate;
  /** The first `unknown` in it. Two that have one may differ although their keys are equal. */
  cause?: Cause;
} & (
  | { kind: 'true' | 'false' | 'unknown' }
  | { kind: 'and' | 'or'; parts: readonly Predicate[] }
  | { kind: 'not'; of: Predicate }
  | { kind: 'is'; term: Term; types: number }
  | { kind: 'oneOf'; term: Term; values: readonly Scalar[] }
  | { kind: 'compare'; how: Comparison; left: Term; right: Term }
  | { kind: 'exists'; item: Term & { kind: 'item' }; body: Predicate }
  /** The value is larger than a condition may go through, or with `long` than the endpoint surely can. */
  | { kind: 'large' | 'long'; term: Term }
);

export const TRUE: Predicate = { kind: 'true', key: 'true' };
export const FALSE: Predicate = { kind: 'false', key: 'false' };

export const MAX_KEY_LENGTH = 400_000;

/** Ends a lowering, whose policy then always calls. */
export class Untranslatable extends Error {}

export const truth = (value: unknown): Predicate => (value ? TRUE : FALSE);

export function unknown(cause: Cause | string): Predicate {
  const given = typeof cause === 'string' ? { what: cause } : cause;
  return { kind: 'unknown', key: '?', cause: given };
}

export function not(of: Predicate): Predicate {
  of.negation ??= negate(of);
  return of.negation;
}

function negate(of: Predicate): Predicate {
  switch (of.kind) {
    case 'true':
      return FALSE;
    case 'false':
      return TRUE;
    case 'unknown':
      return of;
    case 'not':
      return of.of;
    case 'and':
    case 'or':
      return join(of.kind === 'and' ? 'or' : 'and', of.parts.map(not));
    default:
      return { kind: 'not', of, key: `!${of.key}`, cause: of.cause };
  }
}

export function join(kind: 'and' | 'or', given: readonly Predicate[]): Predicate {
  const decisive = truth(kind === 'or');
  const parts = new Map<string, Predicate>();
  for (const part of given.flatMap((each) => (each.kind === kind ? each.parts : each))) {
    if (part === decisive) return decisive;
    if (part !== not(decisive) && !parts.has(part.key)) parts.set(part.key, part);
  }
  const list = [...parts.values()];
  if (list.some((part) => part.kind === 'not' && !part.cause && parts.has(part.of.key))) return decisive;
  if (list.length < 2) return list[0] ?? not(decisive);
  const key = `${kind}(${[...parts.keys()]})`;
  if (key.length > MAX_KEY_LENGTH) throw new Untranslatable('its logic has too many branches');
  return { kind, parts: list, key, cause: list.find(({ cause }) => cause)?.cause };
}

export const and = (...parts: Predicate[]): Predicate => join('and', parts);
export const or = (...parts: Predicate[]): Predicate => join('or', parts);

/** `rest` is worked out only if it can matter. */
export function given(test: Predicate, rest: () => Predicate): Predicate {
  return test === FALSE ? FALSE : and(test, rest());
}

export function is(term: Term, types: number): Predicate {
  if (!(term.types & types)) return FALSE;
  if (!(term.types & ~types)) return TRUE;
  if (term.kind === 'opaque') return unknown(term.cause);
  if (types & term.types & ABSENT) return not(is(term, ANY & ~types));
  const possible = types & term.types;
  return { kind: 'is', term, types: possible, key: `is(${term.key},${possible})` };
}

/** It is there, if only as null. */
export const has = (term: Term): Predicate => is(term, PRESENT);
export const isSet = (term: Term): Predicate => is(term, PRESENT & ~NULL);

export function oneOf(term: Term, all: readonly Scalar[]): Predicate {
  const values = [...new Set(all)].filter((value) => typeOfValue(value) & term.types);
  if (values.length === 0) return FALSE;
  if (term.kind === 'constant') return truth(values.includes(term.value as Scalar));
  if (term.kind === 'opaque') return unknown(term.cause);
  return { kind: 'oneOf', term, values, key: `in(${term.key},${JSON.stringify(values)})` };
}

export const equals = (term: Term, value: Scalar): Predicate => oneOf(term, [value]);

/** Quantities that every reader takes alike, and none rounds or takes long over. */
export const PLAIN_QUANTITY = '^[0-9]{1,6}(\\.[0-9]{1,3})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$';

function orderOf(a: string, b: string): number {
  if (![a, b].every((text) => new RegExp(PLAIN_QUANTITY).test(text))) return Number.NaN;
  return compareQuantities(parseQuantity(a) as Quantity, parseQuantity(b) as Quantity);
}

/** The types that both sides must have, and the result for constants. */
export const COMPARISONS = {
  same: [PRESENT, equalJson],
  less: [NUMBER, (a: number, b: number) => a < b],
  atMost: [NUMBER, (a: number, b: number) => a <= b],
  startsWith: [STRING, (a: string, b: string) => a.startsWith(b)],
  endsWith: [STRING, (a: string, b: string) => a.endsWith(b)],
  contains: [STRING, (a: string, b: string) => a.includes(b)],
  matches: [STRING, (a: string, b: string) => (compilePattern(b) as { test(text: string): boolean }).test(a)],
  /** Both are plain quantities, and the first is the smaller. */
  smaller: [STRING, (a: string, b: string) => orderOf(a, b) < 0],
} as const;

export function compare(how: Comparison, left: Term, right: Term): Predicate {
  const [types, fold] = COMPARISONS[how];
  if (!(left.types & right.types & types)) return FALSE;
  if (how === 'matches' && !isPortablePattern(constantIn(right))) return unknown('a pattern that is not plain RE2');
  if (left.kind === 'constant' && right.kind === 'constant')
    return truth(fold(left.value as never, right.value as never));
  if (how === 'same' && left.kind === 'constant') return compare(how, right, left);
  if (how === 'same' && right.kind === 'constant') return sameAs(left, right.value);
  const cause = causeIn([left, right]);
  if (cause) return unknown(cause);
  if (how === 'smaller' && [left, right].some((side) => side.kind === 'constant' && isPlainQuantity(side) === FALSE))
    return FALSE;
  if (right.key === '""') return is(left, STRING);
  return { kind: 'compare', how, left, right, key: `${how}(${left.key},${right.key})` };
}

/** The API server refuses a configuration with a pattern that its own version of Go cannot read. */
function isPortablePattern(pattern: unknown): boolean {
  return typeof pattern === 'string' && !/\(\?<|\\[pPC]/.test(pattern) && 'test' in compilePattern(pattern);
}

function sameAs(term: Term, value: unknown): Predicate {
  if (value === null) return is(term, NULL);
  if (typeof value !== 'object') return equals(term, value as Scalar);
  const members = Object.entries(value);
  return and(
    is(term, typeOfValue(value)),
    equals(call('size', term), members.length),
    ...members.map(([key, member]) => same(field(term, Array.isArray(value) ? Number(key) : key), constant(member))),
  );
}

/** Both are there, and are equal at every depth. */
export const same = (left: Term, right: Term): Predicate => compare('same', left, right);
export const matches = (term: Term, pattern: string): Predicate => compare('matches', term, constant(pattern));
export const startsWith = (term: Term, text: string): Predicate => compare('startsWith', term, constant(text));
export const isPlainQuantity = (term: Term): Predicate => matches(term, PLAIN_QUANTITY);
export const isAscii = (term: Term): Predicate => matches(term, '^[ -~]*$');
export const isFilled = (term: Term): Predicate => compare('less', constant(0), call('size', term));
export const escapePattern = (text: string): string => text.replace(/[\\.+*?()|[\]{}^$]/g, '\\$&');

/** Neither absent, null, false, zero nor empty text, as JavaScript has it. */
export function isTruthy(term: Term): Predicate {
  return term.types & (NUMBER | STRING | LIST | MAP)
    ? and(isSet(term), not(oneOf(term, ['', 0, false])))
    : and(is(term, BOOL), equals(term, true));
}

/** The keys of the ranges of the loops that are being built. */
const open: string[] = [];

function quantify(range: Term, over: 'items' | 'keys', test: (item: Term) => Predicate): Predicate {
  if (!(range.types & (over === 'items' ? LIST : MAP))) return FALSE;
  if (range.kind === 'constant') {
    const members = over === 'items' ? (range.value as unknown[]) : Object.keys(range.value as object);
    return join(
      'or',
      members.map((member) => test(constant(member))),
    );
  }
  if (range.kind === 'opaque') return given(unknown(range.cause), () => test(opaque(range.cause, PRESENT)));
  const item = itemOf(range, over, open.filter((key) => key === range.key).length) as Term & { kind: 'item' };
  open.push(range.key);
  try {
    return loop(item, test(item));
  } finally {
    open.pop();
  }
}

/** It stays even with a body that is false, so that `limitsOf` sees what the endpoint goes through. */
export function loop(item: Term & { kind: 'item' }, body: Predicate): Predicate {
  return { kind: 'exists', item, body, key: `exists(${item.key},${body.key})`, cause: body.cause };
}

/** It is a list, and one of its items passes. */
export const some = (list: Term, test: (item: Term) => Predicate): Predicate => quantify(list, 'items', test);
export const someKey = (map: Term, test: (key: Term) => Predicate): Predicate => quantify(map, 'keys', test);

export function sizeTest(kind: 'large' | 'long', term: Term): Predicate {
  return term.kind === 'constant' ? FALSE : { kind, term, key: `${kind}(${term.key})` };
}
