// The clusters as a rollout finds them, before it changes anything.

import { readApplied } from '../../../lib/installation/applied.ts';
import type { StackDescription } from '../../deploy/aws/deployed-stack.ts';
import { targetFor } from '../../deploy/manifests/cluster-objects.ts';
import type { TargetOptions } from '../../deploy/manifests/target.ts';
import { UserError } from '../../input/diagnostics.ts';
import { connect } from '../../kubernetes/kubeconfig/connect.ts';
import { possiblyDeparting } from '../../project/departing-clusters.ts';
import type { ClusterEntry, Stage } from '../../project/fleet-schema.ts';
import { addressesOf } from '../../project/regions.ts';
import { stageOf } from '../../project/stages.ts';
import { pullTokens, urlTokenFor } from '../../project/tokens.ts';
import { sideBySide } from '../../terminal/side-by-side.ts';
import { readCheckpoint } from '../installation/checkpoint.ts';
import { refuseOtherCluster } from '../installation/installation.ts';
import { calledTarget } from '../installation/relay.ts';
import type { RolloutContext } from './cluster-member.ts';
import { addressOptions, ClusterMember } from './cluster-member.ts';
import type { Stacks } from './stacks.ts';

/** By stage. Throws if one cannot be reached or has no token here, unless that is allowed. */
export async function findMembers(
  settings: RolloutContext,
  stages: readonly Stage[],
  { skipUnreachable, needsTokens }: { skipUnreachable?: boolean; needsTokens: boolean },
): Promise<Map<Stage, ClusterMember[]>> {
  const { project, say } = settings;
  const { value: file } = project.fleet;
  const inStages = file.clusters.filter((cluster) => stages.includes(stageOf(file, cluster)));
  for (const { name } of inStages.filter((cluster) => !canCall(cluster)))
    say(`${name} has no credential, and is left out`);
  const outcomes = await sideBySide(inStages.filter(canCall), 'Connecting', async (cluster) => {
    const member = await reach(settings, cluster);
    refuseOtherCluster({ project, cluster, applied: await readApplied(member.client) });
    if (!needsTokens) return member;
    await pullTokens(project.dir, file.tokens, cluster);
    urlTokenFor(project.dir, cluster);
    return member;
  });
  const failures = outcomes.flatMap(({ cluster, failure }) =>
    failure ? { ...failure, message: `${cluster.name}: ${failure.message}` } : [],
  );
  if (failures.length > 0 && !skipUnreachable) {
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
  settings: RolloutContext,
  stacks: Stacks,
  stage: Stage,
  stack: StackDescription,
): Promise<string[]> {
  const { project } = settings;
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
    const called = await calledTarget(client, await readApplied(client));
    if (addressesOf(file, stageOf(file, cluster)).some(({ url }) => url === called?.baseUrl)) return true;
    return !called || called.baseUrl === targetFor(project, cluster, homes.get(stageOf(file, cluster)) ?? {}).baseUrl;
  });
  return outcomes.filter(({ value: hasLeft }) => !hasLeft).map(({ cluster }) => cluster.name);
}

/** One with no credential is open only to `serve` on a laptop, as the starter's `local` is. */
function canCall({ credentials }: ClusterEntry): boolean {
  return Boolean(credentials?.length);
}

async function reach(settings: RolloutContext, cluster: ClusterEntry): Promise<ClusterMember> {
  const { client, context } = await connect({
    kubeconfig: settings.kubeconfig,
    context: cluster.context ?? cluster.name,
  });
  return new ClusterMember(settings, cluster, client, context);
}
