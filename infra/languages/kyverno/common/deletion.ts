// Whether a rule is written for deletions. One that is not must never keep a namespace from going.

import { isRecord } from '../../../../lib/json/json.ts';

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

/** It lists DELETE among its operations, or its conditions read the request's operation and have that value. */
export function isForDeletions(rule: unknown): boolean {
  const texts = [...textsIn(rule, '')];
  const has = (pattern: RegExp): boolean => texts.some(([, text]) => pattern.test(text));
  return (
    texts.some(([key, text]) => key === 'operations' && text === 'DELETE') ||
    (has(/\brequest\W+operation\b/) && has(/(^|['"`])DELETE($|['"`])/))
  );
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
