// Evaluates Kyverno's JMESPath on terms. A term that is absent stands for a missing key or for null, whichever is worse.

import { getOwn } from '../../../lib/json/json.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import {
  always,
  anyOf,
  type Cases,
  casesOf,
  chain,
  countOf,
  every,
  exactly,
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
  compare,
  FALSE,
  given,
  has,
  is,
  isAscii,
  isFilled,
  isSet,
  not,
  oneOf,
  or,
  type Predicate,
  same,
  some,
  someKey,
  TRUE,
  truth,
} from '../../prefilter/predicate.ts';
import {
  ABSENT,
  BOOL,
  call,
  constant,
  constantIn,
  field,
  itemOf,
  LIST,
  MAP,
  NOTHING,
  NULL,
  STRING,
  type Term,
} from '../../prefilter/terms.ts';
import { HOLE, type Node, parse } from './parse.ts';

export type JmesValue = Term | Positive | Sequence<JmesValue>;
export type JmesResult = Cases<JmesValue>;

export const isPlainTerm = (value: JmesValue): value is Term => value.kind !== 'sequence' && value.kind !== 'positive';

const NULL_VALUE = constant(null);
const parsed = new Map<string, Node>();

/** `variable` gives the value of a name at the top. */
export function evaluateQuery(text: string, variable: (name: string) => JmesResult, current?: JmesValue): JmesResult {
  if (HOLE.test(text)) return untranslated('a variable inside another');
  return evaluate(
    remembered(parsed, text, () => parse(text)),
    current,
    variable,
  );
}

/** What is absent becomes null. */
export function orNull(result: JmesResult): JmesResult {
  return chain(
    result,
    (value): JmesResult =>
      isPlainTerm(value) ? [...only(has(value), value), ...only(not(has(value)), NULL_VALUE)] : always(value),
  );
}

function isTrue(value: JmesValue): Predicate {
  if (value.kind === 'sequence') return value.some(() => TRUE);
  if (value.kind === 'positive') return TRUE;
  const isEmpty = value.types & (LIST | MAP) ? and(is(value, LIST | MAP), not(isFilled(value))) : FALSE;
  return and(isSet(value), not(oneOf(value, ['', false])), not(isEmpty));
}

/** With the case in which it is no list. */
function asList(value: JmesValue, next: (items: Sequence<JmesValue>) => JmesResult): JmesResult {
  if (value.kind === 'sequence') return next(value);
  if (value.kind === 'positive') return always(NULL_VALUE);
  return [...chain(only(is(value, LIST), itemsOf(value)), next), ...only(not(is(value, LIST)), NULL_VALUE)];
}

function equal(left: JmesValue, right: JmesValue): Verdict {
  if (isPlainTerm(left) && isPlainTerm(right))
    return exactly(or(same(left, right), and(not(isSet(left)), not(isSet(right)))));
  if (left.kind !== 'sequence' && right.kind !== 'sequence') return ordered('==', left, right);
  const [items, other] = left.kind === 'sequence' ? [left, right] : [right as Sequence<JmesValue>, left];
  return isPlainTerm(other) && other.key === '[]'
    ? exactly(not(items.some(() => TRUE)))
    : undecided('a comparison of computed lists');
}

const ORDERS: Record<string, Order> = { GT: '>', GTE: '>=', LT: '<', LTE: '<=' };

