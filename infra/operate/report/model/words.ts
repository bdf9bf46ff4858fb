const NUMBERS = new Intl.NumberFormat('en-US', { maximumFractionDigits: 2 });
const UNITS = { day: 86_400, hour: 3600, minute: 60, second: 1 };

/** Such as `1,499`, or `1,499 findings`. */
export function count(value: number, noun?: string): string {
  return NUMBERS.format(value) + (noun ? ` ${noun}${value === 1 ? '' : 's'}` : '');
}

export function formatSpan(seconds: number): string {
  const [unit, size] = Object.entries(UNITS).find(([, each]) => seconds >= each) ?? ['second', 1];
  return count(Math.floor(seconds / size), unit);
}

export function formatMinute(time: string): string {
  return time.slice(0, 16).replace('T', ' ');
}

export function dayOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}
