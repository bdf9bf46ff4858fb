// A policy that deletes objects between requests.

import type { AdmissionRequest } from '../kubernetes/request.ts';
import type { GenerationContext } from './generation.ts';
import type { Match } from './match.ts';
import type { Needs } from './needs.ts';

/** The values that each field of a cron line allows, in UTC. */
export interface Schedule extends Record<'minutes' | 'hours' | 'days' | 'months' | 'weekdays', number[]> {
  /** Both fields of days are restricted, and then one of them is enough. */
  eitherDay: boolean;
}

export interface Cleanup extends Needs {
  phase: 'cleanup';
  name: string;
  binding?: string;
  match: Match;
  /** The only kinds that it is shown, and may delete. */
  writes: NonNullable<Needs['writes']>;
  /** The only namespace that it may delete in. */
  home?: string;
  /** It is shown only the objects that have this label. */
  label?: string;
  /** Every pass unless given. */
  schedule?: Schedule;
  propagationPolicy?: 'Foreground' | 'Background' | 'Orphan';
  /** Whether the object is to go. `request` stands for the stored object, and has no user. */
  selects(request: AdmissionRequest, context: GenerationContext): boolean | Promise<boolean>;
}