function evaluate(node: Node, current: JmesValue | undefined, variable: (name: string) => JmesResult): JmesResult {
  const here = (inner: Node): JmesResult => evaluate(inner, current, variable);
  const on = (inner: Node, value: JmesValue): JmesResult => evaluate(inner, value, variable);
  const project = (items: Sequence<JmesValue>, each: Node, condition?: Node): JmesResult => {
    const keeps = (item: JmesValue): Verdict =>
      condition ? verdictOf(on(condition, item), (value) => exactly(isTrue(value))) : exactly(TRUE);
    const isSafe = every(items, (item) =>
      or(
        keeps(item).no,
        given(keeps(item).yes, () => isDefined(on(each, item))),
      ),
    );
    const results = sequence<JmesValue>((test) =>
      items.some((item) =>
        given(keeps(item).yes, () =>
          holds(on(each, item), (value) => given(isPlainTerm(value) ? isSet(value) : TRUE, () => test(value))),
        ),
      ),
    );
    return only(isSafe, results);
  };
  switch (node.type) {
    case 'Identity':
    case 'Current':
      return current ? always(current) : untranslated('this JMESPath');
    case 'Literal':
      return always(constant(node.value));
    case 'Field':
      if (!current) return variable(node.name);
      return always(isPlainTerm(current) ? field(current, node.name) : NULL_VALUE);
    case 'Subexpression':
    case 'IndexExpression':
      return chain(here(node.left), (left) => {
        if (!isPlainTerm(left) || node.right.type === 'Field' || node.right.type === 'Index')
          return on(node.right, left);
        const isSelection = node.right.type === 'MultiSelectList';
        return [
          ...chain(only(has(left), left), (value) => on(node.right, value)),
          ...only(and(truth(isSelection), not(has(left))), NOTHING),
        ];
      });
    case 'Index':
      return current && isPlainTerm(current) && node.value >= 0
        ? always(field(current, node.value))
        : untranslated('this index');
    case 'Projection':
    case 'FilterProjection':
      return chain(here(node.left), (left) =>
        asList(left, (items) => {
          // As in `containers[]`, which is the list itself and so can be counted.
          const isWhole = node.type === 'Projection' && node.right.type === 'Identity' && isListOfMaps(left);
          return isWhole
            ? always(left)
            : project(items, node.right, node.type === 'FilterProjection' ? node.condition : undefined);
        }),
      );
    case 'ValueProjection':
      return chain(here(node.left), (map) => {
        if (!isPlainTerm(map)) return always(NULL_VALUE);
        const values = sequence<JmesValue>((test) => someKey(map, (key) => test(field(map, key))));
        return [
          ...chain(only(is(map, MAP), values), (items) => project(items, node.right)),
          ...only(not(is(map, MAP)), NULL_VALUE),
        ];
      });
    case 'Flatten':
      return chain(here(node.child), (list) =>
        asList(list, (items) =>
          always(
            isListOfMaps(list) ? list : sequence<JmesValue>((test) => items.some((item) => flattened(item, test))),
          ),
        ),
      );
    case 'MultiSelectList': {
      const members = node.children.map(here);
      const list = sequence<JmesValue>((test) => or(...members.map((member) => holds(orNull(member), test))));
      const isNull = current && isPlainTerm(current) ? not(isSet(current)) : FALSE;
      return [...only(and(not(isNull), ...members.map(isDefined)), list), ...only(isNull, NULL_VALUE)];
    }
    case 'OrExpression':
    case 'AndExpression':
      return chain(here(node.left), (left) => {
        const decides = node.type === 'OrExpression' ? isTrue(left) : not(isTrue(left));
        const right = chain(only(not(decides), node.right), here);
        return node.type === 'OrExpression'
          ? [...only(decides, left), ...orNull(right)]
          : [...orNull(only(decides, left)), ...right];
      });
    case 'NotExpression':
      return casesOf(verdictOf(here(node.child), (value) => exactly(not(isTrue(value)))));
    case 'Pipe':
      return orNull(chain(orNull(here(node.left)), (left) => on(node.right, left)));
    case 'Comparator': {
      const order = getOwn(ORDERS, node.name);
      const right = here(node.right);
      const judge = (a: JmesValue, b: JmesValue): Verdict => {
        if (!order) return node.name === 'NE' ? opposite(equal(a, b)) : equal(a, b);
        return a.kind === 'sequence' || b.kind === 'sequence' ? undecided('an order of lists') : ordered(order, a, b);
      };
      return casesOf(verdictOf(here(node.left), (a) => verdictOf(right, (b) => judge(a, b))));
    }
    case 'Function': {
      const apply = getOwn(CALLS, `${node.name}/${node.children.length}`);
      if (!apply) return untranslated(`the function ${node.name}`);
      const [first, second] = node.children.map(here) as [JmesResult, JmesResult?];
      return chain(first, (a) =>
        chain(second ?? always(NOTHING), (b) => apply(a, b) ?? untranslated(`this use of ${node.name}`)),
      );
    }
    default:
      return untranslated('this JMESPath');
  }
}

