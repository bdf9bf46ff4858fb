// What `import` says of each object.

import { remembered } from '../../../lib/support/remembered.ts';
import { identityOf } from '../../languages/migration.ts';
import { tableLines } from '../../terminal/table.ts';
import { firstFew } from '../../terminal/words.ts';
import type { Item } from './assess.ts';
import { type Change, type Comparison, isPending } from './changes.ts';
import type { Layout } from './layout.ts';

export interface Row {
  kind: string;
  namespace?: string;
  name?: string;
  /** Params, and what is gone, have none. */
  status?: Item['status'];
  change?: Change['type'];
  reason?: string;
  file?: string;
  /** The project will not judge as the cluster does. */
  leftOut: boolean;
}

const STATUSES: Record<Item['status'], string> = {
  runs: 'runs as it is',
  frozen: 'runs on a copy',
  'needs-state': 'needs state',
  'cannot-run': 'cannot run',
  'not-trusted': 'not trusted',
};

export function rowsOf({ cluster, items, changes }: Comparison, layout: Layout, updates: boolean): Row[] {
  const rowOf = (object: Item['object'], item?: Item): Row => {
    const identity = identityOf(object);
    const change = changes.get(identity);
    const reasons = [change && adviceOn(change, updates), item?.omitted, item?.reason];
    return {
      kind: object.kind,
      namespace: object.metadata.namespace,
      name: object.metadata.name,
      status: item?.status,
      change: change?.type,
      reason: reasons.filter(Boolean).join('; ') || undefined,
      file: change && (layout.fileOf.get(`${cluster.name} ${identity}`) ?? change.held?.file),
      leftOut: !change || isPending(change, updates) || item?.omitted !== undefined,
    };
  };
  const listed = new Set(items.map(({ object }) => identityOf(object)));
  const others = [...changes].filter(([key, { type }]) => !listed.has(key) && type !== 'added' && type !== 'unchanged');
  return [...items.map((item) => rowOf(item.object, item)), ...others.map(([, { object }]) => rowOf(object))];
}

function adviceOn(change: Change, updates: boolean): string | undefined {
  const { type, held } = change;
  const place = held ? `${held.file} or its entry` : 'the project';
  if (type === 'edited') return `your edit of ${place} is kept`;
  if (type === 'conflict') return `${place} is yours, and differs: edit it, or delete it to take the cluster's`;
  return isPending(change, updates) ? 'add --update to take this change' : undefined;
}

/** Clusters that agree on an object share a row. */
export function formatRows(byCluster: ReadonlyMap<string, readonly Row[]>, isSet: boolean): string {
  const shared = new Map<string, { row: Row; clusters: string[] }>();
  for (const [cluster, rows] of byCluster) {
    for (const row of rows)
      remembered(shared, JSON.stringify(row), () => ({ row, clusters: [] as string[] })).clusters.push(cluster);
  }
  const order = [...Object.keys(STATUSES), undefined];
  const nameOf = ({ namespace, name }: Row): string => [namespace, name].filter(Boolean).join('/');
  const titleOf = (row: Row): string => (isSet ? `${row.kind} ${nameOf(row)}` : '');
  const lines = [...shared.values()].sort(
    (a, b) => order.indexOf(a.row.status) - order.indexOf(b.row.status) || titleOf(a.row).localeCompare(titleOf(b.row)),
  );
  const hasChanges = lines.some(({ row }) => row.change && row.change !== 'added');
  const cells = (change: string, kind: string, name: string, clusters: string, ...rest: string[]): string[] => [
    ...(hasChanges ? [change] : []),
    kind,
    name,
    ...(isSet ? [clusters] : []),
    ...rest,
  ];
  const rows = lines.map(({ row, clusters }) => {
    const where = clusters.length === byCluster.size ? 'all' : firstFew(clusters);
    return cells(
      row.change ?? '',
      row.kind,
      nameOf(row),
      where,
      row.status ? STATUSES[row.status] : '',
      row.reason ?? '',
    );
  });
  return tableLines([cells('CHANGE', 'KIND', 'NAME', 'CLUSTERS', 'STATUS', 'WHY'), ...rows]).join('\n');
}
