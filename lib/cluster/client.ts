// The one client of the Kubernetes API. An answer that is no success is an ApiError.

import type { JsonClient } from '../http/client.ts';
import type { Answer } from '../http/exchange.ts';
import { isRecord } from '../json/json.ts';
import { apiPath, collectionPath, pluralOf, type ResourceType, splitApiVersion } from '../kubernetes/resources.ts';
import type { KubernetesObject, ObjectMeta } from '../kubernetes/types.ts';
import { messageOf } from '../support/errors.ts';
import { remembered } from '../support/remembered.ts';
import { bodyOf, hasStatus, statusOf, withoutManagedFields } from './answers.ts';
import { selectorParameters } from './query.ts';
import type { ListQuery } from './state.ts';

/** A kind as one version of its group serves it. */
export interface ServedType {
  apiVersion: string;
  group: string;
  version: string;
  kind: string;
  resource: string;
  namespaced: boolean;
  verbs?: readonly string[];
}

export interface Page {
  objects: KubernetesObject[];
  bytes: number;
  /** How many objects follow, where the API server says so. */
  remaining?: number;
  /** Where the list goes on, or '' at its end. */
  next: string;
}

export interface PageOptions {
  /** The `next` of an earlier page. */
  from?: string;
  /** 100 unless given. A page outlives many collections of garbage, so a larger one makes the heap grow. */
  limit?: number;
  signal?: AbortSignal;
}

export interface WriteOptions {
  fieldManager?: string;
  dryRun?: boolean;
  force?: boolean;
  /** For a deletion: Background unless given. */
  propagationPolicy?: string;
  signal?: AbortSignal;
}

type List = { items?: unknown; metadata?: { continue?: string; remainingItemCount?: number } };
type Groups = { groups: { name: string; versions: { groupVersion: string }[] }[] };
type Resources = { resources?: ({ name: string } & Pick<ServedType, 'kind' | 'namespaced' | 'verbs'>)[] };

/** For a list that is kept whole. */
export const LARGE_PAGE = 500;

const PATCH_TYPES = { apply: 'apply-patch+yaml', json: 'json-patch+json', merge: 'merge-patch+json' };

/** Server-side apply creates a missing object whatever version it is given, and no stored object has this one. */
const ONLY_IF_MISSING = '1';

/** It remembers what it has discovered, so a process that lives long makes a new one for each piece of work. */
export class KubernetesClient {
  readonly #http: JsonClient;
  readonly #served = new Map<string, Promise<ServedType[]>>();

  constructor(http: JsonClient) {
    this.#http = http;
  }

  /** With its managed fields. */
  async get(type: ResourceType, place: ObjectMeta, signal?: AbortSignal): Promise<KubernetesObject | undefined> {
    const answer = await this.#http.call('GET', pathOf(type, place), undefined, signal);
    // A 404 that does not name the object is about its kind, or comes from a proxy.
    if (answer.status === 404 && statusOf(answer).details?.name === place.name) return undefined;
    return toObject(type, bodyOf(answer, `get ${pluralOf(type)}`));
  }

  /** Without managed fields. */
  async list(query: ListQuery): Promise<KubernetesObject[]> {
    const all: KubernetesObject[] = [];
    for await (const { objects } of this.pages(query, { limit: LARGE_PAGE }))
      all.push(...objects.map(withoutManagedFields));
    return all;
  }

  /** With managed fields. The caller may pause for longer than the API server keeps one version of the list. */
  async *pages(query: ListQuery, { from = '', limit = 100, signal }: PageOptions = {}): AsyncGenerator<Page> {
    const action = `list ${pluralOf(query)}`;
    const ask = (token: string): Promise<Answer> => {
      const parameters = { ...selectorParameters(query), limit: `${limit}`, ...(token && { continue: token }) };
      const path = `${collectionPath(query, query.namespace)}?${new URLSearchParams(parameters)}`;
      return this.#http.call('GET', path, undefined, signal);
    };
    let next = from;
    do {
      let answer = await ask(next);
      // An expired token is answered with one that goes on from the same name, in the present version.
      const renewed = answer.status === 410 && statusOf(answer).metadata?.continue;
      if (renewed) answer = await ask(renewed);
      const { items, metadata } = bodyOf<List>(answer, action);
      if (!Array.isArray(items)) throw new Error(`cannot ${action}: the answer is no list`);
      next = metadata?.continue ?? '';
      const objects = items.map((item) => toObject(query, item));
      yield { objects, bytes: answer.bytes, remaining: metadata?.remainingItemCount, next };
    } while (next);
  }

