// Go's layouts, which describe a format by how it writes 2006-01-02T15:04:05-07:00.

/** A time on the clocks of one zone. */
export interface LocalTime {
  /** Its UTC fields are the local ones. */
  date: Date;
  nanoseconds: number;
  /** In seconds east of Greenwich. */
  offset: number;
  zoneName(): string;
}

const FIELD =
  /(January|Jan(?![a-z])|Monday|Mon(?![a-z])|MST|002|0[1-6]|15|2006|__2|_2(?!006)|[1-5]|PM|pm|[-Z]07(?:0000|:00:00|00|:00)?|[.,](?:0+|9+)(?!\d))/;

const MONTHS = [
  'January',
  'February',
  'March',
  'April',
  'May',
  'June',
  'July',
  'August',
  'September',
  'October',
  'November',
  'December',
];
export const WEEKDAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];

type Part = 'year' | 'shortYear' | 'month' | 'day' | 'yearDay' | 'hour' | 'halfHour' | 'minute' | 'second';

/** What each numeric field holds, the digits that it reads, its width and what fills that. */
const NUMBERS: Record<string, [Part, RegExp, number, string?]> = {
  2006: ['year', /^\d{4}/, 4],
  '06': ['shortYear', /^\d\d/, 2],
  1: ['month', /^\d\d?/, 1],
  '01': ['month', /^\d\d/, 2],
  2: ['day', /^\d\d?/, 1],
  _2: ['day', /^ ?\d\d?/, 2, ' '],
  '02': ['day', /^\d\d/, 2],
  __2: ['yearDay', /^ {0,2}\d{1,3}/, 3, ' '],
  '002': ['yearDay', /^\d{3}/, 3],
  15: ['hour', /^\d\d?/, 2],
  3: ['halfHour', /^\d\d?/, 1],
  '03': ['halfHour', /^\d\d/, 2],
  4: ['minute', /^\d\d?/, 1],
  '04': ['minute', /^\d\d/, 2],
  5: ['second', /^\d\d?/, 1],
  '05': ['second', /^\d\d/, 2],
};

/** Text and fields by turns. */
function piecesOf(layout: string): string[] {
  return layout.split(FIELD);
}

function namesFor(field: string): string[] | undefined {
  const names = field.startsWith('Jan') ? MONTHS : field.startsWith('Mon') ? WEEKDAYS : undefined;
  return field.length === 3 ? names?.map((name) => name.slice(0, 3)) : names;
}

export function formatTime({ date, nanoseconds, offset, zoneName }: LocalTime, layout: string): string {
  const year = date.getUTCFullYear();
  const hour = date.getUTCHours();
  const parts: Record<Part, number> = {
    year,
    shortYear: year % 100,
    month: date.getUTCMonth() + 1,
    day: date.getUTCDate(),
    yearDay: Math.floor((date.getTime() - Date.UTC(year, 0, 0)) / 86_400_000),
    hour,
    halfHour: hour % 12 || 12,
    minute: date.getUTCMinutes(),
    second: date.getUTCSeconds(),
  };
  const write = (field: string): string | undefined => {
    const [part, , width = 0, filler = '0'] = NUMBERS[field] ?? [];
    if (part) return String(parts[part]).padStart(width, filler);
    if (field === 'MST') return zoneName();
    if (/^pm/i.test(field)) return hour < 12 ? field.replace('P', 'A').replace('p', 'a') : field;
    if (/^[-Z]/.test(field)) return field[0] === 'Z' && offset === 0 ? 'Z' : formatOffset(offset, field);
    if (!/^[.,]/.test(field)) return namesFor(field)?.[field[0] === 'J' ? parts.month - 1 : date.getUTCDay()];
    const fraction =
      field[0] +
      String(nanoseconds)
        .padStart(9, '0')
        .slice(0, field.length - 1);
    return field[1] === '9' ? fraction.replace(/[.,]?0*$/, '') : fraction;
  };
  return piecesOf(layout)
    .map((piece, i) => (i % 2 === 0 ? piece : write(piece)))
    .join('');
}

export function formatOffset(offset: number, field: string): string {
  const amounts = new Date(Math.abs(offset) * 1000).toISOString().slice(11, 19).split(':');
  return (offset < 0 ? '-' : '+') + field.slice(1).replace(/\d\d/g, () => amounts.shift() as string);
}

