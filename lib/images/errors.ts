import { SummarizedError } from '../support/errors.ts';

/** What a log says of every RegistryUnavailable, before the cause. */
export const COULD_NOT_ASK = 'could not ask the registry';

interface Circumstances {
  /** May name a host that the registry chose. */
  detail?: string;
  /** What the registry or its token host answered. */
  status?: number;
  /** Nothing that a requester does could have caused it. So it is with any status from 500. */
  isOutage?: boolean;
}

/** No answer, or a refusal to give one. Nothing is then known of the image. */
export class RegistryUnavailable extends SummarizedError {
  override readonly name = 'RegistryUnavailable';
  readonly status: number | undefined;
  readonly isOutage: boolean;

  /** `cause` is our own text. Neither it nor the detail quotes a body. */
  constructor(cause: string, { detail = cause, status, isOutage = (status ?? 0) >= 500 }: Circumstances = {}) {
    super(`${COULD_NOT_ASK}: ${cause}`, `${COULD_NOT_ASK}: ${detail}`);
    this.status = status;
    this.isOutage = isOutage;
  }
}

/**
 * An image that is malformed, missing, on a host that we may not call, or served with wrong or endless content.
 * Whoever writes a Pod or pushes an image can cause one, so it must never count as an outage.
 */
export class ImageError extends SummarizedError {
  override readonly name = 'ImageError';
  readonly isInexcusable = true;

  constructor(cause: string) {
    super('an image could not be read', cause);
  }
}

// By name, since the CLI and each bundle have their own copy of the classes.
export const isUnavailable = (thrown: unknown): thrown is RegistryUnavailable =>
  thrown instanceof Error && thrown.name === 'RegistryUnavailable';
export const isImageError = (thrown: unknown): thrown is ImageError =>
  thrown instanceof Error && thrown.name === 'ImageError';
