// IP addresses and CIDR ranges. Zones, leading zeros and IPv4-mapped addresses are refused.

import { chargeText } from './meter.ts';
import { Boxed, Failure, noOverload, type Value } from './values.ts';

interface Address {
  bits: bigint;
  width: 32 | 128;
}

/** Holds its canonical text, by which it is compared and printed. */
class Ip extends Boxed<string> {
  readonly type = 'net.IP';
  readonly address: Address;

  constructor(address: Address) {
    super(addressText(address));
    this.address = address;
  }
}

class Cidr extends Boxed<string> {
  readonly type = 'net.CIDR';
  readonly address: Address;
  readonly length: number;

  constructor(address: Address, length: number) {
    super(`${addressText(address)}/${length}`);
    this.address = address;
    this.length = length;
  }
}

const DECIMAL = /^(0|[1-9]\d{0,2})$/;

export function parseAddress(text: string): Address | undefined {
  if (text.length > 45) return undefined;
  if (!text.includes(':')) {
    const octets = text.split('.');
    if (octets.length !== 4 || !octets.every((octet) => DECIMAL.test(octet) && Number(octet) < 256)) return undefined;
    return { bits: octets.reduce((bits, octet) => (bits << 8n) | BigInt(octet), 0n), width: 32 };
  }
  const hex = text.replace(/(?<=:)[^:]*\.[^:]*$/, (tail) => {
    const bits = parseAddress(tail)?.bits;
    return bits === undefined ? '!' : `${(bits >> 16n).toString(16)}:${(bits & 0xffffn).toString(16)}`;
  });
  const [head = [], tail, extra] = hex.split('::').map((half) => (half === '' ? [] : half.split(':')));
  const missing = 8 - head.length - (tail?.length ?? 0);
  if (extra || (tail ? missing < 1 : missing !== 0)) return undefined;
  const groups = [...head, ...Array<string>(missing).fill('0'), ...(tail ?? [])];
  if (!groups.every((group) => /^[\da-f]{1,4}$/i.test(group))) return undefined;
  return { bits: groups.reduce((bits, group) => (bits << 16n) | BigInt(`0x${group}`), 0n), width: 128 };
}

export function addressText({ bits, width }: Address): string {
  if (width === 32) return [24n, 16n, 8n, 0n].map((shift) => (bits >> shift) & 255n).join('.');
  const groups = Array.from({ length: 8 }, (_, i) => ((bits >> BigInt(112 - 16 * i)) & 0xffffn).toString(16)).join(':');
  const longest = [...groups.matchAll(/\b0(:0)+\b/g)].sort((a, b) => b[0].length - a[0].length)[0];
  if (!longest) return groups;
  const before = groups.slice(0, longest.index);
  const after = groups.slice(longest.index + longest[0].length);
  return `${before || ':'}${after || ':'}`;
}

function permitted(text: string): Address | undefined {
  const address = parseAddress(text);
  return address?.width === 128 && address.bits >> 32n === 0xffffn ? undefined : address;
}

export function ip(text: string): Ip | Failure {
  chargeText(text.length);
  const address = permitted(text);
  return address ? new Ip(address) : new Failure('IP address parse error during conversion from string', text);
}

export function cidr(text: string): Cidr | Failure {
  chargeText(text.length);
  const [prefix = '', length = '', extra] = text.split('/', 3);
  const address = permitted(prefix);
  const valid = address && extra === undefined && DECIMAL.test(length) && Number(length) <= address.width;
  return valid
    ? new Cidr(address, Number(length))
    : new Failure('network address parse error during conversion from string', text);
}

export const isIP = (text: string): boolean => ip(text) instanceof Ip;
export const isCIDR = (text: string): boolean => cidr(text) instanceof Cidr;

export function isCanonical(text: string): Value {
  const parsed = ip(text);
  return parsed instanceof Ip ? parsed.value === text : parsed;
}

/** The first `length` bits. */
function leading({ bits, width }: Address, length: number): bigint {
  return bits >> BigInt(width - length);
}

/** Each range is its leading bits, and how many those are. */
function within({ address }: Ip, v4: [bigint, number], v6: [bigint, number]): boolean {
  const [prefix, length] = address.width === 32 ? v4 : v6;
  return leading(address, length) === prefix;
}

export const family = ({ address }: Ip): number => (address.width === 32 ? 4 : 6);
export const isUnspecified = ({ address }: Ip): boolean => address.bits === 0n;
export const isLoopback = (value: Ip): boolean => within(value, [127n, 8], [1n, 128]);
export const isLinkLocalUnicast = (value: Ip): boolean => within(value, [0xa9fen, 16], [0x3fan, 10]);

export function isLinkLocalMulticast({ address }: Ip): boolean {
  return address.width === 32 ? leading(address, 24) === 0xe00000n : (leading(address, 16) & 0xff0fn) === 0xff02n;
}

export function isGlobalUnicast(value: Ip): boolean {
  const isMulticast = within(value, [0xen, 4], [0xffn, 8]);
  const isLocal = isUnspecified(value) || isLoopback(value) || isLinkLocalUnicast(value);
  return !isMulticast && !isLocal && value.value !== '255.255.255.255';
}

export const addressOf = ({ address }: Cidr): Ip => new Ip(address);
export const prefixLength = ({ length }: Cidr): number => length;

export function masked({ address, length }: Cidr): Cidr {
  return new Cidr({ ...address, bits: leading(address, length) << BigInt(address.width - length) }, length);
}

function covers({ address, length }: Cidr, other: Address): boolean {
  return address.width === other.width && leading(address, length) === leading(other, length);
}

export function containsIP(range: Cidr, given: Ip | string): Value {
  const other = typeof given === 'string' ? ip(given) : given;
  return other instanceof Ip ? covers(range, other.address) : noOverload();
}

export function containsCIDR(range: Cidr, given: Cidr | string): Value {
  const other = typeof given === 'string' ? cidr(given) : given;
  return other instanceof Cidr ? range.length <= other.length && covers(range, other.address) : other;
}
