// JSON as the API server means it: integers are exact to 64 bits, and `__proto__` is an ordinary key.
// An integer is a number while that is exact, and a bigint beyond 2^53.

export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

// Written out, because V8 scans for this form many times faster than for \d{16}.
const SIXTEEN_DIGITS = /\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d/;
const NUMBER_OR_QUOTE = /"|-?\d[\d.eE+-]*/g;
const LARGE_INTEGER = /^-?\d{16,19}$/;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads a key that a user chose, so that `constructor` is not found on the prototype. */
export function getOwn<T>(record: Readonly<Record<string, T>> | null | undefined, key: string): T | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

/** Writes a key that a user chose: plain assignment to `__proto__` would change the prototype instead. */
export function setOwn<T>(record: Record<string, T>, key: string, value: T): void {
  if (key !== '__proto__') record[key] = value;
  else Object.defineProperty(record, key, { value, enumerable: true, writable: true, configurable: true });
}

export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  if (!SIXTEEN_DIGITS.test(text)) return value;
  const quoted = quoteLargeIntegers(text);
  return quoted === undefined ? value : restoreLargeIntegers(value, JSON.parse(quoted));
}

function quoteLargeIntegers(text: string): string | undefined {
  const parts: string[] = [];
  let copied = 0;
  NUMBER_OR_QUOTE.lastIndex = 0;
  for (let found = NUMBER_OR_QUOTE.exec(text); found; found = NUMBER_OR_QUOTE.exec(text)) {
    const [token] = found;
    if (token === '"') NUMBER_OR_QUOTE.lastIndex = endOfString(text, found.index);
    else if (isLargeInteger(token)) {
      parts.push(text.slice(copied, found.index), `"${token}"`);
      copied = found.index + token.length;
    }
  }
  return copied === 0 ? undefined : parts.join('') + text.slice(copied);
}

/** Past 64 bits the API server itself holds a double. */
function isLargeInteger(token: string): boolean {
  if (!LARGE_INTEGER.test(token) || Number.isSafeInteger(Number(token))) return false;
  return BigInt.asIntN(64, BigInt(token)) === BigInt(token);
}

function endOfString(text: string, opening: number): number {
  for (let quote = text.indexOf('"', opening + 1); ; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
}

/** Only a quoted integer differs between the two readings, so no string in the input can pose as one. */
function restoreLargeIntegers(rounded: unknown, quoted: unknown): unknown {
  type Container = Record<string, unknown>;
  const root = { value: rounded };
  // A loop, because the nesting limit has not been checked yet.
  const pending: [Container, Container][] = [[root, { value: quoted }]];
  for (let pair = pending.pop(); pair; pair = pending.pop()) {
    const [target, source] = pair;
    for (const key of Object.keys(target)) {
      const value = target[key];
      const exact = source[key];
      if (typeof value === 'number' && typeof exact === 'string') setOwn(target, key, BigInt(exact));
      else if (typeof value === 'object' && value !== null) pending.push([value as Container, exact as Container]);
    }
  }
  return root.value;
}

export function stringifyJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    // It holds a bigint, which is rare.
    return stringifyExactly(value);
  }
}

function stringifyExactly(value: unknown): string {
  if (typeof value === 'bigint') return String(value);
  if (Array.isArray(value)) return `[${value.map((item) => stringifyExactly(item ?? null)).join(',')}]`;
  if (!isRecord(value)) return JSON.stringify(value);
  const members = Object.keys(value).filter((key) => value[key] !== undefined);
  return `{${members.map((key) => `${JSON.stringify(key)}:${stringifyExactly(value[key])}`).join(',')}}`;
}

export function cloneJson<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(cloneJson) as T;
  // A spread copies own keys as data, `__proto__` too, and keeps the object's fast shape.
  const copy = { ...value } as Record<string, unknown>;
  for (const key in copy) {
    const member = copy[key];
    if (typeof member === 'object' && member !== null) copy[key] = cloneJson(member);
  }
  return copy as T;
}

/** Key order does not matter, and a key set to undefined counts as absent. */
export function equalJson(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (Array.isArray(left)) {
    return Array.isArray(right) && left.length === right.length && left.every((item, i) => equalJson(item, right[i]));
  }
  if (!isRecord(left) || !isRecord(right)) return false;
  for (const key in left) if (!equalJson(left[key], getOwn(right, key))) return false;
  for (const key in right) if (right[key] !== undefined && !Object.hasOwn(left, key)) return false;
  return true;
}

/** For data that outlives a request, so that one policy cannot change what the next one reads. */
export function freezeJson<T>(value: T): T {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value)) return value;
  Object.freeze(value);
  for (const member of Object.values(value)) freezeJson(member);
  return value;
}

/** Stops at the limit, so it is safe on input of any depth. */
export function nestsDeeperThan(value: object, levels: number): boolean {
  if (levels === 0) return true;
  if (Array.isArray(value)) {
    for (const item of value) if (typeof item === 'object' && item && nestsDeeperThan(item, levels - 1)) return true;
    return false;
  }
  for (const key in value) {
    const member = (value as Record<string, unknown>)[key];
    if (typeof member === 'object' && member && nestsDeeperThan(member, levels - 1)) return true;
  }
  return false;
}

/** A copy whose text does not depend on the order in which its keys were written. */
export function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isRecord(value)) return value;
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return Object.fromEntries(keys.sort().map((key) => [key, withSortedKeys(value[key])]));
}
