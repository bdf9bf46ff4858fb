// Times are nanoseconds since 1970, in 64 bits, alone or as `[time, zone]`.

import { getOwn } from '../../../json/json.ts';
import { remembered } from '../../../support/remembered.ts';
import { formatOffset, formatTime, type LocalTime, parseTime, WEEKDAYS } from '../../../support/time-layout.ts';
import { fromInteger, intOf, wholeOf } from '../decimal.ts';
import { meter, step } from '../meter.ts';
import type { Result, Value } from '../values.ts';
import { isText } from './strings.ts';

const NAMED: Record<string, string> = {
  ANSIC: 'Mon Jan _2 15:04:05 2006',
  UnixDate: 'Mon Jan _2 15:04:05 MST 2006',
  RubyDate: 'Mon Jan 02 15:04:05 -0700 2006',
  RFC822: '02 Jan 06 15:04 MST',
  RFC822Z: '02 Jan 06 15:04 -0700',
  RFC850: 'Monday, 02-Jan-06 15:04:05 MST',
  RFC1123: 'Mon, 02 Jan 2006 15:04:05 MST',
  RFC1123Z: 'Mon, 02 Jan 2006 15:04:05 -0700',
  RFC3339: '2006-01-02T15:04:05Z07:00',
  RFC3339Nano: '2006-01-02T15:04:05.999999999Z07:00',
};

function layoutOf(layout: string): string {
  step(500 + 50 * layout.length);
  return getOwn(NAMED, layout) ?? layout;
}

const SECOND = 1_000_000_000n;
const HOUR = 3600n * SECOND;

const formats = new Map<string, Intl.DateTimeFormat>();

function zonePart(zone: string, milliseconds: number, locale: string, timeZoneName: 'longOffset' | 'short'): string {
  step(500);
  const format = remembered(
    formats,
    `${locale} ${timeZoneName} ${zone.toLowerCase()}`,
    () => new Intl.DateTimeFormat(locale, { timeZone: zone, timeZoneName }),
  );
  return format.formatToParts(milliseconds).at(-1)?.value ?? '';
}

const isUtc = (zone: string): boolean => zone === '' || zone === 'UTC' || zone === 'Local';

