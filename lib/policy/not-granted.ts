import { SummarizedError } from '../support/errors.ts';
import type { Violation } from './policy.ts';

/** A read failed that the cluster's reader role will allow only once the manifests have been applied again. */
export class NotGranted extends SummarizedError {
  /** What the policy had yielded before it made the read. */
  found: readonly Violation[] = [];
}
