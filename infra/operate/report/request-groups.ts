// The log's requests, counted by where they were made and how they fared, in memory that does not grow with the log.

import { remembered } from '../../../lib/support/remembered.ts';
import type { RequestGroup, RequestKind } from './model/data.ts';

const MAX_GROUPS = 60_000;

interface Group {
  cluster: string;
  namespace: string | undefined;
  kind: RequestKind & { id: number };
  count: number;
  /** The counts of consecutive periods. Maps would add 50 MB to the peak on a large log. */
  periods?: { first: number; counts: number[] };
}

export class RequestGroups {
  /** False once there are too many groups. Each cluster's namespaces are then counted together, and still exactly. */
  isByNamespace = true;
  readonly #kinds = new Map<string, Group['kind']>();
  #groups = new Map<string, Group>();
  #periodMs = 0;

  /** `periodMs` is a multiple of what it was the last time. */
  add(cluster: string, namespace: string | undefined, kind: RequestKind, time: number, periodMs: number): void {
    if (periodMs !== this.#periodMs) this.#widen(periodMs);
    const known = remembered(this.#kinds, JSON.stringify(kind), () => ({ ...kind, id: this.#kinds.size }));
    const group = this.#groupOf(cluster, this.isByNamespace ? namespace : undefined, known);
    group.count++;
    if (kind.denied || kind.marks.some(({ found }) => found)) addTo(group, Math.floor(time / periodMs), 1);
    if (this.isByNamespace && this.#groups.size > MAX_GROUPS) this.#mergeNamespaces();
  }

  list(): RequestGroup[] {
    return [...this.#groups.values()].map(({ kind: { id: _, ...kind }, periods, ...group }) => ({
      ...group,
      ...kind,
      periods: periods && entriesOf(periods),
    }));
  }

  #groupOf(cluster: string, namespace: string | undefined, kind: Group['kind']): Group {
    const key = JSON.stringify([kind.id, cluster, namespace]);
    return remembered(this.#groups, key, () => ({ cluster, namespace, kind, count: 0 }));
  }

  #widen(periodMs: number): void {
    for (const group of this.#groups.values()) {
      const narrow = entriesOf(group.periods);
      group.periods = undefined;
      for (const [period, count] of narrow) addTo(group, Math.floor((period * this.#periodMs) / periodMs), count);
    }
    this.#periodMs = periodMs;
  }

  #mergeNamespaces(): void {
    const apart = this.#groups;
    this.#groups = new Map();
    this.isByNamespace = false;
    for (const { cluster, kind, count, periods } of apart.values()) {
      const group = this.#groupOf(cluster, undefined, kind);
      group.count += count;
      for (const [period, inPeriod] of entriesOf(periods)) addTo(group, period, inPeriod);
    }
  }
}

function addTo(group: Group, period: number, count: number): void {
  group.periods ??= { first: period, counts: [0] };
  const { periods } = group;
  for (; periods.first > period; periods.first--) periods.counts.unshift(0);
  const index = period - periods.first;
  while (periods.counts.length <= index) periods.counts.push(0);
  periods.counts[index] = (periods.counts[index] as number) + count;
}

function entriesOf(periods: Group['periods']): [period: number, count: number][] {
  return (periods?.counts ?? []).flatMap((count, index) => (count > 0 ? [[(periods?.first ?? 0) + index, count]] : []));
}
