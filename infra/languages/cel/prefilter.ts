// Evaluates CEL on terms, to tell when an expression is certain to be true, or false, and not to fail.

import { getOwn, isRecord } from '../../../lib/json/json.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import {
  allOf,
  always,
  anyOf,
  type Cases,
  casesOf,
  chain,
  countOf,
  every,
  exactly,
  gathered,
  holds,
  isDefined,
  itemsOf,
  keysOf,
  type Order,
  only,
  opposite,
  ordered,
  type Positive,
  type Sequence,
  sequence,
  undecided,
  untranslated,
  type Verdict,
  verdictOf,
} from '../../prefilter/cases.ts';
import {
  and,
  type Comparison,
  compare,
  equals,
  FALSE,
  given,
  has,
  is,
  isPlainQuantity,
  not,
  oneOf,
  or,
  type Predicate,
  same,
  TRUE,
  truth,
  unknown,
} from '../../prefilter/predicate.ts';
import type { Scene } from '../../prefilter/scene.ts';
import {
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
  STRING,
  type Term,
} from '../../prefilter/terms.ts';
import { parse } from './parse.ts';
import type { Aggregate, Call, Expr, Macro } from './syntax.ts';
import { dottedName } from './syntax.ts';

export type CelValue =
  | Term
  | Positive
  | Sequence<CelValue>
  | { kind: 'optional'; isPresent: Predicate; value: CelValue }
  | { kind: 'quantity'; text: Term }
  | { kind: 'type'; of: Term | number }
  /** A map or a message that the expression makes. */
  | { kind: 'made'; typeName?: string; fields: ReadonlyMap<string, CelValue> };

type Result = Cases<CelValue>;

/** By name, which may have dots. Each is worked out once. */
export type Names = ReadonlyMap<string, () => Result>;

const NO_TERMS = ['positive', 'sequence', 'optional', 'quantity', 'type', 'made'];
export const isTerm = (value: CelValue): value is Term => !NO_TERMS.includes(value.kind);

const TYPES: Record<string, number> = { string: STRING, bool: BOOL, list: LIST, map: MAP, null_type: NULL };

const parsed = new Map<string, Expr>();

export function evaluateText(text: string, names: Names): Result {
  return evaluate(
    remembered(parsed, text, () => parse(text)),
    names,
  );
}

export const judgeText = (text: string, names: Names): Verdict => asVerdict(evaluateText(text, names));

function asVerdict(result: Result): Verdict {
  return verdictOf(result, (value) =>
    isTerm(value) ? { yes: equals(value, true), no: equals(value, false) } : undecided('a value that is no bool'),
  );
}

function withName(names: Names, name: string, value: CelValue): Names {
  const visible = [...names].filter(([known]) => !known.startsWith(`${name}.`));
  return new Map(visible).set(name, () => always(value));
}

function evaluate(expr: Expr, names: Names): Result {
  const named = names.get(dottedName(expr) ?? '');
  if (named) return named();
  switch (expr.kind) {
    case 'literal': {
      const { type, value } = expr;
      if (type === 'bytes') return untranslated('bytes');
      return always(constant(typeof value === 'bigint' && Number.isSafeInteger(Number(value)) ? Number(value) : value));
    }
    case 'name': {
      const types = getOwn(TYPES, expr.name);
      return types ? always({ kind: 'type', of: types }) : untranslated(expr.name);
    }
    case 'select':
      return chain(evaluate(expr.operand, names), (operand) => select(operand, constant(expr.field), expr.mode));
    case 'call':
      return evaluateCall(expr, names);
    case 'macro':
      return evaluateMacro(expr, names);
    default:
      return evaluateAggregate(expr, names);
  }
}