/** In seconds. Undefined for an unknown zone. */
function offsetIn(zone: string, milliseconds: number): number | undefined {
  if (isUtc(zone)) return 0;
  step(2000);
  try {
    const [, sign, ...amounts] =
      /([-+])(\d+):(\d+)(?::(\d+))?/.exec(zonePart(zone, milliseconds, 'en', 'longOffset')) ?? [];
    const size = amounts.reduce((seconds, amount) => seconds * 60 + Number(amount ?? 0), 0);
    return /^[A-Z]/.test(zone) ? (sign === '-' ? -size : size) : undefined;
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** JavaScript knows a zone's abbreviation only in the languages of the countries that use it. */
function abbreviation(zone: string, milliseconds: number, offset: number): string {
  if (isUtc(zone)) return 'UTC';
  const names = ['en-US', 'en-GB', 'en-AU', 'en-IN', 'en-ZA', 'ja'].map((locale) =>
    zonePart(zone, milliseconds, locale, 'short'),
  );
  return names.find((name) => /^[A-Z]+$/.test(name)) ?? formatOffset(offset, offset % 3600 === 0 ? '-07' : '-0700');
}

function inRange(nanoseconds: bigint | undefined): Result {
  return nanoseconds !== undefined && BigInt.asIntN(64, nanoseconds) === nanoseconds
    ? fromInteger(nanoseconds)
    : undefined;
}

function localTime(operand: Value, inZone?: string): (LocalTime & { zone: string; layout: string }) | undefined {
  step(100);
  const [given, own = '', layout = ''] = Array.isArray(operand) ? operand : [operand];
  const instant = wholeOf(given);
  const zone = inZone ?? own;
  if (instant === undefined || inRange(instant) === undefined || !isText(zone) || !isText(layout)) return undefined;
  const nanoseconds = ((instant % SECOND) + SECOND) % SECOND;
  const milliseconds = Number((instant - nanoseconds) / 1_000_000n);
  const offset = offsetIn(zone, milliseconds);
  if (offset === undefined) return undefined;
  const zoneName = (): string => abbreviation(zone, milliseconds, offset);
  return {
    date: new Date(milliseconds + offset * 1000),
    nanoseconds: Number(nanoseconds),
    offset,
    zone,
    zoneName,
    layout,
  };
}

function fieldsOf(date: Date): number[] {
  return date.toISOString().split(/\D/, 6).map(Number);
}

export const timeNowNs = (): Result => fromInteger(BigInt(Number(meter.clock?.now)) * 1_000_000n);
export const timeParseNs = (layout: Value, text: Value): Result =>
  isText(layout) && isText(text) ? inRange(parseTime(layoutOf(layout), text)?.instant) : undefined;
export const timeParseRfc3339Ns = (text: Value): Result => timeParseNs('RFC3339', text);

export function timeFormat(operand: Value): Result {
  const time = localTime(operand);
  return time && formatTime(time, layoutOf(time.layout || 'RFC3339Nano'));
}

export function timeDate(operand: Value): Result {
  const time = localTime(operand);
  return time && fieldsOf(time.date).slice(0, 3);
}

export function timeClock(operand: Value): Result {
  const time = localTime(operand);
  return time && fieldsOf(time.date).slice(3);
}

export function timeWeekday(operand: Value): Result {
  const time = localTime(operand);
  return time && WEEKDAYS[time.date.getUTCDay()];
}

export function timeAddDate(operand: Value, ...amounts: Value[]): Result {
  const time = localTime(operand);
  const [years, months, days] = amounts.map(intOf);
  if (!time || years === undefined || months === undefined || days === undefined) return undefined;
  const { date, zone, nanoseconds } = time;
  const local = date.setUTCFullYear(
    date.getUTCFullYear() + years,
    date.getUTCMonth() + months,
    date.getUTCDate() + days,
  );
  if (Number.isNaN(local)) return undefined;
  const offset = offsetIn(zone, local - (offsetIn(zone, local) ?? 0) * 1000) ?? 0;
  return inRange(BigInt(local - offset * 1000) * 1_000_000n + BigInt(nanoseconds));
}

export function timeDiff(one: Value, other: Value): Result {
  const first = localTime(one);
  const second = localTime(other) && localTime(other, first?.zone);
  if (!first || !second) return undefined;
  const times = [first, second].sort((a, b) => Number(a.date) - Number(b.date) - (a.offset - b.offset) * 1000);
  const [from, to] = times.map(({ date }) => fieldsOf(date)) as [number[], number[]];
  const sizes = [0, 12, new Date(Date.UTC(from[0] as number, from[1], 0)).getUTCDate(), 24, 60, 60];
  let borrowed = 0;
  const differences = [5, 4, 3, 2, 1, 0].map((i) => {
    const difference = (to[i] as number) - (from[i] as number) - borrowed;
    borrowed = difference < 0 ? 1 : 0;
    return difference + borrowed * (sizes[i] as number);
  });
  return differences.reverse();
}

const UNITS: Record<string, bigint> = {
  ns: 1n,
  us: 1000n,
  µs: 1000n,
  μs: 1000n,
  ms: 1_000_000n,
  s: SECOND,
  m: 60n * SECOND,
  h: HOUR,
  d: 24n * HOUR,
  w: 168n * HOUR,
  y: 8760n * HOUR,
};

export function timeParseDurationNs(text: Value): Result {
  if (!isText(text)) return undefined;
  step(100 + 20 * text.length);
  const bare = text.replace(/^[-+]/, '');
  if (bare === '0') return 0;
  let total = 0n;
  let read = 0;
  for (const [all, whole, fraction = '', name = ''] of bare.matchAll(/0*?(\d{0,19})(?:\.(\d{0,20})\d*)?([^\d.]+)/gy)) {
    const unit = getOwn(UNITS, name);
    if (!unit || !/\d/.test(all)) return undefined;
    total += (BigInt(`0${whole}${fraction}`) * unit) / 10n ** BigInt(fraction.length);
    read += all.length;
  }
  return read > 0 && read === bare.length ? inRange(text[0] === '-' ? -total : total) : undefined;
}
