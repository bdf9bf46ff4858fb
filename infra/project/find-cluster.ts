import { didYouMean, UserError } from '../input/diagnostics.ts';
import type { Source } from '../input/source.ts';
import type { ClusterEntry, FleetFile } from './fleet-schema.ts';

/** With no name, the fleet's only cluster. */
export function findCluster(fleet: Source<FleetFile>, name: string | undefined): ClusterEntry {
  const { clusters } = fleet.value;
  const names = clusters.map((cluster) => cluster.name);
  const found =
    name === undefined && clusters.length === 1 ? clusters[0] : clusters.find((cluster) => cluster.name === name);
  if (found) return found;
  const known =
    names.length > 0
      ? `the clusters are ${names.slice(0, 10).join(', ')}${names.length > 10 ? ', ...' : ''}`
      : 'add one with "pratique cluster add NAME"';
  if (name === undefined) throw new UserError('say which cluster with --cluster', known);
  throw new UserError(`no cluster named ${JSON.stringify(name)}`, didYouMean(name, names) ?? known);
}

/** For commands that change nothing, and so need not ask which. */
export function findClusterOrFirst(fleet: Source<FleetFile>, name: string | undefined): ClusterEntry {
  return findCluster(fleet, name ?? fleet.value.clusters[0]?.name);
}
