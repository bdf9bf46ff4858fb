// What a pattern makes of a value. It follows the run time's patterns.ts, and knows less where anchors meet.

import type { Json, JsonObject } from '../../../../lib/json/json.ts';
import { isRecord } from '../../../../lib/json/json.ts';
import { hasWildcard } from '../../../../lib/languages/jmespath/wildcard.ts';
import { hasAnchor, isCondition, type PatternKey, readKey } from '../../../../lib/languages/kyverno/rules/anchors.ts';
import { every, holds, itemsOf } from '../../../prefilter/cases.ts';
import {
  and,
  FALSE,
  given,
  has,
  is,
  isFilled,
  isSet,
  not,
  or,
  type Predicate,
  same,
  some,
  someKey,
  TRUE,
  unknown,
} from '../../../prefilter/predicate.ts';
import { field, LIST, MAP, NOTHING, STRING, type Term } from '../../../prefilter/terms.ts';
import { isPlainTerm } from '../../jmespath/prefilter.ts';
import { fits, matchesScalar } from './scalars.ts';
import { isWritten, type Variables, valueIn } from './variables.ts';

/** Each is certain. */
export interface Fit {
  passes: Predicate;
  /** A condition does not hold, so the pattern says nothing. */
  skips: Predicate;
  /** One or the other. */
  isQuiet: Predicate;
}

const CONDITIONS = ['', '<'] as const;
const plainly = (passes: Predicate): Fit => ({ passes, skips: FALSE, isQuiet: passes });

/** `keys` lead to the pattern from the nearest list. A value that is absent counts as null. */
export function fitOf(pattern: Json, value: Term, variables: Variables, keys: readonly string[] = []): Fit {
  if (Array.isArray(pattern)) return fitOfList(pattern, value, variables);
  if (isRecord(pattern)) return fitOfMap(pattern as JsonObject, value, variables, keys);
  if (!isWritten(pattern)) {
    const isSame = holds(valueIn(pattern, variables), (wanted) =>
      isPlainTerm(wanted) ? and(is(value, STRING), same(value, wanted)) : FALSE,
    );
    return plainly(or(isSame, unknown('a variable in a pattern')));
  }
  const inList = given(is(value, LIST), () => every(itemsOf(value), (item) => matchesScalar(item, pattern)));
  return plainly(or(matchesScalar(value, pattern), inList));
}

/** It certainly does not pass. Without conditions, `passes` is exact. */
export function misses(pattern: Json, fit: Fit): Predicate {
  return hasAnchor(pattern, CONDITIONS) ? fit.skips : not(fit.passes);
}

function fitOfList([first]: Json[], list: Term, variables: Variables): Fit {
  if (first === undefined) return plainly(FALSE);
  if (Array.isArray(first)) return plainly(unknown('a list within a list'));
  const isList = is(list, LIST);
  if (!isRecord(first)) return plainly(and(isList, fitOf(first, list, variables).passes));
  const all = (part: keyof Fit): Predicate =>
    and(
      isList,
      every(itemsOf(list), (item) => fitOf(first, item, variables)[part]),
    );
  if (!hasAnchor(first, CONDITIONS)) return plainly(all('passes'));
  const isQuiet = all('isQuiet');
  const passes = and(
    isQuiet,
    or(
      not(isFilled(list)),
      some(list, (item) => fitOf(first, item, variables).passes),
    ),
  );
  return { passes, skips: and(isFilled(list), all('skips')), isQuiet };
}

