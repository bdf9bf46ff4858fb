// The functions on RE2 patterns.

import { compilePattern, matchesOf, type RE2JS } from '../cel/regex.ts';
import { Failure } from '../cel/values.ts';
import { EvaluationError, spend, spendOnText } from './meter.ts';

/** The step limit in about two seconds. */
const STEPS_A_MILLISECOND = 10_000;

function compiled(pattern: string, text: string): RE2JS {
  spend(pattern.length * 10 + (text.length * pattern.length) / 50);
  const result = compilePattern(pattern);
  if (result instanceof Failure) throw new EvaluationError(result.cause, result.message);
  return result;
}

export function regexMatch(pattern: string, text: string | number): boolean {
  return compiled(pattern, String(text)).test(String(text));
}

export function replaceMatches(pattern: string, text: string, by: (group: (name: string) => string) => string): string {
  const expression = compiled(pattern, text);
  const names = expression.namedGroups();
  let result = '';
  let kept = 0;
  let since = performance.now();
  for (const matcher of matchesOf(expression, text)) {
    // Each search may read to the end of a long text, which only its time shows.
    if (text.length >= 1000) spend((performance.now() - since) * STEPS_A_MILLISECOND);
    since = performance.now();
    const replacement = by((name) => {
      const number = /^\d+$/.test(name) ? Number(name) : Object.hasOwn(names, name) ? names[name] : undefined;
      return (number !== undefined && number <= expression.groupCount() && matcher.group(number)) || '';
    });
    spendOnText(replacement.length);
    result += text.slice(kept, matcher.start()) + replacement;
    kept = matcher.end();
  }
  return result + text.slice(kept);
}

export function regexReplaceAll(pattern: string, text: string | number, by: string | number): string {
  return replaceMatches(pattern, String(text), (group) =>
    String(by).replace(/\$(?:\$|(\w+)|\{(\w+)\})/g, (_, bare, braced) =>
      (bare ?? braced) ? group(bare ?? braced) : '$',
    ),
  );
}

export function regexReplaceAllLiteral(pattern: string, text: string | number, by: string | number): string {
  return replaceMatches(pattern, String(text), () => String(by));
}
