// The operators of conditions. Each goes by the type of its key, and is false for a key that it cannot take.

import { isRecord, type Json } from '../../../json/json.ts';
import { compareQuantities } from '../../../kubernetes/quantity.ts';
import { compareVersions, parseVersion } from '../../cel/semver.ts';
import { durationIn, quantityIn } from '../../jmespath/amounts.ts';
import { spend, spendOnText } from '../../jmespath/meter.ts';
import { isNumber, parseNumber, equals as sameJson } from '../../jmespath/operators.ts';
import { matchesWildcard } from '../../jmespath/wildcard.ts';
import type { Operator } from './conditions.ts';
import { isRange, scalarTest } from './scalar-patterns.ts';

function numberIn(value: Json): number | undefined {
  return isNumber(value) ? Number(value) : typeof value === 'string' ? parseNumber(value) : undefined;
}

/** In nanoseconds. A number stands for whole seconds. */
function spanOf(value: Json): number | undefined {
  const span =
    typeof value === 'string' ? durationIn(value) : isNumber(value) ? Math.trunc(Number(value)) * 1e9 : undefined;
  return span === undefined ? span : Number(span);
}

function difference(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || b === undefined ? undefined : a - b;
}

/** Only when at least one of them is written as a duration. */
function compareDurations(key: Json, value: Json): number | undefined {
  if (key === '0' || value === '0' || (typeof key !== 'string' && typeof value !== 'string')) return undefined;
  return difference(spanOf(key), spanOf(value));
}

export const equals: Operator = (key, value) => {
  if (isNumber(key)) return Number(key) === numberIn(value);
  if (typeof key !== 'string') return key !== null && sameJson(key, value);
  const order = compareDurations(key, value);
  if (order !== undefined || typeof value !== 'string') return order === 0;
  const amount = quantityIn(key);
  if (!amount) return matchesWildcard(value, key);
  const other = quantityIn(value);
  return other !== undefined && compareQuantities(amount, other) === 0;
};

export const notEquals: Operator = (key, value) => key !== null && !equals(key, value);

function compare(key: Json, value: Json): number {
  const order = compareDurations(key, value);
  if (order !== undefined) return order;
  if (typeof key === 'string' && typeof value === 'string') {
    const a = quantityIn(key);
    const b = quantityIn(value);
    if (a && b) return compareQuantities(a, b);
    const x = parseVersion(key);
    const y = parseVersion(value);
    if (x && y) return compareVersions(x, y);
  }
  const number = numberIn(key);
  if (number === undefined) return Number.NaN;
  return compareDurations(number, value) ?? difference(number, numberIn(value)) ?? Number.NaN;
}

const compareSpans = (key: Json, value: Json): number => difference(spanOf(key), spanOf(value)) ?? Number.NaN;

export const greaterThan: Operator = (key, value) => compare(key, value) > 0;
export const greaterThanOrEquals: Operator = (key, value) => compare(key, value) >= 0;
export const lessThan: Operator = (key, value) => compare(key, value) < 0;
export const lessThanOrEquals: Operator = (key, value) => compare(key, value) <= 0;
export const durationGreaterThan: Operator = (key, value) => compareSpans(key, value) > 0;
export const durationGreaterThanOrEquals: Operator = (key, value) => compareSpans(key, value) >= 0;
export const durationLessThan: Operator = (key, value) => compareSpans(key, value) < 0;
export const durationLessThanOrEquals: Operator = (key, value) => compareSpans(key, value) <= 0;

/** As Go prints a value. */
function printed(value: Json): string {
  if (typeof value !== 'object') return String(value);
  spend(4);
  if (value === null) return '<nil>';
  if (Array.isArray(value)) return `[${value.map(printed).join(' ')}]`;
  const keys = Object.keys(value).sort();
  return `map[${keys.map((key) => `${key}:${printed(value[key] ?? null)}`).join(' ')}]`;
}

/** A text that is JSON must be a list of strings. Any other stands for `otherwise`. */
function listIn(text: string, otherwise?: string[]): string[] | undefined {
  if (!/^\s*([-[{"\d]|true|false|null)/.test(text)) return otherwise;
  spendOnText(text.length);
  try {
    const list: unknown = JSON.parse(text) ?? [];
    return Array.isArray(list) && list.every((item) => typeof item === 'string') ? list : undefined;
  } catch {
    return otherwise;
  }
}

/** A wildcard counts on either side. */
function isAmong(key: string, members: readonly string[]): boolean {
  return members.some((member) => matchesWildcard(member, key) || matchesWildcard(key, member));
}

/** For each of the keys, whether the value has it. Undefined where the types do not fit. */
function memberships(key: Json, value: Json): boolean[] | undefined {
  if (key === null || isRecord(key)) return undefined;
  const keys = (Array.isArray(key) ? key : [key]).map(printed);
  const among = (members: string[] | undefined): boolean[] | undefined =>
    members && keys.map((each) => isAmong(each, members));
  if (Array.isArray(value)) return among(value.map(printed));
  if (typeof value !== 'string') return undefined;
  if (keys.length === 1 && (Array.isArray(key) ? keys[0] === value : matchesWildcard(value, keys[0] as string)))
    return [true];
  if (isRange(value)) return keys.map(scalarTest(value));
  const members = listIn(value, [value]);
  return Array.isArray(key) ? among(members) : members && [members.includes(keys[0] as string)];
}

/** Only the `Any` operators take a lone number or boolean for a list, and only against a list of keys. */
function asList(key: Json, value: Json): Json {
  return Array.isArray(key) && (isNumber(value) || typeof value === 'boolean') ? [value] : value;
}

export const anyIn: Operator = (key, value) => memberships(key, asList(key, value))?.includes(true) === true;
export const allIn: Operator = (key, value) => memberships(key, value)?.includes(false) === false;
export const allNotIn: Operator = (key, value) => memberships(key, value)?.includes(true) === false;

export const anyNotIn: Operator = (key, value) => {
  // A key that is no amount is neither in a range nor outside it.
  if (Array.isArray(key) && typeof value === 'string' && isRange(value)) {
    return key.map(printed).some(scalarTest(value.replace('-', '!-')));
  }
  return memberships(key, asList(key, value))?.includes(false) === true;
};

/** `In` and `NotIn` know no ranges, and no wildcards between two lists. */
function isSubset(key: Json, value: Json): boolean | undefined {
  if (key === null || isRecord(key)) return undefined;
  if (!Array.isArray(key)) {
    if (Array.isArray(value)) return isAmong(printed(key), value.map(printed));
    if (typeof value !== 'string') return undefined;
    return matchesWildcard(value, printed(key)) || listIn(value)?.includes(printed(key));
  }
  const members = typeof value === 'string' ? listIn(value) : value;
  if (!Array.isArray(members) || members.some((member) => typeof member !== 'string')) return undefined;
  spend(members.length + key.length);
  const known = new Set<Json>(members);
  return key.every((each) => known.has(each));
}

/** Both operators are true for a list of one text against that same text. */
const isLone = (key: Json, value: Json): boolean => typeof value === 'string' && sameJson(key, [value]);

export const isIn: Operator = (key, value) => isLone(key, value) || isSubset(key, value) === true;
export const notIn: Operator = (key, value) => isLone(key, value) || isSubset(key, value) === false;
