// The part of the fleet that the filters leave, and its counts.

import type { Counts, PageCluster, PageData, PageFinding, PolicyRequests } from './data.ts';

// All that the reader has chosen is in the URL's fragment, so that a link shows another reader the same.
export function chosen(key: string): string | undefined {
  return new URLSearchParams(location.hash.slice(1)).get(key) ?? undefined;
}

export function chosenKeys(): string[] {
  return [...new URLSearchParams(location.hash.slice(1)).keys()];
}

/** A key that is given `undefined` is removed. */
export function choose(changes: Record<string, string | undefined>): void {
  const choices = new URLSearchParams(location.hash.slice(1));
  for (const [key, value] of Object.entries(changes)) {
    if (value === undefined) choices.delete(key);
    else choices.set(key, value);
  }
  // Setting the fragment itself would scroll to the top whenever it becomes empty.
  history.pushState(null, '', `#${choices}`);
  dispatchEvent(new PopStateEvent('popstate'));
}

/** The cell, row or column whose findings are open. With neither part, it is the whole map. */
export interface Place {
  cluster?: string;
  policy?: string;
}

export const PLACE_KEYS = ['open', 'open.cluster', 'open.policy'];

export function openPlace(place: Place | undefined): void {
  choose({ open: place && 'findings', 'open.cluster': place?.cluster, 'open.policy': place?.policy });
}

export function openedPlace(): Place | undefined {
  return chosen('open') ? { cluster: chosen('open.cluster'), policy: chosen('open.policy') } : undefined;
}

export const LABEL_PREFIX = 'label.';

export interface View {
  data: PageData;
  /** Whether the first screen counts the findings of scans, or the requests in the log. */
  source: 'scans' | 'requests';
  namespace?: string;
  policy?: string;
  clusters: PageCluster[];
  findings: PageFinding[];
  /** By cluster, then by policy. A policy that judged nothing in a cluster is absent. */
  cells: Map<string, Map<string, Counts>>;
}

export function viewOf(data: PageData, all: readonly PageFinding[]): View {
  const [cluster, namespace, policy] = ['cluster', 'namespace', 'policy'].map(chosen);
  const labels = chosenKeys()
    .filter((key) => key.startsWith(LABEL_PREFIX))
    .map((key) => [key.slice(LABEL_PREFIX.length), chosen(key)] as const);
  const clusters = data.clusters.filter(
    (each) => fits(cluster, each.name) && labels.every(([key, value]) => each.labels[key] === value),
  );
  const names = new Set(clusters.map(({ name }) => name));
  const findings = all.filter(
    (each) => names.has(each.cluster) && fits(policy, each.policy) && fits(namespace, each.namespace),
  );
  const source = !data.hasScans || (data.log && chosen('source') === 'requests') ? 'requests' : 'scans';
  const cells = new Map(
    clusters.map(({ name, scan, requests }) => {
      const row: [string, Counts][] =
        source === 'scans'
          ? scan.policies.map((each) => [each, sum([])])
          : requests.map((each) => [each.name, countsOf(each)]);
      return [name, new Map(row.filter(([each]) => fits(policy, each)))];
    }),
  );
  for (const finding of source === 'scans' ? findings : []) {
    const row = cells.get(finding.cluster) as Map<string, Counts>;
    const counts = row.get(finding.policy) ?? sum([]);
    counts[finding.exception === undefined ? finding.action : 'excepted']++;
    row.set(finding.policy, counts);
  }
  return { data, source, namespace, policy, clusters, findings, cells };
}

/** A filter that is not set lets everything through. */
export function fits(wanted: string | undefined, value: string | undefined): boolean {
  return wanted === undefined || wanted === value;
}

function countsOf({ denied, warned, audited, excepted }: PolicyRequests): Counts {
  return { deny: denied, warn: warned, audit: audited, excepted };
}

export function sum(all: Iterable<Counts | undefined>): Counts {
  const total = { deny: 0, warn: 0, audit: 0, excepted: 0 };
  for (const counts of all) {
    if (!counts) continue;
    total.deny += counts.deny;
    total.warn += counts.warn;
    total.audit += counts.audit;
    total.excepted += counts.excepted;
  }
  return total;
}

export function totalIn({ cells }: View, { name }: PageCluster): Counts {
  return sum(cells.get(name)?.values() ?? []);
}

/** Those that no exception covers. */
export function openIn({ deny, warn, audit }: Counts): number {
  return deny + warn + audit;
}

/** Whether finding nothing in this cluster means that there is nothing. */
export function isKnown({ source }: View, { scan, requests }: PageCluster): boolean {
  return source === 'scans' ? scan.status === 'complete' : requests.length > 0;
}

/** Whether the policy failed on requests that it then did not judge. Without `policy`, whether any did. */
export function hasErrors({ source }: View, { requests }: PageCluster, policy: string | undefined): boolean {
  return source === 'requests' && requests.some(({ name, errors }) => fits(policy, name) && errors > 0);
}

/** The words for each source's counts. */
export const WORDS = {
  scans: { noun: 'finding', deny: 'refused under deny', flagged: 'warn or audit only' },
  requests: { noun: 'violation', deny: 'denied', flagged: 'let through under warn or audit' },
} as const;