function fitOfMap(pattern: JsonObject, map: Term, variables: Variables, keys: readonly string[]): Fit {
  const isMetadata = keys.at(-2) === 'metadata' && ['labels', 'annotations'].includes(keys.at(-1) as string);
  const members = Object.keys(pattern)
    .sort()
    .map((written) => {
      const anchor = readKey(written);
      const { sign, key } = anchor.sign === '+' ? { sign: undefined, key: written } : anchor;
      const inner = pattern[written] as Json;
      const at = (value: Term): Fit => fitOfMember(sign, inner, value, variables, [...keys, key]);
      const fit = isMetadata && hasWildcard(key) ? fitOfWildcard(sign, key, inner, map, at) : at(field(map, key));
      return { sign, inner, written, fit };
    });
  const conditions = members.filter(({ sign }) => sign === '');
  const anchors = members.filter(({ sign }) => sign !== undefined && !isCondition(sign));
  const others = members.filter(({ sign }) => sign === undefined || sign === '<');
  const early = others.filter(({ sign, inner }) => sign === '<' || hasAnchor(inner, ['', '<', 'X', '=', '^']));
  const rest = [...early.toReversed(), ...others.filter((member) => !early.includes(member))];
  const all = (list: typeof members, part: keyof Fit): Predicate => and(...list.map(({ fit }) => fit[part]));

  // Conditions are tried first, since "(" sorts before the other signs.
  const isUnmet = or(...conditions.map(({ fit, written }) => (written.startsWith('(') ? fit.skips : FALSE)));
  const restSkips = rest.reduceRight(
    (later, { fit }) =>
      or(
        fit.skips,
        given(later, () => fit.isQuiet),
      ),
    FALSE,
  );
  const restIsQuiet = rest.reduceRight((later, { fit }) => and(fit.isQuiet, or(fit.skips, later)), TRUE);
  const isMap = is(map, MAP);
  return {
    passes: and(isMap, all(members, 'passes')),
    skips: and(isMap, or(isUnmet, and(all(anchors, 'isQuiet'), restSkips))),
    isQuiet: and(isMap, or(isUnmet, and(all(anchors, 'isQuiet'), restIsQuiet))),
  };
}

function fitOfMember(
  sign: PatternKey['sign'],
  inner: Json,
  value: Term,
  variables: Variables,
  keys: readonly string[],
): Fit {
  const isAbsent = not(has(value));
  if (sign === undefined) return inner === '*' ? plainly(isSet(value)) : fitOf(inner, value, variables, keys);
  if (sign === 'X') return plainly(isAbsent);
  if (sign === '^') {
    const wanted = Array.isArray(inner) && inner.every(isRecord) ? (inner as Json[]) : undefined;
    const found = wanted?.map((each) => some(value, (item) => fitOf(each, item, variables).passes)) ?? [FALSE];
    return plainly(or(isAbsent, and(is(value, LIST), ...found)));
  }
  const fit = fitOf(inner, value, variables, keys);
  if (sign === '=')
    return { passes: or(isAbsent, fit.passes), skips: and(has(value), fit.skips), isQuiet: or(isAbsent, fit.isQuiet) };
  const skips = sign === '' ? or(isAbsent, misses(inner, fit)) : and(has(value), misses(inner, fit));
  return { passes: sign === '' ? and(has(value), fit.passes) : or(isAbsent, fit.passes), skips, isQuiet: TRUE };
}

/** Among labels and annotations, a key with a wildcard stands for the worst of those that it matches. */
function fitOfWildcard(
  sign: PatternKey['sign'],
  pattern: string,
  inner: Json,
  map: Term,
  at: (value: Term) => Fit,
): Fit {
  const someMatching = (test: (fit: Fit) => Predicate): Predicate =>
    someKey(map, (key) => and(fits(key, pattern), test(at(field(map, key)))));
  const unsure = unknown('this key with a wildcard');
  if (sign === '<' || (typeof inner === 'object' && inner !== null))
    return { passes: unsure, skips: unsure, isQuiet: unsure };
  if (sign === '') {
    const passes = someMatching((fit) => fit.passes);
    return { passes, skips: not(passes), isQuiet: TRUE };
  }
  return plainly(
    and(
      or(
        at(NOTHING).passes,
        someMatching(() => TRUE),
      ),
      not(someMatching(({ passes }) => not(passes))),
    ),
  );
}
