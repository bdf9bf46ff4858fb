// Each cluster's last scan, from files, folders and buckets.

import { basename, dirname } from 'node:path';
import pMap from 'p-map';
import type { ScanRecord } from '../../../lib/background/scan-record.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { listFiles, readText } from '../../input/files.ts';
import { parseRecord } from '../scan/record-files.ts';
import { dayOf } from './model/words.ts';
import { openBucket, type RecordStore } from './scan-bucket.ts';

export interface ScanQuery {
  region?: string;
  /** Later scans are left out. */
  until?: number;
}

const AT_ONCE = 8;
const LATEST = 'latest.json';
const DATED = /^\d{4}-\d\d-\d\d\.json$/;

export async function readScans(places: readonly string[], { region, until }: ScanQuery): Promise<ScanRecord[]> {
  const last = new Map<string, ScanRecord>();
  for (const place of places) {
    const store = place.startsWith('s3://') ? await openBucket(place, region) : openFiles(place);
    const take = async (name: string): Promise<void> => {
      const record = parseRecord(await store.read(name), name);
      if (until !== undefined && Date.parse(record.time) > until) return;
      const known = last.get(record.cluster);
      last.set(record.cluster, known ? joined(known, record) : record);
    };
    await pMap(worthReading(store.names, until), take, { concurrency: AT_ONCE });
  }
  return [...last.values()].sort((a, b) => (a.cluster < b.cluster ? -1 : 1));
}

function openFiles(path: string): RecordStore {
  return { names: listFiles(path).filter((file) => file === path || /\.json$/i.test(file)), read: readText };
}

/** A record holds its own trend, so of a cluster's many dated copies only those just before `until` matter. */
function worthReading(names: readonly string[], until: number | undefined): string[] {
  const folders = new Map<string, string[]>();
  for (const name of names) remembered(folders, dirname(name), (): string[] => []).push(name);
  return [...folders.values()].flatMap((all) => {
    if (!all.some((name) => basename(name) === LATEST)) return all;
    const isDated = (name: string): boolean => DATED.test(basename(name));
    // The copy of the day itself may be from after that moment.
    const early = all.filter((name) => until !== undefined && isDated(name) && basename(name, '.json') <= dayOf(until));
    return [...early.sort().slice(-2), ...all.filter((name) => !isDated(name))];
  });
}

/** The later of two records, with the days that only the earlier one knows, as when each CI job starts afresh. */
function joined(one: ScanRecord, other: ScanRecord): ScanRecord {
  const [earlier, later] = Date.parse(one.time) < Date.parse(other.time) ? [one, other] : [other, one];
  const days = new Map([...earlier.history, ...later.history].map((entry) => [entry.day, entry]));
  return { ...later, history: [...days.values()].sort((a, b) => (a.day < b.day ? -1 : 1)) };
}
