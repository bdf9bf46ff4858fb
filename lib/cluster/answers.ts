// Reading the answers of a Kubernetes API server.

import type { Answer } from '../http/exchange.ts';
import { isRecord } from '../json/json.ts';
import type { KubernetesObject } from '../kubernetes/types.ts';
import { SummarizedError } from '../support/errors.ts';

export interface Status {
  message?: string;
  reason?: string;
  details?: { name?: string };
  metadata?: { continue?: string };
}

/** An answer that is no success. Its `cause` is the API server's own message. */
export class ApiError extends SummarizedError {
  readonly status: number;
  readonly reason: string | undefined;

  constructor(
    action: string,
    status: number,
    { message: cause = 'not an answer of the Kubernetes API', reason }: Status,
  ) {
    super(`cannot ${action}: HTTP ${status}`, `cannot ${action}: ${cause} (HTTP ${status})`, { cause });
    this.status = status;
    this.reason = reason;
  }
}

export function hasStatus(error: unknown, status: number): error is ApiError {
  return error instanceof ApiError && error.status === status;
}

/** The object changed after it was read, or its namespace is being deleted. */
export function isConflict(error: unknown): boolean {
  return (
    hasStatus(error, 409) || (hasStatus(error, 403) && String(error.cause).endsWith('because it is being terminated'))
  );
}

export function statusOf({ body }: Answer): Status {
  return isRecord(body) && body.kind === 'Status' ? body : {};
}

/** The body of a success. `action` completes "cannot ...". */
export function bodyOf<T = KubernetesObject>(answer: Answer, action: string): T {
  const { status, body } = answer;
  if (status >= 200 && status < 300 && isRecord(body)) return body as T;
  throw new ApiError(action, status, statusOf(answer));
}

/** As kubectl shows it. */
export function withoutManagedFields<T extends KubernetesObject>(object: T): T {
  const { managedFields: _, ...metadata } = object.metadata;
  return { ...object, metadata };
}
