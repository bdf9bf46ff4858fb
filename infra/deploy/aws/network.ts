// Which functions call clusters, and what they need for that.

import { needsIn } from '../../project/needs.ts';
import type { FunctionName, Project } from '../../project/project.ts';
import type { LoadedState } from '../../project/state/index.ts';
import { roleOutput } from './roles.ts';

function liveStatesOf(project: Project, name: FunctionName): LoadedState[] {
  return project.fleet.value.clusters.flatMap((cluster) => {
    const state = project.states.get(cluster.name);
    return state?.live && needsIn(project, cluster, [name]).reads.length > 0 ? state : [];
  });
}

/** The other functions stay out of the VPC, where an idle function loses its network and fails its next call. */
export function callsPrivateHosts(project: Project, name: FunctionName): boolean {
  const delegates = name === 'authorize' && project.authorizers.links.some(({ type }) => type === 'Webhook');
  return delegates || liveStatesOf(project, name).length > 0;
}

export function eksOutputs(project: Project, name: FunctionName): Record<string, object> {
  return liveStatesOf(project, name).some(({ eks }) => eks) ? roleOutput(name, 'reads EKS') : {};
}
