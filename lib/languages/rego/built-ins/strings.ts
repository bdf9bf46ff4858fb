// Positions and lengths count code points.

import { intOf } from '../decimal.ts';
import { conflict, MEMBER_STEPS, step, stepText } from '../meter.ts';
import { print } from '../print.ts';
import { entriesOf, isObject, membersOf, RegoSet, type Result, type Value } from '../values.ts';

const SURROGATE = /[\ud800-\udfff]/;

export const isText = (value: unknown): value is string => typeof value === 'string';

function charactersOf(text: string): string[] {
  step(text.length * 4);
  return [...text];
}

export function lengthOf(text: string): number {
  return SURROGATE.test(stepText(text)) ? charactersOf(text).length : text.length;
}

export function contains(text: Value, part: Value): Result {
  return isText(text) && isText(part) ? stepText(text).includes(part) : undefined;
}

export function startswith(text: Value, prefix: Value): Result {
  return isText(text) && isText(prefix) ? text.startsWith(stepText(prefix)) : undefined;
}

export function endswith(text: Value, suffix: Value): Result {
  return isText(text) && isText(suffix) ? text.endsWith(stepText(suffix)) : undefined;
}

function anyMatch(these: Value, those: Value, cut: (text: string, length: number) => string): Result {
  const [texts, parts] = [these, those].map((value) => (isText(value) ? [value] : membersOf(value)));
  if (!texts?.every(isText) || !parts?.every(isText)) return undefined;
  // By length, so that two long lists do not multiply.
  step(4 * parts.length);
  const wanted = new Set(parts);
  const lengths = [...new Set(parts.map((part) => part.length))];
  return texts.some((text) => {
    step(4 * lengths.length);
    return lengths.some((length) => length <= text.length && wanted.has(stepText(cut(text, length))));
  });
}

export const stringsAnyPrefixMatch = (texts: Value, prefixes: Value): Result =>
  anyMatch(texts, prefixes, (text, length) => text.slice(0, length));
export const stringsAnySuffixMatch = (texts: Value, suffixes: Value): Result =>
  anyMatch(texts, suffixes, (text, length) => text.slice(text.length - length));

export function concat(separator: Value, collection: Value): Result {
  const parts = membersOf(collection);
  if (!isText(separator) || !parts?.every(isText)) return undefined;
  step(parts.reduce((length, part) => length + part.length + separator.length, 0) / 4);
  return parts.join(separator);
}

export function indexof(text: Value, part: Value): Result {
  if (!isText(text) || !isText(part) || part === '') return undefined;
  const at = stepText(text).indexOf(part);
  return at < 0 ? -1 : lengthOf(text.slice(0, at));
}

export function indexofN(text: Value, part: Value): Result {
  if (!isText(text) || !isText(part) || part === '') return undefined;
  const found: number[] = [];
  for (let last = 0, at = stepText(text).indexOf(part); at >= 0; last = at, at = text.indexOf(stepText(part), at + 1)) {
    step(MEMBER_STEPS);
    found.push((found.at(-1) ?? 0) + lengthOf(text.slice(last, at)));
  }
  return found;
}

export function substring(text: Value, offset: Value, size: Value): Result {
  const start = intOf(offset);
  const length = intOf(size);
  if (!isText(text) || start === undefined || length === undefined || start < 0) return undefined;
  const end = length < 0 ? undefined : start + length;
  return SURROGATE.test(stepText(text)) ? charactersOf(text).slice(start, end).join('') : text.slice(start, end);
}

/** Go maps one character to one, whatever stands around it. */
function recased(text: Value, recase: (text: string) => string, special: Record<string, string>): Result {
  if (!isText(text)) return undefined;
  if (!/[\x80-\uffff]/.test(stepText(text))) return recase(text);
  const one = (character: string): string =>
    special[character] ?? (recase(character).length === character.length ? recase(character) : character);
  return charactersOf(text).map(one).join('');
}

export const lower = (text: Value): Result => recased(text, (each) => each.toLowerCase(), { İ: 'i' });
export const upper = (text: Value): Result => recased(text, (each) => each.toUpperCase(), {});

export function split(text: Value, separator: Value): string[] | undefined {
  if (!isText(text) || !isText(separator)) return undefined;
  const parts = separator === '' ? charactersOf(text) : stepText(text).split(separator);
  step(parts.length * 8);
  return parts;
}

/** An empty text is found before and after every character. */
function around(text: Value, part: Value): string[] | undefined {
  const parts = split(text, part);
  return parts && part === '' ? ['', ...parts, ''] : parts;
}

export function stringsCount(text: Value, part: Value): Result {
  const parts = around(text, part);
  return parts && parts.length - 1;
}

export function replace(text: Value, old: Value, fresh: Value): Result {
  const parts = around(text, old);
  return parts && concat(fresh, parts);
}

export function stringsReplaceN(patterns: Value, text: Value): Result {
  const entries = entriesOf(patterns);
  if (!isObject(patterns) || !isText(text) || !entries.every((entry) => entry.every(isText))) return undefined;
  let result = '';
  for (let at = 0, wasEmpty = false; at <= text.length; ) {
    step(8 + entries.length);
    const found: string[] | undefined = (entries as string[][]).find(([old = '']) =>
      old === '' ? !wasEmpty : text.startsWith(old, at),
    );
    result += stepText(found?.[1] ?? text.charAt(at));
    at += found?.[0]?.length ?? 1;
    wasEmpty = found?.[0] === '';
  }
  return result;
}

export const stringsReverse = (text: Value): Result =>
  isText(text) ? charactersOf(text).reverse().join('') : undefined;

function trimmed(text: Value, cutset: Value, left: boolean, right: boolean): Result {
  if (!isText(text) || !isText(cutset)) return undefined;
  const characters = charactersOf(text);
  const cut = new Set(charactersOf(cutset));
  const isKept = (character: string): boolean => !cut.has(character);
  const first = characters.findIndex(isKept);
  if (first < 0) return '';
  return characters.slice(left ? first : 0, right ? characters.findLastIndex(isKept) + 1 : undefined).join('');
}

const SPACES =
  '\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000';

export const trim = (text: Value, cutset: Value): Result => trimmed(text, cutset, true, true);
export const trimLeft = (text: Value, cutset: Value): Result => trimmed(text, cutset, true, false);
export const trimRight = (text: Value, cutset: Value): Result => trimmed(text, cutset, false, true);
export const trimSpace = (text: Value): Result => trim(text, SPACES);

export function trimPrefix(text: Value, prefix: Value): Result {
  if (!isText(text) || !isText(prefix)) return undefined;
  return startswith(text, prefix) ? text.slice(prefix.length) : text;
}

export function trimSuffix(text: Value, suffix: Value): Result {
  if (!isText(text) || !isText(suffix)) return undefined;
  return endswith(text, suffix) ? text.slice(0, text.length - suffix.length) : text;
}

/** `$"..."`. The compiler hands over each expression as the set of its values. */
export function internalTemplateString(parts: Value): Result {
  const texts = membersOf(parts)?.map((part) => {
    const [value = '<undefined>', another] = part instanceof RegoSet ? part.keys() : [part];
    if (another !== undefined) conflict('a template string', 'template-strings must not produce multiple outputs');
    return isText(value) ? value : print(value);
  });
  return texts && concat('', texts);
}
