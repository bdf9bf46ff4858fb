// Every figure of a report is worked out here. The page, its CSV files, the text and the JSON only show them.

import {
  type ClusterCounts,
  countCluster,
  countRequests,
  countsAs,
  type Filters,
  fits,
  type RequestCounts,
  sum,
} from './counts.ts';
import {
  type Counts,
  DAY_MS,
  EXPIRING_DAYS,
  type ExceptionData,
  type ReportData,
  type RequestGroup,
  type StoredFinding,
} from './data.ts';
import { type Readiness, readinessOf } from './readiness.ts';
import { agesOf, periodsOf, type RequestPeriod, type Trend, trendOf } from './trend.ts';

export interface ClusterFigures extends ClusterCounts {
  readiness: Readiness;
  why: string[];
}

export interface ExceptionFigures extends ExceptionData {
  /** Not known without the project. */
  status?: 'removed' | 'expired' | 'expiring' | 'later';
  daysLeft?: number;
  /** The findings that it covers, and those that are open since it no longer does. */
  findings: number;
  reopened: number;
  requests: number;
}

/** The requests in one place that were denied, flagged or excepted alike. Each request is in at most one row. */
export interface RequestRow {
  cluster: string;
  namespace?: string;
  result: (typeof RESULTS)[number];
  /** Those that found something that no exception covers. */
  policies: string[];
  exceptions: string[];
  count: number;
}

export interface Figures {
  data: ReportData;
  filters: Filters;
  clusters: ClusterFigures[];
  findings: StoredFinding[];
  found: Counts;
  requests: RequestCounts;
  requestRows: RequestRow[];
  exceptions: ExceptionFigures[];
  /** Absent for a part of a cluster, since a record keeps past counts only for the whole. */
  trend?: Trend;
  ages: number[];
  periods: RequestPeriod[];
}

const RESULTS = ['denied', 'flagged', 'excepted'] as const;

export function figuresOf(data: ReportData, filters: Filters = {}): Figures {
  const { namespace, policy, exception } = filters;
  const labels = Object.entries(filters.labels ?? {});
  const chosen = data.clusters.filter(
    (each) => fits(filters.cluster, each.name) && labels.every(([key, value]) => each.labels[key] === value),
  );
  const names = new Set(chosen.map(({ name }) => name));
  const isHere = (each: StoredFinding | RequestGroup): boolean =>
    names.has(each.cluster) && fits(namespace, each.namespace);
  const findings = data.findings.filter(
    (each) => isHere(each) && fits(policy, each.policy) && fits(exception, each.exception ?? each.formerException),
  );
  const groups = data.requests
    .filter((group) => isHere(group) && (policy === undefined || group.judgedBy.includes(policy)))
    .map((group) => (policy === undefined ? group : ofPolicy(group, policy)))
    .filter((group) => exception === undefined || exceptionsIn(group).includes(exception));
  const findingsIn = byCluster(findings);
  const groupsIn = byCluster(groups);
  const clusters = chosen.map((cluster) => {
    const { name } = cluster;
    const counts = countCluster(cluster, findingsIn.get(name) ?? [], groupsIn.get(name) ?? [], filters);
    return { ...counts, ...readinessOf(counts, data, filters) };
  });
  const isWhole = (data.audience ?? namespace ?? policy ?? exception) === undefined;
  return {
    data,
    filters,
    clusters,
    findings,
    found: sum(clusters.map(({ found }) => found)),
    requests: countRequests(groups, filters),
    requestRows: rowsOf(groups, filters),
    exceptions: exceptionsOf(data, filters, names, findings, groups),
    trend: isWhole ? trendOf(clusters, data) : undefined,
    ages: agesOf(findings, data),
    periods: data.log ? periodsOf(groups, data.log, filters) : [],
  };
}

function ofPolicy(group: RequestGroup, policy: string): RequestGroup {
  return { ...group, judgedBy: [policy], marks: group.marks.filter((mark) => mark.policy === policy) };
}

function exceptionsIn({ marks }: RequestGroup): string[] {
  return [...new Set(marks.flatMap(({ exceptions = [] }) => exceptions))].sort();
}

function byCluster<T extends { cluster: string }>(items: readonly T[]): Map<string, T[]> {
  const lists = new Map<string, T[]>();
  for (const item of items) {
    const list = lists.get(item.cluster) ?? [];
    lists.set(item.cluster, list);
    list.push(item);
  }
  return lists;
}

function rowsOf(groups: readonly RequestGroup[], filters: Filters): RequestRow[] {
  const rows = new Map<string, RequestRow>();
  for (const group of groups) {
    const result = RESULTS.find((key) => countsAs(key, group, filters));
    if (!result) continue;
    const { cluster, namespace, marks, count } = group;
    const policies = marks.flatMap(({ policy, found }) => (found ? policy : [])).sort();
    const row = { cluster, namespace, result, policies, exceptions: exceptionsIn(group) };
    const key = JSON.stringify(row);
    rows.set(key, { ...row, count: count + (rows.get(key)?.count ?? 0) });
  }
  return [...rows.values()].sort((a, b) => RESULTS.indexOf(a.result) - RESULTS.indexOf(b.result) || b.count - a.count);
}

/** Those that hold in what the filters leave, or that excused some of it. */
function exceptionsOf(
  data: ReportData,
  { policy, namespace, exception: wanted }: Filters,
  clusters: ReadonlySet<string>,
  findings: readonly StoredFinding[],
  groups: readonly RequestGroup[],
): ExceptionFigures[] {
  const all = new Map<string | undefined, ExceptionFigures>(
    data.exceptions.map((each) => [
      each.name,
      { ...each, ...expiryOf(each, data), findings: 0, reopened: 0, requests: 0 },
    ]),
  );
  const add = (name: string | undefined, key: 'findings' | 'reopened' | 'requests', count: number): void => {
    const figures = all.get(name);
    if (figures) figures[key] += count;
  };
  for (const { exception, formerException } of findings) {
    add(exception, 'findings', 1);
    add(formerException, 'reopened', 1);
  }
  for (const group of groups) for (const name of exceptionsIn(group)) add(name, 'requests', group.count);
  const holds = ({ scope, policies, holdsIn }: ExceptionData): boolean =>
    scope !== undefined &&
    (policy === undefined || policies.includes(policy)) &&
    (namespace === undefined || (holdsIn?.includes(namespace) ?? true)) &&
    (scope.clusters?.some((name) => clusters.has(name)) ?? true);
  return [...all.values()].filter(
    (each) => fits(wanted, each.name) && (holds(each) || each.findings + each.reopened + each.requests > 0),
  );
}

function expiryOf({ expires }: ExceptionData, data: ReportData): Pick<ExceptionFigures, 'status' | 'daysLeft'> {
  if (expires === undefined) return { status: data.hasProject ? 'removed' : undefined };
  const daysLeft = Math.ceil((Date.parse(expires) - Date.parse(data.time)) / DAY_MS);
  if (daysLeft <= 0) return { status: 'expired' };
  return { status: daysLeft <= EXPIRING_DAYS ? 'expiring' : 'later', daysLeft };
}
