import { AGES } from '../model/trend.ts';
import { count, formatMinute, formatSpan } from '../model/words.ts';
import { box, type Child, element, heading, legend, note, table } from './dom.ts';
import { lacksNamespaces, type View, WORDS } from './view.ts';

interface Bar {
  label: string;
  /** From the bottom up. */
  values: number[];
  /** Clusters that have no complete scan behind this bar. */
  unknown?: number;
}

const TONES = ['bad', 'warn', 'quiet'];

export function trend(view: View): Child {
  if (view.clusters.length === 0) return undefined;
  if (view.source === 'requests') return requestTrend(view);
  if (!view.trend) return ages(view);
  const { days, change } = view.trend;
  const bars = days.map(({ day, deny, warn, audit, excepted, unknown }) => ({
    label: day,
    values: [deny, warn + audit, excepted],
    unknown,
  }));
  const summary = change === 0 ? 'No change' : `${count(Math.abs(change))} ${change < 0 ? 'fewer' : 'more'} open`;
  return [
    heading('Findings over time', bars.length > 1 && note(`${summary} since ${bars[0]?.label}`)),
    chart('Findings by day', bars, [WORDS.scans.deny, WORDS.scans.flagged, 'excepted']),
    days.some(({ unknown }) => unknown > 0) &&
      note('A cluster counts as it last was, and before its first complete scan as it was then.'),
  ];
}

function ages(view: View): Child {
  return [
    heading('Open findings, by age'),
    box(
      'figures',
      AGES.map(({ label }, index) => element('p', {}, element('b', {}, count(view.ages[index] ?? 0)), label)),
    ),
    note('Scans keep the counts of earlier days only for whole clusters, so this part has no trend.'),
  ];
}

export function requestTrend(view: View): Child {
  const { data, periods } = view;
  if (!data.log || periods.length === 0 || lacksNamespaces(view)) return undefined;
  const bars = periods.map(({ start, denied, flagged }) => ({ label: formatMinute(start), values: [denied, flagged] }));
  return [
    heading('Denials over time', note(`Each bar is ${formatSpan(data.log.periodMs / 1000)}`)),
    chart('Requests by period', bars, [WORDS.requests.deny, WORDS.requests.flagged]),
  ];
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
