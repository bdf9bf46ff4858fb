// The report's tables, in the words that the text and the page share.

import { openIn, POLICY_COUNTS } from './model/counts.ts';
import { EXPIRING_DAYS } from './model/data.ts';
import { count, formatMinute, formatSpan } from './model/words.ts';
import type { Report } from './report.ts';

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

function readinessTable({ clusters, findings, from, departed }: Report): Table {
  const logged = from ? ['decisions', 'denied', 'would deny'] : [];
  return {
    title: 'Ready for deny?',
    columns: ['cluster', 'enforcement', 'readiness', ...(findings ? ['open findings'] : []), ...logged, 'why'],
    rows: clusters.map(({ name, enforcement = '', readiness, findings, decisions, denied, wouldDeny, why }) => [
      name,
      enforcement,
      { text: readiness === 'no evidence' ? 'unknown' : readiness, tone: TONES[readiness] },
      ...(findings ? [openIn(findings)] : []),
      ...(from ? [decisions, denied, wouldDeny] : []),
      why.join('; '),
    ]),
    note:
      departed.length > 0 ? `Left out, since the fleet file no longer has them: ${departed.join(', ')}.` : undefined,
  };
}

function policyTable({ clusters }: Report): Table {
  const rows = clusters.flatMap(({ name, policies }) =>
    policies
      .filter((counts) => POLICY_COUNTS.some((key) => key !== 'evaluated' && counts[key] > 0))
      .map((counts) => [name, counts.name, ...POLICY_COUNTS.map((key) => counts[key])]),
  );
  const note = rows.length === 0 ? 'No policy found anything.' : undefined;
  return { title: 'Clusters against policies', columns: ['cluster', 'policy', ...POLICY_COUNTS], rows, note };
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

function exceptionTable({ exceptions, hasProject, findings: found }: Report): Table {
  const legend = `Expiring: within ${EXPIRING_DAYS} days. Unused: it excused nothing in what was read.`;
  const known = exceptions.length > 0 ? legend : 'There are none.';
  return {
    title: 'Exceptions',
    columns: ['exception', 'policy', 'owner', 'expires', 'uses', ...(found ? ['findings'] : []), 'status'],
    rows: exceptions.map(({ name, policy, owner = '', expires = '', uses, findings = 0, notes }) => [
      name,
      policy,
      owner,
      expires,
      uses,
      ...(found ? [findings] : []),
      { text: notes.join(', '), tone: notes.includes('expired') || notes.includes('removed') ? 'bad' : 'warn' },
    ]),
    note: hasProject ? known : 'Give --project to see which are unused, expiring or expired.',
  };
}

export function totalsOf({ totals }: Report): [label: string, count: number][] {
  const all: [string, number | undefined][] = [
    ['decisions', totals.decisions],
    ['denied', totals.denied],
    ['flagged under warn or audit', totals.flagged],
    ['calls rejected', totals.rejected],
    ['faults', totals.faults],
  ];
  return all.filter((total): total is [string, number] => total[1] !== undefined);
}

export function textOf(cell: Cell): string {
  return typeof cell === 'number' ? count(cell) : typeof cell === 'string' ? cell : cell.text;
}
