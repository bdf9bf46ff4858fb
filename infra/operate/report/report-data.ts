// Joins the scans, the decision log and the project into what a report rests on. Any of them may be missing.

import type { RecordedFinding, ScanRecord } from '../../../lib/background/scan-record.ts';
import type { Cluster } from '../../../lib/fleet/definition.ts';
import { holdsIn } from '../../../lib/fleet/exceptions.ts';
import { type Labels, matchesSelector, NAMESPACE_NAME_LABEL } from '../../../lib/kubernetes/selector.ts';
import { digest } from '../../../lib/support/digest.ts';
import type { Contact } from '../../languages/language.ts';
import { homeOf, proposeExceptions } from '../../offline/proposal.ts';
import { declaredExceptions } from '../../project/declared-exceptions.ts';
import type { Project } from '../../project/project.ts';
import type { Audience, NamespaceLabels } from './audience.ts';
import { exceptionData } from './exception-data.ts';
import {
  type ClusterData,
  DAY_MS,
  proposedName,
  type ReportData,
  type ScanData,
  type StoredFinding,
} from './model/data.ts';
import { dayOf } from './model/words.ts';
import { rulesOf } from './project-rules.ts';
import type { ClusterCalls, Tally } from './tally.ts';

export interface ReportSources {
  /** The clusters whose probe the log shows, from the layout that they should hold. */
  probed?: ReadonlySet<string>;
  /** It holds only the requests of the audience, if there is one. */
  tally: Tally;
  /** Undefined where no log was read. */
  calls?: ReadonlyMap<string, ClusterCalls>;
  /** At most one for each cluster. */
  records: readonly ScanRecord[];
  namespaceLabels: NamespaceLabels;
  departed: readonly string[];
  project?: Project;
  audience?: Audience;
  since?: number;
  now: Date;
}

/** An older scan no longer shows that a cluster is clean. */
const RECENT_DAYS = 7;

export function reportData(sources: ReportSources): ReportData {
  const { tally, calls, records, project, audience, since, now } = sources;
  const requests = tally.requests.list();
  const findings = findingsOf(sources);
  const named = new Set([...findings.map(({ policy }) => policy), ...requests.flatMap(({ judgedBy }) => judgedBy)]);
  const clusters = clustersOf(sources, new Set(requests.map(({ cluster }) => cluster)), named);
  const policies = new Set([...clusters.flatMap(({ scan }) => scan.policies), ...named]);
  // Each team may have an entry of its own, with its own link.
  const sample = audience && [...findings, ...requests].find(({ namespace }) => namespace);
  const home = sample && labelsOf(sources, sample.cluster, sample.namespace);
  const { periodMs, first, last } = tally.timeline;
  return {
    time: now.toISOString(),
    since: since === undefined ? undefined : dayOf(since),
    audience: audience?.title,
    hasScans: records.length > 0,
    hasProject: project !== undefined,
    clusters,
    departed: [...sources.departed].sort(),
    policies: [...policies].sort().map((name) => ({ name, link: contactOf(project, name, undefined, home).link })),
    findings,
    requests,
    exceptions: exceptionData({ clusters, findings, requests }, project, audience),
    log: calls && {
      periodMs,
      firstPeriod: tally.isEmpty ? 0 : Math.floor(first / periodMs),
      lastPeriod: tally.isEmpty ? -1 : Math.floor(last / periodMs),
      isByNamespace: tally.requests.isByNamespace,
    },
  };
}

/** As a denial names them. Where the labels are not given, any entry of the policy will do. */
function contactOf(
  project: Project | undefined,
  policy: string,
  cluster?: Pick<Cluster, 'name' | 'labels'>,
  namespace?: Labels,
): Contact {
  const entries = (project?.fleet.value.policies ?? []).filter(
    (entry) => entry.name === policy && (!cluster || holdsIn(entry, cluster)),
  );
  const entry = entries.find(
    ({ namespaceSelector }) => entries.length === 1 || !namespace || matchesSelector(namespaceSelector, namespace),
  );
  const own = project?.catalog.get(policy);
  return { owner: entry?.owner ?? own?.owner, link: entry?.link ?? own?.link };
}

function labelsOf(
  { namespaceLabels }: ReportSources,
  cluster: string,
  namespace: string | undefined,
): Labels | undefined {
  if (namespace === undefined) return undefined;
  return { ...namespaceLabels.get(cluster)?.get(namespace), [NAMESPACE_NAME_LABEL]: namespace };
}

