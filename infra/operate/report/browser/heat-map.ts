// Clusters against policies, the worst first. It is one stop for the Tab key, and the arrow keys move within it.

import { downloadFindings } from './csv.ts';
import type { Counts, PageCluster } from './data.ts';
import { box, button, type Child, count, element, legend, note } from './dom.ts';
import { hasErrors, isKnown, openIn, openPlace, sum, totalIn, type View, WORDS } from './view.ts';

const SHADES = 4;
const SHORT = new Intl.NumberFormat('en-US', { notation: 'compact', maximumFractionDigits: 0 });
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

export function heatMap(view: View): Child {
  const { cells, source, data } = view;
  const rows = [...cells.values()];
  // A cluster that may hold more than it shows must not sink among the clean ones.
  const clusters = worstFirst(view.clusters, (cluster) => totalIn(view, cluster)).sort(
    (a, b) => Number(isKnown(view, a)) - Number(isKnown(view, b)),
  );
  const policies = worstFirst(
    data.policies.map(({ name }) => name).filter((name) => rows.some((row) => row.has(name))),
    (name) => sum(rows.map((row) => row.get(name))),
  );
  const most = rows.reduce((known, row) => Math.max(known, ...[...row.values()].map(openIn)), 1);
  const head = element(
    'tr',
    {},
    element('th', { scope: 'col', tabindex: 0, 'aria-label': 'All clusters and policies' }, 'Cluster'),
    policies.map((name) => element('th', { scope: 'col', title: name }, element('span', {}, name))),
  );
  const body = clusters.map((cluster) => {
    const marks = policies.map((policy) => {
      const { kind, sign, meaning } = lookOf(view, cluster, policy, most);
      const label = `${cluster.name}, ${policy}: ${meaning}`;
      return element('td', { class: kind, title: label, 'aria-label': label }, sign);
    });
    const doubt = !isKnown(view, cluster) && element('em', {}, source === 'scans' ? cluster.scan.status : 'silent');
    const name = element('div', {}, element('span', {}, cluster.name), doubt);
    return element('tr', {}, element('th', { scope: 'row', title: cluster.name }, name), marks);
  });
  const grid = element(
    'table',
    { role: 'grid', 'aria-labelledby': 'map-title', class: policies.length <= FEW_POLICIES ? 'map few' : 'map' },
    element('thead', {}, head),
    element('tbody', {}, body),
  );
  operate(grid, (row, column) => openPlace({ cluster: clusters[row - 1]?.name, policy: policies[column - 1] }));
  const words = WORDS[source];
  const looks: Look[] = [
    { kind: 'deny shade-3', sign: '8', meaning: `open, with some ${words.deny}` },
    { kind: 'flagged', sign: '8', meaning: words.flagged },
    ...Object.values(LOOKS),
  ];
  return [
    box(
      'heading',
      element('h2', { id: 'map-title' }, 'Clusters against policies'),
      data.hasScans &&
        box(
          'actions',
          button(`List ${count(view.findings.length, 'finding')}`, () => openPlace({}), { id: 'list' }),
          button('Export CSV', () => downloadFindings(view, view.clusters, view.findings), { id: 'export' }),
        ),
    ),
    legend(
      looks.map(({ kind, sign, meaning }) =>
        element('span', {}, element('i', { class: `mark ${kind}` }, sign), meaning),
      ),
    ),
    source === 'requests' && view.namespace !== undefined && note('Requests are counted across all namespaces.'),
    box('scroll', grid),
    element(
      'p',
      { class: 'note hint' },
      'Click a cell, a cluster or a policy to open it, or use the arrow keys and Enter.',
    ),
  ];
}

function worstFirst<T>(items: readonly T[], countsOf: (item: T) => Counts): T[] {
  return items
    .map((item) => ({ item, counts: countsOf(item) }))
    .sort((a, b) => b.counts.deny - a.counts.deny || openIn(b.counts) - openIn(a.counts))
    .map(({ item }) => item);
}

function lookOf(view: View, cluster: PageCluster, policy: string, most: number): Look {
  const counts = view.cells.get(cluster.name)?.get(policy);
  const open = counts ? openIn(counts) : 0;
  if (counts && open > 0) {
    const { noun, deny } = WORDS[view.source];
    // On a linear scale, one crowded cell would leave all the others pale.
    const shade = Math.ceil((SHADES * Math.log(open + 1)) / Math.log(most + 1));
    return {
      kind: counts.deny > 0 ? `deny shade-${Math.min(shade, SHADES)}` : 'flagged',
      sign: SHORT.format(open),
      meaning: `${count(open, `open ${noun}`)}, ${count(counts.deny)} ${deny}`,
    };
  }
  if (!isKnown(view, cluster)) return LOOKS.unknown;
  if (hasErrors(view, cluster, policy))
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
    cell.focus();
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
