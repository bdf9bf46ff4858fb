// Whether an ApplyConfiguration is certain to merge, and to change nothing.

import { isRecord } from '../../../lib/json/json.ts';
import { builtInShape } from '../../../lib/kubernetes/registry/built-in.ts';
import type { ListShape, ShapeRef } from '../../../lib/kubernetes/shape.ts';
import { every } from '../../prefilter/cases.ts';
import {
  and,
  compare,
  FALSE,
  is,
  isSet,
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
import { BOOL, call, constant, constantIn, field, MAP, STRING, type Term } from '../../prefilter/terms.ts';
import { type CelValue, isTerm } from '../cel/prefilter.ts';

export const isScalarAt = (place: Term, value: CelValue | undefined): Predicate =>
  value && isTerm(value) ? and(is(value, STRING | BOOL), same(place, value)) : FALSE;

/** The items that are compared with each other. A longer list is taken to have duplicates. */
const PAIRS = [
  [0, 1],
  [0, 2],
  [1, 2],
] as const;

function mayRepeatKey(list: Term, { keys }: ListShape): Predicate {
  const isLongerThan = (count: number): Predicate => compare('less', constant(count), call('size', list));
  const keyAt = (index: number): Term => (keys ? field(field(list, index), keys[0] as string) : field(list, index));
  const mayRepeat = ([a, b]: (typeof PAIRS)[number]): Predicate =>
    and(isLongerThan(b), or(not(isSet(keyAt(a))), not(isSet(keyAt(b))), same(keyAt(a), keyAt(b))));
  return and(isLongerThan(1), or(isLongerThan(3), ...PAIRS.map(mayRepeat)));
}

/** Some list may have two items with one key. */
export function mayHaveDuplicates(term: Term): Predicate {
  const hasKeyedList = (ref: ShapeRef): boolean => {
    const shape = builtInShape(ref);
    if (typeof shape === 'string') return false;
    if ('list' in shape) return Boolean(shape.keys ?? shape.set) || hasKeyedList(shape.list);
    return 'map' in shape ? hasKeyedList(shape.map) : Object.values(shape.fields).some(hasKeyedList);
  };
  const shape = term.shape && hasKeyedList(term.shape) ? builtInShape(term.shape) : 'any';
  if (typeof shape === 'string') return truth(!term.shape && term.kind !== 'constant');
  if ('fields' in shape) return or(...Object.keys(shape.fields).map((key) => mayHaveDuplicates(field(term, key))));
  if ('map' in shape) return someKey(term, (key) => mayHaveDuplicates(field(term, key)));
  // Pairs are written out only for the lists that most Pods have several items in.
  const isUsual =
    term.kind === 'field' && /^(containers|volumes|env|volumeMounts)$/.test(String(constantIn(term.name)));
  const isCrowded = isUsual ? mayRepeatKey(term, shape) : compare('less', constant(1), call('size', term));
  return or(
    shape.keys || shape.set ? isCrowded : FALSE,
    hasKeyedList(shape.list) ? some(term, mayHaveDuplicates) : FALSE,
  );
}

/** Undefined unless it is a map or a message of this type. */
function fieldsOf(patch: CelValue, typeName: string): [string, CelValue][] | undefined {
  if (patch.kind === 'made') return (patch.typeName ?? typeName) === typeName ? [...patch.fields] : undefined;
  const written = isTerm(patch) && constantIn(patch);
  return isRecord(written) ? Object.entries(written).map(([key, value]) => [key, constant(value)]) : undefined;
}

/** Only for fields that the kind is known to have, since a merge fails on any other. */
export function isApplied(patch: CelValue, place: Term, typeName = 'Object'): Predicate {
  const shape = place.shape && builtInShape(place.shape);
  if (!shape || shape === 'any') return unknown('an ApplyConfiguration for a custom resource');
  if (typeof shape === 'string') return isScalarAt(place, patch);
  if ('list' in shape) return isAppliedToList(patch, place, shape, typeName);
  const fields = fieldsOf(patch, typeName);
  if (!fields || shape.atomic) return unknown('this ApplyConfiguration');
  return and(
    is(place, MAP),
    ...fields.map(([key, value]) => isApplied(value, field(place, key), `${typeName}.${key}`)),
  );
}

/** The patch must be made from the list's own items, each under its own key. Any other would add or move some. */
function isAppliedToList(patch: CelValue, list: Term, shape: ListShape, typeName: string): Predicate {
  const [key, ...otherKeys] = shape.keys ?? [];
  if (key && isTerm(patch) && patch.key === '[]') return TRUE;
  const unsure = unknown('this ApplyConfiguration of a list');
  if (!key || otherKeys.length > 0 || patch.kind !== 'sequence' || patch.from?.key !== list.key) return unsure;
  const isOwnItem = (item: CelValue): Predicate => {
    const name = item.kind === 'made' ? item.fields.get(key) : undefined;
    const own = name?.kind === 'field' && constantIn(name.name) === key ? name.of : undefined;
    return own?.kind === 'item' && own.range.key === list.key ? isApplied(item, own, typeName) : unsure;
  };
  return and(not(mayRepeatKey(list, shape)), every(patch, isOwnItem));
}

/** For a patch of plain fields, whatever the object has. */
export function canApply(patch: CelValue, place: Term, typeName = 'Object'): Predicate {
  const shape = place.shape && builtInShape(place.shape);
  if (typeof shape === 'object') {
    const fields = 'list' in shape || shape.atomic ? undefined : fieldsOf(patch, typeName);
    return and(...(fields?.map(([key, value]) => canApply(value, field(place, key), `${typeName}.${key}`)) ?? [FALSE]));
  }
  if (!isTerm(patch)) return FALSE;
  if (shape === 'integer') return truth(Number.isSafeInteger(constantIn(patch)));
  return is(patch, shape === 'string' ? STRING : shape === 'boolean' ? BOOL : 0);
}
