// An object that nests past our limit may be in a cluster already, and it must be possible to get rid of it.

import { MAX_NESTING, nestingViolation } from '../kubernetes/limits.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import { isFinalizerRemoval } from './finalizer-removal.ts';

type Container = Record<string, unknown>;

/**
 * Cuts the request's objects at the limit, and says whether it can be judged like that. It can when it stores nothing
 * new below the cut: it deletes the object, replaces it with a shallower one, or only removes finalizers.
 */
export function cutForDeletion(request: AdmissionRequest): boolean {
  const now = cutOff(request.object);
  const before = cutOff(request.oldObject);
  if (nestingViolation(request)) return false;
  return now.length === 0 || (isFinalizerRemoval(request) && areEqual(now, before));
}

const isContainer = (value: unknown): value is Container => typeof value === 'object' && value !== null;

/** Puts null in place of what is too deep, and gives that back. */
function cutOff(value: unknown, levels = MAX_NESTING - 1): unknown[] {
  if (!isContainer(value)) return [];
  return Object.keys(value).flatMap((key) => {
    const member = value[key];
    if (levels > 0 || !isContainer(member)) return cutOff(member, levels - 1);
    value[key] = null;
    return [member];
  });
}

/** A loop, since recursion would overflow the stack. */
function areEqual(left: unknown, right: unknown): boolean {
  const pending = [[left, right]];
  for (let pair = pending.pop(); pair; pair = pending.pop()) {
    const [a, b] = pair;
    if (!isContainer(a) || !isContainer(b)) {
      if (a !== b) return false;
    } else if (Array.isArray(a) !== Array.isArray(b) || Object.keys(a).length !== Object.keys(b).length) return false;
    else for (const key of Object.keys(a)) pending.push([a[key], b[key]]);
  }
  return true;
}
