// The cleanups of one pass. Each selects all that it will delete before it deletes anything.

import { isConflict } from '../../cluster/answers.ts';
import type { KubernetesClient } from '../../cluster/client.ts';
import { type Cluster, cappedEnforcement, type Exception, type PolicySettings } from '../../fleet/definition.ts';
import { holdsIn, policiesOf } from '../../fleet/exceptions.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import type { Cleanup } from '../../policy/cleanup.ts';
import { remembered } from '../../support/remembered.ts';
import { failure, type PassEvent } from '../generation/event.ts';
import { keyOf } from '../generation/marks.ts';
import { nameOf } from '../offline/object-name.ts';
import { isDue, readSince, writeSince } from './schedule.ts';
import { select } from './select.ts';

/** The cleanups of a project, as the build hands them to the run time. */
export interface Cleanups {
  policies: readonly { cleanup: Cleanup; settings: PolicySettings }[];
  exceptions: readonly Exception[];
  maxDeletions: number;
  /** The time between two passes, which is how far back the first one looks on a schedule. */
  repairMinutes: number;
}

export interface CleanupSettings {
  client: KubernetesClient;
  cleanups: Cleanups;
  cluster: Cluster;
  now: Date;
  dryRun?: boolean;
  ignoresSchedules?: boolean;
  report(event: PassEvent): void;
  mustPause?(): boolean;
}

export async function runCleanups(pass: CleanupSettings): Promise<void> {
  const { cleanups, cluster, report } = pass;
  const inForce = new Map<string, { cleanup: Cleanup; entries: PolicySettings[] }>();
  for (const { cleanup, settings } of cleanups.policies.filter((each) => holdsIn(each.settings, cluster)))
    remembered(inForce, keyOf(cleanup), () => ({ cleanup, entries: [] as PolicySettings[] })).entries.push(settings);
  const budget = { left: cleanups.maxDeletions };
  for (const { cleanup, entries } of inForce.values()) {
    await runOnSchedule(cleanup, entries, budget, pass).catch((error) =>
      report({ policy: cleanup.name, ...failure(error, handlesSecrets(cleanup)) }),
    );
  }
}

/** A run that was halted or cut short stays due. */
async function runOnSchedule(
  cleanup: Cleanup,
  entries: readonly PolicySettings[],
  budget: { left: number },
  pass: CleanupSettings,
): Promise<void> {
  const { client, cluster, now, dryRun, cleanups } = pass;
  const { schedule } = cleanup;
  const keepsRecord = schedule && !dryRun && entries.some((entry) => cappedEnforcement(entry, cluster) === 'deny');
  if (schedule && !pass.ignoresSchedules) {
    const recorded = await readSince(cleanup, cluster, client);
    const since = recorded ?? new Date(now.getTime() - cleanups.repairMinutes * 60_000);
    if (keepsRecord && !recorded) await writeSince(cleanup, cluster, client, since);
    if (!isDue(schedule, since, now)) return;
  }
  if ((await run(cleanup, entries, budget, pass)) && keepsRecord) await writeSince(cleanup, cluster, client, now);
}

/** False when some of its work is still to do. */
async function run(
  cleanup: Cleanup,
  settings: readonly PolicySettings[],
  budget: { left: number },
  { client, cluster, now, dryRun, cleanups, report, mustPause }: CleanupSettings,
): Promise<boolean> {
  const { name: policy, propagationPolicy } = cleanup;
  const exceptions = cleanups.exceptions.filter((each) => holdsIn(each, cluster) && policiesOf(each).includes(policy));
  const onFault = (object: KubernetesObject, error: unknown): void =>
    report({ policy, object: nameOf(object), ...failure(error, handlesSecrets(cleanup)) });
  const selected = await select(cleanup, { client, cluster, now, settings, exceptions, onFault, mustPause });
  const count = selected.filter(({ isEnforced }) => isEnforced).length;
  const isHalted = count > budget.left;
  if (isHalted) {
    const needed = cleanups.maxDeletions - budget.left + count;
    const cause = `it selects ${count} objects, and a pass may delete ${cleanups.maxDeletions} in all: if that is right, run "pratique reconcile --max-deletions ${needed}"`;
    report({ action: 'halted', policy, cause });
    if (!dryRun) return false;
  } else budget.left -= count;

  let isDone = true;
  for (const { type, object, isEnforced } of selected) {
    const withheld = dryRun || !isEnforced;
    try {
      if (!withheld) await client.delete(type, object.metadata, { propagationPolicy });
      report({ action: 'delete', policy, object: nameOf(object), ...(withheld && { withheld }) });
    } catch (error) {
      // One that has changed since it was judged waits for the next run.
      if (isConflict(error)) continue;
      onFault(object, error);
      isDone = false;
    }
  }
  return isDone;
}

function handlesSecrets({ reads, writes }: Cleanup): boolean {
  return [...reads, ...writes].some(({ kind }) => kind === 'Secret');
}
