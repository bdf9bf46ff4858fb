import { CONFIGURATION_TYPES, isConfigurationName, lateConfigurationName } from '../../../lib/installation/names.ts';
import { type Diagnosis, fail } from '../installation/diagnosis.ts';
import type { Installation } from '../installation/installation.ts';

/** Configurations run in the order of their names, and the late one must see what each of the others adds. */
export async function checkMutationOrder({ cluster, client }: Installation): Promise<Diagnosis[]> {
  if (!cluster.prefilter) return [];
  const late = lateConfigurationName(0);
  const all = await client.list(CONFIGURATION_TYPES.mutate);
  const later = all.flatMap(({ metadata: { name = '' } }) => (name > late && !isConfigurationName(name) ? name : []));
  const isInUse = all.some((each) => each.metadata.name === late && 'webhooks' in each);
  if (!isInUse || later.length === 0) return [];
  const message = `${later.join(', ')} mutates after ${late}, so Pratique's mutations may miss what that adds`;
  return [fail('configuration', message, 'give it an earlier name, or turn the prefilter off for this cluster')];
}
