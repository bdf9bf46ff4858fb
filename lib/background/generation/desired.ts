// From what a policy returned to the object that is applied.

import type { KubernetesClient, ServedType } from '../../cluster/client.ts';
import type { Cluster } from '../../fleet/definition.ts';
import { ownNamespaceIn } from '../../installation/names.ts';
import { cloneJson, isRecord, withSortedKeys } from '../../json/json.ts';
import type { ResourceType } from '../../kubernetes/resources.ts';
import { isPossibleName } from '../../kubernetes/resources.ts';
import type { KubernetesObject, Unstructured } from '../../kubernetes/types.ts';
import type { Generation } from '../../policy/generation.ts';
import { SummarizedError } from '../../support/errors.ts';
import { detach } from './copies.ts';
import * as marks from './marks.ts';

export interface Desired {
  type: ServedType;
  object: KubernetesObject;
  /** A digest of it that is the same for every trigger that wants the same. */
  content: string;
}

interface Origin {
  client: KubernetesClient;
  cluster: Cluster;
  /** What the policy read. */
  sources: readonly KubernetesObject[];
}

export async function servedType(declared: ResourceType, client: KubernetesClient): Promise<ServedType> {
  const type = await client.typeOf(declared);
  if (!type) throw new SummarizedError(`the cluster does not serve ${declared.apiVersion} ${declared.kind}`);
  return type;
}

/** Throws unless the generation has declared that it writes this kind, and may write in this namespace. */
export async function writableType(
  generation: Generation,
  { apiVersion, kind }: KubernetesObject,
  isPatch: boolean,
  client: KubernetesClient,
): Promise<ServedType> {
  const declared = generation.writes.find(
    (need) => need.apiVersion === apiVersion && need.kind === kind && (need.effect === 'patch') === isPatch,
  );
  if (declared) return servedType(declared, client);
  const summary = 'it returned a kind that is not in its "writes"';
  throw new SummarizedError(summary, `${summary}: ${apiVersion} ${kind}`);
}

export function checkHome({ home }: Generation, namespace: string | undefined): void {
  if (home && namespace !== home) throw new SummarizedError(`a policy in ${home} can write only in that namespace`);
}

export async function toDesired(
  returned: KubernetesObject,
  generation: Generation,
  trigger: marks.Reference,
  { client, cluster, sources }: Origin,
): Promise<Desired> {
  if (!isRecord(returned) || !isRecord(returned.metadata))
    throw new SummarizedError('it returned something that is no Kubernetes object');
  const type = await writableType(generation, returned, false, client);
  const detached = cloneJson(returned) as Unstructured;
  detach(detached, sources);
  const { metadata, status: _, ...body } = detached;
  const name = metadata.name;
  const namespace = type.namespaced ? metadata.namespace || marks.namespaceAround(trigger) : undefined;
  if (!isName(name)) throw new SummarizedError(`it returned a ${type.kind} with no usable name`);
  if (type.namespaced && !isName(namespace))
    throw new SummarizedError(`it returned a ${type.kind} with no usable namespace`);
  checkHome(generation, namespace);
  // A trigger may choose the name, and must not get to write what proves ownership.
  if (
    type.kind === 'ConfigMap' &&
    namespace === ownNamespaceIn(cluster) &&
    /^pratique-\w{10}(-objects-|-cleanup$|$)/.test(`${name}`)
  )
    throw new SummarizedError('it returned a ConfigMap with the name of a ledger or an inventory');

  const { ownerReferences, finalizers } = metadata;
  const labels = {
    ...metadata.labels,
    [marks.GENERATION_LABEL]: marks.keyOf(generation),
    [marks.TRIGGER_LABEL]: marks.triggerDigest(trigger),
  };
  const annotations: Record<string, string> = {
    ...metadata.annotations,
    [marks.POLICY]: [generation.name, generation.binding].filter(Boolean).join('/'),
    [marks.TRIGGER]: marks.writeReference(trigger),
    ...(generation.orphans && { [marks.ORPHAN]: 'true' }),
  };
  const object = { ...body, metadata: { name, namespace, labels, annotations, ownerReferences, finalizers } };
  if (type.apiVersion === 'v1' && type.kind === 'Secret') encodeStringData(object);
  annotations[marks.PLACE] = marks.placeOf(object);
  annotations[marks.APPLIED] = marks.hashOf(object);
  const unmarked = [metadata.labels, metadata.annotations, ownerReferences, finalizers, { ...object, metadata: 0 }];
  return { type, object, content: marks.hashOf(withSortedKeys(unmarked)) };
}

export function withReceipt(desired: Desired, receipt: string | undefined): Desired {
  if (receipt === undefined) return desired;
  const { metadata } = desired.object;
  const annotations = { ...metadata.annotations, [marks.RECEIPT]: receipt };
  return { ...desired, object: { ...desired.object, metadata: { ...metadata, annotations } } };
}

function isName(name: unknown): boolean {
  return typeof name === 'string' && isPossibleName(name);
}

/** Server-side apply cannot track `stringData`, which is never stored. */
function encodeStringData(secret: Record<string, unknown>): void {
  if (!isRecord(secret.stringData)) return;
  const encoded = Object.entries(secret.stringData).map(([key, text]) => [
    key,
    Buffer.from(String(text)).toString('base64'),
  ]);
  secret.data = { ...(secret.data as object), ...Object.fromEntries(encoded) };
  delete secret.stringData;
}
