// Warns of rules that name what is never sent, or what does not exist. Either leaves a policy off without a word.

import { isExcludedResource } from '../../lib/fleet/exclusions.ts';
import { builtInKinds, type KindInfo } from '../../lib/kubernetes/registry/kinds.ts';
import { listed, splitResource } from '../../lib/kubernetes/rule.ts';
import { type Diagnostics, didYouMean } from '../input/diagnostics.ts';
import { firstFew } from '../terminal/words.ts';
import type { ConfiguredPolicy } from './configured-policies.ts';
import type { ClusterEntry } from './fleet-schema.ts';

const SEND_SECRETS = 'set "sendSecrets: true" on the clusters that should send them';

/** `kinds` are the built-in ones and those of the project's CRDs. */
export function checkResources(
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
