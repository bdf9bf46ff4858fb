// The needs of a whole project, and the rights in AWS that follow from them.

import type { StateNeed } from '../../lib/cluster/state.ts';
import type { Cluster } from '../../lib/fleet/definition.ts';
import { NAMESPACE_NAME_LABEL } from '../../lib/kubernetes/selector.ts';
import { requirementsOf } from '../../lib/kubernetes/selector-logic.ts';
import { type Call, combineNeeds, type Needs } from '../../lib/policy/needs.ts';
import { NAMESPACES } from '../kubernetes/special-kinds.ts';
import { appliesTo, type ConfiguredPolicy } from './configured-policies.ts';
import { FUNCTIONS, type FunctionName, type Project } from './project.ts';
import type { LoadedState } from './state/index.ts';

const NAMESPACE_LABELS: StateNeed = { ...NAMESPACES, verbs: ['get'], purpose: 'namespace selectors' };

/** What these functions run. Validating also tries the mutations, on the templates of workloads and for a rollout. */
export function policiesIn({ policies }: Project, functions: readonly FunctionName[]): readonly ConfiguredPolicy[] {
  const validates =
    functions.includes('validate') && policies.some(({ instance }) => instance.traits.phase === 'validate');
  return validates
    ? policies
    : policies.filter(({ instance }) => functions.includes(instance.traits.phase as FunctionName));
}

function goesByLabels({ match }: ConfiguredPolicy): boolean {
  return requirementsOf(match.namespaceSelector).some(({ key }) => key !== NAMESPACE_NAME_LABEL);
}

/** What these functions need for one cluster. */
export function needsIn(project: Project, cluster: Cluster, functions: readonly FunctionName[] = FUNCTIONS): Needs {
  const policies = policiesIn(project, functions).filter((configured) => appliesTo(configured, cluster));
  const readsLabels =
    functions.includes('validate') && project.states.get(cluster.name)?.live && policies.some(goesByLabels);
  const chain = functions.includes('authorize') ? project.authorizers.needs(cluster) : [];
  return combineNeeds([
    ...policies.map(({ instance }) => instance.traits),
    { reads: [...chain, ...(readsLabels ? [NAMESPACE_LABELS] : [])] },
  ]);
}

/** What these functions call outside the clusters. */
export function callsIn(project: Project, functions: readonly FunctionName[]): Call[] {
  return policiesIn(project, functions).flatMap(({ instance }) => instance.traits.calls ?? []);
}

/** What a function's role must allow: to read the tokens of the clusters whose state it needs, and its own secrets. */
export function iamStatementsFor(project: Project, name: FunctionName): object[] {
  return [
    ...liveStatesOf(project, name).flatMap(({ iamStatements }) => iamStatements),
    ...project.registries.iamStatements(callsIn(project, [name])),
    ...(name === 'authorize' ? project.authorizers.iamStatements : []),
  ];
}

export function liveStatesOf(project: Project, name: FunctionName): LoadedState[] {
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
