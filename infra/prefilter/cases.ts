// What an expression gives, for the languages that are lowered by evaluating them on terms. Where none of its cases
// holds, it fails or we cannot tell, and either leads to a call.

import {
  and,
  compare,
  FALSE,
  is,
  join,
  not,
  type Predicate,
  same,
  some,
  someKey,
  TRUE,
  truth,
  Untranslatable,
  unknown,
} from './predicate.ts';
import { type Cause, constant, NUMBER, opaque, PRESENT, type Term } from './terms.ts';

/** A list that is known only by what can be asked of its items. */
export interface Sequence<V> {
  kind: 'sequence';
  some(test: (item: V) => Predicate): Predicate;
  /** It has at most one item for each of this list's, and in their order. */
  from?: Term;
}

/** A whole number of at least 1, such as the length of a sequence that is not empty. */
export interface Positive {
  kind: 'positive';
}

/** It certainly gives each value where the predicate beside it holds. */
export type Cases<V> = readonly (readonly [when: Predicate, value: V])[];

export interface Verdict {
  /** Certainly true. */
  yes: Predicate;
  /** Certainly false. */
  no: Predicate;
}

const MAX_CASES = 64;

export const always = <V>(value: V): Cases<V> => [[TRUE, value]];
export const only = <V>(when: Predicate, value: V): Cases<V> => (when === FALSE ? [] : [[when, value]]);
export const undecided = (cause: Cause | string): Verdict => ({ yes: unknown(cause), no: unknown(cause) });
export const exactly = (test: Predicate, when: Predicate = TRUE): Verdict => ({
  yes: and(when, test),
  no: and(when, not(test)),
});
export const opposite = ({ yes, no }: Verdict): Verdict => ({ yes: no, no: yes });

export function untranslated(what: string): Cases<Term> {
  return [[unknown(what), opaque({ what }, PRESENT)]];
}

export function chain<A, B>(cases: Cases<A>, next: (value: A) => Cases<B>): Cases<B> {
  const all = cases.flatMap(([when, value]) => next(value).flatMap(([also, result]) => only(and(when, also), result)));
  if (all.length > MAX_CASES) throw new Untranslatable('an expression has too many branches');
  return all;
}

export function holds<V>(cases: Cases<V>, test: (value: V) => Predicate): Predicate {
  return join(
    'or',
    cases.map(([when, value]) => and(when, test(value))),
  );
}

export const isDefined = (cases: Cases<unknown>): Predicate => holds(cases, () => TRUE);

export function verdictOf<V>(cases: Cases<V>, judge: (value: V) => Verdict): Verdict {
  const verdicts = cases.map(([when, value]) => [when, judge(value)] as const);
  return { yes: holds(verdicts, ({ yes }) => yes), no: holds(verdicts, ({ no }) => no) };
}

export function casesOf({ yes, no }: Verdict): Cases<Term> {
  return [...only(yes, constant(true)), ...only(no, constant(false))];
}

export function sequence<V>(some: Sequence<V>['some']): Sequence<V> {
  return { kind: 'sequence', some };
}

export const itemsOf = (list: Term): Sequence<Term> => sequence((test) => some(list, test));
export const keysOf = (map: Term): Sequence<Term> => sequence((test) => someKey(map, test));

export function every<V>(items: Sequence<V>, test: (item: V) => Predicate): Predicate {
  return not(items.some((item) => not(test(item))));
}

/** Whether some item passes. */
export function anyOf<V>(items: Sequence<V>, judge: (item: V) => Verdict): Verdict {
  return { yes: items.some((item) => judge(item).yes), no: every(items, (item) => judge(item).no) };
}

export function allOf<V>(items: Sequence<V>, judge: (item: V) => Verdict): Verdict {
  return opposite(anyOf(items, (item) => opposite(judge(item))));
}

/** One sequence for all the cases, so that what follows is not worked out for each. */
export function gathered<V>(cases: Cases<Sequence<V>>): Cases<Sequence<V>> {
  if (cases.length < 2) return cases;
  return only(
    isDefined(cases),
    sequence((test) => holds(cases, (items) => items.some(test))),
  );
}

export function countOf<V>(items: Sequence<V>): Cases<Term | Positive> {
  const isFilled = items.some(() => TRUE);
  return [...only(not(isFilled), constant(0)), ...only<Positive>(isFilled, { kind: 'positive' })];
}

export type Order = '<' | '<=' | '>' | '>=' | '==';

/** For numbers. */
export function ordered(order: Order, left: Term | Positive, right: Term | Positive): Verdict {
  if (order === '>' || order === '>=') return ordered(order === '>' ? '<' : '<=', right, left);
  if (left.kind !== 'positive' && right.kind !== 'positive') {
    const test = order === '==' ? same(left, right) : compare(order === '<' ? 'less' : 'atMost', left, right);
    return exactly(test, and(is(left, NUMBER), is(right, NUMBER)));
  }
  const other = left.kind === 'positive' ? right : left;
  const bound = other.kind === 'constant' && other.value;
  const [least, most] = [1, Number.POSITIVE_INFINITY].map((count) => {
    const [a, b] = [left, right].map((side) => (side === other ? (bound as number) : count)) as [number, number];
    return order === '==' ? a === b : order === '<' ? a < b : a <= b;
  });
  return typeof bound === 'number' && bound <= 1 && least === most
    ? exactly(truth(least))
    : undecided('a count of items');
}
