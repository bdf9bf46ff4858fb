import { holdsIn } from '../../lib/fleet/exceptions.ts';
import { appliesTo } from './configured-policies.ts';
import type { ClusterEntry, Region, Stage } from './fleet-schema.ts';
import type { Project } from './project.ts';
import { endpointIn } from './regions.ts';
import { endpointOf, stageOf } from './stages.ts';

/** The project as if its fleet file listed only these clusters. */
export function withClusters(project: Project, clusters: ClusterEntry[]): Project {
  return { ...project, fleet: { ...project.fleet, value: { ...project.fleet.value, clusters } } };
}

/** For what is shown to the people of these clusters, without the exceptions and entries that are only others'. */
export function asSeenBy(project: Project, clusters: ClusterEntry[]): Project {
  const { value } = project.fleet;
  const exceptions = value.exceptions?.filter((exception) => clusters.some((cluster) => holdsIn(exception, cluster)));
  const policies = value.policies?.filter((entry) => clusters.some((cluster) => holdsIn(entry, cluster)));
  return { ...project, fleet: { ...project.fleet, value: { ...value, clusters, exceptions, policies } } };
}

/** What one stage's stack holds. `departing` are clusters of other stages that may still call it. */
export function inStage(project: Project, stage: Stage, departing: readonly string[], region?: Region): Project {
  const { value } = project.fleet;
  if (!value.stages?.length) return project;
  const clusters = value.clusters.filter(
    (cluster) => stageOf(value, cluster) === stage || departing.includes(cluster.name),
  );
  const endpoint = region ? endpointIn(endpointOf(value, stage), stage, region) : endpointOf(value, stage);
  return {
    ...project,
    fleet: { ...project.fleet, value: { ...value, clusters, endpoint } },
    policies: project.policies.filter((configured) => clusters.some((cluster) => appliesTo(configured, cluster))),
  };
}
