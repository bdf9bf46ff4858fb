// One pass over a log, keeping counts and no lines.

import type { PolicyRecord } from '../../../lib/admission/log-record.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { Histogram, Timeline, TopCounter } from './counters.ts';
import { type AccessLine, type AdmissionLine, type DecisionLine, type FailureLine, targetOf } from './lines.ts';
import type { Mark, RequestKind } from './model/data.ts';
import type { ProjectRules } from './project-rules.ts';
import { RequestGroups } from './request-groups.ts';

/** What a log shows of a whole cluster, whichever namespaces a report is about. */
export interface ClusterCalls {
  /** The times of its first and last admission review. */
  first: number;
  last: number;
  /** As of the last. */
  enforcement: string;
  validates: boolean;
}

export function noteCall(calls: Map<string, ClusterCalls>, line: AdmissionLine): void {
  const { cluster, enforcement, phase } = line;
  const time = Date.parse(line.time);
  const known = remembered(calls, cluster, () => ({ first: time, last: time, enforcement, validates: false }));
  if (time >= known.last) known.enforcement = enforcement;
  known.first = Math.min(known.first, time);
  known.last = Math.max(known.last, time);
  known.validates ||= phase === 'validate';
}

/** Weakest first. */
const FOUND = [undefined, 'audited', 'warned', 'denied'] as const;

export class Tally {
  readonly requests = new RequestGroups();
  readonly timeline = new Timeline();
  readonly latency = new Map<string, Histogram>();
  readonly offenders = { users: new TopCounter(), namespaces: new TopCounter(), objects: new TopCounter() };
  readonly failures = { rejected: 0, fault: 0 };
  readonly #rules: ProjectRules;

  constructor(rules: ProjectRules) {
    this.#rules = rules;
  }

  get isEmpty(): boolean {
    return this.latency.size === 0;
  }

  add(line: DecisionLine | FailureLine): void {
    if (line.event !== 'decision') {
      this.failures[line.event]++;
      return;
    }
    const time = Date.parse(line.time);
    const kind = line.phase === 'authorize' ? accessKind(line) : this.#admissionKind(line);
    const offends = kind.denied || kind.marks.some(({ found }) => found);
    this.timeline.add(time, { decisions: 1, denied: Number(kind.denied), flagged: Number(offends && !kind.denied) });
    this.requests.add(line.cluster, line.namespace || undefined, kind, time, this.timeline.periodMs);
    remembered(this.latency, line.phase, () => new Histogram()).add(line.durationMs);
    if (!offends) return;
    const place = line.namespace ? `${line.cluster}/${line.namespace}` : line.cluster;
    this.offenders.users.add(line.user);
    if (line.namespace) this.offenders.namespaces.add(place);
    this.offenders.objects.add(`${targetOf(line)} in ${place}`);
  }

  #admissionKind(line: AdmissionLine): RequestKind {
    // A policy has a result for each of its bindings, and for each exception that covers a part of one.
    const marks = new Map<string, Mark>();
    for (const result of line.policies) {
      const { name, outcome, action, exception, violations, ignoredError } = result;
      if (outcome === 'skipped') continue;
      const mark = remembered(marks, name, (): Mark => ({ policy: name }));
      if (outcome === 'error' || ignoredError) mark.failed = true;
      if (ignoredError && !exception) mark.unjudged = true;
      if (violations && this.#wouldDeny(line, result)) mark.wouldDeny = true;
      if (exception && (violations || outcome === 'mutated')) {
        mark.exceptions = [...new Set([...(mark.exceptions ?? []), exception])];
      } else if (violations) {
        raise(mark, action === 'deny' ? 'denied' : action === 'warn' ? 'warned' : 'audited');
      } else if (outcome === 'mutated') {
        mark.mutated = true;
        if (line.enforcement === 'audit') mark.wouldMutate = true;
      }
    }
    return kindOf(line, marks);
  }

  #wouldDeny({ cluster, namespace, enforcement }: AdmissionLine, { name, action, exception }: PolicyRecord): boolean {
    // An action below the cluster's is the policy's own, and stays when the cluster moves on.
    if (action === 'deny' || action !== enforcement || !this.#rules.mayDeny(cluster, name)) return false;
    return !exception || !this.#rules.stillExcuses(exception, { cluster, policy: name, namespace });
  }
}

function accessKind(line: AccessLine): RequestKind {
  const marks = new Map<string, Mark>();
  for (const { authorizer, verdict, waived, error } of line.steps) {
    const policy = `authorizer ${authorizer}`;
    const mark = remembered(marks, policy, (): Mark => ({ policy }));
    if (error) mark.failed = true;
    if (verdict !== 'deny') continue;
    if (waived === 'system') mark.exceptions = [];
    else raise(mark, waived ? 'audited' : 'denied');
  }
  return kindOf(line, marks);
}

function raise(mark: Mark, found: Mark['found']): void {
  if (FOUND.indexOf(found) > FOUND.indexOf(mark.found)) mark.found = found;
}

function kindOf(line: DecisionLine, marks: ReadonlyMap<string, Mark>): RequestKind {
  return {
    denied: line.verdict === 'denied',
    validating: line.phase === 'validate',
    drift: line.phase !== 'authorize' && line.drift === true,
    judgedBy: [...marks.keys()],
    marks: [...marks.values()].filter(
      ({ found, exceptions, mutated, failed }) => found || exceptions || mutated || failed,
    ),
  };
}