function select(operand: CelValue, key: CelValue, mode: 'plain' | 'optional' | 'test'): Result {
  if (!isTerm(key)) return untranslated('a computed index');
  const found = (isPresent: Predicate, value: CelValue): Result =>
    mode === 'test'
      ? casesOf(exactly(isPresent))
      : mode === 'plain'
        ? only(isPresent, value)
        : always({ kind: 'optional', isPresent, value });
  if (operand.kind === 'optional') {
    const inner = chain(only(operand.isPresent, operand.value), (value) => select(value, key, 'optional'));
    const [first] = inner;
    const { isPresent, value } = first?.[1].kind === 'optional' ? first[1] : { isPresent: FALSE, value: NOTHING };
    if (inner.length > 1 || (first && first[1].kind !== 'optional')) return untranslated('a field of this optional');
    const isSafe = or(not(operand.isPresent), isDefined(inner));
    const both = and(operand.isPresent, isPresent);
    return mode === 'test'
      ? casesOf(exactly(both, isSafe))
      : only(isSafe, { kind: 'optional', isPresent: both, value });
  }
  if (operand.kind === 'made' && key.kind === 'constant' && !operand.typeName) {
    const value = operand.fields.get(key.value as string);
    return found(truth(value), value ?? NOTHING);
  }
  if (!isTerm(operand)) return untranslated('a part of a computed value');
  if (operand.kind === 'constant' && key.kind !== 'constant' && isRecord(operand.value) && mode === 'plain')
    return Object.entries(operand.value).flatMap(([name, value]) => only(equals(key, name), constant(value)));
  const isIndex = typeof constantIn(key) === 'number';
  const member = field(operand, key);
  const fits = isIndex
    ? and(is(operand, LIST), truth(Number.isInteger(constantIn(key))))
    : and(is(key, STRING), not(is(operand, LIST)));
  return chain(only(fits, member), () => found(has(member), member));
}

/** A custom resource may have a list or a map anywhere. The likelier is taken, and the other calls. */
const MAP_NAMES = /^(labels|annotations|data|stringData|matchLabels|nodeSelector|limits|requests|hard)$/;

function rangeOf(value: CelValue, listsOnly = false): Cases<Sequence<CelValue>> {
  if (value.kind === 'sequence') return always(value);
  if (!isTerm(value)) return chain(untranslated('a loop over this value'), (term) => always(itemsOf(term)));
  return isMap(value) && !listsOnly ? only(is(value, MAP), keysOf(value)) : only(is(value, LIST), itemsOf(value));
}

function isMap(term: Term): boolean {
  return (
    !(term.types & LIST) ||
    Boolean(term.types & MAP && term.kind === 'field' && MAP_NAMES.test(String(constantIn(term.name))))
  );
}

export const listIn = (result: Result): Cases<Sequence<CelValue>> =>
  gathered(chain(result, (value) => rangeOf(value, true)));

function evaluateMacro(macro: Macro, names: Names): Result {
  const { name, variables, test, body } = macro;
  const [first = '', second] = variables;
  const range = evaluate(macro.range, names);
  if (name === 'cel.bind') return chain(range, (value) => evaluate(body, withName(names, first, value)));
  if (name === 'optMap') {
    return chain(range, (optional): Result => {
      if (optional.kind !== 'optional') return untranslated('optMap');
      const mapped = chain(only(optional.isPresent, optional.value), (value) =>
        evaluate(body, withName(names, first, value)),
      );
      return [
        ...only(not(optional.isPresent), optional),
        ...chain(mapped, (value) => always<CelValue>({ kind: 'optional', isPresent: TRUE, value })),
      ];
    });
  }
  const scopesOf = (value: CelValue): Cases<Sequence<Names>> =>
    chain(rangeOf(value), (items) => {
      const bind = (item: CelValue): Names => {
        if (second === undefined) return withName(names, first, item);
        const isKey = isTerm(value) && isMap(value);
        const position = isKey ? item : opaque({ what: 'the index of an item' }, NUMBER);
        const member = isKey ? field(value, item as Term) : item;
        return withName(withName(names, first, position), second, member);
      };
      return always(sequence((each) => items.some((item) => each(bind(item)))));
    });
  const judge = (expr: Expr | undefined, scope: Names): Verdict =>
    expr ? asVerdict(evaluate(expr, scope)) : exactly(TRUE);
  return chain(gathered(chain(range, scopesOf)), (scopes): Result => {
    if (name === 'all' || name === 'exists')
      return casesOf((name === 'all' ? allOf : anyOf)(scopes, (scope) => judge(body, scope)));
    if (name === 'exists_one' || name === 'existsOne') {
      const isAlone = holds(range, (value) => (isTerm(value) ? equals(call('size', value), 1) : FALSE));
      const { yes, no } = anyOf(scopes, (scope) => judge(body, scope));
      return casesOf({ yes: and(yes, or(isAlone, unknown(`the macro ${name}`))), no });
    }
    if (name !== 'filter' && name !== 'map' && name !== 'transformList') return untranslated(`the macro ${name}`);
    const keeps = (scope: Names): Verdict => judge(name === 'filter' ? body : test, scope);
    const results = (scope: Names): Result =>
      name === 'filter' ? (scope.get(first) as () => Result)() : evaluate(body, scope);
    const isSafe = every(scopes, (scope) => {
      const { yes, no } = keeps(scope);
      return or(
        no,
        given(yes, () => isDefined(results(scope))),
      );
    });
    const source = range.length === 1 ? range[0]?.[1] : undefined;
    return only(isSafe, {
      ...sequence<CelValue>((each) =>
        scopes.some((scope) => given(keeps(scope).yes, () => holds(results(scope), each))),
      ),
      from: source && (isTerm(source) ? source : source.kind === 'sequence' ? source.from : undefined),
    });
  });
}

