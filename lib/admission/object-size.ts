// The review of an update holds its object twice, and one that is too large for Lambda never arrives. Under `Fail` such an
// object could never lose its finalizers, and under `Ignore` it would be outside policy. So it may not come to be.

import { type Cluster, failurePolicyOf } from '../fleet/definition.ts';
import { stringifyJson } from '../json/json.ts';
import { MAX_EVENT_BYTES } from '../kubernetes/limits.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import { type Decision, isAllowed, type PolicyResult } from './decision.ts';
import { isFinalizerRemoval } from './finalizer-removal.ts';

/** What results call this check. No policy can have the name. */
const NAME = 'pratique/object-size';

/** The rest of an event: headers, the user, and what the object gains while it is deleted. */
const RESERVE_BYTES = 128 * 1024;
const MAX_OBJECT_BYTES = (MAX_EVENT_BYTES - RESERVE_BYTES) / 2;

/** No character takes more than seven bytes in an event, so a review that is shorter needs no counting. */
export const SAFE_REVIEW_LENGTH: number = Math.floor(MAX_OBJECT_BYTES / 7);

/** Go writes `<`, `>` and `&` as six-byte escapes, and the event escapes each backslash and quote again. */
function bytesInEvent(object: object): number {
  const text = stringifyJson(object);
  let bytes = Buffer.byteLength(text);
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code === 0x22 || code === 0x5c) bytes += 1;
    else if (code === 0x3c || code === 0x3e || code === 0x26) bytes += 6;
    else if (code === 0x2028 || code === 0x2029) bytes += 4;
  }
  return bytes;
}

/** No exception covers it, and it refuses even below deny where a failed call would. */
export function withSizeCheck(decision: Decision, request: AdmissionRequest, cluster: Cluster): Decision {
  const { object, oldObject } = request;
  const bytes = object ? bytesInEvent(object) : 0;
  const fails = failurePolicyOf(cluster) === 'Fail';
  // Without a finalizer it takes only a deletion to remove, and under `Fail` no update can give it one unseen.
  const limit = fails && !object?.metadata?.finalizers?.length ? 2 * MAX_OBJECT_BYTES : MAX_OBJECT_BYTES;
  if (bytes <= limit) return decision;
  // One that is too large already may still shrink. Losing a finalizer may add a line to the managed fields.
  if (oldObject && bytes <= bytesInEvent(oldObject)) return decision;
  if (isFinalizerRemoval(request) && bytes <= MAX_OBJECT_BYTES + RESERVE_BYTES / 4) return decision;
  const message = `the object takes ${bytes} bytes in a review, where "<", ">" and "&" take seven each; above the limit of ${limit}, it could not be changed or removed`;
  const action = fails ? 'deny' : cluster.enforcement;
  const result: PolicyResult = { policy: NAME, outcome: 'violation', action, violations: [{ message }] };
  const results = [...decision.results, result];
  return isAllowed(results) ? { ...decision, results } : { ...decision, results, allowed: false, patch: [] };
}
