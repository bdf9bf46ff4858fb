// What compiled JMESPath calls. In Kyverno's dialect a missing key is an error, which most operators then turn into
// null. Here it is `undefined`, until `found` meets it.

import { equalJson, isRecord, type Json, type JsonObject } from '../../json/json.ts';
import { attempt, EvaluationError, spend, spendOnText } from './meter.ts';

export type Result = Json | undefined;
export type Expression = (current: Json) => Result;

let lastMissingKey = '';

export function missing(key: string): undefined {
  lastMissingKey = key;
  return undefined;
}

export function found(result: Result, expression: string): Json {
  if (result !== undefined) return result;
  const summary = `unknown key in ${expression}`;
  throw new EvaluationError(summary, `Unknown key ${JSON.stringify(lastMissingKey)} in path ${expression}`);
}

export function field(value: Result, key: string): Result {
  if (!isRecord(value)) return value === undefined ? value : null;
  return Object.hasOwn(value, key) ? (value as JsonObject)[key] : missing(key);
}

export function within(value: Result, next: Expression): Result {
  return value === undefined ? value : next(value);
}

export function index(value: Json, position: number): Json {
  return Array.isArray(value) ? (value.at(position) ?? null) : null;
}

export function slice(value: Json, start: number | null, stop: number | null, stride: number | null): Json {
  if (!Array.isArray(value)) return null;
  const step = stride ?? 1;
  if (step === 0) throw new EvaluationError('the step of a slice cannot be 0');
  const [low, high] = step > 0 ? [0, value.length] : [-1, value.length - 1];
  const bound = (at: number): number => Math.min(high, Math.max(low, at < 0 ? at + value.length : at));
  const end = stop === null ? (step > 0 ? high : low) : bound(stop);
  const items: Json[] = [];
  for (let i = start === null ? (step > 0 ? low : high) : bound(start); (end - i) * step > 0; i += step) {
    items.push(value[i] as Json);
  }
  spend(items.length);
  return items;
}

export function project(list: Result, each: Expression, keep?: Expression): Json {
  if (!Array.isArray(list)) return null;
  spend(list.length * 2);
  const results: Json[] = [];
  for (const item of list) {
    const result = keep && isFalse(keep(item)) ? null : each(item);
    if (result !== null && result !== undefined) results.push(result);
  }
  return results;
}

export function valuesOf(value: Result): Json {
  return isRecord(value) ? Object.values(value as JsonObject) : null;
}

export function flatten(list: Result): Json {
  if (!Array.isArray(list)) return null;
  const items: Json[] = [];
  for (const item of list) {
    spend(Array.isArray(item) ? item.length + 1 : 1);
    if (Array.isArray(item)) for (const inner of item) items.push(inner);
    else items.push(item);
  }
  return items;
}

/** To the left of `[]`, `[?...]` and `.*`, any error counts as null. */
export function orNull(run: () => Result): Result {
  const result = attempt(run);
  return result instanceof EvaluationError ? null : result;
}

export function isFalse(value: Result): boolean {
  if (typeof value !== 'object' || value === null) return value === '' || value === false || (value ?? null) === null;
  if (Array.isArray(value)) return value.length === 0;
  for (const _ in value) return false;
  return true;
}

export function or(left: Result, right: () => Result): Json {
  return (isFalse(left) ? right() : left) ?? null;
}

export function and(left: Result, right: () => Result): Result {
  return isFalse(left) ? (left ?? null) : right();
}

export function equals(left: Result, right: Result): boolean {
  if (typeof left === 'object' && typeof right === 'object' && left && right) spend(sizeOf(left));
  return equalJson(left ?? null, right ?? null);
}

function sizeOf(value: Json): number {
  if (typeof value !== 'object' || value === null) return 1;
  spend(1);
  return Object.values(value).reduce<number>((size, member) => size + sizeOf(member), 1);
}

export function isNumber(value: unknown): value is number | bigint {
  return typeof value === 'number' || typeof value === 'bigint';
}

/** Only numbers have an order. */
export function ordered(left: Result, right: Result, holds: (a: number, b: number) => boolean): Json {
  return isNumber(left) && isNumber(right) ? holds(Number(left), Number(right)) : null;
}

type TypeName = 'string' | 'number' | 'boolean' | 'array' | 'object' | 'null';

export function typeOf(value: Json): TypeName {
  if (value === null) return 'null';
  if (isNumber(value)) return 'number';
  return Array.isArray(value) ? 'array' : (typeof value as TypeName);
}

/** An argument of a function. `types` is such as `string|number`, where `strings` is a list of strings. */
export function argument(result: Result, name: string, position: number, types: string): Json {
  const value = typeof result === 'bigint' ? Number(result) : (result ?? null);
  if (typeof value === 'string') spendOnText(value.length);
  else spend(Array.isArray(value) ? value.length + 1 : isRecord(value) ? Object.keys(value).length * 4 + 1 : 1);
  const type = typeOf(value);
  const fits = (wanted: string): boolean =>
    wanted === type ||
    (Array.isArray(value) && wanted.endsWith('s') && value.every((item) => `${typeOf(item)}s` === wanted));
  if (types === 'any' || types === type || types.split('|').some(fits)) return value;
  throw new EvaluationError(`${name}: argument ${position} is ${type}, not ${types.replaceAll('|', ' or ')}`);
}

/** As Go writes JSON: with sorted keys, and with the characters of HTML escaped. */
export function toJsonText(value: Json): string {
  spend(4);
  if (typeof value === 'string') {
    spendOnText(value.length);
    const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
    return JSON.stringify(value).replace(/[<>&\u2028\u2029]/g, escaped);
  }
  if (typeof value !== 'object' || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.map(toJsonText)}]`;
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${toJsonText(key)}:${toJsonText(value[key] ?? null)}`)}}`;
}

/** What a variable becomes inside a longer text. */
export function toText(value: Json): string {
  if (typeof value !== 'string') return toJsonText(value);
  spendOnText(value.length);
  return value;
}

/** Go's decimal forms. Undefined for any other text. */
export function parseNumber(text: string): number | undefined {
  return /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) && Number.isFinite(Number(text))
    ? Number(text)
    : undefined;
}

/** For a variable that stands where an index does. */
export function toIndex(value: Json): number {
  const text = toText(value);
  if (/^-?\d+$/.test(text)) return Number(text);
  throw new EvaluationError('a variable that stands for an index is no whole number');
}
