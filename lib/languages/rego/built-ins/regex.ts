// RE2 patterns, which match in linear time.

import { remembered } from '../../../support/remembered.ts';
import loadEngine from '../../cel/re2.cts';
import type { RE2JS } from '../../cel/regex-work.ts';
import { LONG_TEXT, metered } from '../../cel/regex-work.ts';
import { intOf } from '../decimal.ts';
import { step, stepText } from '../meter.ts';
import type { Result, Value } from '../values.ts';
import { isText } from './strings.ts';

interface Found {
  start: number;
  end: number;
  groups: string[];
}

/** A pattern can come from the request, so the cache is bounded. */
const MAX_CACHED = 500;
let cache: Map<string, RE2JS | undefined> | undefined;

function compile(pattern: Value): RE2JS | undefined {
  if (!isText(pattern)) return undefined;
  if (!cache || cache.size >= MAX_CACHED) cache = new Map();
  return remembered(cache, pattern, () => {
    step(1000 + pattern.length * 200);
    let compiled: RE2JS;
    try {
      compiled = loadEngine().RE2JS.compile(pattern);
    } catch {
      return undefined;
    }
    step(compiled.programSize() * 100);
    return compiled;
  });
}

function forText(compiled: RE2JS, text: string): RE2JS {
  return metered(compiled, text, step);
}

/** A long text pays for what is read of it, and a short one for all of it. */
function paid(text: string, search: () => boolean): boolean {
  step(20 + (text.length < LONG_TEXT ? text.length * 2 : 0));
  return search();
}

export const regexIsValid = (pattern: Value): boolean => compile(pattern) !== undefined;

export function regexMatch(pattern: Value, text: Value): Result {
  const compiled = compile(pattern);
  return compiled && isText(text) ? paid(text, () => forText(compiled, text).test(text)) : undefined;
}

export { regexMatch as reMatch };

function findAll(pattern: Value, text: Value, most: Value): Found[] | undefined {
  const compiled = compile(pattern);
  const limit = intOf(most);
  if (!compiled || !isText(text) || limit === undefined) return undefined;
  const matcher = forText(compiled, text).matcher(text);
  const found: Found[] = [];
  for (let from = 0; found.length !== limit && from <= text.length && paid(text, () => matcher.find(from)); ) {
    const start = matcher.start();
    const end = matcher.end();
    // Go passes over an empty match that touches the one before.
    if (end > start || start !== found.at(-1)?.end) {
      const groups = Array.from({ length: matcher.groupCount() + 1 }, (_, i) => matcher.group(i) ?? '');
      found.push({ start, end, groups });
    }
    from = end > start ? end : end + ((text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
  }
  return found;
}

export function regexFindN(pattern: Value, text: Value, most: Value): Result {
  return findAll(pattern, text, most)?.map(({ groups }) => groups[0] as string);
}

export function regexFindAllStringSubmatchN(pattern: Value, text: Value, most: Value): Result {
  return findAll(pattern, text, most)?.map(({ groups }) => groups);
}

export function regexSplit(pattern: Value, text: Value): Result {
  const found = findAll(pattern, text, -1);
  if (!found || !isText(text)) return undefined;
  if (text === '') return pattern === '' ? [] : [''];
  const parts = found.flatMap(({ start, end }, i) => (end === 0 ? [] : text.slice(found[i - 1]?.end, start)));
  return found.at(-1)?.start === text.length ? parts : [...parts, text.slice(found.at(-1)?.end)];
}

export function regexReplace(text: Value, pattern: Value, template: Value): Result {
  const found = findAll(pattern, text, -1);
  if (!found || !isText(text) || !isText(template)) return undefined;
  const names = (compile(pattern) as RE2JS).namedGroups();
  const parts = found.map(({ start, groups }, i) => {
    const filled = stepText(template).replace(/\$(?:\$|\{(\w+)\}|(\w+))/gu, (_, braced, bare) => {
      const name: string | undefined = braced ?? bare;
      if (name === undefined) return '$';
      return stepText(groups[/^(0|[1-9]\d*)$/.test(name) ? Number(name) : Number(names[name])] ?? '');
    });
    return text.slice(found[i - 1]?.end, start) + filled;
  });
  return parts.join('') + text.slice(found.at(-1)?.end);
}

export function regexTemplateMatch(template: Value, text: Value, open: Value, close: Value): Result {
  if (!isText(template) || ![open, close].every((mark) => isText(mark) && Buffer.byteLength(mark) === 1))
    return undefined;
  let pattern = '';
  let inner = '';
  let depth = 0;
  step(template.length * 8);
  for (const character of template) {
    if (character === open && depth++ === 0) continue;
    if (character !== open && character === close && --depth <= 0) {
      if (depth < 0 || !compile(`^${inner}$`)) return undefined;
      [pattern, inner] = [`${pattern}(${inner})`, ''];
    } else if (depth > 0) inner += character;
    else pattern += character.replace(/[\\.+*?()|[\]{}^$]/, '\\$&');
  }
  return depth === 0 ? regexMatch(`^${pattern}$`, text) : undefined;
}
