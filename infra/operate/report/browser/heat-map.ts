// Clusters against policies, the worst first. It is one stop for the Tab key, and the arrow keys move within it.

import { openIn, sum } from '../model/counts.ts';
import type { Counts } from '../model/data.ts';
import type { ClusterFigures } from '../model/figures.ts';
import { count } from '../model/words.ts';
import { box, button, type Child, element, heading, legend, note, reveal } from './dom.ts';
import { downloadCsv } from './download.ts';
import { lacksNamespaces, openPlace, type View, WORDS } from './view.ts';

const SHADES = 4;
/** As many columns as can be read on a sheet of paper. */
const POLICIES_A_SHEET = 24;
/** Up to this many columns, there is room to write their names across. */
const FEW_POLICIES = 8;

interface Look {
  kind: string;
  sign: string;
  meaning: string;
}

const LOOKS = {
  excepted: { kind: 'excepted', sign: 'E', meaning: 'only under exceptions' },
  clean: { kind: 'clean', sign: '✓', meaning: 'clean' },
  unknown: { kind: 'unknown', sign: '?', meaning: 'unknown' },
  absent: { kind: 'absent', sign: '–', meaning: 'not evaluated' },
};

interface Row {
  figures: ClusterFigures;
  /** By policy. One that judged nothing here is absent. */
  cells: ReadonlyMap<string, Counts>;
  /** Why finding nothing here does not mean that there is nothing. */
  doubt?: string;
}

interface Grid {
  rows: Row[];
  policies: string[];
  /** The most that is open in one cell. */
  most: number;
}

export function heatMap(view: View): Child {
  if (view.clusters.length === 0 || (view.source === 'requests' && lacksNamespaces(view))) return undefined;
  const grid = gridOf(view);
  const { rows, policies } = grid;
  const map = tableOf(view, grid, policies);
  map.setAttribute('role', 'grid');
  map.setAttribute('aria-labelledby', 'map-title');
  operate(map, (row, column) =>
    openPlace({ cluster: rows[row - 1]?.figures.cluster.name, policy: policies[column - 1] }),
  );
  const listed =
    view.source === 'scans'
      ? count(view.findings.length, 'finding')
      : count(
          view.requestRows.reduce((total, row) => total + row.count, 0),
          'request',
        );
  return [
    box(
      'heading',
      element('h2', { id: 'map-title' }, 'Clusters against policies'),
      box(
        'actions',
        button(`List ${listed}`, () => openPlace({}), { id: 'list' }),
        button('Export CSV', () => downloadCsv(view), { id: 'export' }),
      ),
    ),
    legendOf(view),
    box('scroll', map),
    element(
      'p',
      { class: 'note hint' },
      'Click a cell, a cluster or a policy to open it, or use the arrow keys and Enter.',
    ),
  ];
}

/** Paper cannot scroll, so it gets a table for each sheet's worth of policies. */
export function heatMapOnPaper(view: View): Child {
  if (view.clusters.length === 0 || (view.source === 'requests' && lacksNamespaces(view))) return undefined;
  const grid = gridOf(view);
  const sheets = Array.from({ length: Math.ceil(grid.policies.length / POLICIES_A_SHEET) }, (_, index) =>
    tableOf(view, grid, grid.policies.slice(index * POLICIES_A_SHEET, (index + 1) * POLICIES_A_SHEET)),
  );
  return [heading('Clusters against policies'), legendOf(view), sheets];
}

function gridOf({ clusters, source, data, filters }: View): Grid {
  const all = clusters.map((figures): Row => {
    const { status } = figures.cluster.scan;
    if (source === 'scans')
      return { figures, cells: figures.foundBy, doubt: status === 'complete' ? undefined : status };
    const cells = [...figures.requestsBy].map(
      ([policy, { denied, warned, audited, excepted }]) =>
        [policy, { deny: denied, warn: warned, audit: audited, excepted }] as const,
    );
    return { figures, cells: new Map(cells), doubt: figures.cluster.log || cells.length > 0 ? undefined : 'silent' };
  });
  // A cluster that may hold more than it shows must not sink among the clean ones.
  const rows = worstFirst(all, ({ cells }) => sum(cells.values())).sort((a, b) => Number(!a.doubt) - Number(!b.doubt));
  const names = data.policies.map(({ name }) => name);
  return {
    rows,
    policies: worstFirst(
      names.filter((name) => name === filters.policy || rows.some(({ cells }) => cells.has(name))),
      (name) => sum(rows.map(({ cells }) => cells.get(name))),
    ),
    most: rows.reduce((known, { cells }) => Math.max(known, ...[...cells.values()].map(openIn)), 1),
  };
}

