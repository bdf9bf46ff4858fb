// Writes CEL for exported policies. Users' text goes into an expression through `celValue` and nothing else.

import type { Exception } from '../../../lib/fleet/definition.ts';
import { isRecord } from '../../../lib/json/json.ts';
import { allOfSelectors, type LabelSelector } from '../../../lib/kubernetes/selector.ts';

/** JSON as a literal. Its members are wrapped in dyn(), since those of a literal must have one type. */
export function celValue(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(Buffer.from(value).toString());
  if (typeof value === 'number' && !Number.isSafeInteger(value)) return value.toExponential();
  if (typeof value !== 'object' || value === null) return String(value);
  const areTexts = Object.values(value).every((member) => typeof member === 'string');
  const write = (member: unknown): string => (areTexts ? celValue(member) : `dyn(${celValue(member)})`);
  if (!isRecord(value)) return `[${Object.values(value).map(write).join(', ')}]`;
  return `{${Object.entries(value)
    .map(([key, member]) => `${celValue(key)}: ${write(member)}`)
    .join(', ')}}`;
}

/** `field` is one that may be absent. */
export function isAmong(field: string, values: readonly string[]): string {
  return `(has(${field}) && ${field} in ${celValue(values)})`;
}

/** The names have been checked, and hold nothing but letters, digits, hyphens and `*`. */
function isInNamespaces(patterns: readonly string[]): string {
  if (!patterns.some((pattern) => pattern.includes('*'))) return isAmong('request.namespace', patterns);
  return `(has(request.namespace) && request.namespace.matches(${celValue(`^(${patterns.join('|').replaceAll('*', '.*')})$`)}))`;
}

export function coveredBy({ namespaces, names, users }: Exception): string {
  const tests = [
    namespaces && isInNamespaces(namespaces),
    names && isAmong('request.name', names),
    users && isAmong('request.userInfo.username', users),
  ];
  return tests.filter(Boolean).join(' && ') || 'true';
}

/** Whether the labels of `object` meet a selector. */
export function selectedBy(selector: LabelSelector, object: string): string {
  const tests = (allOfSelectors(selector)?.matchExpressions ?? []).map(({ key, operator, values }) => {
    const label = `${object}.?metadata.?labels[?${celValue(key)}]`;
    const test = values ? `(${label}.hasValue() && ${label}.value() in ${celValue(values)})` : `${label}.hasValue()`;
    return operator === 'In' || operator === 'Exists' ? test : `!${test}`;
  });
  return tests.join(' && ') || 'true';
}

/** CEL has no `let`, but a macro's variable hides any other of its name. */
export function withName(name: string, value: string, expression: string): string {
  return `[${value}].map(${name},\n${expression.trim()}\n)[0]`;
}
