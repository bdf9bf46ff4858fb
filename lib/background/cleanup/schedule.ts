// When a cleanup is due. The cluster keeps the time up to which its schedule has been followed.

import type { KubernetesClient } from '../../cluster/client.ts';
import type { Cluster } from '../../fleet/definition.ts';
import { ownNamespaceIn } from '../../installation/names.ts';
import type { Cleanup, Schedule } from '../../policy/cleanup.ts';
import { CONFIG_MAPS } from '../generation/inventory.ts';
import { keyOf } from '../generation/marks.ts';

const MINUTE_MS = 60_000;
const YEAR_MS = 366 * 1440 * MINUTE_MS;

type Named = Pick<Cleanup, 'name' | 'binding' | 'home'>;

/** Whether the schedule names this minute, or one after `since`. */
export function isDue(schedule: Schedule, since: Date, now: Date): boolean {
  const { minutes, hours, days, months, weekdays, eitherDay } = schedule;
  const earliest = Math.max(since.getTime(), now.getTime() - YEAR_MS);
  const time = new Date(now.getTime() - (now.getTime() % MINUTE_MS));
  do {
    const onDay = [days.includes(time.getUTCDate()), weekdays.includes(time.getUTCDay())];
    const isDay =
      months.includes(time.getUTCMonth() + 1) && (eitherDay ? onDay.includes(true) : !onDay.includes(false));
    if (isDay && hours.includes(time.getUTCHours()) && minutes.includes(time.getUTCMinutes())) return true;
    time.setTime(time.getTime() - MINUTE_MS);
  } while (time.getTime() > earliest);
  return false;
}

export function recordNameOf(cleanup: Named): string {
  return `pratique-${keyOf(cleanup)}-cleanup`;
}

function placeOf(cleanup: Named, cluster: Cluster): { name: string; namespace: string } {
  return { name: recordNameOf(cleanup), namespace: ownNamespaceIn(cluster) };
}

export async function readSince(cleanup: Named, cluster: Cluster, client: KubernetesClient): Promise<Date | undefined> {
  const record = (await client.get(CONFIG_MAPS, placeOf(cleanup, cluster))) as
    | { data?: { since?: string } }
    | undefined;
  const time = Date.parse(record?.data?.since ?? '');
  return Number.isNaN(time) ? undefined : new Date(time);
}

export async function writeSince(
  cleanup: Named,
  cluster: Cluster,
  client: KubernetesClient,
  since: Date,
): Promise<void> {
  const metadata = placeOf(cleanup, cluster);
  const data = { policy: cleanup.name, since: since.toISOString() };
  await client.patch('apply', CONFIG_MAPS, metadata, { ...CONFIG_MAPS, metadata, data }, { force: true });
}
