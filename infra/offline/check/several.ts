// The result of a check for several clusters, in each format.

import { stringifyJson } from '../../../lib/json/json.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import type { Diagnostic } from '../../input/diagnostics.ts';
import { firstFew } from '../../terminal/words.ts';
import type { Checked } from './check.ts';
import { toJsonReport } from './json.ts';

export type Format = (checked: readonly Checked[], cluster: string, unread: readonly Diagnostic[]) => string;

/** By cluster name. */
export type CheckedByCluster = ReadonlyMap<string, readonly Checked[]>;

export function severalAsJson(all: CheckedByCluster, more?: object): string {
  return stringifyJson({
    clusters: [...all].map(([name, checked]) => ({ name, ...toJsonReport(checked, name) })),
    ...more,
  });
}

/** Clusters with the same result share one report. */
export function severalAsText(all: CheckedByCluster, format: Format): string {
  const groups = new Map<string, { checked: readonly Checked[]; names: string[] }>();
  for (const [name, checked] of all)
    remembered(groups, format(checked, '', []), () => ({ checked, names: [] })).names.push(name);
  const reports = [...groups].flatMap(([text, { checked, names }]) => {
    return text ? `${groups.size > 1 ? `In ${names.join(', ')}:\n` : ''}${format(checked, firstFew(names), [])}` : [];
  });
  return reports.join('\n\n');
}

/** For formats that a tool reads as one list, where each title then names its cluster. */
export function severalAsOne(all: CheckedByCluster, format: Format, unread: readonly Diagnostic[]): string {
  const checked = [...all].flatMap(([name, objects]) =>
    objects.map((each) => ({ ...each, title: `${each.title} in ${name}` })),
  );
  return format(checked, firstFew([...all.keys()]), unread);
}
