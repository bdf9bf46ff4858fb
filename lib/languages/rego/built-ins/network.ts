// CIDR ranges as Go's net package reads them: an IPv4 address that is mapped into IPv6 counts as IPv4.

import { addressText, parseAddress } from '../../cel/network.ts';
import { step } from '../meter.ts';
import { entriesOf, membersOf, RegoSet, type Result, setOf, type Value } from '../values.ts';
import { isText } from './strings.ts';

interface Range {
  width: 32 | 128;
  first: bigint;
  last: bigint;
}

function rangeAround(bits: bigint, width: Range['width'], length: number): Range {
  const hosts = (1n << BigInt(width - length)) - 1n;
  const isMapped = width === 128 && length >= 96 && bits >> 32n === 0xffffn;
  return isMapped
    ? rangeAround(bits & 0xffffffffn, 32, length - 96)
    : { width, first: bits & ~hosts, last: bits | hosts };
}

function addressOf(text: Result): Range | undefined {
  step(150);
  const address = isText(text) ? parseAddress(text) : undefined;
  return address && rangeAround(address.bits, address.width, address.width);
}

function cidrOf(text: Result): Range | undefined {
  step(150);
  const [, written = '', length] = (isText(text) && /^([^/]{1,45})\/(\d{1,20})$/.exec(text)) || [];
  const address = parseAddress(written);
  return address && Number(length) <= address.width
    ? rangeAround(address.bits, address.width, Number(length))
    : undefined;
}

export const netCidrIsValid = (text: Value): boolean => cidrOf(text) !== undefined;

export function netCidrContains(cidr: Result, other: Result): boolean | undefined {
  const a = cidrOf(cidr);
  const b = addressOf(other) ?? cidrOf(other);
  return a && b && a.width === b.width && a.first <= b.first && b.last <= a.last;
}

export { netCidrContains as netCidrOverlap };

export function netCidrIntersects(cidr: Value, other: Value): Result {
  const a = cidrOf(cidr);
  const b = cidrOf(other);
  return a && b && a.width === b.width && a.first <= b.last && b.first <= a.last;
}

export function netCidrContainsMatches(cidrs: Value, others: Value): Result {
  const listed = (value: Value): [Value, Result][] =>
    isText(value)
      ? [[value, value]]
      : entriesOf(value).map(([key, each]) => [key, Array.isArray(each) ? each[0] : each]);
  const matches = new RegoSet();
  for (const [key, cidr] of listed(cidrs)) {
    if (!isText(cidr)) return undefined;
    for (const [otherKey, other] of listed(others)) {
      const isInside = netCidrContains(cidr, other);
      if (isInside === undefined) return undefined;
      if (isInside) matches.add([key, otherKey]);
    }
  }
  return matches;
}

export function netCidrExpand(cidr: Value): Result {
  const range = cidrOf(cidr);
  if (!range) return undefined;
  const length = Number(range.last - range.first) + 1;
  step(length * 150);
  return setOf(Array.from({ length }, (_, i) => addressText({ bits: range.first + BigInt(i), width: range.width })));
}

/** A bare IPv4 address stands for the network of its class. */
function networkOf(text: Value): Range | undefined {
  const address = addressOf(text);
  if (address?.width !== 32) return cidrOf(text);
  return rangeAround(address.first, 32, address.first < 0x80000000n ? 8 : address.first < 0xc0000000n ? 16 : 24);
}

export function netCidrMerge(cidrs: Value): Result {
  const ranges = membersOf(cidrs)?.map(networkOf);
  if (!ranges?.every((range) => range !== undefined)) return undefined;
  const joined: Range[] = [];
  for (const range of ranges.sort((a, b) => a.width - b.width || Number(a.first - b.first))) {
    const before = joined.at(-1);
    if (before?.width !== range.width || before.last + 1n < range.first) joined.push(range);
    else if (range.last > before.last) before.last = range.last;
  }
  const merged = new RegoSet();
  for (const { width, first, last } of joined) {
    for (let bits = first, size = 1n; bits <= last; bits += size, size = 1n) {
      let length: number = width;
      step(500);
      for (; bits % (size * 2n) === 0n && bits + size * 2n - 1n <= last; size *= 2n) length--;
      merged.add(`${addressText({ bits, width })}/${length}`);
    }
  }
  return merged;
}
