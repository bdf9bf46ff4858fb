// Two policies under one name. The mutation pins each tag to its digest, and the validation verifies that digest, so
// what runs is what was verified. The build reads the params, and infra/languages/built-in/verify-images.ts has them.

import { isImageError, isUnavailable } from '../images/errors.ts';
import type { Trust } from '../images/images.ts';
import { parseCanonical, repositoryMatcher } from '../images/names.ts';
import { MAX_IMAGES } from '../images/scoped.ts';
import { Signers, whyUnattested } from '../images/signers.ts';
import type { Evidence, PinnedImage } from '../images/source.ts';
import type { AdmissionRequest, Context, Pod, Violation } from '../index.ts';
import { containersOf, defineMutation, defineValidation } from '../index.ts';
import type { ImageReference } from '../kubernetes/image.ts';
import { evaluateCondition, type Program } from '../languages/cel/program.ts';
import { Timestamp } from '../languages/cel/values.ts';
import { IgnoredError, type MutatingPolicy, type ValidatingPolicy } from '../policy/policy.ts';
import { imagesIn } from '../policy/with-images.ts';
import { isInexcusable } from '../support/errors.ts';
import { remembered } from '../support/remembered.ts';
import { type ImageUse, imagesOf, invalidImage, POD_WRITES } from './parts/pods.ts';

export const NAME = 'verify-images';

export interface Selection {
  images: readonly string[];
  skipImages?: readonly string[];
}

export interface Settings extends Selection {
  trust: Trust;
  attestations: readonly { type: string; expression?: string; program?: Program }[];
  /** The clusters that admit an image whose registry could not be asked. */
  ignoreIn: readonly string[];
}

type Finding = Violation & { isOutage?: boolean };

type Selector = (image: ImageReference) => boolean;

function selectorOf({ images, skipImages = [] }: Selection): Selector {
  const isListed = repositoryMatcher(images);
  const isSkipped = repositoryMatcher(skipImages);
  return (image) => isListed(image) && !isSkipped(image);
}

/** What an entry asks of an image. */
export class Requirements {
  readonly selects: Selector;
  readonly signers: Signers;
  readonly #attestations: Settings['attestations'];

  constructor(settings: Settings) {
    this.selects = selectorOf(settings);
    this.signers = new Signers(settings.trust, [...new Set(settings.attestations.map(({ type }) => type))]);
    this.#attestations = settings.attestations;
  }

  /** Each completes "the image ...". None means that it passes. */
  unmet(evidence: Evidence, { digest }: PinnedImage, now: Date): string[] {
    const { verified, message } = this.signers.verify(evidence, digest);
    if (!verified) return [message];
    return this.#attestations.flatMap(({ type, expression, program }) => {
      const found = this.signers.attestations(evidence, type);
      if (found.length === 0) return whyUnattested(evidence, type);
      if (!program) return [];
      const time = new Timestamp(BigInt(now.getTime()) * 1_000_000n, 0);
      const results = found.map(({ predicate = null }) => evaluateCondition(program, { predicate, now: time }));
      if (results.includes(true)) return [];
      // Only the cause of a failure, since the rest may quote the predicate.
      const failure = results.find((result) => typeof result !== 'boolean');
      return `has no attestation of type ${type} for which ${expression}${failure ? ` (${failure.cause})` : ''}`;
    });
  }
}

/** The images that a request brings in. So an old Pod can still be updated after its signer's key was retired. */
function newImages({ object, oldObject }: AdmissionRequest<Pod>): ImageUse[] {
  const uses = [...imagesOf(object)].filter(({ image }) => image.trim() !== '');
  if (!oldObject) return uses;
  const known = new Set(Array.from(imagesOf(oldObject), ({ user, image }) => user + image));
  return uses.filter(({ user, image }) => !known.has(user + image));
}

