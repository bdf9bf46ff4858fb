// Counters whose memory stays bounded however many lines pass through them.

const MAX_KEYS = 20_000;

/** The most frequent keys. Exact until there are too many to hold; from then on the rarest are forgotten. */
export class TopCounter {
  #counts = new Map<string, number>();
  exact = true;

  add(key: string): void {
    this.#counts.set(key, (this.#counts.get(key) ?? 0) + 1);
    if (this.#counts.size <= MAX_KEYS) return;
    this.#counts = new Map(this.top(MAX_KEYS / 2));
    this.exact = false;
  }

  top(count: number): [key: string, count: number][] {
    return [...this.#counts].sort(([, a], [, b]) => b - a).slice(0, count);
  }
}

const BUCKET_RATIO = 1.01;

/** Percentiles to within 1%. */
export class Histogram {
  readonly #buckets = new Map<number, number>();
  count = 0;
  max = 0;

  add(value: number): void {
    const bucket = Math.ceil(Math.log(Math.max(value, 0.001)) / Math.log(BUCKET_RATIO));
    this.#buckets.set(bucket, (this.#buckets.get(bucket) ?? 0) + 1);
    this.count++;
    this.max = Math.max(this.max, value);
  }

  percentile(percent: number): number {
    let rank = Math.ceil((this.count * percent) / 100);
    for (const [bucket, count] of [...this.#buckets].sort(([a], [b]) => a - b)) {
      rank -= count;
      if (rank <= 0) return Math.min(Number((BUCKET_RATIO ** bucket).toFixed(3)), this.max);
    }
    return 0;
  }
}

export interface Period {
  decisions: number;
  denied: number;
  /** Let through with a violation, under warn or audit. */
  flagged: number;
}

const QUIET: Period = { decisions: 0, denied: 0, flagged: 0 };
const MINUTE_MS = 60_000;
const MAX_PERIODS = 60;
/** From a minute to 5, 15 and 60 minutes, then 3, 6, 12 and 24 hours. From there it doubles. */
const WIDENINGS = [5, 3, 4, 3];

/** Counts over time, in periods that widen as the log's span grows. Lines may come in any order. */
export class Timeline {
  #periods = new Map<number, Period>();
  #widenings = 0;
  periodMs = MINUTE_MS;
  first = Number.POSITIVE_INFINITY;
  last = Number.NEGATIVE_INFINITY;

  add(time: number, counts: Period): void {
    this.first = Math.min(this.first, time);
    this.last = Math.max(this.last, time);
    while (this.last - this.first > this.periodMs * MAX_PERIODS) this.#widen();
    this.#merge(time, counts);
  }

  #merge(time: number, { decisions, denied, flagged }: Period): void {
    const start = this.#startOf(time);
    const period = this.#periods.get(start) ?? { ...QUIET };
    period.decisions += decisions;
    period.denied += denied;
    period.flagged += flagged;
    this.#periods.set(start, period);
  }

  /** With the quiet periods too. */
  list(): (Period & { start: string })[] {
    const periods = [];
    for (let start = this.#startOf(this.first); start <= this.last; start += this.periodMs) {
      periods.push({ start: new Date(start).toISOString(), ...QUIET, ...this.#periods.get(start) });
    }
    return periods;
  }

  #startOf(time: number): number {
    return Math.floor(time / this.periodMs) * this.periodMs;
  }

  #widen(): void {
    const narrow = this.#periods;
    this.periodMs *= WIDENINGS[this.#widenings++] ?? 2;
    this.#periods = new Map();
    for (const [start, period] of narrow) this.#merge(start, period);
  }
}
