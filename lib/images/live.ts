// The fleet's registries, with caches that all clusters and policies share. They hold facts, and never a verdict.

import type { ImageReference } from '../kubernetes/image.ts';
import { Cache, type Loaded } from '../support/cache.ts';
import { hash } from '../support/crypto.ts';
import { remembered } from '../support/remembered.ts';
import { Connection, type LoginReader } from './connection.ts';
import { ImageError } from './errors.ts';
import { canonicalHost, type RegistrySettings } from './hosts.ts';
import { referenceOf } from './names.ts';
import { Repository } from './registry.ts';
import { shareWidely } from './signals.ts';
import type { Evidence, ImageContent, ImageSource, PinnedImage, Question } from './source.ts';

export interface RegistryAccess extends RegistrySettings {
  login?: LoginReader;
}

/** Is handed in, so that a function that only resolves tags holds no verifier. */
export type EvidenceReader = (
  repository: Repository,
  digest: string,
  question: Question,
  signal: AbortSignal,
) => Promise<Loaded<Evidence>>;

const MAX_SETTLED = 10_000;
const MEGABYTE = 1024 * 1024;
const CONTENT_LIFETIME_MS = 60 * 60_000;

export class LiveImages implements ImageSource {
  readonly #connections: ReadonlyMap<string, Connection>;
  /** For `isUp` alone, which must not wait behind a requester's images. */
  readonly #spareConnections: ReadonlyMap<string, Connection>;
  readonly #probes = new Cache<boolean>(1);
  readonly #readEvidence: EvidenceReader | undefined;
  /** Only lets equal look-ups that are under way share one call. */
  readonly #tags = new Cache<string>(1);
  readonly #contents = new Cache<ImageContent>(8 * MEGABYTE);
  readonly #evidence = new Cache<Evidence>(48 * MEGABYTE);
  /** The same evidence, for as long as that cache holds it, to be had without a promise. */
  readonly #settled = new Map<string, { evidence: WeakRef<Evidence>; expires: number }>();
  readonly #questions = new WeakMap<Question, string>();

  constructor(registries: readonly RegistryAccess[], readEvidence?: EvidenceReader) {
    const hosts = registries.map(({ host }) => host);
    const connect = (): Map<string, Connection> =>
      new Map(registries.map((each) => [canonicalHost(each.host), new Connection(each, hosts, each.login)]));
    this.#connections = connect();
    this.#spareConnections = connect();
    this.#readEvidence = readEvidence;
  }

  get moment(): number {
    return this.#evidence.moment;
  }

  resolve(image: ImageReference, signal: AbortSignal): Promise<string> {
    const { registry, repository, tag = 'latest' } = image;
    const load = async (shared: AbortSignal): Promise<Loaded<string>> => ({
      value: await this.#open(image, shared).resolve(tag),
      lifetimeMs: 0,
    });
    return this.#tags.get(`${registry}/${repository}:${tag}`, load, signal);
  }

  content(image: PinnedImage, signal: AbortSignal): Promise<ImageContent> {
    const load = async (shared: AbortSignal): Promise<Loaded<ImageContent>> => {
      const value = await this.#open(image, shared).content(image.digest);
      return {
        value,
        lifetimeMs: CONTENT_LIFETIME_MS,
        size: JSON.stringify(value.config).length + JSON.stringify(value.manifest).length,
      };
    };
    return this.#contents.get(keyOf(image), load, signal);
  }

  known(image: PinnedImage, question: Question): Evidence | undefined {
    const settled = this.#settled.get(this.#keyFor(image, question));
    return settled && Date.now() < settled.expires ? settled.evidence.deref() : undefined;
  }

  evidence(image: PinnedImage, question: Question, signal: AbortSignal, since: number): Promise<Evidence> {
    const key = this.#keyFor(image, question);
    const load = async (shared: AbortSignal): Promise<Loaded<Evidence>> => {
      if (!this.#readEvidence) throw new TypeError(`the policy's "calls" lacks 'signatures'`);
      const home = question.repository ? referenceOf(question.repository) : image;
      const began = Date.now();
      const loaded = await this.#readEvidence(this.#open(home, shared), image.digest, question, shared);
      if (this.#settled.size >= MAX_SETTLED) this.#settled.clear();
      this.#settled.set(key, { evidence: new WeakRef(loaded.value), expires: began + loaded.lifetimeMs });
      return loaded;
    };
    return this.#evidence.get(key, load, signal, since);
  }

  isUp(registry: string, signal: AbortSignal): Promise<boolean> {
    const load = async (shared: AbortSignal): Promise<Loaded<boolean>> => ({
      value: (await this.#spareConnections.get(registry)?.isUp(shared)) ?? true,
      lifetimeMs: 0,
    });
    return this.#probes.get(registry, load, signal);
  }

  #keyFor(image: PinnedImage, question: Question): string {
    return (
      keyOf(image) + remembered(this.#questions, question, () => hash('sha256', JSON.stringify(question), 'base64'))
    );
  }

  #open({ registry, repository }: ImageReference, signal: AbortSignal): Repository {
    const connection = this.#connections.get(registry);
    if (!connection) throw new ImageError(`${registry} is not under "registries" in fleet.yaml, so it was not asked`);
    shareWidely(signal);
    return new Repository(connection, repository, signal);
  }
}

function keyOf({ registry, repository, digest }: PinnedImage): string {
  return `${registry}/${repository}@${digest}`;
}
