// The reconcile function. A schedule has it queue a job for each cluster, and the queue has it run one.

import type { SQSBatchResponse, SQSRecord } from 'aws-lambda';
import type { Cleanups } from '../lib/background/cleanup/pass.ts';
import { runCleanups } from '../lib/background/cleanup/pass.ts';
import type { PassEvent } from '../lib/background/generation/event.ts';
import { failure } from '../lib/background/generation/event.ts';
import { readReference } from '../lib/background/generation/marks.ts';
import { type Cursor, type Generations, runPass } from '../lib/background/generation/pass.ts';
import { type Job, readJob } from '../lib/background/jobs.ts';
import type { ScanStep, ScheduledScan, scanAndStore } from '../lib/background/scheduled-scan.ts';
import { KubernetesClient } from '../lib/cluster/client.ts';
import type { Cluster } from '../lib/fleet/definition.ts';
import type { Fleet } from '../lib/fleet/fleet.ts';
import { type ClientSettings, JsonClient } from '../lib/http/client.ts';
import { getOwn } from '../lib/json/json.ts';
import { SummarizedError } from '../lib/support/errors.ts';
import { remembered } from '../lib/support/remembered.ts';
import type { HostContext } from './call.ts';
import { type Counts, writeLog } from './log.ts';
import { bucket, callQueue, enqueue } from './reconcile-aws.ts';
import { surviveStrayErrors } from './stray-errors.ts';

/** What the build hands to the function. Each map is by cluster name. */
export interface Background {
  generations: Generations;
  cleanups: Cleanups;
  writers: ReadonlyMap<string, ClientSettings>;
  repairMinutes: number;
  scans?: {
    readers: ReadonlyMap<string, ClientSettings>;
    registry: ScheduledScan['registry'];
    run: typeof scanAndStore;
  };
}

type Message = Pick<SQSRecord, 'messageId' | 'body'> & Partial<Pick<SQSRecord, 'receiptHandle' | 'attributes'>>;
export type ReconcileEvent = { schedule: 'generate' | 'scan' } | { Records: Message[] };
export type Reconciler = (event: ReconcileEvent, context?: HostContext) => Promise<SQSBatchResponse | undefined>;

/** With this little time left, a job stops and queues the rest of its work. */
const RESERVE_MS = 90_000;
/** Longer than one invocation, which a job may have to wait for. */
const MIN_LIFETIME_MINUTES = 6;
const RETRY_SECONDS = 30;
const CALL_TIMEOUT_MS = 30_000;

