import { freezeJson, isRecord, stringifyJson } from '../json/json.ts';
import type { ResourceType } from '../kubernetes/resources.ts';
import { collectionPath, isPossibleName, pluralOf } from '../kubernetes/resources.ts';
import { allOfSelectors, matchesSelector } from '../kubernetes/selector.ts';
import type { KubernetesObject, Unstructured } from '../kubernetes/types.ts';
import { Cache, type Load, type Loaded } from '../support/cache.ts';
import { SummarizedError } from '../support/errors.ts';
import { ApiError, hasStatus, withoutManagedFields } from './answers.ts';
import { type KubernetesClient, LARGE_PAGE } from './client.ts';
import { selectorParameters } from './query.ts';
import { ACCESS_REVIEWS } from './scoped.ts';
import type { AccessAnswer, AccessQuestion, ListQuery, ObjectQuery, StateSource } from './state.ts';

type Objects = readonly KubernetesObject[];

/** Bytes of JSON, for one list and for the cache. Parsed, they take a few times as much. */
const MAX_BYTES = 32 * 1024 * 1024;
const ENTRY_OVERHEAD_BYTES = 1024;

// One cache bounds memory however large the fleet is. Each source has keys of its own in it.
let sharedCache: Cache<Objects> | undefined;
let sources = 0;

/** A cluster's API server, behind a short cache. */
export class LiveState implements StateSource {
  readonly #client: KubernetesClient;
  readonly #lifetimeMs: number;
  readonly #id = sources++;

  constructor(client: KubernetesClient, cacheSeconds = 5) {
    this.#client = client;
    this.#lifetimeMs = cacheSeconds * 1000;
  }

  async get(query: ObjectQuery, signal: AbortSignal): Promise<KubernetesObject | undefined> {
    const { name, namespace } = query;
    if (!isPossibleName(name) || (namespace && !isPossibleName(namespace))) return undefined;
    const path = `${collectionPath(query, namespace)}/${encodeURIComponent(name)}`;
    const [object] = await this.#read(path, query.fresh, signal, async (shared) => {
      const found = await this.#client.get(query, query, shared);
      const objects = found ? [withoutManagedFields(found)] : [];
      return this.#loaded(objects, stringifyJson(objects).length);
    }).catch(summarize('get', query));
    return object;
  }

  async list(query: ListQuery, signal: AbortSignal): Promise<Objects> {
    const { namespace, labelSelector } = query;
    if (namespace && !isPossibleName(namespace)) return Object.freeze([]);
    const selectors = [selectorParameters(query), allOfSelectors(labelSelector)];
    const key = collectionPath(query, namespace) + JSON.stringify(selectors);
    return this.#read(key, query.fresh, signal, async (shared) => {
      const found: KubernetesObject[] = [];
      let bytes = 0;
      for await (const page of this.#client.pages(query, { limit: LARGE_PAGE, signal: shared })) {
        bytes += page.bytes;
        if (bytes > MAX_BYTES) {
          const summary = 'they take more than 32 MiB';
          throw new SummarizedError(summary, `${summary}; narrow the query`);
        }
        for (const object of page.objects)
          if (matchesSelector(labelSelector, object.metadata.labels)) found.push(withoutManagedFields(object));
      }
      return this.#loaded(found, bytes);
    }).catch(summarize('list', query));
  }

  async create(type: ResourceType, object: KubernetesObject, signal: AbortSignal): Promise<void> {
    await this.#client
      .create(type, object, { signal })
      .catch((error) => (hasStatus(error, 409) && error.reason === 'AlreadyExists') || Promise.reject(error))
      .catch(summarize('create', type));
  }

  async checkAccess(spec: AccessQuestion, signal: AbortSignal): Promise<AccessAnswer> {
    const { apiVersion, kind } = ACCESS_REVIEWS;
    const review: Unstructured = { apiVersion, kind, metadata: {}, spec };
    const created = this.#client.create(ACCESS_REVIEWS, review, { signal }).catch(summarize('create', ACCESS_REVIEWS));
    const { status } = (await created) as Unstructured;
    if (!isRecord(status)) throw new Error('cannot check access: the answer has no status');
    return { ...status, allowed: status.allowed === true };
  }

  /** Finding nothing is believed only of a read that began after the question, as the object may be brand new. */
  async #read(path: string, fresh: boolean | undefined, signal: AbortSignal, load: Load<Objects>): Promise<Objects> {
    sharedCache ??= new Cache(MAX_BYTES);
    const key = `${this.#id} ${path}`;
    const asked = sharedCache.moment;
    let didRead = false;
    const read: Load<Objects> = (shared) => {
      didRead = true;
      return load(shared);
    };
    const known = fresh ? [] : await sharedCache.get(key, read, signal);
    return didRead || known.length > 0 ? known : sharedCache.get(key, load, signal, asked);
  }

  #loaded(objects: Objects, bytes: number): Loaded<Objects> {
    return { value: freezeJson(objects), lifetimeMs: this.#lifetimeMs, size: bytes + ENTRY_OVERHEAD_BYTES };
  }
}

/** Adds what the log, and a caller with a URL token, may know of a failure: nothing that was sent or read. */
function summarize(verb: string, type: ResourceType): (error: unknown) => never {
  return (error) => {
    if (error instanceof ApiError) throw error;
    const { message, cause, code } = error as NodeJS.ErrnoException;
    const action = `cannot ${verb} ${pluralOf(type)}`;
    const reason =
      error instanceof SummarizedError ? error.summary : typeof code === 'string' ? code : 'no usable answer';
    const text = message.startsWith(action) ? message : `${action}: ${message || reason}`;
    throw new SummarizedError(`${action}: ${reason}`, text, { cause });
  };
}
