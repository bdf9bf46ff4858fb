import { formatPosition } from '../../input/diagnostics.ts';
import { paint, printable, type Style } from '../../terminal/output.ts';
import { plural } from '../../terminal/words.ts';
import { diffLines, labelledLine, remarkLine, remarksOf } from '../lines.ts';
import type { Checked } from './check.ts';

const VERDICTS: Record<Checked['verdict'], [string, Style]> = {
  allowed: ['allowed', 'green'],
  denied: ['denied', 'red'],
  unevaluated: ['not evaluated', 'yellow'],
};

/** An object that passes with nothing to say is only counted. */
export function formatText(checked: readonly Checked[], cluster: string): string {
  const counts = Object.entries(VERDICTS).flatMap(([verdict, [words]]) => {
    const count = checked.filter((object) => object.verdict === verdict).length;
    return count > 0 || verdict !== 'unevaluated' ? `${count} ${words}` : [];
  });
  return [
    ...checked.flatMap(block),
    `${plural(checked.length, 'object')} checked for ${cluster}: ${counts.join(', ')}`,
  ].join('\n');
}

/** One line for each thing that is refused, warned of or not evaluated, as a compiler would print it. */
export function formatQuietly(checked: readonly Checked[]): string {
  const lines = checked.flatMap(({ source, title, results, gaps }) => {
    const findings = remarksOf(results).filter(({ action }) => action === 'deny' || action === 'warn');
    const place = printable(`${formatPosition({ ...source.at(), column: undefined })}: ${title}`);
    const errors = gaps.map(({ message }) => labelledLine('error', 'red', message));
    return [...findings.map(remarkLine), ...errors].map((line) => `${place}: ${line}`);
  });
  return lines.join('\n');
}

function block({ source, title, verdict, results, before, after, gaps, notes }: Checked): string[] {
  // The remarks still name what was changed.
  const isConfidential = results.some(({ sawSecret, changes }) => sawSecret && changes);
  const lines = [
    ...remarksOf(results).map(remarkLine),
    ...gaps.map(({ message }) => labelledLine('error', 'red', message)),
    ...notes.map(({ message }) => labelledLine('note', 'dim', message)),
    ...(after === before || isConfidential ? [] : diffLines(before, after).map((line) => `  ${line}`)),
  ];
  if (lines.length === 0) return [];
  const [words, style] = VERDICTS[verdict];
  const place = formatPosition({ ...source.at(), column: undefined });
  return [`${printable(`${place}: ${title}`)} ${paint(style, words)}`, ...lines.map((line) => `  ${line}`), ''];
}