/** `scopes` holds each cluster's `scopesDigest`. */
export function createReconciler(
  fleet: Fleet,
  { generations, cleanups, writers, repairMinutes, scans }: Background,
  scopes: Record<string, string>,
): Reconciler {
  if (process.env.AWS_LAMBDA_RUNTIME_API) surviveStrayErrors();
  const needsCreators = generations.policies.some(({ generation }) => generation.needsCreator);
  const connections = new Map<ClientSettings, JsonClient>();
  const clientFor = (settings: ClientSettings): KubernetesClient =>
    new KubernetesClient(
      remembered(
        connections,
        settings,
        () => new JsonClient({ ...settings, timeoutMs: CALL_TIMEOUT_MS, isPatient: true }),
      ),
    );
  const log = (line: object, counts: Counts = {}): void =>
    writeLog(new Date(), { event: 'reconcile', build: fleet.definition.buildId, ...line, creator: undefined }, counts);

  async function generate(
    job: Exclude<Job, { task: 'scan' }>,
    cluster: Cluster,
    mustPause: () => boolean,
  ): Promise<Cursor | undefined> {
    const settings = writers.get(cluster.name);
    if (!settings) return undefined;
    const report = ({ detail: _, ...event }: PassEvent): void =>
      log(
        { ...job, resume: undefined, ...event },
        { PolicyErrors: Number(event.action === 'error' || event.action === 'halted') },
      );
    // First, since a cleanup cannot pause and go on as generation can.
    if (job.task === 'generate' && !job.resume)
      await runCleanups({ client: clientFor(settings), cleanups, cluster, now: new Date(), report, mustPause });
    const { unchanged, paused } = await runPass({
      generations,
      cluster,
      report,
      mustPause,
      now: new Date(),
      ...(job.task === 'hint' ? { only: readReference(job.trigger), creator: job.creator } : { resume: job.resume }),
      client: clientFor(settings),
    });
    log({ ...job, unchanged, goesOn: paused !== undefined });
    return paused;
  }

  async function scan(
    job: Extract<Job, { task: 'scan' }>,
    cluster: Cluster,
    mustPause: () => boolean,
    id: string,
  ): Promise<ScanStep | undefined> {
    const settings = scans?.readers.get(cluster.name);
    if (!scans || !settings) return undefined;
    const step = job.resume ?? { run: id, step: 0 };
    const common = { fleet, cluster, mustPause, registry: scans.registry, store: bucket, now: new Date() };
    const result = await scans.run({
      ...common,
      run: step.run,
      step: step.step,
      client: clientFor(settings),
      scopes: getOwn(scopes, cluster.name),
    });
    if ('step' in result) return result;
    const { status, webhooks, counts } = result;
    const Drift = Number(webhooks.state === 'stale' || webhooks.state === 'missing');
    log({ ...job, status, webhooks, counts }, { Drift, PolicyErrors: Number(status === 'incomplete') });
    if (status === 'unknown') throw new SummarizedError('the cluster could not be scanned');
    return undefined;
  }

  /** A job that has waited until the next one is due adds nothing, and dropping it lets a backlog end. */
  function isSuperseded(job: Job, { attributes }: Message): boolean {
    if (job.task === 'scan' || (job.task === 'generate' ? job.resume : job.creator && needsCreators)) return false;
    const minutes = Math.max(MIN_LIFETIME_MINUTES, job.task === 'hint' ? 0 : repairMinutes);
    return (
      attributes?.ApproximateReceiveCount === '1' && Date.now() - Number(attributes.SentTimestamp) > minutes * 60_000
    );
  }

  /** False when it is to be tried again. */
  async function work(message: Message, context: HostContext): Promise<boolean> {
    const job = readJob(message.body);
    const cluster = job && fleet.cluster(job.cluster);
    if (!job || !cluster) log({ action: 'error', cause: 'a message is no job for a cluster of this stack' });
    if (!job || !cluster || isSuperseded(job, message)) return true;
    const mustPause = (): boolean => (context.getRemainingTimeInMillis?.() ?? Infinity) < RESERVE_MS;
    try {
      const { messageId } = message;
      const resume = await (job.task === 'scan'
        ? scan(job, cluster, mustPause, messageId)
        : generate(job, cluster, mustPause));
      if (resume) await enqueue({ ...job, resume } as Job, messageId);
      return true;
    } catch (error) {
      log({ ...job, ...failure(error, true) });
      // The schedule makes a lost hint good, but cannot learn who created a trigger.
      if (job.task === 'hint' && !(job.creator && needsCreators)) return true;
      const retry = { ReceiptHandle: message.receiptHandle, VisibilityTimeout: RETRY_SECONDS };
      // Otherwise it comes back all the same, only later.
      await callQueue('ChangeMessageVisibility', retry).catch(() => {});
      return false;
    }
  }

  return async (event, context = {}) => {
    if ('Records' in event) {
      const done = await Promise.all(event.Records.map((message) => work(message, context)));
      const failed = event.Records.filter((_, index) => !done[index]);
      return { batchItemFailures: failed.map(({ messageId }) => ({ itemIdentifier: messageId })) };
    }
    const task = event.schedule;
    const minute = Math.floor(Date.now() / 60_000);
    const names = [...((task === 'scan' ? scans?.readers : writers)?.keys() ?? [])];
    while (names.length > 0)
      await Promise.all(names.splice(0, 20).map((cluster) => enqueue({ cluster, task }, minute)));
    return undefined;
  };
}
