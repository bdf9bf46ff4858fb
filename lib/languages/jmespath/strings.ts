// The functions on text. Their arguments' types are already checked.

import { type Json, nestsDeeperThan, parseJson as parseExactly } from '../../json/json.ts';
import { MAX_NESTING } from '../../kubernetes/limits.ts';
import { hash } from '../../support/crypto.ts';
import { EvaluationError, spend, spendOnText } from './meter.ts';
import { isNumber, parseNumber } from './operators.ts';
import { matchesWildcard } from './wildcard.ts';

export const startsWith = (text: string, start: string): boolean => text.startsWith(start);
export const endsWith = (text: string, end: string): boolean => text.endsWith(end);
export const compare = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b));
export const equalFold = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();
export const toUpper = (text: string): string => text.toUpperCase();
export const toLower = (text: string): string => text.toLowerCase();
export const trimPrefix = (text: string, start: string): string =>
  text.slice(text.startsWith(start) ? start.length : 0);
export const truncate = (text: string, length: number): string => [...text].slice(0, Math.max(0, length)).join('');
export const patternMatch = (pattern: string, text: string | number): boolean => matchesWildcard(pattern, String(text));
export const base64Encode = (text: string): string => Buffer.from(text).toString('base64');
export const sha256 = (text: string): string => hash('sha256', text);
export const sha1 = (text: string): string => hash('sha1', text);
export const md5 = (text: string): string => hash('md5', text);
export const replaceAll = (text: string, old: string, by: string): string => replace(text, old, by, -1);

export function split(text: string, separator: string): string[] {
  const parts = separator === '' ? [...text] : text.split(separator);
  spend(parts.length);
  return parts;
}

export function join(separator: string, parts: string[]): string {
  spendOnText(parts.reduce((length, part) => length + part.length + separator.length, 0));
  return parts.join(separator);
}

/** A negative `count` replaces all. */
export function replace(text: string, old: string, by: string, count: number): string {
  const parts = old === '' ? ['', ...text, ''] : split(text, old);
  const kept = count < 0 ? [] : parts.splice(Math.trunc(count) + 1);
  return [join(by, parts), ...kept].join(old);
}

export function trim(text: string, characters: string): string {
  const all = [...text];
  const cut = new Set(characters);
  const isKept = (character: string): boolean => !cut.has(character);
  return all.slice(Math.max(0, all.findIndex(isKept)), all.findLastIndex(isKept) + 1).join('');
}

export function toNumber(value: Json): Json {
  return typeof value === 'string' ? (parseNumber(value) ?? null) : isNumber(value) ? value : null;
}

export function toBoolean(text: string): boolean {
  if (/^(true|false)$/i.test(text)) return text.length === 4;
  throw new EvaluationError('to_boolean: the argument is neither true nor false');
}

export function base64Decode(text: string): string {
  const joined = text.replace(/[\r\n]/g, '');
  if (joined.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(joined)) return Buffer.from(joined, 'base64').toString();
  throw new EvaluationError('base64_decode: illegal base64 data');
}

export function pathCanonicalize(path: string): string {
  const root = path.startsWith('/') ? '/' : '';
  const steps: string[] = [];
  for (const step of path.split('/').filter((each) => each !== '' && each !== '.')) {
    if (step === '..' && (root || (steps.at(-1) ?? '..') !== '..')) steps.pop();
    else steps.push(step);
  }
  return root + steps.join('/') || (path && '.');
}

export function parseJson(text: string): Json {
  try {
    const value = parseExactly(text) as Json;
    if (!nestsDeeperThan([value], MAX_NESTING)) return value;
  } catch {}
  throw new EvaluationError('a text is not valid JSON, or nests too deeply');
}
