// An exception as a match condition that covers exactly what it covers at the endpoint, or else not at all.

import type { Exception } from '../../../lib/fleet/definition.ts';
import type { Rule } from '../../../lib/kubernetes/rule.ts';
import { celValue, coveredBy } from './cel-text.ts';
import { NotExportable } from './expressions.ts';

/** The policy could be exported but for one of its exceptions. */
export class InexactException extends NotExportable {}

/** A CEL validation has no checks of its own, so an exception's `checks` can only name its binding. */
export function concerns({ checks, images }: Exception, binding: string | undefined): boolean {
  return !checks || (binding === undefined ? images !== undefined : checks.includes(binding));
}

/** True for the requests that it covers, among those that the rules match. */
export function exceptionCondition(exception: Exception, rules: readonly Rule[], mayOutliveExpiry: boolean): string {
  const { name, workloads, images, expires } = exception;
  if (workloads ?? images) {
    const scope = workloads ? 'workloads' : 'images';
    throw new InexactException(`its exception "${name}" is for ${scope}, which a native policy cannot tell apart`);
  }
  if (hasClock(rules)) {
    const created = 'dyn(object.metadata.creationTimestamp)';
    const end = celValue(new Date(expires).toISOString());
    return `${coveredBy(exception)} && has(object.metadata.creationTimestamp) && timestamp(${created}) < timestamp(${end})`;
  }
  if (mayOutliveExpiry) return coveredBy(exception);
  throw new InexactException(
    `its exception "${name}" expires, and a native policy has no clock; --ignore-expiry exports it all the same`,
  );
}

/** The only time that a native policy can read, and that no requester can set, is that of an object's creation. */
export function hasClock(rules: readonly Rule[]): boolean {
  return rules.every(
    ({ operations, resources }) =>
      operations.every((each) => each === 'CREATE') && !resources.some((each) => each.includes('/')),
  );
}