/** Every cluster that any source knows of, so that one that was never scanned is seen to be unknown. */
function clustersOf(
  sources: ReportSources,
  logged: ReadonlySet<string>,
  ownPolicies: ReadonlySet<string>,
): ClusterData[] {
  const { calls, records, project, audience, now } = sources;
  const declared = new Map(project?.fleet.value.clusters.map((cluster) => [cluster.name, cluster]));
  const scanned = new Map(records.map((record) => [record.cluster, record]));
  return [...new Set([...declared.keys(), ...scanned.keys(), ...logged])]
    .filter((name) => audience?.mayBeIn(name) ?? true)
    .sort()
    .map((name) => {
      const entry = declared.get(name);
      const record = scanned.get(name);
      const log = calls?.get(name);
      const scan = scanOf(record, now);
      const latest = record && (!log || Date.parse(record.time) > log.last) ? record : log;
      return {
        name,
        labels: (entry ?? record)?.labels ?? {},
        enforcement: (latest ?? entry)?.enforcement,
        scan: audience ? partOf(scan, audience.namespacesIn(name) !== undefined, ownPolicies) : scan,
        ...(entry?.prefilter && { prefilter: { isProbed: sources.probed?.has(name) === true } }),
        log: log && { validates: log.validates, seconds: Math.round((log.last - log.first) / 1000) },
      };
    });
}

function scanOf(record: ScanRecord | undefined, now: Date): ScanData {
  if (!record) return { status: 'never scanned', causes: ['There is no scan of it.'], policies: [], history: [] };
  const { status, causes, policies, history, time, build, webhooks, counts } = record;
  const scan = { causes, policies, history, time, build, webhooks, objects: counts.objects };
  const days = (now.getTime() - Date.parse(time)) / DAY_MS;
  if (status === 'unknown') return { ...scan, status: 'unreachable' };
  if (days <= RECENT_DAYS) return { ...scan, status };
  return { ...scan, status: 'outdated', causes: [`It is ${Math.floor(days)} days old.`, ...causes] };
}

/** A scan's totals count other namespaces, and its causes and the names of its policies may name them. */
function partOf(scan: ScanData, knowsNamespaces: boolean, ownPolicies: ReadonlySet<string>): ScanData {
  const { status, causes } = scan;
  const part = {
    ...scan,
    policies: scan.policies.filter((name) => ownPolicies.has(name)),
    history: [],
    objects: undefined,
  };
  if (status === 'incomplete') return { ...part, causes: ['Some of the cluster could not be read or judged.'] };
  if (status === 'unreachable') return { ...part, causes: ['None of the cluster could be read.'] };
  if (status !== 'complete' || knowsNamespaces) return { ...part, causes: causes.slice(0, 1) };
  return { ...part, status: 'incomplete', causes: ['The labels of its namespaces are not known.'] };
}

function findingsOf(sources: ReportSources): StoredFinding[] {
  const { records, project, audience, now } = sources;
  const { stillExcuses } = rulesOf(project, now);
  const owners = new Map(declaredExceptions(project).map(({ name, owner }) => [name, owner]));
  const takenNames = new Set(owners.keys());
  return records.flatMap(({ cluster, findings, labels }) => {
    const known = project?.fleet.value.clusters.find(({ name }) => name === cluster);
    return findings.flatMap((finding) => {
      const { policy, action, exception, workload, objectCount, violations, firstSeen, lastSeen } = finding;
      const namespace = homeOf(workload);
      if (audience && !audience.includes(cluster, namespace)) return [];
      const isCovered = exception !== undefined && stillExcuses(exception, { cluster, policy, namespace, finding });
      const stored: StoredFinding = {
        cluster,
        policy,
        action,
        exception: isCovered ? exception : undefined,
        formerException: isCovered ? undefined : exception,
        owner:
          owners.get(exception ?? '') ??
          contactOf(
            project,
            policy,
            { name: cluster, labels: known?.labels ?? labels },
            labelsOf(sources, cluster, namespace),
          ).owner,
        kind: workload.kind,
        namespace,
        name: workload.name,
        objectCount,
        violations,
        firstSeen,
        lastSeen,
      };
      return isCovered ? stored : { ...stored, cover: coverOf(stored, finding, takenNames) };
    });
  });
}

/** The scope that `scan --propose-exceptions` would give it, were it refused. */
function coverOf(stored: StoredFinding, finding: RecordedFinding, takenNames: Set<string>): StoredFinding['cover'] {
  const findings = [{ ...finding, action: 'deny' as const, exception: undefined, objects: [], violations: [] }];
  const [exception] = proposeExceptions({ findings }, stored.cluster, '', []).exceptions;
  if (!exception) return undefined;
  const { workloads, names, checks, images } = exception;
  const { name, isCut } = proposedName(stored);
  const identity = [stored.cluster, finding.policy, finding.action, finding.exception, finding.workload];
  const suffix = isCut || takenNames.has(name) ? digest(JSON.stringify(identity), 6) : undefined;
  takenNames.add(name);
  return { by: workloads ? 'workloads' : names && 'names', checks, images, suffix };
}
