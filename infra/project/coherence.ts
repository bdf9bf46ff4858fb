// Checks across the fleet file and the policies, for what is well-formed but cannot do what its author meant.

import { isExcludedResource } from '../../lib/fleet/exclusions.ts';
import { builtInKinds, type KindInfo } from '../../lib/kubernetes/registry/kinds.ts';
import { listed, splitResource } from '../../lib/kubernetes/rule.ts';
import { changesCluster, takesLiveState } from '../../lib/policy/needs.ts';
import { Diagnostics, didYouMean } from '../input/diagnostics.ts';
import { sourceOf } from '../input/source.ts';
import { knownKinds } from '../kubernetes/known-kinds.ts';
import { firstFew } from '../terminal/words.ts';
import { appliesTo, type ConfiguredPolicy } from './configured-policies.ts';
import { checkExceptedPolicies } from './exceptions.ts';
import type { ClusterEntry } from './fleet-schema.ts';
import type { Project } from './project.ts';

export function checkCoherence(project: Project, diagnostics: Diagnostics): void {
  const { fleet, catalog, generations } = project;
  const policies = [...project.policies, ...generations];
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
    // A generation reads with the writer's rights or the user's, and is sent nothing.
    if (generations.includes(configured)) continue;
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

// Warns of rules that name what is never sent, or what does not exist. Either leaves a policy off without a word.
const SEND_SECRETS = 'set "sendSecrets: true" on the clusters that should send them';

/** `kinds` are the built-in ones and those of the project's CRDs. */
function checkResources(
  configured: ConfiguredPolicy,
  clusters: readonly ClusterEntry[],
  kinds: readonly KindInfo[],
  diagnostics: Diagnostics,
): void {
  const { policy, match, at } = configured;
  const sendSecrets = clusters.every((cluster) => cluster.sendSecrets);
  for (const { apiGroups, resources, operations } of match.rules) {
    for (const [resource] of resources.map(splitResource)) {
      const groups = apiGroups.includes('*') && resource !== '*' ? groupsOf(resource, kinds) : apiGroups;
      if (groups.some((group) => isExcludedResource(group, resource, sendSecrets))) {
        const help =
          resource === 'secrets'
            ? SEND_SECRETS
            : 'system traffic is left out so that an outage cannot lock a cluster out';
        diagnostics.warn(
          at,
          `"${policy.name}" names ${resource === '*' ? apiGroups : resource}, which is excluded and never sent`,
          help,
        );
      } else if (resource !== '*') checkSpelling(configured, apiGroups, resource, kinds, diagnostics);
      else if (!sendSecrets && listed(apiGroups, '') && String(operations) === 'DELETE') {
        // Whoever guards every deletion counts on it for Secrets most of all.
        diagnostics.warn(
          at,
          `"${policy.name}" never sees a Secret, since Secrets are excluded and never sent`,
          `${SEND_SECRETS}, or give the entry a match that names its resources`,
        );
      }
    }
  }
  const autopilot = clusters.filter(({ platform }) => platform === 'gke-autopilot').map(({ name }) => name);
  if (
    autopilot.length > 0 &&
    match.rules.some(
      ({ apiGroups, resources }) => apiGroups.includes('*') && resources.some((pattern) => pattern.startsWith('*')),
    )
  ) {
    diagnostics.warn(
      at,
      `GKE Autopilot takes no wildcard for both group and resource, so in ${firstFew(autopilot)} "${policy.name}" is sent only the groups that are known here`,
      'put the CRDs of other groups under policies/, or name those groups in its match',
    );
  }
}

function groupsOf(resource: string, kinds: readonly KindInfo[]): string[] {
  return kinds.flatMap((kind) => (kind.resource === resource ? kind.group : []));
}

/** A rule for `deployment`, or for `deployments` in the core group, would match nothing and say nothing. */
function checkSpelling(
  { policy, at }: ConfiguredPolicy,
  apiGroups: readonly string[],
  resource: string,
  kinds: readonly KindInfo[],
  diagnostics: Diagnostics,
): void {
  const homes = groupsOf(resource, kinds);
  if (homes.some((group) => listed(apiGroups, group))) return;
  const custom = kinds.slice(builtInKinds().kinds.length);
  const known = policy.portable ? custom : kinds;
  const plurals = (among: readonly KindInfo[]): string[] =>
    among.map((kind) => kind.resource).filter((name) => !name.includes('/'));
  const isWrong = apiGroups.includes('*')
    ? known.some(({ kind }) => kind.toLowerCase() === resource) || didYouMean(resource, plurals(custom))
    : apiGroups.every((group) => known.some((kind) => kind.group === group));
  if (!isWrong) return;
  const help = homes.length > 0 ? `its group is ${JSON.stringify(homes[0])}` : didYouMean(resource, plurals(known));
  const isCustom = custom.some(({ group }) => apiGroups.includes(group));
  const who = isCustom ? 'no CRD under policies/ defines' : 'Kubernetes does not serve';
  diagnostics.warn(at, `"${policy.name}" names "${resource}", which ${who} in ${JSON.stringify(apiGroups)}`, help);
}
