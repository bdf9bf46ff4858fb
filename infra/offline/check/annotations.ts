// Each finding at the line of its field, for the formats that point into files.

import { type Diagnostic, formatPosition, type Position } from '../../input/diagnostics.ts';
import type { Path } from '../../input/source.ts';
import { printable } from '../../terminal/output.ts';
import { describeRemark, type Remark, remarksOf } from '../lines.ts';
import type { Checked } from './check.ts';

export const LEVELS: Partial<Record<Remark['action'], 'error' | 'warning' | 'note'>> = {
  deny: 'error',
  warn: 'warning',
  ignore: 'warning',
  audit: 'note',
};
export const UNEVALUATED = 'pratique/unevaluated';

export interface Annotation {
  rule: string;
  level: 'error' | 'warning' | 'note';
  text: string;
  at: Position | undefined;
}

/** Where the manifest lacks the field, it is at the nearest part that is there. */
export function annotationsOf(checked: readonly Checked[], unread: readonly Diagnostic[]): Annotation[] {
  const failure = (text: string, at: Position | undefined): Annotation => ({
    rule: UNEVALUATED,
    level: 'error',
    text,
    at,
  });
  return [
    ...checked.flatMap(({ source, title, results, gaps }) => [
      ...remarksOf(results).flatMap((remark) => {
        const level = LEVELS[remark.action];
        const text = `${title}: ${describeRemark(remark)}`;
        return level ? { rule: remark.policy, level, text, at: source.at(...pathOf(remark)) } : [];
      }),
      ...gaps.map(({ path, message }) => failure(`${title}: ${message}`, source.at(...path))),
    ]),
    ...unread.map(({ message, at }) => failure(message, at)),
  ];
}

/** With what would refuse the Pods of a workload that is itself allowed, which its team has to fix as well. */
function withPodRefusals(checked: readonly Checked[], unread: readonly Diagnostic[]): Annotation[] {
  const foreseen = checked.flatMap(({ source, title, podRefusals = [] }) =>
    remarksOf(podRefusals).map(
      (remark): Annotation => ({
        rule: remark.policy,
        level: 'warning',
        text: `${title}: its Pods would be refused: ${describeRemark(remark)}`,
        at: source.at(...pathOf(remark)),
      }),
    ),
  );
  return [...annotationsOf(checked, unread), ...foreseen];
}

/** As a compiler prints them, which editors and terminals can follow. What could not be read is on standard error. */
export function formatLines(checked: readonly Checked[]): string {
  return withPodRefusals(checked, [])
    .map(({ level, text, at }) => printable(`${formatPosition(at as Position)}: ${level}: ${text}`))
    .join('\n');
}

/** The workflow commands of GitHub Actions, which it shows on the lines of a pull request. */
export function formatGithub(checked: readonly Checked[], _cluster: string, unread: readonly Diagnostic[]): string {
  const escaped = (text: string, signs: RegExp): string => text.replace(signs, encodeURIComponent);
  const lines = withPodRefusals(checked, unread).map(({ rule, level, text, at }) => {
    const properties = Object.entries({ file: at?.file.replaceAll('\\', '/'), line: at?.line, title: rule })
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => `${key}=${escaped(String(value), /[%\r\n:,]/g)}`);
    return `::${level === 'note' ? 'notice' : level} ${properties.join(',')}::${escaped(text, /[%\r\n]/g)}`;
  });
  return lines.join('\n');
}

/** A finding with no field may still give a JSON Pointer in its message. */
function pathOf({ field, message }: Remark): Path {
  if (!field) return /\bat path \/(\S*)/.exec(message)?.[1]?.split('/').filter(Boolean) ?? [];
  return [...field.matchAll(/\["?([^\]"]+)"?\]|([^.[]+)/g)].map(([, bracketed, plain = '']) => bracketed ?? plain);
}
