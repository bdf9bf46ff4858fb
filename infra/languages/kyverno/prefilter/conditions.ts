// Preconditions and the conditions of `deny`. Constants go through the real operators.

import type { Json } from '../../../../lib/json/json.ts';
import { startMeter } from '../../../../lib/languages/jmespath/meter.ts';
import { hasWildcard } from '../../../../lib/languages/jmespath/wildcard.ts';
import * as operators from '../../../../lib/languages/kyverno/rules/operators.ts';
import { isRange } from '../../../../lib/languages/kyverno/rules/scalar-patterns.ts';
import {
  allOf,
  always,
  anyOf,
  type Cases,
  exactly,
  isDefined,
  itemsOf,
  type Order,
  only,
  opposite,
  ordered,
  type Positive,
  type Sequence,
  sequence,
  undecided,
  type Verdict,
  verdictOf,
} from '../../../prefilter/cases.ts';
import {
  and,
  compare,
  FALSE,
  is,
  isPlainQuantity,
  isSet,
  matches,
  not,
  oneOf,
  or,
  type Predicate,
  same,
  TRUE,
  truth,
} from '../../../prefilter/predicate.ts';
import { BOOL, constant, constantIn, LIST, MAP, NULL, NUMBER, STRING, type Term } from '../../../prefilter/terms.ts';
import { isPlainTerm, type JmesValue } from '../../jmespath/prefilter.ts';
import { OPERATORS } from '../rules/compiler.ts';
import type { Condition, Conditions } from '../rules/documents.ts';
import { fits, isAmount, mayBeAmount, ofListed } from './scalars.ts';
import { type Variables, valueIn } from './variables.ts';

/** A verdict that also says where nothing fails, whichever it is. */
export interface Safe extends Verdict {
  isSafe: Predicate;
}

export function judgeConditions(conditions: Conditions | undefined, variables: Variables): Safe {
  const { any, all = [] } = Array.isArray(conditions) ? { any: undefined, all: conditions } : (conditions ?? {});
  /** They are tried in order, until one gives `decisive`. */
  const inTurn = (
    list: readonly Condition[],
    decisive: 'yes' | 'no',
  ): [decides: Predicate, none: Predicate, isSafe: Predicate] =>
    list
      .map((each) => judgeCondition(each, variables))
      .reduceRight<[Predicate, Predicate, Predicate]>(
        ([decides, none, isSafe], one) => [
          or(one[decisive], and(one.isSafe, decides)),
          and(one[decisive === 'yes' ? 'no' : 'yes'], none),
          and(one.isSafe, isSafe === TRUE ? TRUE : or(one[decisive], isSafe)),
        ],
        [FALSE, TRUE, TRUE],
      );
  const [someHold, noneHolds, anyIsSafe] = any ? inTurn(any, 'yes') : [TRUE, FALSE, TRUE];
  const [someFail, allHold, allIsSafe] = inTurn(all, 'no');
  return {
    yes: and(someHold, allHold),
    no: or(and(someFail, anyIsSafe), and(noneHolds, allIsSafe)),
    isSafe: and(anyIsSafe, allIsSafe),
  };
}

function judgeCondition({ key, operator, value }: Condition, variables: Variables): Safe {
  const name = Object.entries(OPERATORS).find(([known]) => known.toLowerCase() === operator.toLowerCase())?.[1] as Name;
  const keys = valueIn(key, variables);
  const values = valueIn(value, variables);
  const verdict = verdictOf(keys, (a) => verdictOf(values, (b) => judge(name, a, b)));
  return { ...verdict, isSafe: and(isDefined(keys), isDefined(values)) };
}

const REAL: typeof operators = { ...operators };
type Name = keyof typeof operators;

const ORDERS: Partial<Record<Name, Order>> = {
  greaterThan: '>',
  greaterThanOrEquals: '>=',
  lessThan: '<',
  lessThanOrEquals: '<=',
};

function either(...verdicts: Verdict[]): Verdict {
  return { yes: or(...verdicts.map(({ yes }) => yes)), no: or(...verdicts.map(({ no }) => no)) };
}

const where = (when: Predicate, make: () => Verdict): Verdict => verdictOf(only(when, undefined), make);

function judge(name: Name, key: JmesValue, value: JmesValue): Verdict {
  const real = (given: unknown): boolean => {
    startMeter();
    return REAL[name](given as Json, constantIn(value as Term) as Json);
  };
  if (value.kind === 'constant' && key.kind === 'constant') return exactly(truth(real(key.value)));
  const rest = judgeOpen(name, key, value);
  if (value.kind !== 'constant' || !isPlainTerm(key)) return rest;
  return either(
    exactly(ofListed(key, real), is(key, NULL | BOOL)),
    where(not(is(key, NULL | BOOL)), () => rest),
  );
}

function judgeOpen(name: Name, key: JmesValue, value: JmesValue): Verdict {
  const order = ORDERS[name];
  if (order)
    return key.kind === 'sequence' || value.kind === 'sequence'
      ? undecided('an order of lists')
      : judgeOrder(order, key, value);
  if (name === 'equals') return judgeEquals(key, value);
  if (name === 'notEquals') return where(isPlainTerm(key) ? isSet(key) : TRUE, () => opposite(judgeEquals(key, value)));
  if (name.startsWith('duration') || key.kind === 'positive' || value.kind === 'positive')
    return undecided(`the operator ${name}`);
  return judgeMembership(name, key, value);
}

