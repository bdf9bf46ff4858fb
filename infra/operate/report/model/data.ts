// All that a report rests on. The command and the page's script both import this folder, so it knows neither Node nor the DOM.

export const DAY_MS = 86_400_000;
export const EXPIRING_DAYS = 30;

export interface ReportData {
  /** The moment that the report speaks of. */
  time: string;
  /** The day on which the trend starts, if not that of the first scan. */
  since?: string;
  /** Whose namespaces it is narrowed to, such as `team=payments`. */
  audience?: string;
  hasScans: boolean;
  hasProject: boolean;
  clusters: ClusterData[];
  /** Clusters that the records or the log name, and the fleet file no longer does. Nothing else here counts them. */
  departed: string[];
  policies: { name: string; link?: string }[];
  findings: StoredFinding[];
  requests: RequestGroup[];
  exceptions: ExceptionData[];
  log?: LogData;
}

export interface LogData {
  periodMs: number;
  /** Periods are numbered from the epoch. */
  firstPeriod: number;
  lastPeriod: number;
  /** False where there were too many namespaces to keep apart. No group then has one. */
  isByNamespace: boolean;
}

/** Each counts findings. One that has an exception counts only as `excepted`. */
export type Counts = Record<'deny' | 'warn' | 'audit' | 'excepted', number>;

export interface ClusterData {
  name: string;
  labels: Record<string, string>;
  /** As the last review or scan had it, or else as the fleet file does. */
  enforcement?: string;
  scan: ScanData;
  /** What the log shows of the whole cluster. Absent where it has no admission review. */
  log?: { validates: boolean; seconds: number };
  /** With one, a cluster that complies is as quiet as one that is broken. Only a probe tells them apart. */
  prefilter?: { isProbed: boolean };
}

export interface ScanData {
  /** Only a `complete` scan can show that something is clean. */
  status: 'complete' | 'incomplete' | 'outdated' | 'unreachable' | 'never scanned';
  causes: string[];
  policies: string[];
  history: (Counts & { day: string; status: string })[];
  time?: string;
  build?: string;
  objects?: number;
  webhooks?: { state: string; detail?: string };
}

export interface StoredFinding {
  cluster: string;
  policy: string;
  action: 'deny' | 'warn' | 'audit';
  /** The exception that covers it now. */
  exception?: string;
  /** The one that covered it when it was scanned, and no longer does. */
  formerException?: string;
  owner?: string;
  kind: string;
  /** A Namespace counts as being in itself. */
  namespace?: string;
  name: string;
  objectCount: number;
  violations: readonly { field?: string; message: string }[];
  firstSeen: string;
  lastSeen: string;
  /** How an exception could single it out in its namespace. Absent where none can be proposed. */
  cover?: { by?: 'workloads' | 'names'; checks?: readonly string[]; images?: readonly string[]; suffix?: string };
}

/** What one policy or authorizer made of a request, over all its rules and bindings, if it did more than pass it. */
export interface Mark {
  policy: string;
  /** The most that came of the violations that no exception covers. */
  found?: 'denied' | 'warned' | 'audited';
  /** Present where something was excused. It is empty for system traffic, which needs no exception. */
  exceptions?: string[];
  mutated?: true;
  failed?: true;
  /** It failed, and the request was let pass without its verdict. */
  unjudged?: true;
  /** The request was let through, and `enforcement: deny` would refuse it today. */
  wouldDeny?: true;
  /** Its mutation was only logged. */
  wouldMutate?: true;
}

/** How a request fared. */
export interface RequestKind {
  denied: boolean;
  /** Validating reviews are the evidence for readiness. */
  validating: boolean;
  drift: boolean;
  judgedBy: string[];
  marks: Mark[];
}

/** The requests in one place that fared alike. Each request of the log is in exactly one group. */
export interface RequestGroup extends RequestKind {
  cluster: string;
  namespace?: string;
  count: number;
  /** Only for those that were denied or flagged. */
  periods?: [period: number, count: number][];
}

export interface ExceptionData {
  name: string;
  policies: readonly string[];
  /** What the project says that it excuses. Absent without the project, and for one that was removed. */
  scope?: ExceptionScope;
  /** Of the report's namespaces, those that it holds in. Absent where it holds in all. */
  holdsIn?: string[];
  owner?: string;
  reason?: string;
  expires?: string;
}

/** A key that is absent narrows nothing. */
export type ExceptionScope = Partial<
  Record<'clusters' | 'namespaces' | 'users' | 'workloads' | 'names' | 'checks' | 'images', readonly string[]>
> & {
  /** It reaches beyond the report's namespaces, and is shown only as far as it concerns them. */
  isShared?: boolean;
};

/** The name that the page proposes for a finding's exception. `isCut` says that it lost some of its words. */
export function proposedName(finding: StoredFinding): { name: string; isCut: boolean } {
  const { cluster, namespace, name, policy, cover } = finding;
  const whole = (`${cluster} ${namespace} ${name} ${policy}`.toLowerCase().match(/[a-z0-9]+/g) ?? []).join('-');
  const stem = whole.slice(0, 56).replace(/-$/, '');
  return { name: cover?.suffix ? `${stem}-${cover.suffix}` : stem, isCut: stem !== whole };
}
