// Positions count code points.

import { codePointCount, hasSurrogates } from './conversions.ts';
import { chargeCall, chargeText, step, textCost } from './meter.ts';
import { Failure, type Int, type List, type Value } from './values.ts';

// Unicode's White_Space, as in Go and unlike `String.prototype.trim`. Looking the property up would slow a cold start.
const SPACE = /[\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]/;
const ESCAPES = '\x07\b\f\n\r\t\v\\"';

export function contains(text: string, part: string): boolean {
  chargeCall(textCost(text.length) * textCost(part.length));
  return text.includes(part);
}

export function startsWith(text: string, prefix: string): boolean {
  chargeText(text.length);
  return text.startsWith(prefix);
}

export function endsWith(text: string, suffix: string): boolean {
  chargeText(text.length);
  return text.endsWith(suffix);
}

function outOfRange(position: Int): Failure {
  return new Failure('index out of range', String(position));
}

/** The UTF-16 index of a position, or undefined outside the text. */
function unitAt(text: string, position: Int): number | undefined {
  if (position < 0 || position > text.length) return undefined;
  if (!hasSurrogates(text)) return Number(position);
  step(Number(position));
  let unit = 0;
  for (let passed = 0; passed < position; passed++) unit += (text.codePointAt(unit) ?? 0) > 0xffff ? 2 : 1;
  return unit <= text.length ? unit : undefined;
}

export function charAt(text: string, position: Int): Value {
  const unit = unitAt(text, position);
  if (unit === undefined) return outOfRange(position);
  return unit === text.length ? '' : String.fromCodePoint(text.codePointAt(unit) as number);
}

function search(text: string, part: string, from: Int, find: (unit: number) => number): Value {
  chargeCall(Math.floor(text.length * 0.1));
  step((text.length * part.length) >> 6);
  if (part === '') return from;
  if (from < 0) return outOfRange(from);
  const start = unitAt(text, from) ?? text.length;
  const found = start < text.length ? find(start) : -1;
  return found < 0 ? -1 : codePointCount(text.slice(0, found));
}

export function indexOf(text: string, part: string, from: Int = 0): Value {
  return search(text, part, from, (unit) => text.indexOf(part, unit));
}

export function lastIndexOf(text: string, part: string, from?: Int): Value {
  const start = from ?? Math.max(codePointCount(text) - (part === '' ? 0 : 1), 0);
  return search(text, part, start, (unit) => text.lastIndexOf(part, unit));
}

export function substring(text: string, start: Int, end?: Int): Value {
  chargeText(text.length);
  if (end !== undefined && start > end) return new Failure('invalid substring range', `start: ${start}, end: ${end}`);
  const from = unitAt(text, start);
  const to = end === undefined ? text.length : unitAt(text, end);
  if (from === undefined) return outOfRange(start);
  return to === undefined ? outOfRange(end as Int) : text.slice(from, to);
}

export function lowerAscii(text: string): string {
  chargeText(text.length);
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

export function upperAscii(text: string): string {
  chargeText(text.length);
  return text.replace(/[a-z]+/g, (letters) => letters.toUpperCase());
}

export function trimSpace(text: string): string {
  let start = 0;
  let end = text.length;
  while (start < end && SPACE.test(text[start] as string)) start++;
  while (end > start && SPACE.test(text[end - 1] as string)) end--;
  return text.slice(start, end);
}

export function trim(text: string): string {
  chargeText(text.length);
  return trimSpace(text);
}

export function replace(text: string, old: string, fresh: string, limit: Int = -1): string {
  chargeText(text.length * 2);
  const parts = old === '' ? ['', ...text, ''] : text.split(old);
  const count = limit < 0 ? parts.length - 1 : Math.min(Number(limit), parts.length - 1);
  step((count * fresh.length) >> 2);
  return [parts.slice(0, count + 1).join(fresh), ...parts.slice(count + 1)].join(old);
}

export function split(text: string, separator: string, limit: Int = -1): List {
  chargeText(text.length * 2);
  if (limit === 0) return [];
  const parts = separator === '' ? [...text] : text.split(separator);
  if (limit > 0 && limit < parts.length) parts.push(parts.splice(Number(limit) - 1).join(separator));
  return parts;
}

export function join(parts: List, separator = ''): Value {
  step(parts.length);
  let length = separator.length * Math.max(parts.length - 1, 0);
  for (const part of parts) {
    if (typeof part !== 'string') return new Failure('join: invalid input');
    length += part.length;
  }
  chargeText(length * 2);
  return parts.join(separator);
}

export function quote(text: string): string {
  chargeText(text.length);
  let quoted = '';
  for (const character of text) {
    const known = ESCAPES.indexOf(character);
    quoted += known < 0 ? character : `\\${'abfnrtv\\"'[known]}`;
  }
  return `"${quoted}"`;
}

export function escapeKey(key: string): string {
  chargeText(key.length);
  return key.replaceAll('~', '~0').replaceAll('/', '~1');
}
