// Semantic versions as OPA reads them: a leading `v` and leading zeros are allowed.

import { step } from '../meter.ts';
import { compare, type Result, type Value } from '../values.ts';

const VERSION = /^v?(\d{1,19})\.(\d{1,19})\.(\d{1,19})(?:-([-.\da-zA-Z]*))?(?:\+([-.\da-zA-Z]*))?$/;

/** A value that sorts as the version does. In Rego's order, numbers come before strings and arrays before objects. */
function sortKey(text: Value): Value | undefined {
  if (typeof text !== 'string') return undefined;
  step(100 + 4 * text.length);
  const [, major, minor, patch, preRelease, metadata] = VERSION.exec(text) ?? [];
  if (!major || [preRelease, metadata].some((names) => names && /^\.|\.\.|\.$/.test(names))) return undefined;
  const numbers = [major, minor, patch].map((digits) => BigInt(digits as string));
  if (numbers.some((number) => number >= 1n << 63n)) return undefined;
  return [numbers, preRelease ? preRelease.split('.').map((name) => (/^\d+$/.test(name) ? Number(name) : name)) : {}];
}

export const semverIsValid = (text: Value): boolean => sortKey(text) !== undefined;

export function semverCompare(left: Value, right: Value): Result {
  const a = sortKey(left);
  const b = sortKey(right);
  return a && b ? Math.sign(compare(a, b)) : undefined;
}
