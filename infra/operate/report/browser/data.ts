// What the command hands to the page's script. Both sides import this file, so it knows neither Node nor the DOM.

export const DAY_MS = 86_400_000;

export interface PageData {
  /** The moment that the page speaks of. */
  time: string;
  hasScans: boolean;
  hasProject: boolean;
  clusters: PageCluster[];
  policies: PagePolicy[];
  findings: Columns<PageFinding>;
  exceptions: PageException[];
  expiringDays: number;
  /** The date that a proposed exception gets. */
  proposedExpiry: string;
  log?: { period: string; periods: { start: string; denied: number; flagged: number }[] };
}

export type Counts = Record<'deny' | 'warn' | 'audit' | 'excepted', number>;

export interface PageCluster {
  name: string;
  labels: Record<string, string>;
  enforcement?: string;
  scan: {
    /** Only a `complete` scan can show that something is clean. */
    status: 'complete' | 'incomplete' | 'outdated' | 'unknown';
    causes: string[];
    policies: string[];
    history: (Counts & { day: string; status: string })[];
    time?: string;
    build?: string;
    objects?: number;
    webhooks?: { state: string; detail?: string };
  };
  readiness?: string;
  requests: PolicyRequests[];
}

export const REQUEST_COUNTS = ['evaluated', 'denied', 'warned', 'audited', 'excepted', 'mutated', 'errors'] as const;

/** How one policy, or one authorizer, fared in one cluster. Each counts requests. */
export type PolicyCounts = Record<(typeof REQUEST_COUNTS)[number], number>;

export type PolicyRequests = PolicyCounts & { name: string };

interface PagePolicy {
  name: string;
  link?: string;
}

export interface PageFinding {
  cluster: string;
  policy: string;
  action: 'deny' | 'warn' | 'audit';
  exception?: string;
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
  cover?: { by?: 'workloads' | 'names'; checks?: readonly string[]; images?: readonly string[] };
}

export interface PageException {
  name: string;
  policies: readonly string[];
  /** Of those on the page, the ones that it holds in. Absent where it holds in all, or the project is not known. */
  clusters?: string[];
  namespaces?: string[];
  owner?: string;
  reason?: string;
  expires?: string;
  /** Requests in the log that it excused. */
  uses?: number;
}

/** Rows, with each distinct value of a key written once. A fleet's findings repeat most of their text. */
interface Columns<T> {
  length: number;
  columns: { key: keyof T; values: unknown[]; indexes: number[] }[];
}

export function toColumns<T extends object>(rows: readonly T[]): Columns<T> {
  const keys = new Set<keyof T>();
  for (const row of rows) for (const key in row) keys.add(key);
  const columns = [...keys].map((key) => {
    const values: unknown[] = [];
    const known = new Map<string, number>();
    const indexes = rows.map(({ [key]: value }) => {
      if (value === undefined) return -1;
      const text = JSON.stringify(value);
      if (!known.has(text)) known.set(text, values.push(value) - 1);
      return known.get(text) as number;
    });
    return { key, values, indexes };
  });
  return { length: rows.length, columns };
}

export function fromColumns<T>({ length, columns }: Columns<T>): T[] {
  return Array.from({ length }, (_, index) => {
    const row = {} as Record<keyof T, unknown>;
    for (const { key, values, indexes } of columns) row[key] = values[indexes[index] as number];
    return row as T;
  });
}

export function formatMinute(time: string): string {
  return time.slice(0, 16).replace('T', ' ');
}
