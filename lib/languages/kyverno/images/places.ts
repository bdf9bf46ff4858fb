// Where an object names images, and how Kyverno's `mutateDigest` rewrites them.

import { referenceOf } from '../../../images/names.ts';
import { MAX_IMAGES } from '../../../images/scoped.ts';
import { getOwn, type JsonObject } from '../../../json/json.ts';
import { CONTAINER_LISTS } from '../../../kubernetes/pod-spec.ts';
import type { Reads } from '../../../policy/reads.ts';
import { imagesIn } from '../../../policy/with-images.ts';
import { describeImage } from '../../jmespath/images.ts';
import { replacedAt } from '../cel/autogen.ts';
import { stepsToPod } from '../variables.ts';

interface Extractor {
  /** The steps to each image. `*` is every item. */
  steps: readonly string[];
  /** Makes an image of the text that stands there. */
  transform?(text: string): string;
}

export interface Place {
  image: string;
  path: readonly string[];
  /** The old object has the same image there, under the same name. */
  unchanged: boolean;
}

export function containerExtractors(kind: string, lists: readonly string[] = CONTAINER_LISTS): Extractor[] {
  const steps = stepsToPod(kind);
  return steps ? lists.map((list) => ({ steps: [...steps, 'spec', list, '*', 'image'] })) : [];
}

export function placesIn(object: unknown, oldObject: unknown, extractors: readonly Extractor[]): Place[] {
  return extractors.flatMap(({ steps, transform = (text) => text }) => {
    const known = new Set(textsAt(oldObject, steps, []).map(({ identity }) => identity));
    return textsAt(object, steps, []).map(({ text, path, identity }) => ({
      image: transform(text),
      path,
      unchanged: known.has(identity),
    }));
  });
}

function textsAt(
  node: unknown,
  [step = '', ...rest]: readonly string[],
  path: string[],
): { text: string; path: string[]; identity: string }[] {
  if (typeof node !== 'object' || node === null) return [];
  const members = node as Record<string, unknown>;
  return (step === '*' ? Object.keys(members) : [step]).flatMap((key) => {
    const member = getOwn(members, key);
    if (rest.length > 0) return textsAt(member, rest, [...path, key]);
    if (typeof member !== 'string' || member.trim() === '') return [];
    return { text: member, path: [...path, key], identity: JSON.stringify([members.name, member]) };
  });
}

/** Shares what is unchanged. A tag that cannot be resolved is left to the validation, which says why. */
export function withDigests(object: JsonObject, places: readonly Place[], reads: Reads): JsonObject {
  const tagged = places.filter(({ image, unchanged }) => !unchanged && !image.includes('@'));
  const images = [...new Set(tagged.map(({ image }) => image))];
  if (images.length === 0 || images.length > MAX_IMAGES) return object;
  const pin = async (image: string): Promise<string> => (await imagesIn(reads.context).pin(referenceOf(image))).digest;
  const digests = reads.demand(`digests ${images}`, () => Promise.allSettled(images.map(pin)));
  return tagged.reduce((result, { image, path }) => {
    const digest = digests[images.indexOf(image)];
    if (digest?.status !== 'fulfilled') return result;
    return replacedAt(result, path, `${describeImage(image).reference}@${digest.value}`) as JsonObject;
  }, object);
}
