// A scan that is stored, and that may take several invocations.

import type { KubernetesClient } from '../cluster/client.ts';
import type { Cluster } from '../fleet/definition.ts';
import type { Fleet } from '../fleet/fleet.ts';
import { webhookState } from '../installation/webhook-state.ts';
import type { Registry } from '../kubernetes/registry/index.ts';
import { messageOf } from '../support/errors.ts';
import { type PausedScan, scanPart } from './scan/scan.ts';
import { datedRecordKey, latestRecordKey, nextScanRecord, type ScanOutcome, type ScanRecord } from './scan-record.ts';

/** JSON by key. `get` gives undefined only for a key that is known not to be there. */
export interface Store {
  get<T>(key: string): Promise<T | undefined>;
  put(key: string, value: object): Promise<void>;
}

/** Each step has a key of its own, so a step that is run again starts from the same place. */
export interface ScanStep {
  run: string;
  step: number;
}

export interface ScheduledScan extends ScanStep {
  client: KubernetesClient;
  fleet: Fleet;
  cluster: Cluster;
  registry: Registry;
  /** The `scopesDigest` of the layout that the cluster should hold. */
  scopes: string | undefined;
  store: Store;
  now: Date;
  mustPause(): boolean;
}

export const PROGRESS_PREFIX = 'progress/';

/** Gives the record that it stored, or else the step to go on with. */
export async function scanAndStore(settings: ScheduledScan): Promise<ScanRecord | ScanStep> {
  const { client, fleet, cluster, store, run, step, now } = settings;
  const build = fleet.definition.buildId;
  // After a deploy there is nothing under this key, and the scan starts again with the new policies.
  const keyOf = (number: number): string => `${PROGRESS_PREFIX}${cluster.name}/${build}-${run}-${number}.json`;
  const resume = step > 0 ? await store.get<PausedScan>(keyOf(step)) : undefined;
  const report = await scanPart({ ...settings, resume, onProgress() {} }).catch(messageOf);
  if (typeof report !== 'string' && report.paused) {
    await store.put(keyOf(step + 1), report.paused);
    return { run, step: step + 1 };
  }
  const result: ScanOutcome['result'] =
    typeof report === 'string'
      ? { failure: report }
      : {
          ...report,
          policies: report.policies.map(({ policy }) => policy.name).filter((name) => !report.unscanned.includes(name)),
        };
  const webhooks = await webhookState(client, settings.scopes);
  const previous = await store.get<ScanRecord>(latestRecordKey(cluster.name));
  const record = nextScanRecord({ cluster, time: now, build, webhooks, result }, previous);
  await store.put(datedRecordKey(record), record);
  await store.put(latestRecordKey(cluster.name), record);
  return record;
}
