// The conditions of a webhook entry, and what each of its policies asks of them.

import { type Cluster, failurePolicyOf } from '../../../lib/fleet/definition.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import type { PlannedPolicy } from '../../../lib/fleet/plan.ts';
import { isReinvoked } from '../../../lib/policy/policy.ts';
import { type Condition, conditionOf } from '../../prefilter/condition.ts';
import { compoundingOf, type Disjunct, disjunctsOf } from '../../prefilter/doubts.ts';
import type { Reasons } from '../../prefilter/reasons.ts';
import { isAlways, reasonsOf } from '../../prefilter/reasons.ts';
import { cellName, cellsOf } from '../../prefilter/scene.ts';
import type { Cause } from '../../prefilter/terms.ts';
import { reachesLaterChanges } from './entries.ts';

/** Its second entry may call after the first has, which would apply these mutations twice. So it is never skipped. */
export function unrepeatableIn(entry: readonly PlannedPolicy[], fleet: Fleet): [PlannedPolicy, Cause][] {
  if (!entry.every(({ policy }) => isReinvoked(policy)) || !entry.some(reachesLaterChanges)) return [];
  return entry.flatMap((planned) => {
    const cause = compoundingOf(fleet, planned);
    return cause ? [[planned, cause]] : [];
  });
}

/** With neither, each request that the entry's rules match calls. */
export function prefiltersOf(
  entry: readonly PlannedPolicy[],
  fleet: Fleet,
  cluster: Cluster,
): { prefilter?: Condition; latePrefilter?: Condition } {
  if (unrepeatableIn(entry, fleet).length > 0) return {};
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
): { reasons: Reasons; lateReasons?: Reasons; compounds?: true } {
  const needed = disjunctsOf(fleet, cluster, planned).filter(({ optional }) => !optional);
  const late = lateDisjuncts(planned, fleet, cluster);
  return {
    reasons: reasonsOf(needed),
    ...(late.length > 0 && { lateReasons: reasonsOf(late) }),
    ...(compoundingOf(fleet, planned) && { compounds: true }),
  };
}

/** Only its own, since the other mutations have run by then. */
function lateDisjuncts(planned: PlannedPolicy, fleet: Fleet, cluster: Cluster): Disjunct[] {
  if (!reachesLaterChanges(planned)) return [];
  return disjunctsOf(fleet, cluster, planned).filter(
    ({ policy, optional }) => policy === planned.policy.name && !optional,
  );
}