/** A number may be written as text. */
function asNumber<V extends Term | Positive>(side: V): V | Term {
  return side.kind === 'constant' && /^\d{1,9}$/.test(String(side.value)) && side.types === STRING
    ? constant(Number(side.value))
    : side;
}

function judgeOrder(order: Order, key: Term | Positive, value: Term | Positive): Verdict {
  const numbers = ordered(order, key, asNumber(value));
  if (key.kind === 'positive' || value.kind === 'positive') return numbers;
  const [a, b] = order.startsWith('<') ? [key, value] : [value, key];
  const test = order.endsWith('=') ? not(compare('smaller', b, a)) : compare('smaller', a, b);
  return either(numbers, exactly(test, and(isPlainQuantity(a), isPlainQuantity(b))));
}

const hasNoWildcard = (term: Term): Predicate => not(matches(term, '[*?]'));

function judgeEquals(key: JmesValue, value: JmesValue): Verdict {
  if (key.kind === 'sequence' || value.kind === 'sequence') {
    const isEmptyList = key.kind === 'sequence' && isPlainTerm(value) && value.key === '[]';
    return isEmptyList ? exactly(not(key.some(() => TRUE))) : undecided('a comparison of computed lists');
  }
  const numbers = ordered('==', key, asNumber(value));
  if (key.kind === 'positive' || value.kind === 'positive') return numbers;
  const written = constantIn(value);
  const texts = (): Verdict => {
    if (typeof written !== 'string') {
      const differs = and(is(value, STRING), not(same(key, value)), hasNoWildcard(value), not(mayBeAmount(key)));
      return {
        yes: same(key, value),
        no: or(differs, is(value, BOOL | LIST | MAP | NULL), and(is(value, NUMBER), not(mayBeAmount(key)))),
      };
    }
    const test = fits(key, written);
    if (isAmount(written)) return { yes: test, no: not(mayBeAmount(key)) };
    return { yes: hasWildcard(written) ? and(test, not(mayBeAmount(key))) : test, no: not(test) };
  };
  const isNoNumber = or(is(value, BOOL | LIST | MAP | NULL), and(is(value, STRING), not(mayBeAmount(value))));
  return either(
    numbers,
    { yes: FALSE, no: and(is(key, NUMBER), isNoNumber) },
    where(is(key, STRING), texts),
    exactly(same(key, value), is(key, BOOL | LIST | MAP)),
  );
}

/** Both are compared as Go prints them, and a wildcard counts on either side. */
function isLike(a: JmesValue, b: JmesValue): Verdict {
  if (!isPlainTerm(a) || !isPlainTerm(b)) return undecided('a list within a list');
  if (a.kind === 'constant' && b.kind !== 'constant') return isLike(b, a);
  if (b.kind !== 'constant') {
    const areTexts = and(is(a, STRING), is(b, STRING));
    return { yes: and(areTexts, same(a, b)), no: and(areTexts, not(same(a, b)), hasNoWildcard(a), hasNoWildcard(b)) };
  }
  if (typeof b.value === 'object') return undecided('a list within a list');
  const text = String(b.value);
  const others = [Number(text), true, false].filter((each) => String(each) === text && !Number.isNaN(each));
  const test = or(fits(a, text), oneOf(a, others));
  const isPlain = or(and(is(a, STRING), hasNoWildcard(a)), and(truth(!hasWildcard(text)), is(a, NUMBER | BOOL)));
  return { yes: test, no: and(isPlain, not(test)) };
}

function judgeMembership(name: Name, key: Term | Sequence<JmesValue>, value: Term | Sequence<JmesValue>): Verdict {
  const single = (term: Term): Sequence<JmesValue> => sequence((test) => test(term));
  const isOld = name === 'isIn' || name === 'notIn';
  const written = value.kind === 'sequence' ? undefined : constantIn(value);
  // A lone text stands for a list of one, unless it is a range or JSON.
  const isLone =
    typeof written === 'string' && !isOld && !isRange(written) && !/^\s*([-[{"\d]|true|false|null)/.test(written);
  const members: Cases<Sequence<JmesValue>> =
    value.kind === 'sequence' ? always(value) : isLone ? always(single(value)) : only(is(value, LIST), itemsOf(value));
  const keys: Cases<Sequence<JmesValue>> =
    key.kind === 'sequence'
      ? only(truth(!isOld), key)
      : [...only(is(key, STRING | NUMBER), single(key)), ...only(and(truth(!isOld), is(key, LIST)), itemsOf(key))];
  if (members.length === 0 || keys.length === 0) return undecided(`this use of the operator ${name}`);
  return verdictOf(members, (list) =>
    verdictOf(keys, (items) => {
      const isMember = (item: JmesValue): Verdict => {
        const verdict = anyOf(list, (member) => isLike(item, member));
        // Against a lone text, only that text's wildcards count.
        return isLone && key.kind === 'constant' && hasWildcard(String(key.value))
          ? undecided('a wildcard in a key')
          : verdict;
      };
      if (name === 'anyIn' || name === 'isIn') return anyOf(items, isMember);
      if (name === 'allNotIn' || name === 'notIn') return opposite(anyOf(items, isMember));
      return name === 'allIn' ? allOf(items, isMember) : opposite(allOf(items, isMember));
    }),
  );
}
