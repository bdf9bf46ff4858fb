// An update that only removes finalizers or owner references. If policy could refuse or change it, an object that is
// older than the policy would never finish being deleted, and neither would its namespace.

import { equalJson } from '../json/json.ts';
import { removesFinalizers } from '../kubernetes/controllers.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import { isNamespaceRequest } from '../kubernetes/rule.ts';
import type { Unstructured } from '../kubernetes/types.ts';
import type { Violation } from '../policy/policy.ts';
import { type Decision, isAllowed, type PolicyResult } from './decision.ts';
import type { Evaluation } from './evaluation.ts';

/** Only for an object that is being deleted, or a request from Kubernetes' own controllers. */
export function isFinalizerRemoval(request: AdmissionRequest): boolean {
  const { operation, subResource, userInfo } = request;
  if (operation !== 'UPDATE') return false;
  const after = request.object as Unstructured | null;
  const before = request.oldObject as Unstructured | null | undefined;
  if (!after?.metadata || !before?.metadata) return false;
  const isDeleted = Boolean(before.metadata.deletionTimestamp);
  const isController = removesFinalizers(userInfo);
  if (!isDeleted && !isController) return false;

  // A Namespace has further finalizers, which are all of its spec.
  const listsOf = ({ metadata, spec }: Unstructured): unknown[][] =>
    [
      metadata.finalizers,
      metadata.ownerReferences,
      isNamespaceRequest(request) && (spec as { finalizers?: unknown } | undefined)?.finalizers,
    ].map((list) => (Array.isArray(list) ? list : []));
  const restOf = (object: Unstructured): object => ({
    ...object,
    // By key, so that the managed fields stay unread.
    metadata: Object.fromEntries(
      Object.keys(object.metadata).flatMap((key) =>
        BOOKKEEPING.includes(key) ? [] : [[key, object.metadata[key as never]]],
      ),
    ),
    spec: isNamespaceRequest(request) ? undefined : object.spec,
    // The controller that is deleting an object reports its progress, and stops if it cannot.
    status: isDeleted && isController && subResource ? undefined : object.status,
  });
  const now = listsOf(after);
  const earlier = listsOf(before);
  return (
    now.every((list, index) => isSubsequence(list, earlier[index] ?? [])) &&
    (isDeleted || now.flat().length < earlier.flat().length) &&
    equalJson(restOf(after), restOf(before))
  );
}

const BOOKKEEPING = ['finalizers', 'ownerReferences', 'managedFields', 'resourceVersion', 'generation'];

function isSubsequence(part: readonly unknown[], whole: readonly unknown[]): boolean {
  let found = 0;
  for (const item of whole) if (found < part.length && equalJson(part[found], item)) found++;
  return found === part.length;
}

/** Nothing is mutated, and only what the unchanged object would not have is a violation. So a finalizer can be guarded. */
export async function decideFinalizerRemoval(
  request: AdmissionRequest,
  evaluation: Evaluation,
  decide: (request: AdmissionRequest, evaluation: Evaluation) => Promise<Decision>,
): Promise<Decision> {
  const trial = { ...evaluation, isTrial: true };
  // Side by side, so that a policy that hangs runs out of time in the same way in both.
  const [asked, unchanged] = await Promise.all([
    decide(request, trial),
    decide({ ...request, object: request.oldObject as Unstructured }, trial),
  ]);
  const known = new Set(
    unchanged.results.flatMap((result) => result.violations.map((violation) => identityOf(result, violation))),
  );
  const results = asked.results.map((result): PolicyResult => {
    const violations = result.violations.filter((violation) => !known.has(identityOf(result, violation)));
    const isKept = violations.length > 0 || result.outcome === 'skipped' || result.ignoredError;
    return { ...result, violations, changes: undefined, outcome: isKept ? result.outcome : 'pass' };
  });
  return { allowed: isAllowed(results), results, patch: [], object: request.object };
}

/** A position in a list does not count, since the items after a removed one move up. */
function identityOf({ policy, binding }: PolicyResult, { field = '', message, error }: Violation): string {
  return JSON.stringify([policy, binding, field.replace(/\[\d+\]/g, ''), error ?? message]);
}
