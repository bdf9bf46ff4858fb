// Findings by day and by age, and requests by period.

import { type ClusterCounts, countsAs, type Filters, openIn, sum } from './counts.ts';
import { type Counts, DAY_MS, type LogData, type ReportData, type RequestGroup, type StoredFinding } from './data.ts';
import { dayOf } from './words.ts';

export interface Day extends Counts {
  day: string;
  /** Clusters that have no complete scan behind this day. */
  unknown: number;
}

export interface Trend {
  days: Day[];
  /** In open findings, from the first day to the last. */
  change: number;
}

/**
 * A day without a scan must pass neither for progress nor for a setback. So a cluster counts as it last was, and before
 * its first complete scan as it was then. The last day is the report's own, and has the report's own figures.
 */
export function trendOf(clusters: readonly ClusterCounts[], { time, since = '' }: ReportData): Trend {
  const scannedOn = clusters.flatMap(({ cluster }) => cluster.scan.history.map(({ day }) => day)).sort();
  const [first] = scannedOn;
  if (first === undefined) return { days: [], change: 0 };
  const today = time.slice(0, 10);
  const days: Day[] = [];
  for (let moment = Date.parse(since > first ? since : first); moment < Date.parse(today); moment += DAY_MS) {
    const day = dayOf(moment);
    const entries = clusters.map((counts) => entryOn(day, counts));
    days.push({ day, ...sum(entries), unknown: entries.filter(({ status }) => status !== 'complete').length });
  }
  const unknown = clusters.filter(({ cluster }) => cluster.scan.status !== 'complete').length;
  const last = { day: today, ...sum(clusters.map(({ found }) => found)), unknown };
  return { days: [...days, last], change: openIn(last) - openIn(days[0] ?? last) };
}

function entryOn(day: string, { cluster, found }: ClusterCounts): Counts & { status: string } {
  const { history } = cluster.scan;
  const firstGood = history.find(({ status }) => status === 'complete');
  const entry = firstGood && firstGood.day <= day && history.findLast((each) => each.day <= day);
  return entry || { ...(firstGood ?? found), status: 'unknown' };
}

export const AGES = [
  { label: 'under a week', days: 7 },
  { label: 'a week to a month', days: 30 },
  { label: 'over a month', days: Number.POSITIVE_INFINITY },
] as const;

/** The open findings of each of `AGES`. */
export function agesOf(findings: readonly StoredFinding[], { time }: ReportData): number[] {
  const ages = AGES.map(() => 0);
  const now = Date.parse(time);
  for (const { exception, firstSeen } of findings) {
    if (exception !== undefined) continue;
    const age = (now - Date.parse(firstSeen)) / DAY_MS;
    const index = AGES.findIndex(({ days }) => age < days);
    ages[index] = (ages[index] ?? 0) + 1;
  }
  return ages;
}

export interface RequestPeriod {
  start: string;
  denied: number;
  flagged: number;
}

/** With the quiet periods too. */
export function periodsOf(groups: readonly RequestGroup[], log: LogData, filters: Filters): RequestPeriod[] {
  const { firstPeriod, lastPeriod, periodMs } = log;
  const periods = Array.from({ length: lastPeriod - firstPeriod + 1 }, (_, index) => ({
    start: new Date((firstPeriod + index) * periodMs).toISOString(),
    denied: 0,
    flagged: 0,
  }));
  for (const group of groups) {
    const key = (['denied', 'flagged'] as const).find((each) => countsAs(each, group, filters));
    if (!key) continue;
    for (const [period, count] of group.periods ?? []) (periods[period - firstPeriod] as RequestPeriod)[key] += count;
  }
  return periods;
}