const isListOfMaps = (value: JmesValue): boolean => isPlainTerm(value) && itemOf(value, 'items', 0).types === MAP;

function flattened(item: JmesValue, test: (item: JmesValue) => Predicate): Predicate {
  if (!isPlainTerm(item)) return item.kind === 'sequence' ? item.some(test) : test(item);
  const other: Term = item.kind === 'constant' ? item : { ...item, types: item.types & ~LIST };
  // A typed list that is none is null, and that keeps what follows short.
  const rest = (): Predicate => test(other.types & ~(NULL | ABSENT) ? item : NULL_VALUE);
  return or(some(item, test), given(not(is(item, LIST)), rest));
}

type Apply = (a: JmesValue, b: JmesValue) => JmesResult | undefined;

const onTexts =
  (test: (a: Term, b: Term) => Predicate): Apply =>
  (a, b) =>
    isPlainTerm(a) && isPlainTerm(b) ? casesOf(exactly(test(a, b), and(is(a, STRING), is(b, STRING)))) : undefined;

const CALLS: Record<string, Apply> = {
  'length/1': (value) => {
    if (!isPlainTerm(value)) return value.kind === 'sequence' ? countOf(value) : undefined;
    return only(is(value, STRING | LIST | MAP), call('size', value));
  },
  'keys/1': (map) => (isPlainTerm(map) ? only(is(map, MAP), keysOf(map)) : undefined),
  'contains/2': (whole, part) => {
    const inList = (items: Sequence<JmesValue>): JmesResult =>
      isPlainTerm(part)
        ? chain(only(is(part, STRING | BOOL), part), () => casesOf(anyOf(items, (item) => equal(item, part))))
        : [];
    if (!isPlainTerm(whole)) return whole.kind === 'sequence' ? inList(whole) : undefined;
    return [
      ...chain(only(is(whole, LIST), itemsOf(whole)), inList),
      ...(onTexts((a, b) => compare('contains', a, b))(whole, part) ?? []),
    ];
  },
  'starts_with/2': onTexts((a, b) => compare('startsWith', a, b)),
  'ends_with/2': onTexts((a, b) => compare('endsWith', a, b)),
  'regex_match/2': onTexts((pattern, text) => compare('matches', text, pattern)),
  'to_upper/1': (text) => (isPlainTerm(text) ? only(isAscii(text), call('upperAscii', text)) : undefined),
  'to_lower/1': (text) => (isPlainTerm(text) ? only(isAscii(text), call('lowerAscii', text)) : undefined),
  'to_array/1': (value) => {
    if (!isPlainTerm(value)) return value.kind === 'sequence' ? always(value) : undefined;
    return chain(orNull(always(value)), (each): JmesResult => {
      const isList = is(each as Term, LIST);
      return [
        ...only(isList, each),
        ...only(
          not(isList),
          sequence<JmesValue>((test) => test(each)),
        ),
      ];
    });
  },
  'to_string/1': (value) => (isPlainTerm(value) ? only(is(value, STRING), value) : undefined),
  'not_null/2': (a, b) => (isPlainTerm(a) ? [...only(isSet(a), a), ...orNull(only(not(isSet(a)), b))] : always(a)),
  'split/2': (text, by) =>
    isPlainTerm(text) && isPlainTerm(by) && constantIn(by)
      ? only(has(call('split', text, by)), call('split', text, by))
      : undefined,
};
