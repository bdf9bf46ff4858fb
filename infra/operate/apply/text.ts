import { paint, printable, type Style } from '../../terminal/output.ts';
import type { Change } from '../installation/own-objects.ts';
import type { Application } from './apply.ts';

const RESULTS: Record<Application['result'], [string, Style]> = {
  applied: ['applied', 'green'],
  unchanged: ['unchanged', 'green'],
  restored: ['failed, and has its earlier configuration back', 'red'],
  failed: ['failed, and kept its configuration', 'red'],
};

export function formatApplication(cluster: string, { result, changes, checks }: Application, dryRun = false): string {
  const [words, style] = RESULTS[result];
  const troubles = checks.filter(({ status }) => status === 'fail' || status === 'warn');
  const isProbed = troubles.length === 0 && checks.some(({ status }) => status === 'ok');
  return [
    `${cluster}: ${paint(style, words)}${dryRun ? ' (dry run)' : isProbed ? ', and the probe passed' : ''}`,
    ...formatChanges(changes),
    ...troubles.flatMap(({ status, message, fix = '' }) => [
      `  ${status}: ${printable(message)}`,
      `  fix: ${printable(fix)}`,
    ]),
  ].join('\n');
}

export function formatChanges(changes: readonly Change[]): string[] {
  return changes.map(({ action, object }) => `  ${action} ${object}`);
}
