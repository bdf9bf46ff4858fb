import type { Credential } from '../../../lib/fleet/definition.ts';
import { UserError } from '../../input/diagnostics.ts';

/** What a deploy cannot know unless `rollout` tells it. */
export interface RolloutFacts {
  /** By cluster: the layouts that it is known to hold, with the one from before the rollout first. */
  applied?: Record<string, readonly string[]>;
  /** When the rollout began, and when it has surely stopped watching. In milliseconds since 1970. */
  watch?: { since: number; until: number };
  /** For a rollback: the newest credentials, by cluster. */
  credentials?: Record<string, readonly Credential[]>;
}

/** Holds them as JSON. */
export const ROLLOUT_VARIABLE = 'PRATIQUE_ROLLOUT';

export function rolloutFacts(): RolloutFacts {
  try {
    return JSON.parse(process.env[ROLLOUT_VARIABLE] || '{}');
  } catch {
    throw new UserError(
      `${ROLLOUT_VARIABLE} is not JSON`,
      'pass it on exactly as "pratique rollout" sets it, or unset it',
    );
  }
}
