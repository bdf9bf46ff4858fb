// The report as `-o json` prints it, which the text's tables show.

import type { Period, TopCounter } from './counters.ts';
import type { PolicyCounts, RequestCounts } from './model/counts.ts';
import type { Counts, ExceptionScope, ScanData } from './model/data.ts';
import type { ClusterFigures, ExceptionFigures, Figures } from './model/figures.ts';
import type { Readiness } from './model/readiness.ts';
import type { Tally } from './tally.ts';

export interface ClusterReport
  extends Pick<RequestCounts, 'decisions' | 'denied' | 'wouldDeny' | 'wouldMutate' | 'drift'> {
  name: string;
  enforcement?: string;
  /** `no evidence` is what the page and the text call unknown. */
  readiness: Exclude<Readiness, 'unknown'> | 'no evidence';
  why: string[];
  /** The policies that would refuse something under deny. */
  blockers: string[];
  /** The validating reviews that readiness rests on, and the time that they span. */
  evidence: { reviews: number; seconds: number };
  policies: (PolicyCounts & { name: string })[];
  /** These two are there when scans were read. */
  scan?: Pick<ScanData, 'status' | 'causes' | 'time'>;
  findings?: Counts;
}

interface ExceptionReport {
  name: string;
  policy: string;
  owner?: string;
  expires?: string;
  scope?: ExceptionScope;
  /** The requests and the stored findings that it excused. */
  uses: number;
  findings?: number;
  notes: ('removed' | 'expired' | 'expiring' | 'unused')[];
}

export interface Report {
  /** Whose namespaces it is narrowed to. */
  audience?: string;
  /** Of the log. Absent where it has no decision. */
  from?: string;
  to?: string;
  /** A call that got no decision has no namespace, so a narrowed report does not count those. */
  totals: Period & { rejected?: number; faults?: number };
  findings?: Counts;
  clusters: ClusterReport[];
  departed: string[];
  timeline: { periodSeconds: number; periods: (Period & { start: string })[] };
  /** Unless `exact`, the counts are lower bounds. */
  offenders: Record<'users' | 'namespaces' | 'objects', { name: string; requests: number }[]> & { exact: boolean };
  latency: { phase: string; decisions: number; p50Ms: number; p90Ms: number; p99Ms: number; maxMs: number }[];
  /** Without a project, only the exceptions that were used are known. */
  hasProject: boolean;
  exceptions: ExceptionReport[];
}

/** `tally` adds what no filter applies to: the offenders, the latency and the calls that failed. */
export function toReport(figures: Figures, tally: Tally, topCount: number): Report {
  const { timeline, offenders, failures } = tally;
  const { audience, hasScans, hasProject, departed } = figures.data;
  const { decisions, denied, flagged } = figures.requests;
  const top = (counter: TopCounter): Report['offenders']['users'] =>
    counter.top(topCount).map(([name, requests]) => ({ name, requests }));
  return {
    audience,
    ...(!tally.isEmpty && { from: new Date(timeline.first).toISOString(), to: new Date(timeline.last).toISOString() }),
    totals: { decisions, denied, flagged, ...(!audience && { rejected: failures.rejected, faults: failures.fault }) },
    findings: hasScans ? figures.found : undefined,
    clusters: figures.clusters.map((cluster) => clusterReport(cluster, hasScans)),
    departed,
    timeline: { periodSeconds: timeline.periodMs / 1000, periods: timeline.list() },
    offenders: {
      users: top(offenders.users),
      namespaces: top(offenders.namespaces),
      objects: top(offenders.objects),
      exact: Object.values(offenders).every(({ exact }) => exact),
    },
    latency: sorted(tally.latency).map(([phase, times]) => ({
      phase,
      decisions: times.count,
      p50Ms: times.percentile(50),
      p90Ms: times.percentile(90),
      p99Ms: times.percentile(99),
      maxMs: times.max,
    })),
    hasProject,
    exceptions: figures.exceptions
      .map((exception) => exceptionReport(exception, hasScans))
      .sort((a, b) => (a.name < b.name ? -1 : 1)),
  };
}

function clusterReport(figures: ClusterFigures, hasScans: boolean): ClusterReport {
  const { cluster, readiness, why, found, blockers } = figures;
  const { decisions, denied, wouldDeny, wouldMutate, drift, reviews } = figures.requests;
  const { status, causes, time } = cluster.scan;
  return {
    name: cluster.name,
    enforcement: cluster.enforcement,
    readiness: readiness === 'unknown' ? 'no evidence' : readiness,
    why,
    decisions,
    denied,
    wouldDeny,
    blockers: blockers.toSorted(),
    wouldMutate,
    drift,
    evidence: { reviews, seconds: cluster.log?.seconds ?? 0 },
    policies: sorted(figures.requestsBy).map(([name, counts]) => ({ name, ...counts })),
    ...(hasScans && { scan: { status, causes, time }, findings: found }),
  };
}

function exceptionReport(figures: ExceptionFigures, hasScans: boolean): ExceptionReport {
  const { name, policies, owner, expires, scope, status, requests, findings, reopened } = figures;
  const notes: ExceptionReport['notes'] = status && status !== 'later' ? [status] : [];
  // Of one that others share, a narrowed report cannot tell.
  if (requests + findings + reopened === 0 && !scope?.isShared) notes.push('unused');
  const policy = policies.join(', ');
  return { name, policy, owner, expires, scope, uses: requests, findings: hasScans ? findings : undefined, notes };
}

function sorted<V>(map: ReadonlyMap<string, V>): [string, V][] {
  return [...map].sort(([a], [b]) => (a < b ? -1 : 1));
}
