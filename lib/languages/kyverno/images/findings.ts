// What the registries hold for some images and attestors. It is read side by side, for code that is synchronous.

import { isImageError, isUnavailable, type RegistryUnavailable } from '../../../images/errors.ts';
import { referenceOf } from '../../../images/names.ts';
import { MAX_IMAGES, type ScopedImages } from '../../../images/scoped.ts';
import { whyUnattested, whyUnsigned } from '../../../images/signers.ts';
import type { Claim, Evidence } from '../../../images/source.ts';
import type { Reads } from '../../../policy/reads.ts';
import { imagesIn } from '../../../policy/with-images.ts';
import { type Attestor, isBy } from './attestors.ts';

export interface Findings {
  digest?: string;
  /** An attestor's signatures, or with a type its attestations, the oldest first. */
  claimsBy(attestor: number, type?: string): Claim[];
  /** Completes "the image ...", for an attestor that has none of those. */
  whyNot(attestor: number, type?: string): string;
  /** With one, there may be more than was found. */
  outage?: RegistryUnavailable;
}

interface Inquiry {
  attestors: readonly Attestor[];
  /** The predicate types to read. */
  types: readonly string[];
  /** Takes nothing from before this request. Only such findings can be the ground of a refusal. */
  fresh: boolean;
}

export const TOO_MANY: string = `an object can have at most ${MAX_IMAGES} different images to verify`;

/** Only for code that runs under `settle`. */
export function findingsOn(images: readonly string[], inquiry: Inquiry, reads: Reads): ReadonlyMap<string, Findings> {
  const { attestors, types, fresh } = inquiry;
  const key = JSON.stringify([images, attestors.map(({ anchor, repository }) => [anchor, repository]), types, fresh]);
  const read = reads.demand(key, () =>
    Promise.all(images.map((image) => lookUp(image, inquiry, imagesIn(reads.context)))),
  );
  return new Map(images.map((image, index) => [image, findingsIn(read[index] as Read, attestors)]));
}

interface Read {
  digest?: string;
  /** By the repository that holds the signatures. */
  evidence: Map<string | undefined, Evidence>;
  outage?: RegistryUnavailable;
  fault?: string;
}

async function lookUp(name: string, { attestors, types, fresh }: Inquiry, images: ScopedImages): Promise<Read> {
  const read: Read = { evidence: new Map() };
  const note = (error: unknown): void => {
    if (isUnavailable(error)) read.outage = error;
    else if (isImageError(error)) read.fault = `cannot be verified: ${error.message}`;
    else throw error;
  };
  const anchors = attestors.map(({ anchor }) => anchor);
  try {
    const image = await images.pin(referenceOf(name));
    read.digest = image.digest;
    const places = [...new Set(attestors.map(({ repository }) => repository))].map(async (repository) => {
      const evidence = await images.evidence(image, { anchors, types, repository }, fresh);
      read.evidence.set(repository, evidence);
      if (evidence.failure) throw evidence.failure;
    });
    await Promise.all(places.map((place) => place.catch(note)));
  } catch (error) {
    note(error);
  }
  return read;
}

function findingsIn({ digest, evidence, outage, fault }: Read, attestors: readonly Attestor[]): Findings {
  const evidenceFor = (index: number): Evidence =>
    evidence.get(attestors[index]?.repository) ?? { claims: [], notes: [] };
  const genuine = (index: number, type: string | undefined): Claim[] =>
    evidenceFor(index).claims.filter((claim) => claim.type === type && claim.anchors.includes(index));
  return {
    digest,
    outage,
    claimsBy: (index, type) => genuine(index, type).filter((claim) => isBy(attestors[index] as Attestor, claim)),
    whyNot(index, type) {
      if (fault) return fault;
      if (type !== undefined) return whyUnattested(evidenceFor(index), type);
      const isUnannotated = genuine(index, type).some((claim) =>
        isBy({ ...(attestors[index] as Attestor), annotations: {} }, claim),
      );
      return isUnannotated
        ? 'is signed, but without the annotations that the policy asks for'
        : whyUnsigned(evidenceFor(index));
    },
  };
}
