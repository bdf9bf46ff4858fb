import type { KubernetesClient } from '../../cluster/client.ts';
import type { ResourceType } from '../../kubernetes/resources.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import { outlineOf, placeOf, readPlace } from './marks.ts';

/** Past this many bytes of JSON, an object's body is read again when it is needed. */
const MAX_KEPT_BYTES = 16 * 1024 * 1024;

/** The objects with one generation's label, listed once to save a read for each. Not all need be its own. */
export class StoredObjects {
  readonly #client: KubernetesClient;
  readonly #byPlace = new Map<string, { object: KubernetesObject; isWhole: boolean }>();
  #bytes = 0;

  constructor(client: KubernetesClient) {
    this.#client = client;
  }

  add(objects: readonly KubernetesObject[], bytes: number): void {
    this.#bytes += bytes;
    const isWhole = this.#bytes <= MAX_KEPT_BYTES;
    for (const object of objects)
      this.#byPlace.set(placeOf(object), { object: isWhole ? object : outlineOf(object), isWhole });
  }

  async whole(type: ResourceType, place: string): Promise<KubernetesObject | undefined> {
    const known = this.#byPlace.get(place);
    return known?.isWhole ? known.object : this.#client.get(type, readPlace(place));
  }

  /** The object with this uid, perhaps without its body. */
  async outline(type: ResourceType, place: string, uid: string): Promise<KubernetesObject | undefined> {
    const known = this.#byPlace.get(place)?.object;
    const object = known?.metadata.uid === uid ? known : await this.#client.get(type, readPlace(place));
    return object?.metadata.uid === uid ? object : undefined;
  }
}
