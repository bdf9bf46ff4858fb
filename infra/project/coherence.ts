// Checks across the fleet file and the policies, for what is well-formed but cannot do what its author meant.

import { changesCluster, takesLiveState } from '../../lib/policy/needs.ts';
import { Diagnostics } from '../input/diagnostics.ts';
import { sourceOf } from '../input/source.ts';
import { knownKinds } from '../kubernetes/known-kinds.ts';
import { firstFew } from '../terminal/words.ts';
import { appliesTo, type ConfiguredPolicy } from './configured-policies.ts';
import { checkExceptedPolicies } from './exceptions.ts';
import type { ClusterEntry } from './fleet-schema.ts';
import type { Project } from './project.ts';
import { checkResources } from './resources.ts';

export function checkCoherence(project: Project, diagnostics: Diagnostics): void {
  const { fleet, catalog } = project;
  const background = [...project.generations, ...project.cleanups];
  const policies = [...project.policies, ...background];
  const kinds = knownKinds(
    project.crds.map((crd) => sourceOf(crd, () => fleet.at())),
    new Diagnostics(),
  );
  const inForce = new Set<string>();
  for (const configured of policies) {
    const clusters = fleet.value.clusters.filter((cluster) => appliesTo(configured, cluster));
    if (clusters.length > 0) inForce.add(configured.policy.name);
    else
      diagnostics.warn(
        configured.at,
        `"${configured.policy.name}" is in force nowhere under this entry`,
        'no cluster has the labels that its clusterSelector asks for',
      );
    // Such a policy reads with the writer's rights or the user's, and is sent nothing.
    if (background.includes(configured)) continue;
    checkState(configured, clusters, project, diagnostics);
    checkResources(configured, clusters, kinds, diagnostics);
  }
  for (const { name, at, inForceUnlisted } of catalog.values()) {
    if (!at || inForceUnlisted || policies.some(({ policy }) => policy.name === name)) continue;
    diagnostics.warn(at, `"${name}" is in force nowhere`, 'add a binding, or list it under "policies:" in fleet.yaml');
  }
  checkExceptedPolicies(fleet, catalog, inForce, diagnostics);
}

function checkState(
  { policy, instance, at }: ConfiguredPolicy,
  clusters: readonly ClusterEntry[],
  { states }: Project,
  diagnostics: Diagnostics,
): void {
  for (const need of instance.traits.reads) {
    const isLive = takesLiveState(need);
    const lacking = clusters.filter(({ name }) => (isLive ? !states.get(name)?.live : !states.has(name)));
    const wanted = isLive ? 'live "state"' : '"state"';
    if (lacking.length > 0) {
      diagnostics.error(
        at,
        `"${policy.name}" needs cluster state for ${need.purpose ?? `${need.kind} objects`}, and ${namesOf(lacking)} no ${wanted}`,
        `add ${wanted} to the cluster, or leave the cluster out with a clusterSelector`,
      );
    }
    const weak = clusters.filter(({ credentials }) => credentials?.length && credentials.every(({ url }) => url));
    if (changesCluster(need) && weak.length > 0) {
      diagnostics.warn(
        at,
        `"${policy.name}" creates nothing for a URL token, and ${namesOf(weak)} no other credential`,
        'use a bearer token or a client certificate',
      );
    }
  }
}

function namesOf(clusters: readonly ClusterEntry[]): string {
  const shown = firstFew(clusters.map(({ name }) => `"${name}"`));
  return clusters.length === 1 ? `cluster ${shown} has` : `clusters ${shown} have`;
}

export function checkRegistryCallers({ fleet, policies }: Project, diagnostics: Diagnostics): void {
  if (fleet.value.registries?.length) return;
  for (const { policy, at } of policies.filter(({ instance }) => instance.traits.calls?.length)) {
    const help = 'list the hosts that it may call, as in "registries: [{ host: ghcr.io }]"';
    diagnostics.error(at, `"${policy.name}" asks registries about images, and fleet.yaml lists none`, help);
  }
}
