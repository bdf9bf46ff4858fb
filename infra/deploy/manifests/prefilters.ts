// The conditions of a webhook entry, and what each of its policies asks of them.

import { type Cluster, failurePolicyOf } from '../../../lib/fleet/definition.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import type { PlannedPolicy } from '../../../lib/fleet/plan.ts';
import { isReinvoked } from '../../../lib/policy/policy.ts';
import { type Condition, conditionOf } from '../../prefilter/condition.ts';
import { type Disjunct, disjunctsOf } from '../../prefilter/doubts.ts';
import type { Reasons } from '../../prefilter/reasons.ts';
import { isAlways, reasonsOf } from '../../prefilter/reasons.ts';
import { cellName, cellsOf } from '../../prefilter/scene.ts';
import { reachesLaterChanges } from './entries.ts';

/** With neither, each request that the entry's rules match calls. */
export function prefiltersOf(
  entry: readonly PlannedPolicy[],
  fleet: Fleet,
  cluster: Cluster,
): { prefilter?: Condition; latePrefilter?: Condition } {
  const audience = {
    cells: cellsOf(entry.flatMap(({ policy }) => policy.match.rules)),
    ignoresFailures: failurePolicyOf(cluster) === 'Ignore',
  };
  const prefilter = conditionOf(
    entry.flatMap((planned) => disjunctsOf(fleet, cluster, planned)),
    audience,
  );
  if (!prefilter || !entry.every(({ policy }) => isReinvoked(policy))) return { prefilter };
  // What always calls is called again by the API server itself.
  const late = entry
    .flatMap((planned) => lateDisjuncts(planned, fleet, cluster))
    .filter(({ cell }) => !isAlways(prefilter.reasons[cellName(cell)]));
  if (late.length === 0) return { prefilter };
  const latePrefilter = conditionOf(late, audience);
  return latePrefilter ? { prefilter, latePrefilter } : {};
}

export function reasonsFor(
  planned: PlannedPolicy,
  fleet: Fleet,
  cluster: Cluster,
): { reasons: Reasons; lateReasons?: Reasons } {
  const needed = disjunctsOf(fleet, cluster, planned).filter(({ optional }) => !optional);
  const late = lateDisjuncts(planned, fleet, cluster);
  return { reasons: reasonsOf(needed), ...(late.length > 0 && { lateReasons: reasonsOf(late) }) };
}

/** Only its own, since the other mutations have run by then. */
function lateDisjuncts(planned: PlannedPolicy, fleet: Fleet, cluster: Cluster): Disjunct[] {
  if (!reachesLaterChanges(planned)) return [];
  return disjunctsOf(fleet, cluster, planned).filter(
    ({ policy, optional }) => policy === planned.policy.name && !optional,
  );
}
