// What the reader has chosen. It is all in the URL's fragment, so that a link shows another reader the same.

import type { Filters } from '../model/counts.ts';
import type { ReportData } from '../model/data.ts';
import { type Figures, figuresOf } from '../model/figures.ts';

export function chosen(key: string): string | undefined {
  return new URLSearchParams(location.hash.slice(1)).get(key) ?? undefined;
}

export function chosenKeys(): string[] {
  return [...new URLSearchParams(location.hash.slice(1)).keys()];
}

/** A key that is given `undefined` is removed. */
export function choose(changes: Record<string, string | undefined>, step: 'new' | 'panel' | 'same' = 'new'): void {
  const choices = new URLSearchParams(location.hash.slice(1));
  for (const [key, value] of Object.entries(changes)) {
    if (value === undefined) choices.delete(key);
    else choices.set(key, value);
  }
  // Setting the fragment itself would scroll to the top whenever it becomes empty.
  history[step === 'same' ? 'replaceState' : 'pushState'](step, '', `#${choices}`);
  dispatchEvent(new PopStateEvent('popstate'));
}

/** The cell, row, column or exception that is open. With no part, it is the whole map. */
export type Place = Pick<Filters, 'cluster' | 'policy' | 'exception'>;

export const PLACE_KEYS = ['open', 'open.cluster', 'open.policy', 'open.exception'];

export function openPlace({ cluster, policy, exception }: Place): void {
  choose({ open: 'findings', 'open.cluster': cluster, 'open.policy': policy, 'open.exception': exception }, 'panel');
}

/** It leaves no step in the history, from which Back would open the panel again. */
export function closePlace(): void {
  if (history.state === 'panel') history.back();
  else choose(Object.fromEntries(PLACE_KEYS.map((key) => [key, undefined])), 'same');
}

export function openedPlace(): Place | undefined {
  if (!chosen('open')) return undefined;
  return { cluster: chosen('open.cluster'), policy: chosen('open.policy'), exception: chosen('open.exception') };
}

export const LABEL_PREFIX = 'label.';

export interface View extends Figures {
  /** Whether the map and the lists show the findings of scans, or the requests in the log. */
  source: 'scans' | 'requests';
}

export function viewOf(data: ReportData, place: Place = {}): View {
  const labels = chosenKeys()
    .filter((key) => key.startsWith(LABEL_PREFIX))
    .map((key) => [key.slice(LABEL_PREFIX.length), chosen(key)]);
  const filters = {
    cluster: place.cluster ?? chosen('cluster'),
    labels: Object.fromEntries(labels),
    namespace: chosen('namespace'),
    policy: place.policy ?? chosen('policy'),
    exception: place.exception,
  };
  const source = !data.hasScans || (data.log && chosen('source') === 'requests') ? 'requests' : 'scans';
  return { ...figuresOf(data, filters), source };
}

/** Whether the filter by namespace cannot be applied to the log. */
export function lacksNamespaces({ data, filters }: View): boolean {
  return filters.namespace !== undefined && data.log?.isByNamespace === false;
}

/** The words for each source's counts. */
export const WORDS = {
  scans: { noun: 'open finding', deny: 'refused under deny', flagged: 'warn or audit only' },
  requests: { noun: 'request', deny: 'denied', flagged: 'let through under warn or audit' },
} as const;
