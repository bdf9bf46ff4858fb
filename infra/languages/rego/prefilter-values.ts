// Rego's values and built-in functions, on terms. A result is undefined where none of its cases holds, so each case must
// be exact, or say that it is unknown.

import { getOwn } from '../../../lib/json/json.ts';
import {
  always,
  type Cases,
  casesOf,
  chain,
  countOf,
  every,
  exactly,
  type Order,
  only,
  ordered,
  type Positive,
  type Sequence,
  sequence,
  untranslated,
} from '../../prefilter/cases.ts';
import {
  and,
  type Comparison,
  compare,
  FALSE,
  given,
  has,
  is,
  isAscii,
  not,
  or,
  type Predicate,
  same,
  some,
  someKey,
  TRUE,
  truth,
  unknown,
} from '../../prefilter/predicate.ts';
import {
  ABSENT,
  BOOL,
  call,
  constant,
  constantIn,
  type FunctionName,
  field,
  LIST,
  MAP,
  NOTHING,
  NULL,
  NUMBER,
  opaque,
  PRESENT,
  STRING,
  type Term,
} from '../../prefilter/terms.ts';

export type Entry = readonly [key: RegoValue, value: RegoValue];

/** One that the Rego makes. It has the `known` entries, and whatever loops have added. */
export interface Collection {
  kind: 'collection';
  type: 'set' | 'array' | 'object';
  known: readonly Entry[];
  more?: Sequence<Entry>;
}

export type RegoValue = Term | Positive | Collection;

export const isRegoTerm = (value: RegoValue): value is Term => value.kind !== 'collection' && value.kind !== 'positive';
export const POSITION: Term = opaque({ what: 'the index of an item' }, NUMBER);

/** A collection of constants is one itself, unless it is a set. */
export function folded(value: RegoValue): RegoValue {
  if (value.kind !== 'collection' || value.more || value.type === 'set') return value;
  const entries = value.known.map((entry) => entry.map(folded));
  if (!entries.flat().every(({ kind }) => kind === 'constant')) return value;
  const plain = entries.map((entry) => entry.map((each) => constantIn(each as Term)));
  if (value.type === 'array') return constant(plain.map(([, item]) => item));
  return plain.every(([key]) => typeof key === 'string') ? constant(Object.fromEntries(plain)) : value;
}

export function entriesOf(value: RegoValue): Sequence<Entry> {
  return sequence((test) => {
    if (value.kind === 'positive') return FALSE;
    if (value.kind === 'collection') return or(...value.known.map(test), value.more?.some(test) ?? FALSE);
    if (Array.isArray(constantIn(value)))
      return or(...(constantIn(value) as unknown[]).map((item, i) => test([constant(i), constant(item)])));
    return or(
      some(value, (item) => test([POSITION, item])),
      someKey(value, (key) => test([key, field(value, key)])),
    );
  });
}

const isEmpty = (value: RegoValue): Predicate => not(entriesOf(value).some(() => TRUE));

export function areEqual(first: RegoValue, second: RegoValue): Predicate {
  const [a, b] = [first, second].map(folded) as [RegoValue, RegoValue];
  if (isRegoTerm(a) && isRegoTerm(b)) return same(a, b);
  if (isRegoTerm(a)) return areEqual(b, a);
  const unsure = unknown('a comparison of computed values');
  if (a.kind === 'positive')
    return isRegoTerm(b) && b.kind === 'constant' && b.types === NUMBER ? ordered('==', a, b).yes : unsure;
  if (isRegoTerm(b)) {
    const type = { set: 0, array: LIST, object: MAP }[a.type];
    return !(b.types & type) ? FALSE : ['[]', '{}'].includes(b.key) ? isEmpty(a) : unsure;
  }
  if (b.kind !== 'collection' || a.type !== 'set' || b.type !== 'set') return unsure;
  const isWithin = (part: Collection, whole: Collection): Predicate =>
    every(entriesOf(part), ([, item]) => isMember(item, whole));
  return and(isWithin(a, b), isWithin(b, a));
}

export const isMember = (item: RegoValue, whole: RegoValue): Predicate =>
  entriesOf(whole).some(([, other]) => areEqual(item, other));

/** `value[key]`. */
export function lookUp(value: RegoValue, key: RegoValue, next: (member: RegoValue) => Predicate): Predicate {
  if (value.kind === 'collection' && value.type === 'set') return given(isMember(key, value), () => next(key));
  if (!isRegoTerm(value) || !isRegoTerm(key) || (value.kind === 'constant' && key.kind !== 'constant'))
    return entriesOf(value).some(([own, member]) => given(areEqual(own, key), () => next(member)));
  const member = field(value, key);
  const mayBeIndex =
    key.kind === 'constant' || member.kind === 'opaque' ? FALSE : and(is(value, LIST), is(key, NUMBER));
  const cause = { what: 'an index that the request decides' };
  return or(
    given(has(member), () => next(member)),
    given(and(mayBeIndex, unknown(cause)), () => next(opaque(cause, PRESENT))),
  );
}

