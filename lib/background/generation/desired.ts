// From what a policy returned to the object that is applied.

import type { KubernetesClient, ServedType } from '../../cluster/client.ts';
import { cloneJson, isRecord, stringifyJson } from '../../json/json.ts';
import type { ResourceType } from '../../kubernetes/resources.ts';
import { isPossibleName } from '../../kubernetes/resources.ts';
import type { KubernetesObject, Unstructured } from '../../kubernetes/types.ts';
import type { Generation } from '../../policy/generation.ts';
import { hash } from '../../support/crypto.ts';
import { SummarizedError } from '../../support/errors.ts';
import * as marks from './marks.ts';

export interface Desired {
  type: ServedType;
  object: KubernetesObject;
}

/** What a copy must not take from its source. kubectl's annotation holds the source's whole body. */
const NOT_COPIED = [marks.MARK_PREFIX, 'kubectl.kubernetes.io/last-applied-configuration', 'generate.kyverno.io/'];

export function hashOf(value: unknown): string {
  return hash('sha256', stringifyJson(value), 'base64url').slice(0, 16);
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
  client: KubernetesClient,
): Promise<Desired> {
  if (!isRecord(returned) || !isRecord(returned.metadata))
    throw new SummarizedError('it returned something that is no Kubernetes object');
  const type = await writableType(generation, returned, false, client);
  const { metadata, status: _, ...body } = cloneJson(returned) as Unstructured;
  const around = trigger.group === '' && trigger.resource === 'namespaces' ? trigger.name : trigger.namespace;
  const name = metadata.name;
  const namespace = type.namespaced ? metadata.namespace || around : undefined;
  if (!isName(name)) throw new SummarizedError(`it returned a ${type.kind} with no usable name`);
  if (type.namespaced && !isName(namespace))
    throw new SummarizedError(`it returned a ${type.kind} with no usable namespace`);
  checkHome(generation, namespace);

  // What has a uid was read from the cluster, and its owners and finalizers are the source's.
  const { ownerReferences, finalizers } = metadata.uid ? ({} as typeof metadata) : metadata;
  const labels = {
    ...copied(metadata.labels),
    [marks.GENERATION_LABEL]: marks.keyOf(generation),
    [marks.TRIGGER_LABEL]: marks.triggerDigest(trigger),
  };
  const annotations: Record<string, string> = {
    ...copied(metadata.annotations),
    [marks.POLICY]: [generation.name, generation.binding].filter(Boolean).join('/'),
    [marks.TRIGGER]: marks.writeReference(trigger),
    ...(generation.orphans && { [marks.ORPHAN]: 'true' }),
  };
  const object = { ...body, metadata: { name, namespace, labels, annotations, ownerReferences, finalizers } };
  if (type.apiVersion === 'v1' && type.kind === 'Secret') encodeStringData(object);
  annotations[marks.PLACE] = marks.placeOf(object);
  annotations[marks.APPLIED] = hashOf(object);
  return { type, object };
}

function isName(name: unknown): boolean {
  return typeof name === 'string' && isPossibleName(name);
}

function copied(entries: Readonly<Record<string, string>> | undefined): Record<string, string> {
  return Object.fromEntries(
    Object.entries(entries ?? {}).filter(([key]) => !NOT_COPIED.some((start) => key.startsWith(start))),
  );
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
