import { chargeText, step } from './meter.ts';
import { Boxed, Failure, intOf, noOverload, type Value } from './values.ts';

type Identifier = bigint | string;

export interface Version {
  numbers: bigint[];
  prerelease: Identifier[];
}

class Semver extends Boxed<Version> {
  readonly type = 'kubernetes.Semver';

  override equals(other: Value): boolean | Failure {
    return other instanceof Semver ? compareTo(this, other) === 0 : noOverload();
  }
}

/** Undefined for what is not allowed: nothing, a leading zero, or a number past 64 bits. */
function identifier(text: string): Identifier | undefined {
  if (/\D/.test(text)) return text;
  return /^(0|[1-9]\d{0,19})$/.test(text) && BigInt(text) < 2n ** 64n ? BigInt(text) : undefined;
}

/** Drops a leading `v` and leading zeros, and fills in a missing minor or patch. */
function normalized(text: string): string {
  const [major = '', minor, ...rest] = text.replace(/^v/, '').split('.');
  return [major, minor ?? '0', rest.length > 0 ? rest.join('.') : '0']
    .map((part) => (part.length > 1 ? part.replace(/^0+/, '').replace(/^(?!\d)/, '0') : part))
    .join('.');
}

export function parseVersion(text: string): Version | undefined {
  const [, core = '', pre, build] = /^(\d+\.\d+\.\d+)(?:-([-.a-z\d]+))?(?:\+([-.a-z\d]+))?$/i.exec(text) ?? [];
  const numbers = core.split('.').map(identifier);
  const prerelease = pre?.split('.').map(identifier) ?? [];
  if ([...numbers, ...prerelease].includes(undefined) || build?.split('.').includes('')) return undefined;
  return { numbers, prerelease } as Version;
}

export function semver(text: string, normalize = false): Value {
  chargeText(text.length);
  const version = parseVersion(normalize ? normalized(text) : text);
  return version ? new Semver(version) : new Failure('invalid semantic version', text);
}

export const isSemver = (text: string, normalize = false): boolean => semver(text, normalize) instanceof Semver;

function compareIdentifiers(left: Identifier[], right: Identifier[]): number {
  const at = left.findIndex((part, i) => part !== right[i]);
  const a = left[at];
  const b = right[at];
  if (a === undefined || b === undefined) return Math.sign(left.length - right.length);
  if (typeof a !== typeof b) return typeof a === 'bigint' ? -1 : 1;
  return a < b ? -1 : 1;
}

export function compareTo({ value: a }: Semver, { value: b }: Semver): number {
  step(3 + a.prerelease.length);
  return compareVersions(a, b);
}

export function compareVersions(a: Version, b: Version): number {
  // A release comes after its own prereleases.
  const released = Number(a.prerelease.length === 0) - Number(b.prerelease.length === 0);
  return compareIdentifiers(a.numbers, b.numbers) || released || compareIdentifiers(a.prerelease, b.prerelease);
}

export const isLessThan = (a: Semver, b: Semver): boolean => compareTo(a, b) < 0;
export const isGreaterThan = (a: Semver, b: Semver): boolean => compareTo(a, b) > 0;

const part = ({ value }: Semver, index: number): Value => intOf(BigInt.asIntN(64, value.numbers[index] as bigint));
export const major = (version: Semver): Value => part(version, 0);
export const minor = (version: Semver): Value => part(version, 1);
export const patch = (version: Semver): Value => part(version, 2);
