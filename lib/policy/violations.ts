import { isRecord } from '../json/json.ts';
import type { Violation } from './policy.ts';

/** Far more than a response can show. It ends a generator that would never end. */
const MAX_VIOLATIONS = 10_000;

/** Reads whatever `validate` may return. Anything else throws, so that `return false` is never taken for a pass. */
export function collectViolations(returned: unknown): Violation[] | Promise<Violation[]> {
  if (returned === undefined) return [];
  if (returned instanceof Promise) return returned.then(collectViolations);
  if (typeof returned === 'object' && returned !== null) {
    if (Symbol.asyncIterator in returned) return collectAsync(returned as AsyncIterable<unknown>);
    if (Symbol.iterator in returned) {
      const violations: Violation[] = [];
      for (const item of returned as Iterable<unknown>)
        if (violations.push(toViolation(item)) === MAX_VIOLATIONS) break;
      return violations;
    }
  }
  throw new TypeError('validate must yield violations, or return a list of them');
}

async function collectAsync(items: AsyncIterable<unknown>): Promise<Violation[]> {
  const violations: Violation[] = [];
  for await (const item of items) if (violations.push(toViolation(item)) === MAX_VIOLATIONS) break;
  return violations;
}

/** Copies only fields of the right type: the API server takes a response with any other for an outage. */
export function toViolation(item: unknown): Violation {
  if (!isRecord(item) || typeof item.message !== 'string')
    throw new TypeError('a violation must be an object with a message');
  const { message, field, check, image, code, reason, cause, error } = item;
  const violation: Violation = { message };
  if (typeof field === 'string') violation.field = field;
  if (typeof check === 'string') violation.check = check;
  if (typeof image === 'string') violation.image = image;
  if (typeof code === 'number' && Number.isInteger(code) && code >= 400 && code < 600) violation.code = code;
  if (typeof reason === 'string') violation.reason = reason;
  if (typeof error === 'string') violation.error = error;
  if (isRecord(cause)) {
    violation.cause = { reason: String(cause.reason), message: String(cause.message) };
    if (typeof cause.field === 'string') violation.cause.field = cause.field;
  }
  return violation;
}