function evaluateAggregate({ kind, typeName, entries }: Aggregate, names: Names): Result {
  if (entries.some(({ optional }) => optional)) return untranslated('an optional entry');
  const values = entries.map(({ value }) => evaluate(value, names));
  const constants = values.map(([first, ...rest]) =>
    first?.[0] === TRUE && rest.length === 0 && first[1].kind === 'constant' ? first[1] : undefined,
  );
  const isConstant = kind !== 'struct' && constants.every(Boolean);
  if (kind === 'list') {
    if (isConstant) return always(constant(constants.map((each) => each?.value)));
    return only(
      and(...values.map(isDefined)),
      sequence((test) => or(...values.map((value) => holds(value, test)))),
    );
  }
  const keys = entries.map(({ key }) =>
    key?.kind === 'literal' && key.type === 'string' ? (key.value as string) : undefined,
  );
  if (keys.includes(undefined) || new Set(keys).size < keys.length) return untranslated('a computed key');
  if (isConstant) return always(constant(Object.fromEntries(keys.map((key, i) => [key, constants[i]?.value]))));
  return chain(combined(values), (members) =>
    always({ kind: 'made', typeName, fields: new Map(members.map((member, i) => [keys[i] as string, member])) }),
  );
}

function combined(results: readonly Result[]): Cases<CelValue[]> {
  return results.reduce<Cases<CelValue[]>>(
    (all, next) => chain(all, (before) => chain(next, (value) => always([...before, value]))),
    always([]),
  );
}

function evaluateCall({ name, target, args }: Call, names: Names): Result {
  const prefix = target && dottedName(target);
  const isQualified = prefix !== undefined && ['sets', 'optional', 'jsonpatch'].includes(prefix) && !names.has(prefix);
  const operands = target && !isQualified ? [target, ...args] : args;
  const at = (index: number): Result => evaluate(operands[index] as Expr, names);
  if (name === '_&&_' || name === '_||_') {
    const facing = name === '_||_' ? (verdict: Verdict): Verdict => verdict : opposite;
    const verdicts: Verdict[] = [];
    for (const index of operands.keys()) if (verdicts.at(-1)?.yes !== TRUE) verdicts.push(facing(asVerdict(at(index))));
    return casesOf(facing({ yes: or(...verdicts.map(({ yes }) => yes)), no: and(...verdicts.map(({ no }) => no)) }));
  }
  if (name === '_?_:_') {
    const { yes, no } = asVerdict(at(0));
    return chain([...only(yes, 1), ...only(no, 2)], at);
  }
  if (name === 'orValue' || name === 'or') {
    return chain(at(0), (left) => {
      if (left.kind !== 'optional') return untranslated(name);
      return [...only(left.isPresent, name === 'or' ? left : left.value), ...chain(only(not(left.isPresent), 1), at)];
    });
  }
  const results = operands.map((_, index) => at(index));
  const isList = ([, value]: Result[number]): boolean =>
    value.kind === 'sequence' || (isTerm(value) && !(value.types & (STRING | NUMBER)));
  const isOpen = ([, value]: Result[number]): boolean => isTerm(value) && (value.types & LIST) !== 0;
  const isOfLists = name === '_+_' && (results.flat().some(isList) || results.flat().every(isOpen));
  if (isOfLists && !results.flat().every(([, { kind }]) => kind === 'constant')) {
    const [left, right] = results.map(listIn) as [Cases<Sequence<CelValue>>, Cases<Sequence<CelValue>>];
    return chain(left, (a) => chain(right, (b) => always(sequence((test) => or(a.some(test), b.some(test))))));
  }
  const full = isQualified ? `${prefix}.${name}` : name;
  const apply = getOwn(CALLS, `${full}/${operands.length}`);
  if (!apply) return untranslated(/^\w/.test(full) && !full.startsWith('_') ? `the function ${full}` : 'arithmetic');
  const result = chain(
    combined(results),
    (values) => apply(...(values as [CelValue, CelValue])) ?? untranslated(`this use of ${full.replace(/[_@]/g, '')}`),
  );
  return result.length > 2 && result.every(([, value]) => value.kind === 'constant' && value.types === BOOL)
    ? casesOf(asVerdict(result))
    : result;
}

