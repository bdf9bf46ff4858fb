// The queue and the bucket of the reconcile function.

import type { Job } from '../lib/background/jobs.ts';
import type { Store } from '../lib/background/scheduled-scan.ts';
import { hash } from '../lib/support/crypto.ts';
import { callAws, ownAccess } from './aws.ts';
import { Bucket } from './bucket.ts';

/** The stack sets these. */
export const QUEUE_VARIABLE = 'PRATIQUE_QUEUE_URL';
export const BUCKET_VARIABLE = 'PRATIQUE_SCAN_BUCKET';

const TIMEOUT_MS = 20_000;

export async function callQueue(action: string, input: object): Promise<void> {
  const request = { service: 'sqs', ...ownAccess(undefined, action), action: `${action} on the queue` };
  const QueueUrl = process.env[QUEUE_VARIABLE];
  await callAws(request, `AmazonSQS.${action}`, { QueueUrl, ...input }, AbortSignal.timeout(TIMEOUT_MS));
}

/**
 * The queue gives out one job of a group at a time, so a cluster holds up only itself, and a scan holds up no hint.
 * The same job on the same `occasion` is queued once.
 */
export function enqueue(job: Job, occasion: string | number): Promise<void> {
  const MessageBody = JSON.stringify(job);
  return callQueue('SendMessage', {
    MessageBody,
    MessageGroupId: `${job.cluster}/${job.task === 'scan' ? 'scan' : 'generate'}`,
    MessageDeduplicationId: hash('sha256', `${occasion} ${MessageBody}`),
  });
}

export const bucket: Store = {
  async get<T>(key: string): Promise<T | undefined> {
    const content = await scanBucket(`read ${key}`).get(key);
    return content && JSON.parse(content.toString());
  },
  put: async (key, value) => scanBucket(`store ${key}`).put(key, JSON.stringify(value), 'application/json'),
};

function scanBucket(action: string): Bucket {
  return new Bucket(process.env[BUCKET_VARIABLE] ?? '', ownAccess(undefined, action), TIMEOUT_MS);
}
