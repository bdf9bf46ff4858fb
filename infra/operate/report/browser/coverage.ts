// What the findings rest on: each cluster's last scan, with those in doubt first.

import { openIn } from '../model/counts.ts';
import type { ClusterFigures } from '../model/figures.ts';
import { formatMinute } from '../model/words.ts';
import { badge, type Child, element, heading, note, type Tone, table } from './dom.ts';
import type { View } from './view.ts';

const TONES: Record<string, Tone> = {
  complete: 'good',
  current: 'good',
  incomplete: 'warn',
  outdated: 'warn',
  unreachable: 'bad',
  stale: 'bad',
  missing: 'bad',
};

export function coverage(view: View): Child {
  if (view.source !== 'scans' || view.clusters.length === 0) return undefined;
  const state = (word = 'unknown'): HTMLElement => badge(TONES[word] ?? 'unknown', word);
  const doubtOf = ({ cluster: { scan } }: ClusterFigures): number =>
    (scan.status === 'complete' ? 0 : 2) + (TONES[scan.webhooks?.state ?? ''] === 'bad' ? 1 : 0);
  const rows = view.clusters
    .toSorted((a, b) => doubtOf(b) - doubtOf(a))
    .map(({ cluster, found }) => {
      const { name, labels, enforcement, scan } = cluster;
      const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
      return [
        [element('strong', {}, name), note(pairs.join(' '))],
        enforcement,
        [state(scan.status), scan.causes.map((cause) => note(cause))],
        [element('time', {}, scan.time ? formatMinute(scan.time) : 'never'), scan.build && note(`build ${scan.build}`)],
        [state(scan.webhooks?.state), scan.webhooks?.detail && note(scan.webhooks.detail)],
        scan.objects ?? '–',
        scan.status === 'complete' || openIn(found) > 0 ? openIn(found) : '?',
      ];
    });
  const columns = ['cluster', 'enforcement', 'scan', 'time (UTC)', 'webhooks', 'objects judged', 'open findings'];
  return [heading('Scan coverage'), table('Scan coverage', columns, rows)];
}
