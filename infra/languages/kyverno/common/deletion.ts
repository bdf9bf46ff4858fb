// Whether a rule is written for deletions. One that is not must never keep a namespace from going.

import { isRecord } from '../../../../lib/json/json.ts';
import type { OnDelete } from '../../../../lib/languages/kyverno/rules/cel.ts';

/** What is only shown to people, and what takes requests out of a rule. */
const BESIDE_THE_POINT = [
  'message',
  'messageExpression',
  'auditAnnotations',
  'reportProperties',
  'exclude',
  'excludeResourceRules',
];

const STRING_OR_COMMENT = /("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|\/\/.*/g;

const NULL_TEST = /(?<![\w.])object\s*[!=]=\s*null\b|\bnull\s*[!=]=\s*object\b(?![.[])/g;

/** It lists DELETE among its operations, or its conditions read the request's operation and have that value. */
export function isForDeletions(rule: unknown): boolean {
  const texts = [...textsIn(rule, '')];
  const has = (pattern: RegExp): boolean => texts.some(([, text]) => pattern.test(text));
  return (
    texts.some(([key, text]) => key === 'operations' && text === 'DELETE') ||
    (has(/\brequest\W+operation\b/) && has(/(^|['"`])DELETE($|['"`])/))
  );
}

/** For a CEL expression of a rule that is not. */
export function fateOnDelete(expression: string, variables: readonly { name: string; expression: string }[]): OnDelete {
  const bare = (text: string): string => text.replace(STRING_OR_COMMENT, '""');
  // A variable can name only earlier ones.
  const code = variables.reduceRight(
    (all, { name, expression: own }) =>
      all.match(/(?<=\bvariables\.)\w+/g)?.includes(name) ? `${all};${bare(own)}` : all,
    bare(expression),
  );
  if (!/(?<![\w.])object\b/.test(code.replace(NULL_TEST, ''))) return 'run';
  return code.search(NULL_TEST) >= 0 || /\brequest\.operation\b/.test(code) ? 'forgiven' : 'skipped';
}

/** Each with the key that it stands under. */
function* textsIn(value: unknown, key: string): Generator<[string, string]> {
  if (typeof value === 'string') yield [key, key === 'expression' ? value.replace(STRING_OR_COMMENT, '$1') : value];
  else if (Array.isArray(value)) for (const item of value) yield* textsIn(item, key);
  else if (isRecord(value)) {
    for (const [name, member] of Object.entries(value)) {
      if (!BESIDE_THE_POINT.includes(name)) yield* textsIn(member, name);
    }
  }
}
