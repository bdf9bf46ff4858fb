import type { JsonSchema } from '../../lib/policy/policy.ts';
import { described, listOf, mapping, text } from '../input/schema-parts.ts';

/** The fleet file's `background`. */
export interface BackgroundSettings {
  repairMinutes?: number;
  scanHours?: number;
  keepScansDays?: number;
  maxDeletions?: number;
  runElsewhere?: string[];
}

export const BACKGROUND_DEFAULTS = { repairMinutes: 5, keepScansDays: 400, maxDeletions: 100 };

const count = (maximum: number, description: string): JsonSchema => ({
  type: 'integer',
  minimum: 1,
  maximum,
  description,
});

export const backgroundSchema: JsonSchema = mapping({
  repairMinutes: count(1440, 'the time between two passes over generated objects: 5 unless given'),
  scanHours: count(168, 'the time between two scans of each cluster with live state: no scans unless given'),
  keepScansDays: count(3650, "how long each day's scan is kept: 400 unless given"),
  maxDeletions: count(1_000_000, 'the most that cleanups delete in one pass: 100 unless given'),
  runElsewhere: described(listOf(text), 'the clusters for which a job of your own runs "pratique reconcile"'),
});
