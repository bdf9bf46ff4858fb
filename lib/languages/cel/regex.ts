// RE2 patterns, which match in linear time. RegExp is another dialect, and backtracks.

import { chargeCall, step, textCost } from './meter.ts';
import loadEngine from './re2.cts';
import type { RE2JS } from './regex-work.ts';
import { metered } from './regex-work.ts';
import { Failure, type Int, type Value } from './values.ts';

/** A pattern can come from the request, so the cache is bounded. */
const MAX_CACHED = 1000;
let cache: Map<string, RE2JS | Failure> | undefined;

export function compilePattern(pattern: string): RE2JS | Failure {
  if (!cache || cache.size >= MAX_CACHED) cache = new Map();
  let compiled = cache.get(pattern);
  if (!compiled) {
    try {
      compiled = loadEngine().RE2JS.compile(pattern);
    } catch (error) {
      compiled = new Failure('error parsing regexp', (error as Error).message.replace('error parsing regexp: ', ''));
    }
    cache.set(pattern, compiled);
  }
  return compiled;
}

function prepare(text: string, pattern: string): RE2JS | Failure {
  chargeCall(textCost(text.length + 1) * Math.ceil(pattern.length / 4));
  const compiled = compilePattern(pattern);
  return compiled instanceof Failure ? compiled : metered(compiled, text, step);
}

export function matches(text: string, pattern: string): Value {
  const compiled = prepare(text, pattern);
  return compiled instanceof Failure ? compiled : compiled.test(text);
}

export function find(text: string, pattern: string): Value {
  const found = findAll(text, pattern, 1);
  return found instanceof Failure ? found : (found[0] ?? '');
}

export function findAll(text: string, pattern: string, limit: Int = -1): string[] | Failure {
  const compiled = prepare(text, pattern);
  if (compiled instanceof Failure) return compiled;
  const found: string[] = [];
  for (const matcher of limit === 0 ? [] : matchesOf(compiled, text)) {
    step(50);
    if (found.push(text.slice(matcher.start(), matcher.end())) === limit) break;
  }
  return found;
}

/** The matcher at each match in turn. */
export function* matchesOf(compiled: RE2JS, text: string): Generator<ReturnType<RE2JS['matcher']>> {
  const matcher = compiled.matcher(text);
  for (let from = 0, lastEnd = -1; from <= text.length && matcher.find(from); ) {
    const start = matcher.start();
    const end = matcher.end();
    // Go passes over an empty match that touches the one before.
    if (end > start || start !== lastEnd) yield matcher;
    lastEnd = end;
    from = end > start ? end : end + ((text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
  }
}
