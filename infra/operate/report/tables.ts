// The report's tables, in the words that the text and the page share.

import { plural } from '../../terminal/words.ts';
import { REQUEST_COUNTS } from './browser/data.ts';
import { type ClusterReport, EXPIRING_DAYS, type Report } from './report.ts';

export type Tone = 'good' | 'bad' | 'warn';
export type Cell = string | number | { text: string; tone?: Tone };

export interface Table {
  title: string;
  columns: string[];
  rows: Cell[][];
  /** Said under the table, or in its place when it has no rows. */
  note?: string;
}

const TONES = { enforcing: undefined, ready: 'good', 'not ready': 'bad', 'no evidence': 'warn' } as const;
const UNITS = { day: 86_400, hour: 3600, minute: 60, second: 1 };

export function formatNumber(value: number): string {
  return value.toLocaleString('en-US', { maximumFractionDigits: 2 });
}

export function formatSpan(seconds: number): string {
  const [unit, size] = Object.entries(UNITS).find(([, each]) => seconds >= each) ?? ['second', 1];
  return plural(Math.floor(seconds / size), unit);
}

export function formatMinute(time: string): string {
  return time.slice(0, 16).replace('T', ' ');
}

type Part = 'readiness' | 'policies' | 'timeline' | 'latency' | 'exceptions';

export function tablesOf(report: Report): Record<Part, Table> & { offenders: Table[] } {
  return {
    readiness: readinessTable(report),
    policies: policyTable(report),
    timeline: timelineTable(report),
    offenders: offenderTables(report),
    latency: latencyTable(report),
    exceptions: exceptionTable(report),
  };
}

function readinessTable({ clusters }: Report): Table {
  return {
    title: 'Ready for deny?',
    columns: ['cluster', 'enforcement', 'readiness', 'decisions', 'denied', 'would deny', 'why'],
    rows: clusters.map((cluster) => {
      const { name, enforcement = '', readiness, decisions, denied, wouldDeny } = cluster;
      return [
        name,
        enforcement,
        { text: readiness, tone: TONES[readiness] },
        decisions,
        denied,
        wouldDeny,
        why(cluster),
      ];
    }),
  };
}

function why({ readiness, blockers, drift, wouldMutate, evidence }: ClusterReport): string {
  return [
    readiness === 'ready' && `${plural(evidence.reviews, 'review')} over ${formatSpan(evidence.seconds)}`,
    readiness === 'no evidence' && 'no validating review in these logs',
    readiness !== 'enforcing' && blockers.join(', '),
    drift > 0 && `${plural(drift, 'review')} with a stale configuration: apply "pratique manifests" again`,
    readiness !== 'enforcing' && wouldMutate > 0 && `${plural(wouldMutate, 'object')} would be mutated`,
  ]
    .filter(Boolean)
    .join('; ');
}

function policyTable({ clusters }: Report): Table {
  const rows = clusters.flatMap(({ name, policies }) =>
    policies
      .filter((counts) => REQUEST_COUNTS.some((key) => key !== 'evaluated' && counts[key] > 0))
      .map((counts) => [name, counts.name, ...REQUEST_COUNTS.map((key) => counts[key])]),
  );
  const note = rows.length === 0 ? 'No policy found anything.' : undefined;
  return { title: 'Clusters against policies', columns: ['cluster', 'policy', ...REQUEST_COUNTS], rows, note };
}

function timelineTable({ timeline }: Report): Table {
  const periods = timeline.periods.filter(({ denied, flagged }) => denied + flagged > 0);
  return {
    title: `Denials over time, by ${formatSpan(timeline.periodSeconds)}`,
    columns: ['from (UTC)', 'decisions', 'denied', 'flagged'],
    rows: periods.map(({ start, decisions, denied, flagged }) => [formatMinute(start), decisions, denied, flagged]),
    note: periods.length === 0 ? 'Nothing was denied or flagged.' : undefined,
  };
}

function offenderTables({ offenders }: Report): Table[] {
  const note = offenders.exact ? undefined : 'There were too many to count exactly: these are lower bounds.';
  return (['users', 'namespaces', 'objects'] as const)
    .filter((kind) => offenders[kind].length > 0)
    .map((kind) => ({
      title: `Top offenders: ${kind}`,
      columns: [kind.slice(0, -1), 'requests'],
      rows: offenders[kind].map(({ name, requests }) => [name, requests]),
      note,
    }));
}

function latencyTable({ latency }: Report): Table {
  return {
    title: 'Latency in the handler (ms)',
    columns: ['function', 'decisions', 'p50', 'p90', 'p99', 'max'],
    rows: latency.map(({ phase, decisions, p50Ms, p90Ms, p99Ms, maxMs }) => [
      phase,
      decisions,
      p50Ms,
      p90Ms,
      p99Ms,
      maxMs,
    ]),
  };
}

function exceptionTable({ exceptions, hasProject }: Report): Table {
  const legend = `Expiring: within ${EXPIRING_DAYS} days. Unused: it excused nothing in these logs.`;
  const known = exceptions.length > 0 ? legend : 'There are none.';
  return {
    title: 'Exceptions',
    columns: ['exception', 'policy', 'owner', 'expires', 'uses', 'status'],
    rows: exceptions.map(({ name, policy, owner = '', expires = '', uses, notes }) => [
      name,
      policy,
      owner,
      expires,
      uses,
      { text: notes.join(', '), tone: notes.includes('expired') ? 'bad' : 'warn' },
    ]),
    note: hasProject ? known : 'Give --project to see which are unused or expiring.',
  };
}

export function totalsOf({ totals }: Report): [label: string, count: number][] {
  return [
    ['decisions', totals.decisions],
    ['denied', totals.denied],
    ['flagged under warn or audit', totals.flagged],
    ['calls rejected', totals.rejected],
    ['faults', totals.faults],
  ];
}

export function textOf(cell: Cell): string {
  return typeof cell === 'number' ? formatNumber(cell) : typeof cell === 'string' ? cell : cell.text;
}
