// Holds a TypeScript policy's `skipWhen` against what the policy said in a test.

import type { Cluster } from '../../../lib/fleet/definition.ts';
import { holdsIn } from '../../../lib/fleet/exceptions.ts';
import { Fleet } from '../../../lib/fleet/fleet.ts';
import type { Policy } from '../../../lib/policy/policy.ts';
import { workloadOf } from '../../../lib/policy/workloads.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import type { Admission } from '../admit.ts';
import type { Caller } from '../prefilter.ts';
import { callerOf } from '../prefilter.ts';

const callers = new WeakMap<object, Map<string, Promise<Caller>>>();

export async function wronglySkipped(
  { results, requests }: Admission,
  fleet: Fleet,
  cluster: Cluster,
): Promise<string[]> {
  const speaking = results.filter(
    ({ outcome, annotations }) => (outcome !== 'pass' && outcome !== 'skipped') || annotations,
  );
  const mutator = results.find(({ outcome }) => outcome === 'mutated');
  const hasMutations = fleet.plan(cluster, 'mutate').policies.length > 0;
  const names = new Set<string>();
  for (const configured of fleet.definition.policies) {
    const { name, phase, definition } = configured.policy as Policy & { definition?: { skipWhen?: string } };
    const result = speaking.find(({ policy }) => policy === name);
    const request = requests?.[phase];
    if (!definition?.skipWhen || !result || !request || !holdsIn(configured.settings, cluster)) continue;
    // It may have been shown what a mutation made of the request, and then that mutation calls for it.
    const mayBeMutated =
      phase === 'mutate'
        ? mutator && results.indexOf(mutator) < results.indexOf(result)
        : hasMutations && (workloadOf(request) || cluster.enforcement === 'audit');
    // With two entries, it is not known which of them spoke.
    const alone = {
      ...fleet.definition,
      policies: fleet.definition.policies.filter(({ policy }) => policy.name === name),
    };
    const caller = remembered(
      remembered(callers, configured.settings, () => new Map()),
      cluster.name,
      () => callerOf(new Fleet(alone), cluster),
    );
    if (!mayBeMutated && (await caller)(phase, request).length === 0) names.add(name);
  }
  return [...names];
}