type Result = Cases<RegoValue>;
/** Undefined is for arguments that it cannot translate. */
type BuiltIn = (...args: RegoValue[]) => Result | undefined;

const bool = (test: Predicate, when: Predicate = TRUE): Result => casesOf(exactly(test, when));
const onTerms =
  (apply: (...args: Term[]) => Result | undefined): BuiltIn =>
  (...args) =>
    args.every(isRegoTerm) ? apply(...args) : undefined;
const areTexts = (terms: readonly Term[]): Predicate => and(...terms.map((term) => is(term, STRING)));
const onTexts = (how: Comparison): BuiltIn =>
  onTerms((a, b) => bool(compare(how, a as Term, b as Term), areTexts([a as Term, b as Term])));
const onConstants = (apply: (...args: string[]) => unknown): BuiltIn =>
  onTerms((...args) =>
    args.every((arg) => typeof constantIn(arg) === 'string')
      ? always(constant(apply(...(args.map(constantIn) as string[]))))
      : undefined,
  );
const matching: BuiltIn = (pattern, text) => onTexts('matches')(text as RegoValue, pattern as RegoValue);

/** Rego orders values of any two types. */
const ordering =
  (order: Order): BuiltIn =>
  (a, b) => {
    if (!a || !b || a.kind === 'collection' || b.kind === 'collection') return undefined;
    const areNumbers = and(...[a, b].map((side) => (side.kind === 'positive' ? TRUE : is(side, NUMBER))));
    return [
      ...casesOf(ordered(order, a, b)),
      ...bool(unknown('an order of other values than numbers'), not(areNumbers)),
    ];
  };

const hasType =
  (types: number, type?: Collection['type']): BuiltIn =>
  (value) => {
    if (value?.kind === 'collection') return bool(truth(value.type === type));
    return bool(value && isRegoTerm(value) ? is(value, types) : truth(types === NUMBER));
  };

const isSetValue = (value: RegoValue | undefined): value is Collection =>
  value?.kind === 'collection' && value.type === 'set';
const made = (type: Collection['type'], more: Sequence<Entry>['some']): Collection => ({
  kind: 'collection',
  type,
  known: [],
  more: sequence(more),
});

const keeping =
  (isKept: (isShared: Predicate) => Predicate): BuiltIn =>
  (a, b) =>
    isSetValue(a) && isSetValue(b)
      ? always(
          made('set', (test) => entriesOf(a).some((entry) => given(isKept(isMember(entry[1], b)), () => test(entry)))),
        )
      : undefined;

const isArray = (value: RegoValue): Predicate =>
  isRegoTerm(value) ? is(value, LIST) : truth(value.kind === 'collection' && value.type === 'array');
const isListLike = (value: RegoValue): Predicate => or(isArray(value), truth(isSetValue(value)));

const anyMatch =
  (how: Comparison): BuiltIn =>
  (text, wanted) => {
    if (!text || !wanted || !isRegoTerm(text) || text.types & LIST) return undefined;
    const list = isRegoTerm(wanted) && typeof constantIn(wanted) === 'string' ? constant([constantIn(wanted)]) : wanted;
    if (isRegoTerm(list) && list.kind !== 'constant') return undefined;
    const items = entriesOf(list);
    const isText = ([, item]: Entry): Predicate => (isRegoTerm(item) ? is(item, STRING) : FALSE);
    const fits = items.some(([, item]) => (isRegoTerm(item) ? compare(how, text, item) : FALSE));
    return bool(fits, and(is(text, STRING), isListLike(list), every(items, isText)));
  };

function joinTexts(pieces: readonly RegoValue[]): Result | undefined {
  if (!pieces.every(isRegoTerm)) return undefined;
  const [first = constant(''), ...rest] = pieces.filter(({ key }) => key !== '""');
  return only(
    areTexts(pieces),
    rest.reduce((text, piece) => call('concat', text, piece), first),
  );
}

function listedItems(list: RegoValue | undefined): RegoValue[] | undefined {
  if (list?.kind === 'collection')
    return list.type === 'array' && !list.more ? list.known.map(([, item]) => folded(item)) : undefined;
  const items = list && isRegoTerm(list) && constantIn(list);
  return Array.isArray(items) ? items.map(constant) : undefined;
}

