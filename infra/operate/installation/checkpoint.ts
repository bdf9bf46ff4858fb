// What a rollout goes back to. It is kept in each cluster, so that a rollout that died on one machine ends on another.

import { gunzipSync, gzipSync } from 'node:zlib';
import { MANAGED_BY, ownNamespaceIn, ROLLOUT } from '../../../lib/installation/names.ts';
import type { KubernetesObject, Secret } from '../../../lib/kubernetes/types.ts';
import type { Connected } from '../installation/own-objects.ts';
import { pruneObjects, putObjects, readOwnObject } from '../installation/own-objects.ts';

/** A stage before a rollout touched it. */
export interface StageOrigin {
  stage: string;
  /** Absent if it had never been deployed. */
  release?: string;
  time: number;
  /** The build that ran then, if that is known, and the one that is being rolled out. */
  builds: string[];
  /** Once the rollout has decided to go back: why. */
  failure?: string[];
}

export interface Checkpoint {
  origin: StageOrigin;
  objects: KubernetesObject[];
}

const KEY = 'checkpoint.json.gz';

/** A Secret, since the objects hold the URL token. */
function secretIn({ cluster }: Connected): KubernetesObject {
  const metadata = { name: ROLLOUT, namespace: ownNamespaceIn(cluster), labels: MANAGED_BY };
  return { apiVersion: 'v1', kind: 'Secret', metadata };
}

export async function readCheckpoint(member: Connected): Promise<Checkpoint | undefined> {
  const packed = ((await readOwnObject(member.client, secretIn(member))) as Secret | undefined)?.data?.[KEY];
  return packed ? JSON.parse(gunzipSync(Buffer.from(packed, 'base64')).toString()) : undefined;
}

export async function writeCheckpoint(member: Connected, checkpoint: Checkpoint): Promise<void> {
  const secret = { ...secretIn(member), data: { [KEY]: gzipSync(JSON.stringify(checkpoint)).toString('base64') } };
  await putObjects(member, [secret]);
}

export async function removeCheckpoint(member: Connected): Promise<void> {
  await pruneObjects(member, [secretIn(member)], []);
}

/** Says so if a rollout has left its checkpoint. A user who may not read it learns nothing. */
export async function unfinishedRollout(member: Connected): Promise<string | undefined> {
  const { origin } = (await readCheckpoint(member).catch(() => undefined)) ?? {};
  const task = origin?.failure ? 'rollback' : 'rollout';
  return (
    origin &&
    `the ${task} of build ${origin.builds.at(-1)}, begun ${new Date(origin.time).toISOString()}, has not finished`
  );
}
