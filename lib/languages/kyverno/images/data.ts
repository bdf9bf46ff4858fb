// An image's manifest and config, as the `imageRegistry` context entry and CEL's `image.GetMetadata` give them.

import { isImageError } from '../../../images/errors.ts';
import { referenceOf } from '../../../images/names.ts';
import type { ImageContent } from '../../../images/source.ts';
import type { Json, JsonObject } from '../../../json/json.ts';
import type { Reads } from '../../../policy/reads.ts';
import { imagesIn } from '../../../policy/with-images.ts';
import { Failure, type Value } from '../../cel/values.ts';
import { EvaluationError } from '../../jmespath/meter.ts';
import type { Handle } from '../cel/scope.ts';
import type { Transform } from '../rules/context-entries.ts';
import type { Template } from '../variables.ts';

type ImageData = ImageContent & { names: JsonObject; tag?: string; digest: string };

/** Only for code that runs under `settle`. A text says why there is no such image. An outage rejects. */
function dataOf(image: string, reads: Reads): ImageData | string {
  return reads.demand(`image ${image}`, async () => {
    try {
      const images = imagesIn(reads.context);
      const reference = referenceOf(image);
      const pinned = await images.pin(reference);
      const { repository, digest } = pinned;
      const registry = reference.registry.replace(/^docker\.io$/, 'index.docker.io');
      const tag = reference.digest ? undefined : (reference.tag ?? 'latest');
      const names = {
        image,
        resolvedImage: `${registry}/${repository}@${digest}`,
        registry,
        repository,
        identifier: tag ?? digest,
      };
      return { ...(await images.content(pinned)), names, tag, digest };
    } catch (error) {
      if (isImageError(error)) return `${image}: ${error.message}`;
      throw error;
    }
  });
}

export function imageRegistryEntry(reference: Template<string>, transform?: Transform): Template {
  return (variables) => {
    const data = dataOf(reference(variables), variables.review.reads);
    if (typeof data === 'string')
      throw new EvaluationError('failed to fetch an image', `failed to fetch image ${data}`);
    const value = {
      ...data.names,
      manifestList: data.index ?? null,
      manifest: data.manifest,
      configData: data.config,
    } as Json;
    return transform ? transform(variables, value) : value;
  };
}

export function getMetadata({ value: scope }: Pick<Handle, 'value'>, image: string): Value {
  const data = dataOf(image, scope.review.reads);
  if (typeof data === 'string') return new Failure('failed to get image data', data);
  const { names, tag, digest, index, manifest, config } = data;
  return { ...names, ...(tag && { tag }), digest, ...(index && { imageIndex: index }), manifest, config } as Value;
}
