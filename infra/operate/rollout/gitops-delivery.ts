// A GitOps tool applies the objects. The rollout writes its folders, and waits for the clusters to hold them.

import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { layoutsIn } from '../../../lib/installation/applied.ts';
import { FILES, writeClusterFolder } from '../../deploy/manifests/cluster-folder.ts';
import { manifestsOf } from '../../deploy/manifests/cluster-objects.ts';
import { toYaml } from '../../input/to-yaml.ts';
import { failureOf } from '../../terminal/side-by-side.ts';
import { firstFew, plural } from '../../terminal/words.ts';
import { staleness } from '../apply/status.ts';
import type { ClusterMember, RolloutContext } from './cluster-member.ts';
import { outputOf, relay } from './stacks.ts';
import { type Delivery, onEach } from './stage-rollout.ts';
import { Undecided } from './watch.ts';

export interface GitOpsSettings {
  out: string;
  tokenPlaceholder?: string;
  /** A program that publishes the folders. It gets the stage's name, and then the folders that changed. */
  commit?: string;
  waitMs: number;
}

const MAX_POLL_MS = 5000;

export function gitOpsDelivery(
  { project, fleet, say }: RolloutContext,
  { out, tokenPlaceholder, commit, waitMs }: GitOpsSettings,
): Delivery<ClusterMember> {
  /** Those whose folder holds something that the cluster did not. */
  const changed = new Set<ClusterMember>();
  return {
    waitMs,

    async deliver(members, stack, stage) {
      const isBehind = async (member: ClusterMember): Promise<boolean> =>
        (await staleness(await member.examine(stack))).length > 0;
      await onEach(members, async (member) => {
        const { cluster, target } = await member.examine(stack);
        const objects = await manifestsOf(project, fleet, cluster, target, {
          placeholder: tokenPlaceholder,
          withoutSecrets: true,
        });
        writeClusterFolder(out, member.name, 'manifests', toYaml(objects), tokenPlaceholder === undefined);
        if (await isBehind(member)) changed.add(member);
      });
      const stale = members.filter((member) => changed.has(member));
      const folders = stale.map(({ name }) => join(out, name));
      if (stale.length > 0 && commit) {
        await relay(outputOf([resolve(commit), stage.name, ...folders], process.cwd())).catch((error) => {
          throw new Undecided(failureOf(error).message);
        });
      }
      if (stale.length > 0)
        say(`${commit ? '' : `commit ${folders.join(', ')}: `}waiting for ${plural(stale.length, 'cluster')} to sync`);

      const began = Date.now();
      for (let waiting = stale; waiting.length > 0; ) {
        if (Date.now() > began + waitMs)
          throw new Undecided(`${firstFew(waiting.map(({ name }) => name))} did not sync in time`);
        await sleep(Math.min(500 + (Date.now() - began) / 10, MAX_POLL_MS));
        // A cluster that does not answer for a while says nothing of the build.
        const behind = await onEach(waiting, (member) => isBehind(member).catch(() => true));
        waiting = waiting.filter((_, index) => behind[index]);
      }
      await onEach(members, (member) => member.probe(stack));
      return stale.length > 0;
    },

    async takeBack(member, earlier) {
      const [layout] = layoutsIn(earlier);
      const file = join(out, member.name, FILES.manifests);
      const hasSynced = JSON.stringify(await member.ownObjects()) !== JSON.stringify(earlier);
      if (!changed.has(member) && !hasSynced) return undefined;
      if (earlier.length === 0) return `remove ${file}, which is new`;
      return `revert ${file}${layout ? ` to the version whose URLs hold s3.${layout}` : ''}`;
    },
  };
}
