import { CONFIGURATION_TYPES, configurationName } from '../../../lib/installation/names.ts';
import { type Diagnosis, fail, warn } from '../installation/diagnosis.ts';
import type { Installation } from '../installation/installation.ts';

/** Holds a cluster to its `mutatesLast`. Configurations run in the order of their names. */
export async function checkMutationOrder({ cluster, client }: Installation): Promise<Diagnosis[]> {
  if (!cluster.prefilter || !cluster.mutatesLast) return [];
  const all = await client.list(CONFIGURATION_TYPES.mutate).catch(() => undefined);
  if (!all)
    return [warn('configuration', 'mutatesLast was not checked', 'let this user list mutatingwebhookconfigurations')];
  const later = all.flatMap(({ metadata: { name = '' } }) =>
    name > configurationName(0) && !/^pratique-\d+$/.test(name) ? name : [],
  );
  if (later.length === 0) return [];
  const message = `mutatesLast is set, but ${later.join(', ')} mutates after Pratique, whose mutations may miss what that adds`;
  return [fail('configuration', message, 'remove mutatesLast from the cluster, deploy, and run "pratique apply"')];
}