export function equal(left: CelValue, right: CelValue): Verdict {
  if (isTerm(left) && isTerm(right)) return exactly(same(left, right));
  if (isTerm(left)) return equal(right, left);
  if (left.kind === 'positive' && isTerm(right)) return ordered('==', left, right);
  if (left.kind === 'sequence' && isTerm(right) && right.key === '[]') return exactly(not(left.some(() => TRUE)));
  if (left.kind === 'sequence' && isTerm(right) && !(right.types & LIST)) return exactly(FALSE);
  if (left.kind === 'type' && right.kind === 'type') {
    const [term, types] = typeof left.of === 'number' ? [right.of, left.of] : [left.of, right.of];
    if (typeof term !== 'number' && typeof types === 'number') return exactly(is(term, types));
  }
  if (left.kind === 'optional' && right.kind === 'optional') {
    const both = and(left.isPresent, right.isPresent);
    const neither = and(not(left.isPresent), not(right.isPresent));
    const { yes, no } = equal(left.value, right.value);
    return { yes: or(neither, and(both, yes)), no: and(not(neither), or(not(both), no)) };
  }
  return undecided('a comparison of computed values');
}

function among(item: CelValue, collection: CelValue): Result {
  if (isTerm(collection) && isTerm(item) && isMap(collection)) {
    const isKey =
      collection.kind === 'constant' && isRecord(collection.value)
        ? oneOf(item, Object.keys(collection.value))
        : has(field(collection, item));
    return casesOf(exactly(isKey, and(is(collection, MAP), is(item, STRING))));
  }
  return chain(rangeOf(collection, true), (items) => casesOf(anyOf(items, (other) => equal(item, other))));
}

type Apply = (a: CelValue, b: CelValue) => Result | undefined;

const onTerms =
  (apply: (a: Term, b: Term) => Result | undefined): Apply =>
  (...values) =>
    values.every(isTerm) ? apply(...(values as [Term, Term])) : undefined;
const onTexts = (how: Comparison): Apply =>
  onTerms((a, b) => casesOf(exactly(compare(how, a, b), and(is(a, STRING), is(b, STRING)))));
const computing = (name: FunctionName): Apply =>
  onTerms((...terms) => only(has(call(name, ...terms)), call(name, ...terms)));
const isNumeric = (value: CelValue): value is Term | Positive =>
  value.kind === 'positive' || (isTerm(value) && (value.types & NUMBER) !== 0);
const ordering =
  (order: Order): Apply =>
  (a, b) =>
    isNumeric(a) && isNumeric(b) ? casesOf(ordered(order, a, b)) : undefined;

const onQuantities =
  (result: (order: number) => unknown): Apply =>
  (a, b) => {
    if (a.kind !== 'quantity' || b.kind !== 'quantity') return undefined;
    const less = compare('smaller', a.text, b.text);
    const more = compare('smaller', b.text, a.text);
    return [less, and(not(less), not(more)), more].flatMap((when, i) => only(when, constant(result(i - 1))));
  };

