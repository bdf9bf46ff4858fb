import type { ReportData } from '../model/data.ts';
import { box, button, type Child, element } from './dom.ts';
import { choose, chosen, chosenKeys, LABEL_PREFIX } from './view.ts';

type Choice = readonly [value: string, text: string];

/** A list that sets one key of the URL. Its first entry leaves the key out. */
export function picker(key: string, label: string, choices: readonly Choice[], unset = 'All'): HTMLElement {
  const current = chosen(key);
  // A link may name what this page does not hold, and the reader must see that it is filtered by it.
  const isStray = current !== undefined && !choices.some(([value]) => value === current);
  const all = isStray ? [...choices, [current, current] as const] : choices;
  const options = all.map(([value, text]) => element('option', { value, selected: value === current }, text));
  const attributes = { id: `pick-${key}`, class: current !== undefined && 'set' };
  const select = element('select', attributes, element('option', { value: '' }, unset), options);
  select.addEventListener('change', () => choose({ [key]: select.selectedIndex === 0 ? undefined : select.value }));
  return box('picker', element('label', { for: select.id }, label), select);
}

export function filters(data: ReportData): Child {
  const labels = data.clusters.flatMap((cluster) => Object.entries(cluster.labels));
  const named = chosenKeys().flatMap((key) => (key.startsWith(LABEL_PREFIX) ? key.slice(LABEL_PREFIX.length) : []));
  const namespaces = distinct([...data.findings, ...data.requests].map(({ namespace }) => namespace));
  const filterKeys = (): string[] => chosenKeys().filter((key) => key !== 'source');
  const clear = (): void => choose(Object.fromEntries(filterKeys().map((key) => [key, undefined])));
  return [
    data.hasScans && data.log && picker('source', 'Show', [['requests', 'Requests in the log']], 'Stored objects'),
    distinct([...labels.map(([key]) => key), ...named]).map(([key]) =>
      picker(LABEL_PREFIX + key, key, distinct(labels.map(([each, value]) => (each === key ? value : undefined)))),
    ),
    picker('cluster', 'Cluster', distinct(data.clusters.map(({ name }) => name))),
    picker('namespace', 'Namespace', namespaces),
    picker('policy', 'Policy', distinct(data.policies.map(({ name }) => name))),
    button('Clear filters', clear, { id: 'clear', class: 'plain' }),
  ];
}

function distinct(values: readonly (string | undefined)[]): Choice[] {
  return [...new Set(values)]
    .filter((value) => value !== undefined)
    .sort()
    .map((value) => [value, value]);
}
