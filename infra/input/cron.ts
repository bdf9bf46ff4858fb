// A cron line of five fields, as Kubernetes and Kyverno read it.

import type { Schedule } from '../../lib/policy/cleanup.ts';

const NAMED: Record<string, string> = {
  '@yearly': '0 0 1 1 *',
  '@annually': '0 0 1 1 *',
  '@monthly': '0 0 1 * *',
  '@weekly': '0 0 * * 0',
  '@daily': '0 0 * * *',
  '@midnight': '0 0 * * *',
  '@hourly': '0 * * * *',
};

const FIELDS = [
  { least: 0, most: 59, names: [] },
  { least: 0, most: 23, names: [] },
  { least: 1, most: 31, names: [] },
  { least: 1, most: 12, names: 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ') },
  { least: 0, most: 6, names: 'sun mon tue wed thu fri sat'.split(' ') },
];

/** Undefined for anything else, such as a line with a time zone. */
export function parseCron(written: string): Schedule | undefined {
  const line = written.trim();
  const fields = (Object.hasOwn(NAMED, line) ? (NAMED[line] as string) : line).toLowerCase().split(/\s+/);
  if (fields.length !== FIELDS.length) return undefined;
  const [minutes, hours, days, months, weekdays] = FIELDS.map((field, i) => {
    const parts = (fields[i] as string).split(',').map((part) => valuesOf(part, field));
    return parts.includes(undefined) ? undefined : (parts.flat() as number[]);
  });
  const eitherDay = ![fields[2], fields[4]].some((field) => /(^|,)[*?](\/1)?(,|$)/.test(field as string));
  return minutes && hours && days && months && weekdays && { minutes, hours, days, months, weekdays, eitherDay };
}

function valuesOf(part: string, { least, most, names }: (typeof FIELDS)[number]): number[] | undefined {
  const [, any, first = '', last, step] = /^(?:([*?])|(\w+)(?:-(\w+))?)(?:\/([1-9]\d*))?$/.exec(part) ?? [];
  const numberOf = (text: string): number =>
    /^\d+$/.test(text) ? Number(text) : least + (names as string[]).indexOf(text);
  const from = any ? least : numberOf(first);
  const to = last ? numberOf(last) : any || step ? most : from;
  if (from < least || to > most || from > to) return undefined;
  const stride = Number(step ?? 1);
  return Array.from({ length: Math.floor((to - from) / stride) + 1 }, (_, i) => from + i * stride);
}
