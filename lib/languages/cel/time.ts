import { floorDivide } from './conversions.ts';
import { step } from './meter.ts';
import { Duration, Failure, isInt, noOverload, Timestamp, timestampOf, type Value } from './values.ts';

const MILLISECOND = 1_000_000n;
const UNITS: Record<string, number> = { ns: 1, us: 1e3, µs: 1e3, μs: 1e3, ms: 1e6, s: 1e9, m: 6e10, h: 3.6e12 };
const RFC_3339 = /^(\d{4}-\d\d-\d\d)T(\d\d?):([0-5]\d):([0-5]\d)(?:[.,](\d+))?(?:Z|([+-])(\d\d):(\d\d))$/;

export function duration(value: Value): Value {
  if (typeof value !== 'string') return value instanceof Duration ? value : noOverload(value);
  step(value.length * 8);
  const nanoseconds = parseDuration(value);
  if (nanoseconds !== undefined && BigInt.asIntN(64, nanoseconds) === nanoseconds) return new Duration(nanoseconds);
  return new Failure("type conversion error from 'string' to 'google.protobuf.Duration'");
}

/** Go's form, such as `1h30m` or `-1.5s`. */
export function parseDuration(text: string): bigint | undefined {
  const unsigned = text.replace(/^[+-]/, '');
  if (unsigned === '0') return 0n;
  // The two micro signs are escaped, since a bundle that is all ASCII is quicker to read.
  const part = /(?=\.?\d)0*(\d{0,19})(?:\.(\d*))?(ns|us|\u00b5s|\u03bcs|ms|s|m|h)/y;
  let total = 0n;
  do {
    const [, whole = '', fraction = '', name] = part.exec(unsigned) ?? [];
    if (!name) return undefined;
    const unit = UNITS[name] as number;
    const digits = fraction.slice(0, 19);
    total += BigInt(whole) * BigInt(unit) + BigInt(Math.trunc(Number(digits) * (unit / 10 ** digits.length)));
  } while (part.lastIndex < unsigned.length);
  return text[0] === '-' ? -total : total;
}

/** Milliseconds at the start of a day such as `2026-02-28`, or undefined if there is no such day. */
export function parseDay(text: string): number | undefined {
  const start = /^\d{4}-\d\d-\d\d$/.test(text) ? Date.parse(text) : Number.NaN;
  return !Number.isNaN(start) && new Date(start).toISOString().startsWith(text) ? start : undefined;
}

export function timestamp(value: Value): Value {
  if (isInt(value)) return timestampOf(BigInt(value) * 1000n * MILLISECOND, 0);
  if (typeof value !== 'string') return value instanceof Timestamp ? value : noOverload(value);
  step(value.length);
  const [, day = '', hour, minute, second, fraction = '', sign, zoneHours = 0, zoneMinutes = 0] =
    RFC_3339.exec(value) ?? [];
  const start = parseDay(day);
  if (start === undefined || Number(hour) > 23 || Number(zoneHours) > 24 || Number(zoneMinutes) > 60) {
    return new Failure("type conversion error from 'string' to 'google.protobuf.Timestamp'");
  }
  const offset = (sign === '-' ? -1 : 1) * (Number(zoneHours) * 60 + Number(zoneMinutes));
  const milliseconds = start + ((Number(hour) * 60 + Number(minute) - offset) * 60 + Number(second)) * 1000;
  return timestampOf(BigInt(milliseconds) * MILLISECOND + BigInt(fraction.slice(0, 9).padEnd(9, '0')), offset);
}

let lastZone: { name: string; format: Intl.DateTimeFormat } | undefined;

/** In milliseconds, for an offset such as `-02:30` or a name such as `Europe/Oslo`. */
function offsetIn(zone: string, instant: number): number | Failure {
  if (zone === '' || zone === 'UTC' || zone === 'Local') return 0;
  const [, sign, hours, minutes] = /^([+-]?)(\d{1,6}):(\d{1,6})$/.exec(zone) ?? [];
  if (hours) return (sign === '-' ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
  step(lastZone?.name === zone ? 500 : 10_000);
  try {
    if (lastZone?.name !== zone) {
      lastZone = { name: zone, format: new Intl.DateTimeFormat('en', { timeZone: zone, timeZoneName: 'longOffset' }) };
    }
  } catch {
    return new Failure('unknown time zone', zone);
  }
  const [, ahead, h = 0, m = 0, s = 0] = /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(lastZone.format.format(instant)) ?? [];
  return (ahead === '-' ? -1000 : 1000) * ((Number(h) * 60 + Number(m)) * 60 + Number(s));
}

type Getter = (value: Timestamp | Duration, zone?: string) => Value;

/** A part of a timestamp's date in a zone, or a whole duration in units of so many nanoseconds. */
function read(value: Timestamp | Duration, zone: string | undefined, part: (date: Date) => number, unit = 1): Value {
  if (value instanceof Duration) return Number(value.value / BigInt(unit));
  const instant = Number(floorDivide(value.value, MILLISECOND));
  const offset = offsetIn(zone ?? '', instant);
  return offset instanceof Failure ? offset : part(new Date(instant + offset));
}

function dayOfYear(date: Date): number {
  return Math.round((date.getTime() - new Date(date).setUTCMonth(0, 1)) / 86_400_000);
}

export const getFullYear: Getter = (value, zone) => read(value, zone, (date) => date.getUTCFullYear());
export const getMonth: Getter = (value, zone) => read(value, zone, (date) => date.getUTCMonth());
export const getDayOfYear: Getter = (value, zone) => read(value, zone, dayOfYear);
export const getDayOfMonth: Getter = (value, zone) => read(value, zone, (date) => date.getUTCDate() - 1);
export const getDate: Getter = (value, zone) => read(value, zone, (date) => date.getUTCDate());
export const getDayOfWeek: Getter = (value, zone) => read(value, zone, (date) => date.getUTCDay());
export const getHours: Getter = (value, zone) => read(value, zone, (date) => date.getUTCHours(), 3.6e12);
export const getMinutes: Getter = (value, zone) => read(value, zone, (date) => date.getUTCMinutes(), 6e10);
export const getSeconds: Getter = (value, zone) => read(value, zone, (date) => date.getUTCSeconds(), 1e9);
export const getMilliseconds: Getter = (value, zone) => read(value, zone, (date) => date.getUTCMilliseconds(), 1e6);
