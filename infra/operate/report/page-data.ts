// Joins the scans, the decision log and the project into what the page shows. Any of them may be missing.

import type { RecordedFinding, ScanRecord } from '../../../lib/background/scan-record.ts';
import type { Cluster } from '../../../lib/fleet/definition.ts';
import { holdsIn, policiesOf } from '../../../lib/fleet/exceptions.ts';
import { type Labels, matchesSelector } from '../../../lib/kubernetes/selector.ts';
import { matchesGlob } from '../../../lib/support/glob.ts';
import type { Contact } from '../../languages/language.ts';
import type { Project } from '../../project/project.ts';
import { proposeExceptions } from '../scan/proposal.ts';
import { type PageCluster, type PageData, type PageException, type PageFinding, toColumns } from './browser/data.ts';
import { EXPIRING_DAYS, type Report } from './report.ts';
import { formatSpan } from './tables.ts';

export interface PageSources {
  report?: Report;
  /** At most one for each cluster. */
  records: readonly ScanRecord[];
  project?: Project;
  /** The one cluster that the page is about. */
  cluster?: string;
  now: Date;
}

const DAY_MS = 86_400_000;
/** An older scan no longer shows that a cluster is clean. */
const RECENT_DAYS = 7;

export function pageData(sources: PageSources): PageData {
  const { report, records, project, now } = sources;
  const clusters = clustersOf(sources);
  const owners = new Map(project?.fleet.value.exceptions?.map(({ name, owner }) => [name, owner]));
  const labels = new Map(clusters.map(({ name, labels }) => [name, labels]));
  const ownerOf = (cluster: string, { policy, exception = '' }: RecordedFinding): string | undefined =>
    owners.get(exception) ?? contactOf(project, policy, labels.get(cluster)).owner;
  const findings = records.flatMap(({ cluster, findings }) =>
    findings.map((finding) => pageFinding(cluster, finding, ownerOf(cluster, finding))),
  );
  const policies = new Set([
    ...clusters.flatMap(({ scan, requests }) => [...scan.policies, ...requests.map(({ name }) => name)]),
    ...findings.map(({ policy }) => policy),
  ]);
  return {
    time: now.toISOString(),
    hasScans: records.length > 0,
    hasProject: project !== undefined,
    clusters,
    policies: [...policies].sort().map((name) => ({ name, link: contactOf(project, name).link })),
    findings: toColumns(findings),
    exceptions: exceptionsOf(sources, clusters, findings),
    expiringDays: EXPIRING_DAYS,
    proposedExpiry: new Date(now.getTime() + EXPIRING_DAYS * DAY_MS).toISOString().slice(0, 10),
    log: report && { period: formatSpan(report.timeline.periodSeconds), periods: report.timeline.periods },
  };
}

/** As a denial names them. Without a cluster's labels, any entry of the policy will do. */
function contactOf(project: Project | undefined, policy: string, labels?: Labels): Contact {
  const entry = project?.fleet.value.policies?.find(
    ({ name, clusterSelector }) => name === policy && (!labels || matchesSelector(clusterSelector, labels)),
  );
  const own = project?.catalog.get(policy);
  return { owner: entry?.owner ?? own?.owner, link: entry?.link ?? own?.link };
}

/** Every cluster that any source knows of, so that one that was never scanned is seen to be unknown. */
function clustersOf({ report, records, project, cluster: only, now }: PageSources): PageCluster[] {
  const declared = new Map(project?.fleet.value.clusters.map((cluster) => [cluster.name, cluster]));
  const scanned = new Map(records.map((record) => [record.cluster, record]));
  const logged = new Map(report?.clusters.map((cluster) => [cluster.name, cluster]));
  const names = new Set([...declared.keys(), ...scanned.keys(), ...logged.keys()]);
  return [...names]
    .filter((name) => only === undefined || name === only)
    .sort()
    .map((name) => {
      const entry = declared.get(name);
      const record = scanned.get(name);
      const log = logged.get(name);
      return {
        name,
        labels: (entry ?? record)?.labels ?? {},
        enforcement: (record ?? log ?? entry)?.enforcement,
        scan: scanOf(record, now),
        readiness: log?.readiness,
        requests: log?.policies ?? [],
      };
    });
}

function scanOf(record: ScanRecord | undefined, now: Date): PageCluster['scan'] {
  if (!record) return { status: 'unknown', causes: ['There is no scan of it.'], policies: [], history: [] };
  const { status, causes, policies, history, time, build, webhooks, counts } = record;
  const scan = { status, causes, policies, history, time, build, webhooks, objects: counts.objects };
  const days = (now.getTime() - Date.parse(time)) / DAY_MS;
  if (status !== 'complete' || days <= RECENT_DAYS) return scan;
  return { ...scan, status: 'outdated', causes: [`Its last scan is ${Math.floor(days)} days old.`] };
}

function pageFinding(cluster: string, finding: RecordedFinding, owner: string | undefined): PageFinding {
  const { policy, action, exception, workload, objectCount, violations, firstSeen, lastSeen } = finding;
  const { apiVersion, kind, name } = workload;
  const namespace = apiVersion === 'v1' && kind === 'Namespace' ? name : workload.namespace;
  const cover = exception === undefined ? coverOf(cluster, finding) : undefined;
  const seen = { firstSeen, lastSeen };
  return { cluster, policy, action, exception, owner, kind, namespace, name, objectCount, violations, cover, ...seen };
}

/** The scope that `scan --propose-exceptions` would give it, were it refused. */
function coverOf(cluster: string, finding: RecordedFinding): PageFinding['cover'] {
  const findings = [{ ...finding, action: 'deny' as const, objects: [], violations: [] }];
  const [exception] = proposeExceptions({ findings }, cluster, '', []).exceptions;
  if (!exception) return undefined;
  const { workloads, names, checks, images } = exception;
  return { by: workloads ? 'workloads' : names && 'names', checks, images };
}

function exceptionsOf(
  { project, report }: PageSources,
  clusters: readonly PageCluster[],
  findings: readonly PageFinding[],
): PageException[] {
  const uses = new Map(report?.exceptions.map(({ name, uses }) => [name, uses]));
  const seen = [...new Set(findings.flatMap(({ namespace }) => namespace ?? []))];
  const all = new Map<string, PageException>();
  for (const { name, policy } of report?.exceptions ?? []) all.set(name, { name, policies: [policy] });
  for (const { exception: name, policy } of findings) {
    if (name === undefined) continue;
    all.set(name, { name, policies: [...new Set([...(all.get(name)?.policies ?? []), policy])] });
  }
  for (const exception of project?.fleet.value.exceptions ?? []) {
    const { name, owner, reason, expires, namespaces: patterns } = exception;
    const holds = ({ name, labels }: PageCluster): boolean => holdsIn(exception, { name, labels } as Cluster);
    all.set(name, {
      name,
      policies: policiesOf(exception),
      clusters: clusters.every(holds) ? undefined : clusters.filter(holds).map((cluster) => cluster.name),
      namespaces: patterns && seen.filter((namespace) => patterns.some((pattern) => matchesGlob(pattern, namespace))),
      owner,
      reason,
      expires,
    });
  }
  const endOf = ({ expires }: PageException): number => (expires ? Date.parse(expires) : Number.MAX_SAFE_INTEGER);
  return [...all.values()]
    .map((exception) => ({ ...exception, uses: uses.get(exception.name) }))
    .sort((a, b) => endOf(a) - endOf(b) || (a.name < b.name ? -1 : 1));
}
