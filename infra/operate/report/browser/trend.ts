import type { PageCluster, PageData } from './data.ts';
import { DAY_MS, formatMinute } from './data.ts';
import { box, type Child, count, element, heading, legend, note, table } from './dom.ts';
import { sum, type View, WORDS } from './view.ts';

interface Bar {
  label: string;
  /** From the bottom up. */
  values: number[];
  /** Clusters that have no complete scan behind this bar. */
  unknown?: number;
}

const TONES = ['bad', 'warn', 'quiet'];

export function trend(view: View): Child {
  if (view.source === 'requests') return requestTrend(view.data);
  const bars = daysOf(view.clusters);
  const { deny, flagged } = WORDS.scans;
  const [first, last] = [bars[0], bars.at(-1)].map((bar) => (bar?.values[0] ?? 0) + (bar?.values[1] ?? 0));
  const change = (last ?? 0) - (first ?? 0);
  const summary = change === 0 ? 'No change' : `${count(Math.abs(change))} ${change < 0 ? 'fewer' : 'more'} open`;
  return [
    heading('Findings over time', bars.length > 1 && note(`${summary} since ${bars[0]?.label}`)),
    chart('Findings by day', bars, [deny, flagged, 'excepted']),
    (view.namespace ?? view.policy) !== undefined && note('The trend counts every namespace and policy.'),
  ];
}

export function requestTrend({ log }: PageData): Child {
  if (!log) return undefined;
  const bars = log.periods.map(({ start, denied, flagged }) => ({
    label: formatMinute(start),
    values: [denied, flagged],
  }));
  return [
    heading('Denials over time', note(`The whole log, by ${log.period}`)),
    chart('Requests by period', bars, [WORDS.requests.deny, WORDS.requests.flagged]),
  ];
}

/** On a day without a scan, a cluster counts as it last was, so that a missed scan is not taken for progress. */
function daysOf(clusters: readonly PageCluster[]): Bar[] {
  const days = [...new Set(clusters.flatMap(({ scan }) => scan.history.map(({ day }) => day)))].sort();
  const bars: Bar[] = [];
  for (let time = Date.parse(days[0] ?? ''); time <= Date.parse(days.at(-1) ?? ''); time += DAY_MS) {
    const label = new Date(time).toISOString().slice(0, 10);
    const entries = clusters.map(({ scan }) => scan.history.findLast(({ day }) => day <= label));
    const { deny, warn, audit, excepted } = sum(entries);
    const unknown = entries.filter((entry) => entry?.status !== 'complete').length;
    bars.push({ label, values: [deny, warn + audit, excepted], unknown });
  }
  return bars;
}

function chart(title: string, bars: readonly Bar[], series: readonly string[]): Child {
  if (bars.length === 0) return note('There is no scan of these clusters.');
  const most = Math.max(...bars.map(({ values }) => values.reduce((total, value) => total + value)));
  const step = 10 ** Math.floor(Math.log10(Math.max(most, 10))) / 5;
  const top = Math.max(2, Math.ceil(most / step) * step);
  const columns = bars.map(({ label, values }) =>
    element(
      'div',
      { title: `${label}: ${values.map((value, index) => `${count(value)} ${series[index]}`).join(', ')}` },
      values.map((value, index) =>
        element('i', { class: `fill ${TONES[index]}`, style: `height: ${(100 * value) / top}%` }),
      ),
    ),
  );
  const spans = (name: string, texts: (string | undefined)[]): HTMLElement =>
    box(
      name,
      [...new Set(texts)].map((text) => element('span', {}, text)),
    );
  const hasUnknown = bars.some(({ unknown }) => unknown !== undefined);
  const rows = bars.map(({ label, values, unknown = 0 }) => [label, ...values, ...(hasUnknown ? [unknown] : [])]);
  return [
    element(
      'div',
      { class: 'chart', role: 'img', 'aria-label': `${title}. The table below has the figures.` },
      spans('scale', [count(top), count(top / 2), '0']),
      box('bars', columns),
      spans('dates', [bars[0]?.label, bars.at(-1)?.label]),
    ),
    legend(series.map((name, index) => element('span', {}, element('i', { class: `fill ${TONES[index]}` }), name))),
    element(
      'details',
      {},
      element('summary', {}, 'As a table'),
      table(title, ['from (UTC)', ...series, ...(hasUnknown ? ['clusters not fully scanned'] : [])], rows),
    ),
  ];
}
