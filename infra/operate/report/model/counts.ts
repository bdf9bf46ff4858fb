// The two things that are counted, findings and requests, and the filters that choose among them.

import type { ClusterData, Counts, Mark, RequestGroup, StoredFinding } from './data.ts';

export interface Filters {
  cluster?: string;
  /** Of clusters. */
  labels?: Record<string, string>;
  namespace?: string;
  policy?: string;
  /** Only what this exception excuses, or used to. */
  exception?: string;
}

/** A filter that is not set lets everything through. */
export function fits(wanted: string | undefined, value: string | undefined): boolean {
  return wanted === undefined || wanted === value;
}

export function noFindings(): Counts {
  return { deny: 0, warn: 0, audit: 0, excepted: 0 };
}

export function standingOf({ action, exception }: StoredFinding): keyof Counts {
  return exception === undefined ? action : 'excepted';
}

export function sum(all: Iterable<Counts | undefined>): Counts {
  const total = noFindings();
  for (const counts of all) {
    if (!counts) continue;
    total.deny += counts.deny;
    total.warn += counts.warn;
    total.audit += counts.audit;
    total.excepted += counts.excepted;
  }
  return total;
}

/** Those that no exception covers. */
export function openIn({ deny, warn, audit }: Counts): number {
  return deny + warn + audit;
}

export const POLICY_COUNTS = ['evaluated', 'denied', 'warned', 'audited', 'excepted', 'mutated', 'errors'] as const;

/** How one policy, or one authorizer, fared in one cluster. Each counts requests. */
export type PolicyCounts = Record<(typeof POLICY_COUNTS)[number], number>;

export function noPolicyCounts(): PolicyCounts {
  return { evaluated: 0, denied: 0, warned: 0, audited: 0, excepted: 0, mutated: 0, errors: 0 };
}

/** What a request counts as. It counts once under each, however many policies judged it. */
const REQUEST_TESTS = {
  decisions: () => true,
  denied: ({ denied, marks }, isOfOnePolicy) => (isOfOnePolicy ? marks.some(isDenial) : denied),
  flagged: ({ denied, marks }) => !denied && marks.some(({ found }) => found),
  excepted: ({ marks }) => marks.some(({ exceptions }) => exceptions),
  reviews: ({ validating }) => validating,
  wouldDeny: ({ marks }) => marks.some(({ wouldDeny }) => wouldDeny),
  wouldMutate: ({ marks }) => marks.some(({ wouldMutate }) => wouldMutate),
  unjudged: ({ marks }) => marks.some(({ unjudged }) => unjudged),
  drift: ({ drift }) => drift,
} satisfies Record<string, (group: RequestGroup, isOfOnePolicy: boolean) => boolean>;

export type RequestCounts = Record<keyof typeof REQUEST_TESTS, number>;

function isDenial({ found }: Mark): boolean {
  return found === 'denied';
}

/** Under a filter by policy, `denied` is what that policy denied. */
export function countsAs(key: keyof RequestCounts, group: RequestGroup, { policy }: Filters): boolean {
  return REQUEST_TESTS[key](group, policy !== undefined);
}

export function countRequests(groups: readonly RequestGroup[], filters: Filters): RequestCounts {
  const keys = Object.keys(REQUEST_TESTS) as (keyof RequestCounts)[];
  const totalOf = (key: keyof RequestCounts): number =>
    groups.reduce((total, group) => total + (countsAs(key, group, filters) ? group.count : 0), 0);
  return Object.fromEntries(keys.map((key) => [key, totalOf(key)])) as RequestCounts;
}

/** What the filters leave of one cluster. */
export interface ClusterCounts {
  cluster: ClusterData;
  found: Counts;
  requests: RequestCounts;
  /** By policy. One that judged nothing here is absent. */
  foundBy: Map<string, Counts>;
  requestsBy: Map<string, PolicyCounts>;
  /** The policies that would refuse something under deny, the one with the most first. */
  blockers: string[];
}

export function countCluster(
  cluster: ClusterData,
  findings: readonly StoredFinding[],
  groups: readonly RequestGroup[],
  filters: Filters,
): ClusterCounts {
  const scanned = cluster.scan.policies.filter((policy) => fits(filters.policy, policy));
  const foundBy = new Map(scanned.map((policy) => [policy, noFindings()]));
  const requestsBy = new Map<string, PolicyCounts>();
  const refusals = new Map<string, number>();
  const refuse = (policy: string, count: number): unknown => refusals.set(policy, (refusals.get(policy) ?? 0) + count);
  for (const finding of findings) {
    const counts = foundBy.get(finding.policy) ?? noFindings();
    foundBy.set(finding.policy, counts);
    counts[standingOf(finding)]++;
    if (standingOf(finding) === 'deny') refuse(finding.policy, 1);
  }
  for (const { judgedBy, marks, count } of groups) {
    for (const policy of judgedBy) {
      const counts = requestsBy.get(policy) ?? noPolicyCounts();
      requestsBy.set(policy, counts);
      counts.evaluated += count;
    }
    for (const { policy, found, exceptions, mutated, failed, wouldDeny } of marks) {
      const counts = requestsBy.get(policy) as PolicyCounts;
      if (found) counts[found] += count;
      if (exceptions) counts.excepted += count;
      if (mutated) counts.mutated += count;
      if (failed) counts.errors += count;
      if (wouldDeny) refuse(policy, count);
    }
  }
  return {
    cluster,
    found: sum(foundBy.values()),
    requests: countRequests(groups, filters),
    foundBy,
    requestsBy,
    blockers: [...refusals].sort(([a, x], [b, y]) => y - x || (a < b ? -1 : 1)).map(([policy]) => policy),
  };
}
