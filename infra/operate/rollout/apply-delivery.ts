// The rollout writes to the clusters itself.

import { authenticate } from '../../../lib/fleet/credentials.ts';
import type { Webhook } from '../../../lib/installation/applied.ts';
import { isConfiguration } from '../../../lib/installation/names.ts';
import { webhookAddress } from '../../../lib/installation/url.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { readerObjectsFor } from '../../deploy/manifests/reader-role.ts';
import type { ClusterEntry } from '../../project/fleet-schema.ts';
import { urlTokenFor } from '../../project/tokens.ts';
import { plural } from '../../terminal/words.ts';
import { applyTo, wantedObjects } from '../apply/apply.ts';
import {
  isBlockedByOwnWebhook,
  pruneObjects,
  putObjects,
  readOwnObjects,
  restoreConfigurations,
  restoreRights,
  withLastApplied,
} from '../installation/own-objects.ts';
import { rightsOfBoth } from '../installation/rights.ts';
import type { ClusterMember, RolloutContext } from './cluster-member.ts';
import { type Delivery, onEach } from './stage-rollout.ts';

/** A reader has the rights of both builds from before the deploy until the stage is found good or has gone back. */
export function applyDelivery({ project, say }: RolloutContext): Delivery<ClusterMember> {
  return {
    waitMs: 0,

    // Authorizers get the new build with the deploy. What our own policy refuses now is written with the configurations.
    async prepare(member) {
      const wanted = readerObjectsFor(project, member.cluster).map(withLastApplied);
      await putObjects(member, rightsOfBoth(await readOwnObjects(member), wanted)).catch(
        (error) => isBlockedByOwnWebhook(error) || Promise.reject(error),
      );
    },

    async deliver(members, stack) {
      say(`applying to ${plural(members.length, 'cluster')}`);
      const results = await onEach(members, async (member) => {
        const installation = await member.examine(stack);
        const wanted = await wantedObjects(installation);
        const objects = [...rightsOfBoth(await readOwnObjects(member), wanted), ...wanted.filter(isConfiguration)];
        const { result, checks } = await applyTo(installation, objects);
        member.demandHealth(checks);
        return result;
      });
      return results.includes('applied');
    },

    async finish(member, stack) {
      const wanted = await wantedObjects(await member.examine(stack));
      await putObjects(member, wanted);
      await pruneObjects(member, await readOwnObjects(member), wanted);
    },

    async takeBack(member, earlier) {
      await restoreConfigurations(member, withValidToken(earlier, member.cluster, project.dir));
      return undefined;
    },

    async finishTakingBack(member, earlier) {
      await restoreRights(member, earlier).catch((error) => {
        if (!isBlockedByOwnWebhook(error)) throw error;
        say(`warning: ${member.name} keeps the rights of both builds, since its earlier policy refuses the change`);
      });
    },
  };
}

/** Credentials do not go back, so a token that was retired meanwhile must not either. */
function withValidToken(
  objects: readonly KubernetesObject[],
  cluster: ClusterEntry,
  projectDir: string,
): readonly KubernetesObject[] {
  const [webhook] = (objects as readonly { webhooks?: Webhook[] }[]).flatMap(({ webhooks }) => webhooks ?? []);
  const earlier = webhook && webhookAddress(webhook).token;
  if (!earlier || cluster.relay || authenticate(cluster, { url: earlier })) return objects;
  const token = urlTokenFor(projectDir, cluster);
  const from = `/${cluster.name}/${earlier}/`;
  return JSON.parse(JSON.stringify(objects).replaceAll(from, () => `/${cluster.name}/${token ? `${token}/` : ''}`));
}
