import type { AdmissionRequest, Violation } from '../../index.ts';

/**
 * The violations of the object that the old object did not have, so that one older than the policy can still be
 * relabelled or lose a finalizer. A position in a list does not count: a message must name its container and value.
 */
export function newViolations<T>(
  { object, oldObject }: AdmissionRequest<T>,
  judge: (object: T) => Iterable<Violation>,
): Violation[] {
  if (!object) return [];
  const found = [...judge(object)];
  if (found.length === 0 || !oldObject) return found;
  const known = new Set(Array.from(judge(oldObject), identityOf));
  return found.filter((violation) => !known.has(identityOf(violation)));
}

function identityOf({ field = '', message }: Violation): string {
  return `${field.replace(/\[\d+\]/g, '')} ${message}`;
}