  /** The kinds of the wanted groups, each group's preferred version first. A version that fails goes into `gaps`. */
  async discover(isWanted: (group: string) => boolean, gaps: Set<string>): Promise<ServedType[]> {
    const { groups } = await this.read<Groups>('/apis', 'discover /apis');
    const versions = [{ name: '', versions: [{ groupVersion: 'v1' }] }, ...groups]
      .filter(({ name }) => isWanted(name))
      .flatMap((group) => group.versions);
    const served = versions.map(({ groupVersion }) =>
      this.#typesIn(groupVersion).catch((error: unknown): ServedType[] => {
        gaps.add(messageOf(error));
        return [];
      }),
    );
    return (await Promise.all(served)).flat();
  }

  /** Undefined for a kind that the cluster does not serve. */
  async typeOf({ apiVersion, kind }: ResourceType): Promise<ServedType | undefined> {
    const served = await this.#typesIn(apiVersion).catch((error) =>
      hasStatus(error, 404) ? [] : Promise.reject(error),
    );
    return served.find((type) => type.kind === kind);
  }

  /** What is no object, such as a document of discovery. */
  async read<T>(path: string, action: string, signal?: AbortSignal): Promise<T> {
    return bodyOf<T>(await this.#http.call('GET', path, undefined, signal), action);
  }

  async create(type: ResourceType, object: KubernetesObject, options: WriteOptions = {}): Promise<KubernetesObject> {
    return bodyOf(await this.tryToCreate(type, object, options), `create ${pluralOf(type)}`);
  }

  /** Gives the whole answer, with its warnings, and whether or not it is a refusal. */
  tryToCreate(type: ResourceType, object: KubernetesObject, options: WriteOptions): Promise<Answer> {
    const path = collectionPath(type, object.metadata.namespace) + queryOf(options);
    return this.#http.call('POST', path, object, options.signal);
  }

  /** Replaces the whole object, if it is still of the version in its metadata. */
  async update(object: KubernetesObject, options: WriteOptions = {}): Promise<KubernetesObject> {
    const answer = await this.#http.call('PUT', pathOf(object, object.metadata) + queryOf(options), object);
    return bodyOf(answer, `write ${titleOf(object, object.metadata)}`);
  }

  /** Server-side apply, only over `stored` as it was read. With none, only if there still is none. */
  apply(
    type: ResourceType,
    object: KubernetesObject,
    stored: KubernetesObject | undefined,
    options: WriteOptions,
  ): Promise<KubernetesObject> {
    const { uid, resourceVersion = ONLY_IF_MISSING } = stored?.metadata ?? {};
    const body = { ...object, metadata: { ...object.metadata, uid, resourceVersion } };
    return this.patch('apply', type, object.metadata, body, { ...options, force: true });
  }

  async patch(
    form: keyof typeof PATCH_TYPES,
    type: ResourceType,
    place: ObjectMeta,
    body: object,
    options: WriteOptions = {},
  ): Promise<KubernetesObject> {
    const path = pathOf(type, place) + queryOf({ fieldManager: 'pratique', ...options });
    const answer = await this.#http.call('PATCH', path, body, options.signal, `application/${PATCH_TYPES[form]}`);
    return bodyOf(answer, `write ${type.kind}`);
  }

  /** With a uid and a version in `place`, only that very object in that version. One that is gone is no error. */
  async delete(type: ResourceType, place: ObjectMeta, options: WriteOptions = {}): Promise<void> {
    const { uid, resourceVersion } = place;
    const { propagationPolicy = 'Background' } = options;
    // Where there is a body, the API server takes no option from the query.
    const dryRun = options.dryRun ? ['All'] : undefined;
    const body = { preconditions: { uid, resourceVersion }, propagationPolicy, dryRun };
    const answer = await this.#http.call('DELETE', pathOf(type, place), body);
    if (answer.status !== 404) bodyOf(answer, `delete ${titleOf(type, place)}`);
  }

  #typesIn(apiVersion: string): Promise<ServedType[]> {
    return remembered(this.#served, apiVersion, async () => {
      const path = apiPath(apiVersion);
      const { resources } = await this.read<Resources>(path, `discover ${path}`);
      return (resources ?? [])
        .filter(({ name }) => !name.includes('/'))
        .map(({ name, kind, namespaced, verbs }) => {
          return { apiVersion, ...splitApiVersion(apiVersion), kind, resource: name, namespaced, verbs };
        });
    });
  }
}

/** Such as `clusterrole/pratique-reader`. */
export function titleOf({ kind }: ResourceType, { name }: ObjectMeta): string {
  return `${kind.toLowerCase()}/${name}`;
}

/** The items of a list lack their type. */
function toObject({ apiVersion, kind }: ResourceType, item: unknown): KubernetesObject {
  if (!isRecord(item) || !isRecord(item.metadata)) throw new Error(`the API server's answer is no ${kind}`);
  return { apiVersion, kind, ...item } as KubernetesObject;
}

function pathOf(type: ResourceType, { namespace, name = '' }: ObjectMeta): string {
  return `${collectionPath(type, namespace)}/${encodeURIComponent(name)}`;
}

function queryOf({ fieldManager, dryRun, force }: WriteOptions): string {
  const given = {
    ...(fieldManager && { fieldManager }),
    ...(dryRun && { dryRun: 'All' }),
    ...(force && { force: 'true' }),
  };
  return Object.keys(given).length > 0 ? `?${new URLSearchParams(given)}` : '';
}
