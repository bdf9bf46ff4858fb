import { appliesTo } from './configured-policies.ts';
import type { ClusterEntry, FleetFile, Stage } from './fleet-schema.ts';
import type { Project } from './project.ts';
import { endpointOf, stageOf } from './stages.ts';

/** The project as if its fleet file listed only these clusters. */
export function withClusters(project: Project, clusters: ClusterEntry[]): Project {
  return { ...project, fleet: { ...project.fleet, value: { ...project.fleet.value, clusters } } };
}

/** What one stage's stack holds. `departing` are clusters of other stages that may still call it. */
export function inStage(project: Project, stage: Stage, departing: readonly string[]): Project {
  const { value } = project.fleet;
  if (!value.stages?.length) return project;
  const clusters = value.clusters.filter(
    (cluster) => stageOf(value, cluster) === stage || departing.includes(cluster.name),
  );
  return {
    ...project,
    fleet: { ...project.fleet, value: { ...value, clusters, endpoint: endpointOf(value, stage) } },
    policies: project.policies.filter((configured) => clusters.some((cluster) => appliesTo(configured, cluster))),
  };
}

// A departing cluster has been moved to another stage, but may still call its old one. That stage serves it
// until it is known to have left.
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
