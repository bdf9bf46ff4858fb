import type { Enforcement } from '../fleet/definition.ts';
import type { PatchOperation } from '../json/patch.ts';
import type { KubernetesObject } from '../kubernetes/types.ts';
import type { Violation } from '../policy/policy.ts';

/** `skipped`: the policy has a namespace selector, and the namespace's labels were not known. */
export type Outcome = 'pass' | 'violation' | 'error' | 'mutated' | 'skipped';

export interface PolicyResult {
  policy: string;
  binding?: string;
  /** Its owner and link. */
  contact?: string;
  outcome: Outcome;
  action: Enforcement;
  /** The exception that covers this request, whether or not the policy found anything. */
  exception?: string;
  violations: readonly Violation[];
  /** The findings that exceptions cover, where they do not cover all. The Decision lists each as a result of its own. */
  excepted?: readonly PolicyResult[];
  /** An error that `failurePolicy: Ignore` let pass. */
  ignoredError?: Violation;
  /** The request is for a Secret, or the policy reads Secrets, so what it says or adds may hold a value of one. */
  sawSecret?: boolean;
  /** What a mutator changed or, under audit or an exception, would have. */
  changes?: readonly PatchOperation[];
  annotations?: ReadonlyMap<string, string>;
}

/** The response, the log line, metrics and CLI text are all views of this. */
export interface Decision {
  allowed: boolean;
  results: readonly PolicyResult[];
  patch: readonly PatchOperation[];
  /** The object with the patch applied. */
  object: KubernetesObject;
}

export function acts(result: PolicyResult, action: Enforcement): boolean {
  return result.violations.length > 0 && result.action === action && result.exception === undefined;
}

export function atMostWarning(result: PolicyResult): PolicyResult {
  return result.action === 'deny' ? { ...result, action: 'warn' } : result;
}

export function isAllowed(results: readonly PolicyResult[]): boolean {
  return !results.some((result) => acts(result, 'deny'));
}