export function pinning(selection: Selection): MutatingPolicy {
  const selects = selectorOf(selection);
  return defineMutation<Pod>({
    name: NAME,
    match: POD_WRITES,
    reinvocation: 'IfNeeded',
    mutate(request, context) {
      const tagged = newImages(request).flatMap((use) => {
        const reference = parseCanonical(use.image);
        return reference && !reference.digest && selects(reference) ? { ...use, reference } : [];
      });
      if (tagged.length === 0 || new Set(tagged.map(({ image }) => image)).size > MAX_IMAGES) return undefined;
      // A tag that cannot be resolved is left to the validation, which says why.
      const pins = tagged.map(async ({ image, field, reference }) => {
        const { digest } = await imagesIn(context).pin(reference);
        setImage(request.object, field, `${image}${reference.tag ? '' : ':latest'}@${digest}`);
      });
      return Promise.allSettled(pins);
    },
  });
}

function setImage({ spec }: Pod, at: string, pinned: string): void {
  for (const { container, field } of containersOf(spec)) if (at === `${field}.image`) container.image = pinned;
  spec?.volumes?.forEach(({ image }, index) => {
    if (image && at === `spec.volumes[${index}].image.reference`) image.reference = pinned;
  });
}

export function verifying(settings: Settings): ValidatingPolicy & { requirements: Requirements } {
  const requirements = new Requirements(settings);

  /** Most Pods have only such images, and then cost no promise and no timer. */
  const isKnownToPass = (image: ImageReference, context: Context): boolean => {
    const evidence = image.digest && imagesIn(context).known(image as PinnedImage, requirements.signers.question);
    return Boolean(evidence && requirements.unmet(evidence, image as PinnedImage, context.now).length === 0);
  };

  /** Rejects only when the registry could not be asked. */
  const problemsOf = async (reference: ImageReference, context: Context): Promise<string[]> => {
    const images = imagesIn(context);
    try {
      // A bare tag is verified too, since "not signed" helps its author more than "not pinned".
      const image = await images.pin(reference);
      const read = (evidence: Evidence): string[] => requirements.unmet(evidence, image, context.now);
      const unmet = await images.weigh(image, requirements.signers.question, read, (found) => found.length === 0);
      if (unmet.length > 0 || reference.digest || context.mutationMissed) return unmet;
      return ['is not pinned to a digest, so its tag could move before it is pulled; try again, or write the digest'];
    } catch (error) {
      if (isImageError(error)) return [`cannot be verified: ${error.message}`];
      throw error;
    }
  };

  const judge = async (uses: readonly [ImageUse, ImageReference][], context: Context): Promise<Finding[]> => {
    const judged = new Map<string, Promise<string[]>>();
    const found = uses.map(async ([{ image, field, user }, reference]): Promise<Finding[]> => {
      const say = (text: string): Violation => ({
        field,
        image,
        message: `${user} uses ${JSON.stringify(image)}, which ${text}`,
      });
      try {
        return (await remembered(judged, image, () => problemsOf(reference, context))).map(say);
      } catch (error) {
        if (!isUnavailable(error)) throw error;
        return [
          { ...say(`was not verified: ${error.message}`), error: error.summary, isOutage: !isInexcusable(error) },
        ];
      }
    });
    return (await Promise.all(found)).flat();
  };

  const policy = defineValidation<Pod>({
    name: NAME,
    match: POD_WRITES,
    workloads: true,
    validate(request, context) {
      const uses: [ImageUse, ImageReference][] = [];
      const invalid: Violation[] = [];
      for (const use of newImages(request)) {
        const reference = parseCanonical(use.image);
        // An image id names no registry, and runs whatever a node has stored.
        if (!reference) invalid.push({ ...invalidImage(use), image: use.image });
        else if (requirements.selects(reference)) uses.push([use, reference]);
      }
      if (uses.length > MAX_IMAGES && new Set(uses.map(([{ image }]) => image)).size > MAX_IMAGES) {
        return [{ field: 'spec', message: `a Pod can have at most ${MAX_IMAGES} different images to verify` }];
      }
      if (uses.every(([, reference]) => isKnownToPass(reference, context))) return invalid;
      return judge(uses, context).then((found) => {
        // One registry's outage excuses no other image.
        const isLenient = settings.ignoreIn.includes(context.cluster.name);
        const kept = found.flatMap(({ isOutage, ...violation }) => (isOutage && isLenient ? [] : violation));
        const [first] = found;
        if (first && invalid.length + kept.length === 0) throw new IgnoredError(first.error as string, first.message);
        return [...invalid, ...kept];
      });
    },
  });
  return { ...policy, pure: true, requirements };
}
