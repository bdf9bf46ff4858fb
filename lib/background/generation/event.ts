import { causeOf, messageOf } from '../../support/errors.ts';
import type { ObjectName } from '../offline/object-name.ts';

/** One thing that a pass did or could not do. It holds names, and never an object's body. */
export interface PassEvent {
  /**
   * `conflict` is someone else's object where ours should be, or two triggers that disagree. `missing` is a source that
   * is not there to copy. `unproved` is an object that would be deleted if its marks were believed. `halted` is a cleanup that
   * would go past the limit of deletions.
   */
  action: 'create' | 'update' | 'delete' | 'patch' | 'adopt' | 'conflict' | 'missing' | 'unproved' | 'halted' | 'error';
  policy: string;
  object?: ObjectName;
  trigger?: ObjectName;
  /** For a write that was only reported: under a dry run, or under audit. */
  withheld?: boolean;
  /** May be logged. */
  cause?: string;
  /** May quote an object, so it is for the user's own terminal. A generation that handles Secrets has none. */
  detail?: string;
}

export const UNPROVED = 'nothing wants it, but only its marks say that it was generated here';

export function failure(error: unknown, isSecret: boolean): Pick<PassEvent, 'action' | 'cause' | 'detail'> {
  return { action: 'error', cause: causeOf(error), detail: isSecret ? undefined : messageOf(error) };
}
