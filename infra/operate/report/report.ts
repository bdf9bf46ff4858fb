// The report as data. JSON output is exactly this; the text and the page are views of it.

import { holdsIn, isExpired, policiesOf } from '../../../lib/fleet/exceptions.ts';
import { appliesTo } from '../../project/configured-policies.ts';
import type { Project } from '../../project/project.ts';
import type { PolicyRequests } from './browser/data.ts';
import { DAY_MS } from './browser/data.ts';
import type { Period, TopCounter } from './counters.ts';
import { type ClusterTally, type MayDeny, newCluster, type Tally } from './tally.ts';

type Readiness = 'enforcing' | 'ready' | 'not ready' | 'no evidence';

export interface ClusterReport
  extends Pick<ClusterTally, 'decisions' | 'denied' | 'wouldDeny' | 'wouldMutate' | 'drift'> {
  name: string;
  enforcement?: string;
  readiness: Readiness;
  /** The policies behind `wouldDeny`. */
  blockers: string[];
  /** The validating reviews that readiness rests on, and the time that they span. */
  evidence: { reviews: number; seconds: number };
  policies: PolicyRequests[];
}

interface ExceptionReport {
  name: string;
  policy: string;
  owner?: string;
  expires?: string;
  uses: number;
  notes: ('expired' | 'expiring' | 'unused')[];
}

export interface Report {
  from: string;
  to: string;
  totals: Period & { rejected: number; faults: number };
  clusters: ClusterReport[];
  timeline: { periodSeconds: number; periods: (Period & { start: string })[] };
  /** Unless `exact`, the counts are lower bounds. */
  offenders: Record<'users' | 'namespaces' | 'objects', { name: string; requests: number }[]> & { exact: boolean };
  latency: { phase: string; decisions: number; p50Ms: number; p90Ms: number; p99Ms: number; maxMs: number }[];
  /** Without a project, only the exceptions that were used are known. */
  hasProject: boolean;
  exceptions: ExceptionReport[];
}

interface ReportSettings {
  project?: Project;
  cluster?: string;
  top: number;
  now: Date;
}

export const EXPIRING_DAYS = 30;

/** The log shows a policy's action only as capped by its cluster. What the project does not know may deny. */
export function mayDenyIn(project: Project | undefined): MayDeny {
  const lenient = new Set(
    project?.policies
      .filter(({ settings }) => (settings.enforcement ?? 'deny') !== 'deny')
      .map(({ policy }) => policy.name),
  );
  const clusters = new Map(project?.fleet.value.clusters.map((cluster) => [cluster.name, cluster]));
  return (clusterName, { name }) => {
    const cluster = clusters.get(clusterName);
    if (!project || !cluster || !lenient.has(name)) return true;
    const inForce = project.policies.filter((each) => each.policy.name === name && appliesTo(each, cluster));
    return inForce.length === 0 || inForce.some(({ settings }) => (settings.enforcement ?? 'deny') === 'deny');
  };
}

export function toReport(tally: Tally, settings: ReportSettings): Report {
  const { timeline, offenders, failures } = tally;
  const periods = timeline.list();
  const total = (key: keyof Period): number => periods.reduce((sum, period) => sum + period[key], 0);
  const top = (counter: TopCounter): Report['offenders']['users'] =>
    counter.top(settings.top).map(([name, requests]) => ({ name, requests }));
  return {
    from: new Date(timeline.first).toISOString(),
    to: new Date(timeline.last).toISOString(),
    totals: {
      decisions: total('decisions'),
      denied: total('denied'),
      flagged: total('flagged'),
      rejected: failures.rejected,
      faults: failures.fault,
    },
    clusters: clustersOf(tally, settings),
    timeline: { periodSeconds: timeline.periodMs / 1000, periods },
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
    hasProject: settings.project !== undefined,
    exceptions: exceptionsOf(tally, settings),
  };
}

function clustersOf(tally: Tally, { project, cluster: only }: ReportSettings): ClusterReport[] {
  // A cluster that logged nothing is listed too: it may never have been connected.
  const declared = (project?.fleet.value.clusters ?? []).filter(({ name }) => only === undefined || name === only);
  const silent = declared.map(({ name, enforcement }) => [name, { ...newCluster(), enforcement }] as const);
  return sorted(new Map<string, ClusterTally>([...silent, ...tally.clusters])).map(([name, cluster]) => {
    const { enforcement, decisions, denied, wouldDeny, wouldMutate, drift, validated, first, last } = cluster;
    return {
      name,
      enforcement,
      readiness: readinessOf(cluster),
      decisions,
      denied,
      wouldDeny,
      blockers: [...cluster.blockers].sort(),
      wouldMutate,
      drift,
      evidence: { reviews: validated, seconds: Math.max(0, Math.round((last - first) / 1000)) },
      policies: sorted(cluster.policies).map(([policy, counts]) => ({ name: policy, ...counts })),
    };
  });
}

function readinessOf({ enforcement, decisions, validated, wouldDeny, drift }: ClusterTally): Readiness {
  if (enforcement === 'deny' && decisions > 0) return 'enforcing';
  // With a stale configuration, the cluster did not send all that the policies would judge.
  if (wouldDeny > 0 || drift > 0) return 'not ready';
  return validated > 0 ? 'ready' : 'no evidence';
}

function exceptionsOf({ excused }: Tally, { project, cluster, now }: ReportSettings): ExceptionReport[] {
  const soon = new Date(now.getTime() + EXPIRING_DAYS * DAY_MS);
  const known = project?.fleet.value.clusters.find(({ name }) => name === cluster);
  const declared = (project?.fleet.value.exceptions ?? []).filter(
    (exception) => cluster === undefined || holdsIn(exception, known ?? { name: cluster, enforcement: 'audit' }),
  );
  const reports = new Map<string, ExceptionReport>();
  for (const [name, { policy, uses }] of excused) reports.set(name, { name, policy, uses, notes: [] });
  for (const exception of declared) {
    const { name, owner, expires } = exception;
    const policy = policiesOf(exception).join(', ');
    const uses = excused.get(name)?.uses ?? 0;
    const notes: ExceptionReport['notes'] = [];
    if (isExpired(exception, soon)) notes.push(isExpired(exception, now) ? 'expired' : 'expiring');
    if (uses === 0) notes.push('unused');
    reports.set(name, { name, policy, owner, expires, uses, notes });
  }
  return sorted(reports).map(([, report]) => report);
}

function sorted<V>(map: ReadonlyMap<string, V>): [string, V][] {
  return [...map].sort(([a], [b]) => (a < b ? -1 : 1));
}
