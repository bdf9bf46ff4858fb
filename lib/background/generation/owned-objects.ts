import type { KubernetesClient, ServedType } from '../../cluster/client.ts';
import { getOwn } from '../../json/json.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import { remembered } from '../../support/remembered.ts';
import { GENERATION_LABEL, ownerOf, placeOf, TRIGGER, TRIGGER_LABEL } from './marks.ts';

export interface Owned {
  type: ServedType;
  object: KubernetesObject;
  /** Otherwise `object` is only its name, version and trigger. */
  isWhole: boolean;
}

/** Past this many bytes of JSON, an object's body is read again when it is needed. */
const MAX_KEPT_BYTES = 16 * 1024 * 1024;

/** The objects that one generation has in a cluster. */
export class OwnedObjects {
  readonly byPlace = new Map<string, Owned>();
  readonly byTrigger = new Map<string | undefined, Owned[]>();
  #bytes = 0;

  /** Adds those of one kind, and of one trigger if its digest is given. */
  async read(client: KubernetesClient, type: ServedType, key: string, trigger?: string): Promise<void> {
    const matchLabels = { [GENERATION_LABEL]: key, ...(trigger && { [TRIGGER_LABEL]: trigger }) };
    for await (const { objects, bytes } of client.pages({ ...type, labelSelector: { matchLabels } })) {
      this.#bytes += bytes;
      const isWhole = this.#bytes <= MAX_KEPT_BYTES;
      for (const object of objects.filter((each) => ownerOf(each) === key && !this.byPlace.has(placeOf(each)))) {
        const reference = getOwn(object.metadata.annotations, TRIGGER);
        const owned = { type, object: isWhole ? object : outlineOf(object), isWhole };
        this.byPlace.set(placeOf(object), owned);
        remembered(this.byTrigger, reference, (): Owned[] => []).push(owned);
      }
    }
  }
}

function outlineOf({ apiVersion, kind, metadata }: KubernetesObject): KubernetesObject {
  const { name, namespace, uid, resourceVersion, deletionTimestamp } = metadata;
  return { apiVersion, kind, metadata: { name, namespace, uid, resourceVersion, deletionTimestamp } };
}
