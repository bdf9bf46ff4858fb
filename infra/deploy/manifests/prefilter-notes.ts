// What keeps a cluster's prefilter from sparing calls, in words.

import type { Cluster } from '../../../lib/fleet/definition.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import { PHASES } from '../../../lib/fleet/plan.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { formatPosition } from '../../input/diagnostics.ts';
import { disjunctsOf } from '../../prefilter/doubts.ts';
import type { Predicate } from '../../prefilter/predicate.ts';
import { TRUE } from '../../prefilter/predicate.ts';
import { type Cell, cellName, cellsOf, groupsBeside } from '../../prefilter/scene.ts';
import { partsOf } from '../../prefilter/simplify.ts';
import type { Cause } from '../../prefilter/terms.ts';
import { printable } from '../../terminal/output.ts';
import { cutEntries, failsOpen } from './entries.ts';
import { layoutOf } from './layout.ts';
import { unrepeatableIn } from './prefilters.ts';

const MOST_NAMED = 3;

/** Every Pod has a container. */
function holdsAlways(test: Predicate): boolean {
  return partsOf(test, 'or').some(
    (part) =>
      part === TRUE || (part.kind === 'exists' && part.body === TRUE && part.item.range.key.endsWith('["containers"]')),
  );
}

/** From the names of cells, as in "CREATE or UPDATE of pods, deployments.apps". */
function describeWrites(cells: Iterable<string>): string {
  const parts = [...cells].map((name) => /^(\w+) ([^/]*)\/(.*)$/.exec(name) as string[]);
  const operations = new Set(parts.map(([, operation]) => operation));
  const resources = [
    ...new Set(parts.map(([, , group, resource]) => (group && group !== '*' ? `${resource}.${group}` : resource))),
  ];
  const more = resources.length > MOST_NAMED ? ` and ${resources.length - MOST_NAMED} more` : '';
  return `${[...operations].join(' or ')} of ${resources.slice(0, MOST_NAMED).join(', ')}${more}`;
}

/** A sentence for each policy that makes every write of some kind call, and for each entry that is past a limit. */
export function prefilterNotes(fleet: Fleet, cluster: Cluster): string[] {
  if (!cluster.prefilter) return [];
  const byCause = new Map<string, Set<string>>();
  const note = (policy: string, cause: Cause | undefined, cell: Cell): void => {
    if (groupsBeside(cell).length > 0) return;
    const why = cause
      ? `${cause.what}${cause.at ? ` (${formatPosition(cause.at)})` : ''}`
      : 'it has something to say of each';
    remembered(byCause, JSON.stringify([policy, why]), () => new Set()).add(cellName(cell));
  };
  for (const planned of PHASES.flatMap((phase) => fleet.plan(cluster, phase).policies)) {
    for (const { test, cell, policy, cause } of disjunctsOf(fleet, cluster, planned))
      if (holdsAlways(test)) note(policy, cause, cell);
  }
  for (const entry of cutEntries(fleet.plan(cluster, 'mutate'), (planned) => failsOpen(planned, cluster))) {
    const cells = cellsOf(entry.flatMap(({ policy }) => policy.match.rules));
    for (const [{ policy }, cause] of unrepeatableIn(entry, fleet))
      for (const cell of cells) note(policy.name, cause, cell);
  }
  const { layout } = layoutOf(fleet, cluster);
  const pastLimit = PHASES.flatMap((phase) => layout[phase].flatMap(({ prefilter }) => prefilter?.gaveWay ?? []));
  return [
    ...[...byCause].map(([key, cells]) => {
      const [policy, why] = JSON.parse(key) as string[];
      return `${policy} makes every ${describeWrites(cells)} call: ${why}`;
    }),
    ...(pastLimit.length > 0
      ? [`every ${describeWrites(pastLimit)} calls: together, their policies are too much for one match condition`]
      : []),
  ].map(printable);
}
