// One pass over a log, keeping counts and no lines.

import type { PolicyRecord } from '../../../lib/admission/log-record.ts';
import { isProbe } from '../../../lib/admission/probe.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import type { PolicyCounts } from './browser/data.ts';
import { Histogram, Timeline, TopCounter } from './counters.ts';
import { type AccessLine, type AdmissionLine, type DecisionLine, type FailureLine, targetOf } from './lines.ts';

export interface ClusterTally {
  decisions: number;
  denied: number;
  /** The times of its first and last admission review. */
  first: number;
  last: number;
  /** As of its last admission review. */
  enforcement?: string;
  /** Validating reviews, which are the evidence for readiness. */
  validated: number;
  /** Reviews that were let through and that `enforcement: deny` would refuse. */
  wouldDeny: number;
  blockers: Set<string>;
  /** Reviews whose mutations were only logged. */
  wouldMutate: number;
  drift: number;
  policies: Map<string, PolicyCounts>;
}

/** Whether the policy's own enforcement lets it deny in that cluster. */
export type MayDeny = (cluster: string, policy: PolicyRecord) => boolean;

export class Tally {
  readonly clusters = new Map<string, ClusterTally>();
  readonly timeline = new Timeline();
  readonly latency = new Map<string, Histogram>();
  readonly offenders = { users: new TopCounter(), namespaces: new TopCounter(), objects: new TopCounter() };
  /** By exception: the requests in which it excused something. */
  readonly excused = new Map<string, { policy: string; uses: number }>();
  readonly failures = { rejected: 0, fault: 0 };
  readonly #mayDeny: MayDeny;

  constructor(mayDeny: MayDeny) {
    this.#mayDeny = mayDeny;
  }

  add(line: DecisionLine | FailureLine): void {
    if (line.event !== 'decision') {
      this.failures[line.event]++;
      return;
    }
    // What `doctor` makes up says nothing of the cluster's own writes.
    if (line.phase !== 'authorize' && isProbe(line)) return;
    const time = Date.parse(line.time);
    const cluster = remembered(this.clusters, line.cluster, newCluster);
    const offends = line.phase === 'authorize' ? addAccess(line, cluster) : this.#addAdmission(line, time, cluster);
    const denied = line.verdict === 'denied' ? 1 : 0;
    cluster.decisions++;
    cluster.denied += denied;
    this.timeline.add(time, { decisions: 1, denied, flagged: offends && !denied ? 1 : 0 });
    remembered(this.latency, line.phase, () => new Histogram()).add(line.durationMs);
    if (!offends && !denied) return;
    const place = line.namespace ? `${line.cluster}/${line.namespace}` : line.cluster;
    this.offenders.users.add(line.user);
    if (line.namespace) this.offenders.namespaces.add(place);
    this.offenders.objects.add(`${targetOf(line)} in ${place}`);
  }

  /** True when something was found that no exception covers. */
  #addAdmission(line: AdmissionLine, time: number, cluster: ClusterTally): boolean {
    if (time >= cluster.last) cluster.enforcement = line.enforcement;
    cluster.first = Math.min(cluster.first, time);
    cluster.last = Math.max(cluster.last, time);
    if (line.phase === 'validate') cluster.validated++;
    if (line.drift) cluster.drift++;
    let offends = false;
    let wouldDeny = false;
    let wouldMutate = false;
    for (const policy of line.policies) {
      const { name, outcome, action = '', exception, violations, ignoredError } = policy;
      if (outcome === 'skipped') continue;
      const counts = remembered(cluster.policies, name, newCounts);
      counts.evaluated++;
      if (outcome === 'error' || ignoredError) counts.errors++;
      if (exception && (violations || outcome === 'mutated')) {
        counts.excepted++;
        remembered(this.excused, exception, () => ({ policy: name, uses: 0 })).uses++;
      } else if (violations) {
        offends = true;
        counts[action === 'deny' ? 'denied' : action === 'warn' ? 'warned' : 'audited']++;
        // An action below the cluster's is the policy's own, and stays when the cluster moves on.
        const blocks = action !== 'deny' && action === line.enforcement && this.#mayDeny(line.cluster, policy);
        if (blocks) cluster.blockers.add(name);
        wouldDeny ||= blocks;
      } else if (outcome === 'mutated') {
        counts.mutated++;
        wouldMutate ||= line.enforcement === 'audit';
      }
    }
    if (wouldDeny) cluster.wouldDeny++;
    if (wouldMutate) cluster.wouldMutate++;
    return offends;
  }
}

function addAccess({ steps }: AccessLine, cluster: ClusterTally): boolean {
  for (const { authorizer, verdict, waived, error } of steps) {
    const counts = remembered(cluster.policies, `authorizer ${authorizer}`, newCounts);
    counts.evaluated++;
    if (error) counts.errors++;
    if (verdict === 'deny') counts[waived === 'system' ? 'excepted' : waived ? 'audited' : 'denied']++;
  }
  return steps.some(({ waived }) => waived === 'audit');
}

export function newCluster(): ClusterTally {
  const span = { first: Number.POSITIVE_INFINITY, last: Number.NEGATIVE_INFINITY };
  const counts = { decisions: 0, denied: 0, validated: 0, wouldDeny: 0, wouldMutate: 0, drift: 0 };
  return { ...span, ...counts, blockers: new Set(), policies: new Map() };
}

function newCounts(): PolicyCounts {
  return { evaluated: 0, denied: 0, warned: 0, audited: 0, excepted: 0, mutated: 0, errors: 0 };
}
