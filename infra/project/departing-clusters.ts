// A departing cluster has been moved to another stage, but may still call its old one. That stage serves it
// until it is known to have left.

import type { ClusterEntry, FleetFile, Stage } from './fleet-schema.ts';
import { stageOf } from './stages.ts';

/** By this variable `rollout` tells a deploy the departing clusters, with commas between them. */
export const DEPARTING_VARIABLE = 'PRATIQUE_GUESTS';

export function namedDeparting(): string[] | undefined {
  return process.env[DEPARTING_VARIABLE]?.split(',').filter(Boolean);
}

/** `served` is what the stage's stack serves now. If that is not known, it may be any cluster. */
export function possiblyDeparting(
  fleet: FleetFile,
  stage: Stage,
  served: readonly string[] | undefined,
): ClusterEntry[] {
  return fleet.clusters.filter(
    (cluster) => stageOf(fleet, cluster) !== stage && (served?.includes(cluster.name) ?? true),
  );
}
