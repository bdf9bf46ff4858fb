// One cluster's stored scan. It names objects and says what is wrong with them, and never holds an object's body.

import type { Cluster, Enforcement } from '../fleet/definition.ts';
import type { WebhookState } from '../installation/webhook-state.ts';
import type { Labels } from '../kubernetes/selector.ts';

export const SCAN_RECORD = { apiVersion: 'pratique/v1', kind: 'ScanRecord' } as const;

/** How many days of counts a record keeps, so that the latest record alone gives the trend. */
export const HISTORY_DAYS = 90;

/** A policy's message may quote any amount of an object. */
const MAX_MESSAGE_LENGTH = 1000;

/** `incomplete`: some of the cluster could not be read or judged. `unknown`: none of it could. */
export type ScanStatus = 'complete' | 'incomplete' | 'unknown';

/** What one policy has against one workload, or against one object that has no owner. */
export interface ScannedFinding {
  policy: string;
  /** What the policy does once the cluster is at deny. */
  action: Enforcement;
  exception?: string;
  workload: { apiVersion: string; kind: string; namespace?: string; name: string };
  /** The names of the workload and of what it made, as far as they are at fault. */
  objects: readonly string[];
  violations: readonly { field?: string; message: string }[];
  /** These three decide how narrow an exception for it can be. */
  generatedNames: boolean;
  checks?: string[];
  images?: string[];
}

export interface RecordedFinding extends Omit<ScannedFinding, 'objects'> {
  objectCount: number;
  firstSeen: string;
  /** Before the record's own time when this scan could not tell whether the finding is still there. */
  lastSeen: string;
}

/** Each counts findings. One that has an exception counts only as `excepted`. */
export type FindingCounts = Record<Enforcement | 'excepted', number>;

export interface ScanRecord {
  apiVersion: typeof SCAN_RECORD.apiVersion;
  kind: typeof SCAN_RECORD.kind;
  cluster: string;
  labels: Labels;
  enforcement: Enforcement;
  /** RFC 3339 in UTC, as is every time here. */
  time: string;
  build: string;
  status: ScanStatus;
  /** Why the scan is not complete. */
  causes: string[];
  webhooks: WebhookState;
  /** The policies that the objects were judged by. Of any other, the record says nothing. */
  policies: string[];
  /** The labels of each namespace, which tell whose it is. Absent where they could never be listed. */
  namespaces?: Record<string, Labels>;
  counts: FindingCounts & { objects: number };
  findings: RecordedFinding[];
  /** The last scan of each day, oldest first. It ends with this one. */
  history: (FindingCounts & { day: string; status: ScanStatus })[];
}

export interface ScanOutcome {
  cluster: Pick<Cluster, 'name' | 'labels' | 'enforcement'>;
  time: Date;
  build: string;
  webhooks?: WebhookState;
  /** What the scan gave, or why there was none. */
  result:
    | {
        judged: number;
        findings: readonly ScannedFinding[];
        gaps: readonly string[];
        policies: readonly string[];
        namespaces?: ScanRecord['namespaces'];
      }
    | { failure: string };
}

/** Only a complete scan shows that a finding has gone. After any other, the earlier findings stay. */
export function nextScanRecord(outcome: ScanOutcome, previous?: ScanRecord): ScanRecord {
  const { cluster, build, webhooks = { state: 'unknown' }, result } = outcome;
  const time = outcome.time.toISOString();
  const scan =
    'failure' in result
      ? { judged: 0, findings: [], gaps: [result.failure], policies: previous?.policies ?? [] }
      : result;
  const status = scan.gaps.length === 0 ? 'complete' : scan.judged > 0 ? 'incomplete' : 'unknown';

  const earlier = previous?.findings ?? [];
  const firstSeen = new Map(earlier.map((finding) => [identityOf(finding), finding.firstSeen]));
  const seen = scan.findings.map((finding) => recorded(finding, firstSeen.get(identityOf(finding)) ?? time, time));
  const identities = new Set(seen.map(identityOf));
  const policies = new Set(scan.policies);
  const unconfirmed = earlier.filter(
    (finding) => status !== 'complete' && policies.has(finding.policy) && !identities.has(identityOf(finding)),
  );
  const findings = [...seen, ...unconfirmed];

  const counts = countFindings(findings);
  const namespaces = ('namespaces' in scan && scan.namespaces) || previous?.namespaces;
  const day = time.slice(0, 10);
  const earlierDays = (previous?.history ?? []).filter((entry) => entry.day < day);
  return {
    ...SCAN_RECORD,
    cluster: cluster.name,
    labels: cluster.labels ?? {},
    enforcement: cluster.enforcement,
    time,
    build,
    status,
    causes: scan.gaps.map(shortened),
    webhooks,
    policies: [...policies].sort(),
    ...(namespaces && { namespaces }),
    counts: { objects: scan.judged, ...counts },
    findings,
    history: [...earlierDays, { day, status, ...counts } as const].slice(-HISTORY_DAYS),
  };
}

export function countFindings(findings: readonly Pick<ScannedFinding, 'action' | 'exception'>[]): FindingCounts {
  const counts = { deny: 0, warn: 0, audit: 0, excepted: 0 };
  for (const { action, exception } of findings) counts[exception === undefined ? action : 'excepted']++;
  return counts;
}

/** Where a cluster's record is kept, in a bucket or a folder. */
export function latestRecordKey(cluster: string): string {
  return `scans/${cluster}/latest.json`;
}

/** The copy that is kept of each day's last scan. */
export function datedRecordKey({ cluster, time }: Pick<ScanRecord, 'cluster' | 'time'>): string {
  return `scans/${cluster}/${time.slice(0, 10)}.json`;
}

/** A finding keeps its age when it gains or loses an exception, and when its kind is read in another version. */
function identityOf({ policy, workload }: Pick<ScannedFinding, 'policy' | 'workload'>): string {
  const group = workload.apiVersion.replace(/\/?[^/]*$/, '');
  return JSON.stringify([policy, group, workload.kind, workload.namespace ?? '', workload.name]);
}

/** Field by field, so that nothing else that a finding may come to hold is stored. */
function recorded(finding: ScannedFinding, firstSeen: string, lastSeen: string): RecordedFinding {
  const { policy, action, exception, generatedNames, checks, images } = finding;
  const { apiVersion, kind, namespace, name } = finding.workload;
  return {
    policy,
    action,
    exception,
    workload: { apiVersion, kind, namespace, name },
    objectCount: finding.objects.length,
    violations: finding.violations.map(({ field, message }) => ({ field, message: shortened(message) })),
    generatedNames,
    checks,
    images,
    firstSeen,
    lastSeen,
  };
}

function shortened(text: string): string {
  return text.length > MAX_MESSAGE_LENGTH ? `${text.slice(0, MAX_MESSAGE_LENGTH)}…` : text;
}
