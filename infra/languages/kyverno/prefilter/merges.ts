// Whether a `patchStrategicMerge` is certain to leave an object as it is.

import type { Json, JsonObject } from '../../../../lib/json/json.ts';
import { isRecord, stringifyJson } from '../../../../lib/json/json.ts';
import { hasAnchor, isCondition, type PatternKey, readKey } from '../../../../lib/languages/kyverno/rules/anchors.ts';
import { every, holds, itemsOf } from '../../../prefilter/cases.ts';
import {
  and,
  equals,
  FALSE,
  given,
  has,
  is,
  isFilled,
  isTruthy,
  not,
  or,
  type Predicate,
  same,
  TRUE,
  truth,
  unknown,
} from '../../../prefilter/predicate.ts';
import {
  ABSENT,
  BOOL,
  constant,
  constantIn,
  field,
  LIST,
  MAP,
  NOTHING,
  NUMBER,
  STRING,
  type Term,
} from '../../../prefilter/terms.ts';
import { isPlainTerm } from '../../jmespath/prefilter.ts';
import { fitOf, misses } from './patterns.ts';
import { matchesScalar } from './scalars.ts';
import { canFill, isWritten, type Variables, valueIn } from './variables.ts';

const SIGNS = ['', '<', '+'] as const;

export function leavesAlone(patch: unknown, object: Term, variables: Variables): Predicate {
  if (!isRecord(patch) || stringifyJson(patch).includes('$patch')) return unknown('this patchStrategicMerge');
  const overlay = patch as JsonObject;
  return and(
    canFill(patch, variables),
    or(isUnmet(overlay, object, variables), addsNothing(overlay, object, variables, true)),
  );
}

const membersOf = (patch: JsonObject): (PatternKey & { inner: Json })[] =>
  Object.entries(patch).map(([written, inner]) => ({ ...readKey(written), inner }));

const isScalar = (value: Json): boolean => typeof value !== 'object' || value === null;

/** A condition does not hold, which takes the patch away, up to the nearest list. */
function isUnmet(patch: Json, value: Term, variables: Variables): Predicate {
  if (Array.isArray(patch)) {
    const globals = isRecord(patch[0])
      ? patch.filter((item) => hasAnchor(item, ['<']) && !hasAnchor(item, ['', '+']))
      : [];
    const failsAll = (item: Json): Predicate =>
      or(
        and(not(has(value)), isUnmet(item, NOTHING, variables)),
        and(
          is(value, LIST),
          isFilled(value),
          every(itemsOf(value), (each) => isUnmet(item, each, variables)),
        ),
      );
    return or(...globals.map(failsAll));
  }
  if (!isRecord(patch)) return FALSE;
  const tests = membersOf(patch as JsonObject).map(({ sign, key, inner }) => {
    const member = field(value, key);
    if (!isCondition(sign)) return sign === undefined ? isUnmet(inner, member, variables) : FALSE;
    return or(not(has(member)), fails(inner, member, variables));
  });
  return or(...tests);
}

/** Kyverno compares a lone scalar by its text. */
function fails(pattern: Json, value: Term, variables: Variables): Predicate {
  if (hasAnchor(pattern, ['+']) || !isWritten(pattern)) return FALSE;
  if (!isScalar(pattern)) return and(is(value, LIST | MAP), misses(pattern, fitOf(pattern, value, variables)));
  const isMissed = (text: Term): Predicate => not(matchesScalar(text, String(pattern)));
  return or(
    and(is(value, STRING), isMissed(value)),
    ...[true, false].map((each) => and(equals(value, each), isMissed(constant(String(each))))),
  );
}

/** With `mayRepeat`, the patch may also say what the value has already. Without, nothing is left of it. */
function addsNothing(patch: Json, value: Term, variables: Variables, mayRepeat: boolean): Predicate {
  if (Array.isArray(patch)) return addsNothingToList(patch, value, variables, mayRepeat);
  if (!isRecord(patch)) {
    if (!mayRepeat || patch === null) return and(truth(mayRepeat), not(has(value)));
    return holds(valueIn(patch, variables), (wanted) =>
      isPlainTerm(wanted) ? and(is(value, STRING | NUMBER | BOOL), same(value, wanted)) : FALSE,
    );
  }
  const tests = membersOf(patch as JsonObject).map(({ sign, key, inner }) => {
    if (sign === '+') return has(field(value, key));
    if (sign === undefined) return addsNothing(inner, field(value, key), variables, mayRepeat);
    return isCondition(sign) &&
      isScalar(inner) &&
      (isWritten(inner) || !/^\{\{.*\}\}$/.test(String(inner)) || /\.(name|image)\s*\}\}$/.test(String(inner)))
      ? TRUE
      : unknown('this anchor');
  });
  return and(is(value, MAP), ...tests);
}

/** The items that a patch names move to the front, so it must name none of them, or all. */
function addsNothingToList(patch: Json[], list: Term, variables: Variables, mayRepeat: boolean): Predicate {
  const [item] = patch;
  if (item === undefined || !patch.every((each) => isRecord(each) && hasAnchor(each, SIGNS)))
    return unknown('a patch that adds to a list');
  const namesNone = (each: Json): Predicate =>
    hasAnchor(each, ['<'])
      ? TRUE
      : every(itemsOf(list), (own) => or(isUnmet(each, own, variables), addsNothing(each, own, variables, false)));
  const isForAll =
    patch.length === 1 &&
    !hasAnchor(item, ['<']) &&
    membersOf(item as JsonObject).every(({ sign, key, inner }) =>
      sign === '' ? key === 'name' && (inner === '*' || inner === '?*') : !hasAnchor(inner, ['']),
    );
  const isContainers = list.dense && list.kind === 'field' && /ontainers$/.test(String(constantIn(list.name)));
  const namesAll = given(truth(mayRepeat && isForAll && isContainers), () =>
    every(itemsOf(list), (own) => and(isTruthy(field(own, 'name')), addsNothing(item, own, variables, true))),
  );
  return and(is(list, LIST | ABSENT), or(and(...patch.map(namesNone)), namesAll));
}
