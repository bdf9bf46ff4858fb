import { remembered } from '../../../lib/support/remembered.ts';
import { paint, printable } from '../../terminal/output.ts';
import { plural } from '../../terminal/words.ts';
import type { Blocker } from './blocker.ts';
import type { ClusterCutover } from './cutover.ts';

/** How many blockers with one fix are shown. JSON has them all. */
const SHOWN = 10;

export function formatCutover(clusters: readonly ClusterCutover[]): string {
  const safe = clusters.filter((each) => each.safe).length;
  return [...clusters.map(formatCluster), `${safe} of ${plural(clusters.length, 'cluster')} safe.`].join('\n\n');
}

function formatCluster({ name, safe, engines, blockers, notes, steps }: ClusterCutover): string {
  const verdict =
    engines.length > 0 ? `safe to remove ${engines.join(' and ')}` : 'safe, with no policy of another engine';
  const byFix = new Map<string, Blocker[]>();
  for (const blocker of blockers) remembered(byFix, blocker.fix, (): Blocker[] => []).push(blocker);
  const lines = [
    ...[...byFix].flatMap(([fix, group]) => [
      ...group
        .slice(0, SHOWN)
        .map((each) => `  ${each.kind} ${[each.namespace, each.name].filter(Boolean).join('/')}: ${each.why}`),
      ...(group.length > SHOWN ? [`  and ${group.length - SHOWN} more, which -o json lists`] : []),
      `    fix: ${fix}`,
    ]),
    ...notes.map((note) => `  note: ${note}`),
    ...steps.flatMap(({ text, commands }, i) => [
      `  ${i + 1}. ${text}`,
      ...commands.map((command) => `       ${command}`),
    ]),
  ];
  const title = safe ? paint('green', verdict) : paint('red', `not safe, with ${plural(blockers.length, 'blocker')}`);
  return [`${name}: ${title}`, ...lines.map(printable)].join('\n');
}
