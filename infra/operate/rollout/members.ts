// The clusters as a rollout finds them, before it changes anything.

import type { KubernetesClient } from '../../../lib/cluster/client.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import { appliedTarget, readApplied } from '../../../lib/installation/applied.ts';
import type { StackDescription } from '../../deploy/aws/deployed-stack.ts';
import { targetFor } from '../../deploy/manifests/cluster-objects.ts';
import type { TargetOptions } from '../../deploy/manifests/target.ts';
import { UserError } from '../../input/diagnostics.ts';
import { connect } from '../../kubernetes/kubeconfig/connect.ts';
import { possiblyDeparting } from '../../project/departing-clusters.ts';
import type { ClusterEntry, Stage } from '../../project/fleet-schema.ts';
import type { Project } from '../../project/project.ts';
import { endpointOf, stageOf } from '../../project/stages.ts';
import { pullTokens, urlTokenFor } from '../../project/tokens.ts';
import { sideBySide } from '../../terminal/side-by-side.ts';
import { refuseOtherCluster } from '../installation/installation.ts';
import { readCheckpoint } from './checkpoint.ts';
import type { Tolerance } from './signals.ts';
import type { Stacks } from './stacks.ts';

export interface RolloutSettings {
  project: Project;
  fleet: Fleet;
  stacks: Stacks;
  kubeconfig?: string;
  caFile?: string;
  watchMs: number;
  tolerance: Tolerance;
  skipUnreachable?: boolean;
  say(line: string): void;
}

export interface Member {
  cluster: ClusterEntry;
  client: KubernetesClient;
  context: string;
}

/** A stack's own URL counts only where the fleet file gives the stage no address. */
export function addressOptions(
  { project, caFile }: RolloutSettings,
  stage: Stage,
  { url }: StackDescription,
): TargetOptions {
  const endpoint = endpointOf(project.fleet.value, stage);
  return { url: endpoint.url || endpoint.domain ? undefined : url, caFile };
}

/** By stage. Throws if one cannot be reached or has no token here, unless that is allowed. */
export async function findMembers(settings: RolloutSettings, stages: readonly Stage[]): Promise<Map<Stage, Member[]>> {
  const { project, say } = settings;
  const { value: file } = project.fleet;
  const inStages = file.clusters.filter((cluster) => stages.includes(stageOf(file, cluster)));
  for (const { name } of inStages.filter((cluster) => !canCall(cluster)))
    say(`${name} has no credential, and is left out`);
  const outcomes = await sideBySide(inStages.filter(canCall), 'Connecting', async (cluster) => {
    const member = await reach(settings, cluster);
    refuseOtherCluster({ project, cluster, applied: await readApplied(member.client) });
    await pullTokens(project.dir, file.tokens, cluster);
    urlTokenFor(project.dir, cluster);
    return member;
  });
  const failures = outcomes.flatMap(({ cluster, failure }) =>
    failure ? { ...failure, message: `${cluster.name}: ${failure.message}` } : [],
  );
  if (failures.length > 0 && !settings.skipUnreachable) {
    const last = {
      message: 'nothing was changed',
      help: 'with --skip-unreachable, such clusters get the new build and keep their configurations',
    };
    throw new UserError([...failures, last].map((failure) => ({ severity: 'error', ...failure })));
  }
  for (const { message } of failures) say(`left out: ${message}`);
  const members = outcomes.flatMap(({ value }) => value ?? []);
  return new Map(stages.map((stage) => [stage, members.filter(({ cluster }) => stageOf(file, cluster) === stage)]));
}

/** The clusters of other stages that this stage's stack serves, and that are not known to have left it for good. */
export async function findDeparting(
  settings: RolloutSettings,
  stage: Stage,
  stack: StackDescription,
): Promise<string[]> {
  const { project, stacks } = settings;
  const { value: file } = project.fleet;
  const candidates = stack.release ? possiblyDeparting(file, stage, stack.clusters).filter(canCall) : [];
  const homes = new Map<Stage, TargetOptions>();
  for (const home of new Set(candidates.map((cluster) => stageOf(file, cluster)))) {
    homes.set(home, addressOptions(settings, home, await stacks.describe(home)));
  }
  const outcomes = await sideBySide(candidates, undefined, async (cluster) => {
    const { client } = await reach(settings, cluster);
    // An unfinished rollout may yet put the earlier address back.
    if (await readCheckpoint({ cluster, client })) return false;
    const called = appliedTarget(await readApplied(client));
    return !called || called.baseUrl === targetFor(project, cluster, homes.get(stageOf(file, cluster)) ?? {}).baseUrl;
  });
  return outcomes.filter(({ value: hasLeft }) => !hasLeft).map(({ cluster }) => cluster.name);
}

/** One with no credential is open only to `serve` on a laptop, as the starter's `local` is. */
function canCall({ credentials }: ClusterEntry): boolean {
  return Boolean(credentials?.length);
}

async function reach({ kubeconfig }: RolloutSettings, cluster: ClusterEntry): Promise<Member> {
  const { client, context } = await connect({ kubeconfig, context: cluster.context ?? cluster.name });
  return { cluster, client, context };
}
