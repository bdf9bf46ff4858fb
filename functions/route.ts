// What a bundle's handler asks of a build: its own, or a kept one. A kept build may be of an earlier release, and has its
// own copy of every class. So these are plain data, and can only grow.

import type { LogEnvelope } from '../lib/admission/log-record.ts';
import type { Strength } from '../lib/fleet/credentials.ts';
import type { CallingEntry } from '../lib/fleet/plan.ts';
import type { Counts } from './log.ts';

/** A request from a cluster whose credential has been checked. */
export interface Call {
  cluster: string;
  strength: Strength;
  scope: string | undefined;
  entry?: CallingEntry;
  body: string;
  /** When it arrived, and how long the caller waits from then. */
  now: Date;
  timeoutMs: number;
  /** Asks what the whole plan would say, with no side effect. `object` is JSON, and stands in for the review's own. */
  trial?: { object?: string };
}

export interface Reply {
  body: string;
  record: object;
  counts: Counts;
  /** Absent for a call that is no decision. `failed` names the policies or authorizers that could not be evaluated. */
  summary?: { denied: boolean; failed: string[] };
  /** For a mutation that changed the object: gives it as JSON. */
  mutated?(): string;
}

/** What one function does with a call. It throws an error named MalformedReview for a body that is no review. */
export interface Route {
  phase: LogEnvelope['phase'];
  acceptsUrlToken: boolean;
  /** For a caller whose `?timeout=` says more than it really waits. */
  maxTimeoutMs?: number;
  answer(call: Call): Promise<Reply>;
}