const onLists =
  (judge: (a: Sequence<CelValue>, b: Sequence<CelValue>) => Verdict): Apply =>
  (a, b) =>
    chain(rangeOf(a, true), (left) => chain(rangeOf(b, true), (right) => casesOf(judge(left, right))));
const includes = (items: Sequence<CelValue>, item: CelValue): Verdict => anyOf(items, (other) => equal(item, other));

/** By name and number of operands. Undefined is for operands that it cannot take. */
const CALLS: Record<string, Apply> = {
  '!_/1': (value) => casesOf(opposite(asVerdict(always(value)))),
  '_==_/2': (a, b) => casesOf(equal(a, b)),
  '_!=_/2': (a, b) => casesOf(opposite(equal(a, b))),
  '_<_/2': ordering('<'),
  '_<=_/2': ordering('<='),
  '_>_/2': ordering('>'),
  '_>=_/2': ordering('>='),
  '@in/2': among,
  '_[_]/2': (a, b) => select(a, b, 'plain'),
  '_[?_]/2': (a, b) => select(a, b, 'optional'),
  '_+_/2': onTerms((a, b) => {
    if (Array.isArray(constantIn(a)) && Array.isArray(constantIn(b)))
      return always(constant([constantIn(a), constantIn(b)].flat()));
    return a.types & b.types & STRING ? computing('concat')(a, b) : undefined;
  }),
  'size/1': (value) =>
    value.kind === 'sequence' ? countOf(value) : (computing('size') as (value: CelValue) => Result)(value),
  'startsWith/2': onTexts('startsWith'),
  'endsWith/2': onTexts('endsWith'),
  'contains/2': onTexts('contains'),
  'matches/2': onTexts('matches'),
  'upperAscii/1': computing('upperAscii'),
  'jsonpatch.escapeKey/1': onTerms((key) => {
    const text = constantIn(key);
    return typeof text === 'string' ? always(constant(text.replaceAll('~', '~0').replaceAll('/', '~1'))) : undefined;
  }),
  'lowerAscii/1': computing('lowerAscii'),
  'split/2': onTerms((a, b) => (constantIn(b) ? computing('split')(a, b) : undefined)),
  'dyn/1': (value) => always(value),
  'string/1': onTerms((value) => [
    ...only(is(value, STRING), value),
    ...[true, false].flatMap((each) => only(equals(value, each), constant(String(each)))),
  ]),
  'int/1': onTerms((value) =>
    value.shape === 'integer' || Number.isInteger(constantIn(value)) ? only(is(value, NUMBER), value) : undefined,
  ),
  'type/1': onTerms((of) => always({ kind: 'type', of })),
  'hasValue/1': (value) => (value.kind === 'optional' ? casesOf(exactly(value.isPresent)) : undefined),
  'value/1': (value) => (value.kind === 'optional' ? only(value.isPresent, value.value) : undefined),
  'optional.of/1': (value) => always({ kind: 'optional', isPresent: TRUE, value }),
  'optional.none/0': () => always({ kind: 'optional', isPresent: FALSE, value: NOTHING }),
  'isQuantity/1': onTerms((text) => only(isPlainQuantity(text), constant(true))),
  'quantity/1': onTerms((text) => only(isPlainQuantity(text), { kind: 'quantity', text })),
  'compareTo/2': onQuantities((order) => order),
  'isLessThan/2': onQuantities((order) => order < 0),
  'isGreaterThan/2': onQuantities((order) => order > 0),
  'sets.contains/2': onLists((all, some) => allOf(some, (item) => includes(all, item))),
  'sets.intersects/2': onLists((a, b) => anyOf(a, (item) => includes(b, item))),
};

/** What an expression sees of a request. */
export function namesOf({ object, oldObject, request }: Scene, params: unknown): Map<string, () => Result> {
  const values = { object, oldObject, request, params: constant(params) };
  return new Map(Object.entries(values).map(([name, value]) => [name, () => always(value)]));
}
