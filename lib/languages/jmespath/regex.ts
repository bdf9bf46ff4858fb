// The functions on RE2 patterns.

import { compilePattern, matchesOf } from '../cel/regex.ts';
import type { RE2JS } from '../cel/regex-work.ts';
import { metered } from '../cel/regex-work.ts';
import { Failure } from '../cel/values.ts';
import { EvaluationError, spend, spendOnText } from './meter.ts';

function compiled(pattern: string, text: string): RE2JS {
  spend(pattern.length * 10 + (text.length * pattern.length) / 50);
  const result = compilePattern(pattern);
  if (result instanceof Failure) throw new EvaluationError(result.cause, result.message);
  return metered(result, text, (units) => spend(units / 5));
}

export function regexMatch(pattern: string, text: string | number): boolean {
  return compiled(pattern, String(text)).test(String(text));
}

export function replaceMatches(pattern: string, text: string, by: (group: (name: string) => string) => string): string {
  const expression = compiled(pattern, text);
  const names = expression.namedGroups();
  let result = '';
  let kept = 0;
  for (const matcher of matchesOf(expression, text)) {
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
