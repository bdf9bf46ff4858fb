// One policy's view of the registries, for one request.

import type { ImageReference } from '../kubernetes/image.ts';
import { inexcusable } from '../support/errors.ts';
import { remembered } from '../support/remembered.ts';
import { isUnavailable, RegistryUnavailable } from './errors.ts';
import type { Attestation, ImageConfig, Images, Trust, Verification } from './images.ts';
import { referenceOf } from './names.ts';
import { shareWidely } from './signals.ts';
import { Signers } from './signers.ts';
import type { Evidence, ImageContent, ImageSource, PinnedImage, Question } from './source.ts';

/** Each costs several calls, and one object must not be able to spend the deadline. */
export const MAX_IMAGES = 50;

const TIMED_OUT = /* @__PURE__ */ new RegistryUnavailable('it did not answer in time');

/** A registry is not taken to be down on less silence than this. */
const LEAST_SILENCE_MS = 250;

export class ScopedImages implements Images {
  /** A failure of a registry that is up, which the request itself may have caused. */
  inexcusable: Error | undefined;
  readonly #source: ImageSource;
  readonly #began: number;
  readonly #timeMs: number;
  readonly #endsAt: number;
  /** By registry. */
  #outages: Map<string, Promise<boolean>> | undefined;
  /** A tag means one digest throughout a request. */
  #digests: Map<string, Promise<string>> | undefined;
  #limit: { abort: AbortController; timer: NodeJS.Timeout } | undefined;

  constructor(source: ImageSource, timeMs: number) {
    this.#source = source;
    this.#began = source.moment;
    this.#timeMs = timeMs;
    this.#endsAt = Date.now() + timeMs;
  }

  async resolve(image: string): Promise<string> {
    return (await this.pin(referenceOf(image))).digest;
  }

  async config(image: string): Promise<ImageConfig> {
    return (await this.content(await this.pin(referenceOf(image)))).config;
  }

  async verify(image: string, trust: Trust): Promise<Verification> {
    const signers = new Signers(trust, []);
    const pinned = await this.pin(referenceOf(image));
    const read = (evidence: Evidence): Verification => signers.verify(evidence, pinned.digest);
    return this.weigh(pinned, signers.question, read, ({ verified }) => verified);
  }

  async attestations(image: string, trust: Trust, type: string): Promise<Attestation[]> {
    const signers = new Signers(trust, [type]);
    const pinned = await this.pin(referenceOf(image));
    const read = (evidence: Evidence): Attestation[] => signers.attestations(evidence, type);
    return this.weigh(pinned, signers.question, read, (found) => found.length > 0);
  }

  async pin(image: ImageReference): Promise<PinnedImage> {
    if (image.digest) return image as PinnedImage;
    const key = `${image.registry}/${image.repository}:${image.tag}`;
    this.#digests ??= new Map();
    const digest = this.#digests.get(key) ?? this.#from(image.registry, this.#source.resolve(image, this.#signal));
    this.#digests.set(key, digest);
    return { ...image, digest: await digest };
  }

  content(image: PinnedImage): Promise<ImageContent> {
    return this.#from(image.registry, this.#source.content(image, this.#signal));
  }

  known(image: PinnedImage, question: Question): Evidence | undefined {
    return this.#source.known?.(image, question);
  }

  /** `fresh` takes nothing that was read before this request. */
  async evidence(image: PinnedImage, question: Question, fresh: boolean): Promise<Evidence> {
    const { registry } = question.repository ? referenceOf(question.repository) : image;
    const reading = this.#source.evidence(image, question, this.#signal, fresh ? this.#began : 0);
    const evidence = await this.#from(registry, reading);
    return fresh && evidence.failure
      ? { ...evidence, failure: await this.#judged(evidence.failure, registry) }
      : evidence;
  }

  /**
   * What `read` makes of the evidence. Cached evidence can only say yes, so an image passes as soon as it is signed.
   * Evidence with a part missing can only say yes too, and otherwise rejects.
   */
  async weigh<T>(
    image: PinnedImage,
    question: Question,
    read: (evidence: Evidence) => T,
    isYes: (result: T) => boolean,
  ): Promise<T> {
    const cached = read(await this.evidence(image, question, false));
    if (isYes(cached)) return cached;
    const evidence = await this.evidence(image, question, true);
    const result = read(evidence);
    if (evidence.failure && !isYes(result)) throw evidence.failure;
    return result;
  }

  /** Ends whatever is still being read for this policy alone. */
  close(): void {
    clearTimeout(this.#limit?.timer);
    this.#limit?.abort.abort(TIMED_OUT);
  }

  async #from<T>(registry: string, reading: Promise<T>): Promise<T> {
    // When the time has run out, it is too late to ask why.
    const slowAt = this.#endsAt - this.#timeMs * 0.75;
    const timer = setTimeout(() => this.#isDown(registry), Math.max(slowAt - Date.now(), 1));
    try {
      return await reading;
    } catch (error) {
      throw await this.#judged(error, registry);
    } finally {
      clearTimeout(timer);
    }
  }

  /** A requester can name slow images, many images, or a repository that we may not read. None of that is an outage. */
  async #judged<E>(error: E, registry: string): Promise<E> {
    if (!isUnavailable(error) || error.isOutage || (await this.#isDown(registry))) return error;
    const marked = inexcusable(error, 'though it does not seem to be down');
    this.inexcusable ??= marked;
    return marked;
  }

  #isDown(registry: string): Promise<boolean> {
    this.#outages ??= new Map();
    return remembered(this.#outages, registry, async () => {
      const hasFairChance = this.#endsAt - Date.now() >= Math.max(this.#timeMs / 2, LEAST_SILENCE_MS);
      return !(await this.#source.isUp?.(registry, this.#signal).catch(() => !hasFairChance));
    });
  }

  get #signal(): AbortSignal {
    if (!this.#limit) {
      this.#limit = { abort: new AbortController(), timer: setTimeout(() => this.close(), this.#endsAt - Date.now()) };
      shareWidely(this.#limit.abort.signal);
    }
    return this.#limit.abort.signal;
  }
}
