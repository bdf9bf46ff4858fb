// The read side of the OCI distribution API. All that is asked for by digest is hashed.

import type { RawAnswer } from '../http/exchange.ts';
import { freezeJson } from '../json/json.ts';
import { hash } from '../support/crypto.ts';
import type { Ask, Connection } from './connection.ts';
import { type Document, mappingAt, mappingsIn, readDocument } from './documents.ts';
import { ImageError, RegistryUnavailable } from './errors.ts';
import type { ImageContent } from './source.ts';

export interface Descriptor {
  digest: string;
  size: number;
  mediaType?: unknown;
  artifactType?: unknown;
  annotations: Document;
  platform: Document;
}

export const MAX_MANIFEST_BYTES: number = 2 * 1024 * 1024;
const MAX_PAGES = 10;

const DIGEST = /^(?:sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128})$/;
const headers = {
  accept: [
    'application/vnd.oci.image.index.v1+json',
    'application/vnd.oci.image.manifest.v1+json',
    'application/vnd.docker.distribution.manifest.list.v2+json',
    'application/vnd.docker.distribution.manifest.v2+json',
  ].join(', '),
};
/** How registries say that they have no referrers API. GHCR's way is the 303, which leads to a 404. */
const NOT_SERVED = [303, 400, 404, 405, 406, 501];

/**
 * Only the well-formed ones, so that a digest is safe in a URL. One with `urls` is passed over, since a registry may
 * redirect to those, and whoever pushed it would then choose our host.
 */
export function descriptorsIn(list: unknown): Descriptor[] {
  return mappingsIn(list).flatMap(({ digest, size, mediaType, artifactType, annotations, platform, urls }) =>
    !urls && typeof digest === 'string' && DIGEST.test(digest) && typeof size === 'number' && size >= 0
      ? { digest, size, mediaType, artifactType, annotations: mappingAt(annotations), platform: mappingAt(platform) }
      : [],
  );
}

/** One repository, for as long as a signal lasts. */
export class Repository {
  readonly #connection: Connection;
  readonly #name: string;
  readonly #signal: AbortSignal;

  constructor(connection: Connection, name: string, signal: AbortSignal) {
    this.#connection = connection;
    this.#name = name;
    this.#signal = signal;
  }

  /** The header needs no proof: its digest is the one that is then verified, and the one that a node pulls. */
  async resolve(tag: string): Promise<string> {
    // Docker Hub counts a GET against its limit, and not a HEAD.
    const { status, headers } = await this.#ask(`manifests/${tag}`, 0, { method: 'HEAD' });
    const digest = String(headers['docker-content-digest']);
    if (status === 200 && DIGEST.test(digest)) return digest;
    if (status > 405) throw refusal(status);
    const content = status === 404 ? undefined : await this.#get('manifests', tag, MAX_MANIFEST_BYTES);
    if (!content) throw new ImageError('the registry has no such tag');
    return `sha256:${hash('sha256', content)}`;
  }

  /** By tag or digest. Undefined when there is none. */
  async manifest(reference: string): Promise<Document | undefined> {
    const content = await this.#get('manifests', reference, MAX_MANIFEST_BYTES);
    return content && documentOf(content);
  }

  async blob({ digest, size }: Descriptor): Promise<Buffer> {
    const content = await this.#get('blobs', digest, size);
    if (!content) throw new ImageError(`the registry lacks the blob ${digest}`);
    return content;
  }

  /** None from a registry without the API. Paging ends once there are more than `most`. */
  async referrers(digest: string, most: number, isWanted: (referrer: Descriptor) => boolean): Promise<Descriptor[]> {
    const found: Descriptor[] = [];
    let query = '';
    for (let page = 0; page < MAX_PAGES; page++) {
      const path = `referrers/${digest}${query}`;
      const { status, headers, content } = await this.#ask(path, MAX_MANIFEST_BYTES, { stopsAt: 303 });
      if (page === 0 && NOT_SERVED.includes(status)) return [];
      if (status !== 200) throw refusal(status);
      found.push(...descriptorsIn(readDocument(content)?.manifests).filter(isWanted));
      // Only the query of the link is taken, so that it leads nowhere else.
      query = /<[^>?]*(\?[^>]*)>\s*;\s*rel="?next/.exec(String(headers.link))?.[1] ?? '';
      if (!query || found.length > most) return found;
    }
    if (found.length === 0) throw new ImageError(`the registry lists more than ${MAX_PAGES} pages of referrers`);
    return found;
  }

  /** Never reads a layer. */
  async content(digest: string): Promise<ImageContent> {
    const top = await this.manifest(digest);
    const children = descriptorsIn(top?.manifests).filter(({ platform }) => platform.os !== 'unknown');
    const child =
      children.find(({ platform }) => platform.os === 'linux' && platform.architecture === 'amd64') ?? children[0];
    const manifest = child ? await this.manifest(child.digest) : top;
    if (!manifest) throw new ImageError('the registry has no such image');
    const [config] = descriptorsIn([manifest.config]);
    if (!config || config.size > MAX_MANIFEST_BYTES)
      throw new ImageError(`it has no config of up to ${MAX_MANIFEST_BYTES} bytes`);
    return freezeJson({ index: child && top, manifest, config: documentOf(await this.blob(config)) });
  }

  async #get(kind: 'manifests' | 'blobs', reference: string, maxBytes: number): Promise<Buffer | undefined> {
    const { status, content } = await this.#ask(`${kind}/${reference}`, maxBytes);
    if (status === 404) return undefined;
    if (status !== 200) throw refusal(status);
    const [algorithm = '', hex] = reference.split(':');
    if (hex && hash(algorithm, content) !== hex) {
      throw new ImageError(`the registry is not to be believed: what it gave for ${reference} has another digest`);
    }
    return content;
  }

  #ask(path: string, maxBytes: number, more?: Pick<Ask, 'method' | 'stopsAt'>): Promise<RawAnswer> {
    return this.#connection.ask(this.#name, path, { ...more, headers, maxBytes, signal: this.#signal });
  }
}

function documentOf(content: Buffer): Document {
  const document = readDocument(content);
  if (!document) throw new ImageError('the registry gave something that is not JSON of a usual size');
  return document;
}

function refusal(status: number): RegistryUnavailable {
  const hint = status === 401 || status === 403 ? ', so check the credentials and the name of the repository' : '';
  return new RegistryUnavailable(`it answered HTTP ${status}${hint}`, { status });
}
