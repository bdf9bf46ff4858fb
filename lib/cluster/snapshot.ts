import { freezeJson } from '../json/json.ts';
import { isKindOf, type ResourceType } from '../kubernetes/resources.ts';
import { NAMESPACE_NAME_LABEL } from '../kubernetes/selector.ts';
import type { KubernetesObject } from '../kubernetes/types.ts';
import { matchesQuery } from './query.ts';
import type { ListQuery, ObjectQuery, StateSource } from './state.ts';

const typeKey = ({ apiVersion, kind }: ResourceType): string => `${apiVersion} ${kind}`;
const objectKey = ({ namespace, name }: { namespace?: string; name?: string }): string => `${namespace ?? ''}/${name}`;

/** A fixed set of objects. Of two with one name, the later counts. */
export class SnapshotState implements StateSource {
  readonly #types = new Map<string, Map<string, KubernetesObject>>();
  /** A whole list is the same array each time, so that a reader can keep an index of it. */
  readonly #lists = new Map<string, readonly KubernetesObject[]>();

  constructor(objects: readonly KubernetesObject[]) {
    for (const object of objects) {
      const ofType = this.#types.get(typeKey(object)) ?? new Map();
      this.#types.set(typeKey(object), ofType.set(objectKey(object.metadata), withNameLabel(object)));
    }
  }

  async get(query: ObjectQuery): Promise<KubernetesObject | undefined> {
    return freezeJson(this.#types.get(this.#keyOf(query))?.get(objectKey(query)));
  }

  async list(query: ListQuery): Promise<readonly KubernetesObject[]> {
    const key = this.#keyOf(query);
    const all = this.#lists.get(key) ?? freezeJson([...(this.#types.get(key)?.values() ?? [])]);
    this.#lists.set(key, all);
    const isNarrowed = query.namespace || query.labelSelector || query.fields;
    return isNarrowed ? freezeJson(all.filter((object) => matchesQuery(query, object))) : all;
  }

  #keyOf(type: ResourceType): string {
    if (type.kind !== type.resource) return typeKey(type);
    const prefix = `${type.apiVersion} `;
    return (
      [...this.#types.keys()].find((key) => key.startsWith(prefix) && isKindOf(key.slice(prefix.length), type)) ?? ''
    );
  }
}

/** The API server gives every Namespace this label, which one written by hand lacks. */
function withNameLabel(object: KubernetesObject): KubernetesObject {
  if (typeKey(object) !== 'v1 Namespace') return object;
  const { name = '', labels } = object.metadata;
  return { ...object, metadata: { ...object.metadata, labels: { ...labels, [NAMESPACE_NAME_LABEL]: name } } };
}
