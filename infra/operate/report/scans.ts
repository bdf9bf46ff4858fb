// Each cluster's last scan, from files, folders and buckets.

import { basename, dirname } from 'node:path';
import pMap from 'p-map';
import { Bucket } from '../../../functions/bucket.ts';
import type { ScanRecord } from '../../../lib/background/scan-record.ts';
import { messageOf, SummarizedError } from '../../../lib/support/errors.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { awsKeys, silenceSdkWarning } from '../../input/aws-keys.ts';
import { UserError } from '../../input/diagnostics.ts';
import { listFiles, readText } from '../../input/files.ts';
import { parseRecord } from '../scan/record-files.ts';

interface ScanQuery {
  region?: string;
  /** The trend starts here. */
  since?: number;
  /** Later scans are left out. */
  until?: number;
}

const AT_ONCE = 8;
const LATEST = 'latest.json';
const DATED = /^\d{4}-\d\d-\d\d\.json$/;

export async function readScans(places: readonly string[], { region, since, until }: ScanQuery): Promise<ScanRecord[]> {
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
  const firstDay = since === undefined ? '' : dayOf(since);
  return [...last.values()]
    .map((record) => ({ ...record, history: record.history.filter(({ day }) => day >= firstDay) }))
    .sort((a, b) => (a.cluster < b.cluster ? -1 : 1));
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

function dayOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

// The scan records in S3, read with the user's own credentials.
/** Somewhere that holds scan records. */
interface RecordStore {
  names: readonly string[];
  read(name: string): string | Promise<string>;
}

const TIMEOUT_MS = 60_000;

export async function bucketOfStack(stack: string, region: string | undefined): Promise<string> {
  silenceSdkWarning();
  const { CloudFormationClient, paginateListStackResources } = await import('@aws-sdk/client-cloudformation');
  try {
    const client = new CloudFormationClient({ region });
    for await (const { StackResourceSummaries = [] } of paginateListStackResources({ client }, { StackName: stack })) {
      const bucket = StackResourceSummaries.find(
        ({ ResourceType, LogicalResourceId = '' }) =>
          ResourceType === 'AWS::S3::Bucket' && /scan/i.test(LogicalResourceId),
      );
      if (bucket) return `s3://${bucket.PhysicalResourceId}/scans`;
    }
  } catch (error) {
    const help = 'check --stack and --region; it needs cloudformation:ListStackResources';
    throw new UserError(`cannot read the stack ${stack}: ${messageOf(error)}`, help);
  }
  throw new UserError(
    `the stack ${stack} stores no scans`,
    'schedule them, or run "pratique scan --write-records DIR"',
  );
}

/** `address` is `s3://BUCKET`, or that and a folder in it. */
async function openBucket(address: string, givenRegion: string | undefined): Promise<RecordStore> {
  const [bucket = '', ...folders] = address.slice('s3://'.length).split('/').filter(Boolean);
  const fail = (error: unknown): never => {
    const help = 'it needs the region of the bucket, and AWS credentials that allow s3:ListBucket and s3:GetObject';
    const cause = error instanceof SummarizedError ? error.summary : messageOf(error);
    throw new UserError(`cannot read ${address}: ${cause}`, help);
  };
  const config = await import('@smithy/core/config');
  const findRegion = config.loadConfig(config.NODE_REGION_CONFIG_OPTIONS, config.NODE_REGION_CONFIG_FILE_OPTIONS);
  const region = givenRegion ?? (await findRegion().catch(fail));
  const client = new Bucket(bucket, { keys: await awsKeys().catch(fail), region }, TIMEOUT_MS);
  const keys = await client.list(`${folders.join('/') || 'scans'}/`).catch(fail);
  const root = `s3://${bucket}/`;
  return {
    names: keys.filter((key) => key.endsWith('.json')).map((key) => root + key),
    read: async (name) => String((await client.get(name.slice(root.length)).catch(fail)) ?? fail('NoSuchKey')),
  };
}