export interface Moment {
  /** In nanoseconds since 1970. */
  instant: bigint;
  /** In minutes east of Greenwich. */
  offset: number;
}

/** A zone's abbreviation has no offset, as in Go on a machine that runs in UTC. */
export function parseTime(layout: string, text: string): Moment | undefined {
  const parts: Partial<Record<Part, number>> = {};
  const pieces = piecesOf(layout);
  let rest = text;
  let fraction = '';
  let offset = 0;
  let half = '';
  const take = (pattern: RegExp): string | undefined => {
    const found = pattern.exec(rest)?.[0];
    rest = rest.slice(found?.length);
    return found;
  };
  const read = (field: string, next = ''): boolean => {
    const [part, digits] = NUMBERS[field] ?? [];
    const names = namesFor(field);
    if (part && digits) {
      parts[part] = Number(take(digits));
      if (part === 'second' && !/^[.,]/.test(next)) fraction = take(/^[.,]\d+/) ?? '';
      return !Number.isNaN(parts[part]);
    }
    if (names) {
      const found = take(new RegExp(`^(${names.join('|')})`, 'i'))?.toLowerCase();
      if (field[0] === 'J') parts.month = names.findIndex((name) => name.toLowerCase() === found) + 1;
      return found !== undefined;
    }
    if (field === 'MST')
      return take(/^(UTC|ChST|MeST|GMT([-+]\d\d?)?|WITA|[A-Z]{3,4}T|[A-Z]{3}(?![A-Z])|[-+]\d\d?(?!\d))/) !== undefined;
    if (/^pm/i.test(field)) {
      half = take(field === 'PM' ? /^[AP]M/ : /^[ap]m/)?.toUpperCase() ?? '';
      return half !== '';
    }
    if (/^[.,]/.test(field)) {
      fraction = take(field[1] === '9' ? /^[.,]\d+/ : new RegExp(`^[.,]\\d{${field.length - 1}}`)) ?? '';
      return field[1] === '9' || fraction !== '';
    }
    if (field[0] === 'Z' && take(/^Z/)) return true;
    const found = take(new RegExp(`^[-+]${field.slice(1).replace(/\d/g, '\\d')}`));
    const [hours = 0, minutes = 0, seconds = 0] = found?.match(/\d\d/g)?.map(Number) ?? [];
    offset = (found?.[0] === '-' ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds);
    return found !== undefined && hours <= 24 && minutes <= 60 && seconds <= 60;
  };
  const skip = (literal: string): boolean =>
    take(new RegExp(`^${literal.replace(/[^\w ]/g, '\\$&').replace(/ +/g, '(?: +|$)')}`)) !== undefined;
  if (!pieces.every((piece, i) => (i % 2 === 0 ? skip(piece) : read(piece, pieces[i + 2]))) || rest !== '')
    return undefined;
  const milliseconds = instantOf(parts, half);
  if (milliseconds === undefined) return undefined;
  const instant = BigInt(milliseconds - offset * 1000) * 1_000_000n + BigInt(fraction.slice(1, 10).padEnd(9, '0'));
  return { instant, offset: offset / 60 };
}

function instantOf(parts: Partial<Record<Part, number>>, half: string): number | undefined {
  const { shortYear, yearDay, halfHour = 0, minute = 0, second = 0, month = 1, day = 1 } = parts;
  const year = parts.year ?? (shortYear === undefined ? 0 : shortYear + (shortYear >= 69 ? 1900 : 2000));
  const written = parts.hour ?? halfHour;
  const hour = half === 'PM' && written < 12 ? written + 12 : half === 'AM' && written === 12 ? 0 : written;
  const date = new Date(yearDay === undefined ? Date.UTC(year, month - 1, day) : Date.UTC(year, 0, yearDay));
  const isDay =
    (parts.month ?? date.getUTCMonth() + 1) === date.getUTCMonth() + 1 &&
    (parts.day ?? date.getUTCDate()) === date.getUTCDate();
  if (!isDay || date.getUTCFullYear() !== year || hour > 23 || halfHour > 12 || minute > 59 || second > 59)
    return undefined;
  return date.setUTCHours(hour, minute, second);
}
