// RE2 patterns, which match in linear time. RegExp is another dialect, and backtracks.

import { chargeCall, step, textCost } from './meter.ts';
import loadEngine from './re2.cts';
import { Failure, type Int, type Value } from './values.ts';

export type RE2JS = ReturnType<ReturnType<typeof loadEngine>['RE2JS']['compile']>;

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
  return compilePattern(pattern);
}

/** 100 million steps in two seconds. */
const STEPS_A_MILLISECOND = 50_000;

/** How far a search of a long text reads cannot be seen from outside, so its time is what counts. */
function timed(text: string, search: () => boolean): boolean {
  if (text.length < 1000) return search();
  const start = performance.now();
  const found = search();
  step((performance.now() - start) * STEPS_A_MILLISECOND);
  return found;
}

export function matches(text: string, pattern: string): Value {
  const compiled = prepare(text, pattern);
  return compiled instanceof Failure ? compiled : timed(text, () => compiled.test(text));
}

export function find(text: string, pattern: string): Value {
  const found = findAll(text, pattern, 1);
  return found instanceof Failure ? found : (found[0] ?? '');
}

export function findAll(text: string, pattern: string, limit: Int = -1): string[] | Failure {
  const compiled = prepare(text, pattern);
  if (compiled instanceof Failure) return compiled;
  const found: string[] = [];
  for (const matcher of limit === 0 ? [] : matchesOf(compiled, text, (search) => timed(text, search))) {
    step(50);
    if (found.push(text.slice(matcher.start(), matcher.end())) === limit) break;
  }
  return found;
}

/** The matcher at each match in turn. `run` makes each search. */
export function* matchesOf(
  compiled: RE2JS,
  text: string,
  run = (search: () => boolean): boolean => search(),
): Generator<ReturnType<RE2JS['matcher']>> {
  const matcher = compiled.matcher(text);
  for (let from = 0, lastEnd = -1; from <= text.length && run(() => matcher.find(from)); ) {
    const start = matcher.start();
    const end = matcher.end();
    // Go passes over an empty match that touches the one before.
    if (end > start || start !== lastEnd) yield matcher;
    lastEnd = end;
    from = end > start ? end : end + ((text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
  }
}