function tableOf(view: View, { rows, most }: Grid, policies: readonly string[]): HTMLTableElement {
  const head = element(
    'tr',
    {},
    element('th', { scope: 'col', tabindex: 0, 'aria-label': 'All clusters and policies' }, 'Cluster'),
    policies.map((name) => element('th', { scope: 'col', title: name }, element('span', {}, name))),
  );
  const body = rows.map((row) => {
    const { name } = row.figures.cluster;
    const marks = policies.map((policy) => {
      const { kind, sign, meaning } = lookOf(view, row, policy, most);
      const label = `${name}, ${policy}: ${meaning}`;
      return element('td', { class: kind, title: label, 'aria-label': label }, sign);
    });
    const title = element('div', {}, element('span', {}, name), row.doubt && element('em', {}, row.doubt));
    return element('tr', {}, element('th', { scope: 'row', title: name }, title), marks);
  });
  return element(
    'table',
    { class: policies.length <= FEW_POLICIES ? 'map few' : 'map' },
    element('thead', {}, head),
    element('tbody', {}, body),
  );
}

function legendOf({ source }: View): Child {
  const looks: Look[] = [
    { kind: 'deny shade-3', sign: '8', meaning: `open, with some ${WORDS[source].deny}` },
    { kind: 'flagged', sign: '8', meaning: WORDS.scans.flagged },
    ...Object.values(LOOKS),
  ];
  return [
    legend(
      looks.map(({ kind, sign, meaning }) =>
        element('span', {}, element('i', { class: `mark ${kind}` }, sign), meaning),
      ),
    ),
    source === 'requests' &&
      note('A request that broke several policies is in the column of each, and once in the totals.'),
  ];
}

function worstFirst<T>(items: readonly T[], countsOf: (item: T) => Counts): T[] {
  return items
    .map((item) => ({ item, counts: countsOf(item) }))
    .sort((a, b) => b.counts.deny - a.counts.deny || openIn(b.counts) - openIn(a.counts))
    .map(({ item }) => item);
}

function lookOf({ source }: View, { figures, cells, doubt }: Row, policy: string, most: number): Look {
  const counts = cells.get(policy);
  const open = counts ? openIn(counts) : 0;
  if (counts && open > 0) {
    const { noun, deny } = WORDS[source];
    // On a linear scale, one crowded cell would leave all the others pale.
    const shade = Math.ceil((SHADES * Math.log(open + 1)) / Math.log(most + 1));
    return {
      kind: counts.deny > 0 ? `deny shade-${Math.min(shade, SHADES)}` : 'flagged',
      sign: count(open),
      meaning: `${count(open, noun)}, ${count(counts.deny)} ${deny}`,
    };
  }
  if (doubt) return { ...LOOKS.unknown, meaning: `unknown, ${doubt}` };
  if (source === 'requests' && figures.requestsBy.get(policy)?.errors)
    return { ...LOOKS.unknown, meaning: 'unknown, since it failed on some requests' };
  if (!counts) return LOOKS.absent;
  return counts.excepted > 0 ? LOOKS.excepted : LOOKS.clean;
}

function operate(grid: HTMLTableElement, open: (row: number, column: number) => void): void {
  const placeOf = ({ target }: Event): [row: number, column: number] | undefined => {
    const cell = (target as Element).closest<HTMLTableCellElement>('td, th');
    return cell ? [(cell.parentElement as HTMLTableRowElement).rowIndex, cell.cellIndex] : undefined;
  };
  const focus = (row: number, column: number): void => {
    const within = (index: number, { length }: { length: number }): number => Math.max(0, Math.min(index, length - 1));
    const { cells } = grid.rows[within(row, grid.rows)] as HTMLTableRowElement;
    const before = grid.querySelector('[tabindex]');
    const cell = cells[within(column, cells)] as HTMLElement;
    cell.tabIndex = 0;
    cell.focus({ preventScroll: true });
    const corner = grid.rows[0]?.cells[0] as HTMLElement;
    const scroller = grid.parentElement as HTMLElement;
    reveal(cell, scroller, row > 0 ? corner.offsetHeight : 0, column > 0 ? corner.offsetWidth : 0);
    if (before !== cell) before?.removeAttribute('tabindex');
  };
  grid.addEventListener('click', (event) => {
    const place = placeOf(event);
    if (!place) return;
    focus(...place);
    open(...place);
  });
  grid.addEventListener('keydown', (event) => {
    const [row, column] = placeOf(event) ?? [0, 0];
    const moves: Record<string, [number, number]> = {
      ArrowUp: [row - 1, column],
      ArrowDown: [row + 1, column],
      ArrowLeft: [row, column - 1],
      ArrowRight: [row, column + 1],
      PageUp: [row - 10, column],
      PageDown: [row + 10, column],
      Home: [row, 0],
      End: [row, Number.POSITIVE_INFINITY],
    };
    const move = moves[event.key];
    if (event.altKey || event.metaKey || !(move || event.key === 'Enter' || event.key === ' ')) return;
    event.preventDefault();
    if (move) focus(...move);
    else open(row, column);
  });
}
