import { appliesTo } from './configured-policies.ts';
import type { ClusterEntry, Stage } from './fleet-schema.ts';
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
