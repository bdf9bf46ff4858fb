// Gives `context.images` to a policy that declares the need. No other policy's bundle holds any of it.

import { ScopedImages } from '../images/scoped.ts';
import type { ImageSource } from '../images/source.ts';
import { SummarizedError } from '../support/errors.ts';
import type { Context, Policy } from './policy.ts';

/**
 * How much of the review's remaining time a registry gets. A policy that is cut off loses all that it has found, so it
 * must hear first. A mutation leaves half to what runs after it.
 */
const SHARES = { validate: 0.9, mutate: 0.5 };

/** `bare` is the policy as it was before it got a source. */
export type ImagePolicy = Policy & { bare?: Policy };

/** For a policy that has a source already, this one replaces it. */
export function withImages(given: ImagePolicy, source: ImageSource): ImagePolicy {
  const bare = given.bare ?? given;
  const within = <T>(context: Context, run: () => T | Promise<T>): T | Promise<T> => {
    const images = new ScopedImages(source, context.timeLeftMs * SHARES[bare.phase]);
    Object.assign(context, { images });
    const result = run();
    if (!(result instanceof Promise)) return result;
    // The policy may have put it in other words, or have met a real outage first.
    const blame = (thrown: unknown): never => {
      throw thrown instanceof Error && thrown.name === 'Refusal' ? thrown : (images.inexcusable ?? thrown);
    };
    return result.catch(blame).finally(() => images.close());
  };
  return bare.phase === 'validate'
    ? { ...bare, bare, validate: (request, context) => within(context, () => bare.validate(request, context)) }
    : { ...bare, bare, mutate: (request, context) => within(context, () => bare.mutate(request, context)) };
}

/** The whole of `context.images`, for the policies that come with Pratique. */
export function imagesIn(context: Context): ScopedImages {
  if (!context.images) throw new SummarizedError('images are not known here: state them in a case of your own');
  return context.images as ScopedImages;
}