const BUILT_INS: Record<string, BuiltIn> = {
  equal: (a, b) => a && b && bool(areEqual(a, b)),
  neq: (a, b) => a && b && bool(not(areEqual(a, b))),
  lt: ordering('<'),
  lte: ordering('<='),
  gt: ordering('>'),
  gte: ordering('>='),
  count(value) {
    if (value?.kind === 'collection') return countOf(entriesOf(value));
    return value && isRegoTerm(value) ? only(is(value, STRING | LIST | MAP), call('size', value)) : undefined;
  },
  startswith: onTexts('startsWith'),
  endswith: onTexts('endsWith'),
  contains: onTexts('contains'),
  'regex.match': matching,
  re_match: matching,
  'strings.any_prefix_match': anyMatch('startsWith'),
  'strings.any_suffix_match': anyMatch('endsWith'),
  is_string: hasType(STRING),
  is_number: hasType(NUMBER),
  is_boolean: hasType(BOOL),
  is_null: hasType(NULL),
  is_array: hasType(LIST, 'array'),
  is_object: hasType(MAP, 'object'),
  'internal.member_2': (item, whole) => item && whole && bool(isMember(item, whole)),
  minus: keeping(not),
  and: keeping((isShared) => isShared),
  or: (a, b) =>
    isSetValue(a) && isSetValue(b)
      ? always(made('set', (test) => or(entriesOf(a).some(test), entriesOf(b).some(test))))
      : undefined,
  any: (list) => list && bool(isMember(constant(true), list), isListLike(list)),
  all: (list) =>
    list &&
    bool(
      every(entriesOf(list), ([, item]) => areEqual(item, constant(true))),
      isListLike(list),
    ),
  'array.concat'(a, b) {
    if (!a || !b) return undefined;
    const itemsIn = (list: RegoValue, test: (entry: Entry) => Predicate): Predicate =>
      isRegoTerm(list)
        ? some(list, (item) => test([POSITION, item]))
        : entriesOf(list).some(([, item]) => test([POSITION, item]));
    return only(
      and(isArray(a), isArray(b)),
      made('array', (test) => or(itemsIn(a, test), itemsIn(b, test))),
    );
  },
  'object.keys': onTerms(
    (map) =>
      map &&
      only(
        is(map, MAP),
        made('set', (test) => someKey(map, (key) => test([key, key]))),
      ),
  ),
  'object.get'(map, key, fallback) {
    if (
      !map ||
      !key ||
      !fallback ||
      !isRegoTerm(map) ||
      !isRegoTerm(key) ||
      (key.kind !== 'constant' && key.types & LIST)
    )
      return undefined;
    const steps = Array.isArray(constantIn(key)) ? (constantIn(key) as unknown[]).map(constant) : [key];
    const member = steps.reduce((term, step) => field(term, step), map);
    return steps.length === 0
      ? undefined
      : [...only(has(member), member), ...only(and(is(map, MAP), not(has(member))), fallback)];
  },
  split: onTerms((text, by) =>
    text && by && constantIn(by) ? only(areTexts([text, by]), call('split', text, by)) : undefined,
  ),
  concat: (by, list) => {
    const items = listedItems(list);
    return by && items && items.length > 0
      ? joinTexts(items.flatMap((item, i) => (i > 0 ? [by, item] : item)))
      : undefined;
  },
  sprintf(format, list) {
    const pieces = format && isRegoTerm(format) ? String(constantIn(format)).split(/%[sv]/) : [];
    const items = listedItems(list) ?? [];
    const isPlain = format?.kind === 'constant' && pieces.length === items.length + 1 && !pieces.join().includes('%');
    const cause = { what: 'the built-in function sprintf' };
    // Only a text that is made from one name is likely to be used as a key. Most are messages.
    const isWorthIt =
      items.every((item) => isRegoTerm(item) && !(item.types & ~(STRING | ABSENT))) &&
      items.filter(({ kind }) => kind !== 'constant').length < 2;
    if (!isPlain || !isWorthIt) return only(unknown(cause), opaque(cause, STRING));
    return joinTexts(pieces.flatMap((piece, i) => [constant(piece), ...items.slice(i, i + 1)]));
  },
  trim_suffix: onConstants((text = '', end = '') => (end && text.endsWith(end) ? text.slice(0, -end.length) : text)),
  trim_prefix: onConstants((text = '', start = '') => (text.startsWith(start) ? text.slice(start.length) : text)),
  replace: (text, old, now) =>
    old && isRegoTerm(old) && constantIn(old)
      ? onConstants((a = '', b = '', c = '') => a.split(b).join(c))(text as RegoValue, old, now as RegoValue)
      : undefined,
  trim: onConstants((text = '', cut = '') => {
    const characters = [...text];
    const isKept = (character: string): boolean => ![...cut].includes(character);
    return characters.some(isKept)
      ? characters.slice(characters.findIndex(isKept), characters.findLastIndex(isKept) + 1).join('')
      : '';
  }),
  lower: changingCase('lowerAscii'),
  upper: changingCase('upperAscii'),
};

function changingCase(name: FunctionName): BuiltIn {
  return onTerms((text = NOTHING) => [
    ...only(isAscii(text), call(name, text)),
    ...chain(only(and(is(text, STRING), not(isAscii(text))), text), () => untranslated('a text that is not ASCII')),
  ]);
}

export function callBuiltIn(name: string, args: readonly RegoValue[]): Result {
  return getOwn(BUILT_INS, name)?.(...args.map(folded)) ?? untranslated(`the built-in function ${name}`);
}
