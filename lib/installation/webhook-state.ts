// Whether a cluster's webhook configurations are those of the deployed build, as far as their URLs tell.

import type { KubernetesClient } from '../cluster/client.ts';
import type { Cluster } from '../fleet/definition.ts';
import { isExcludedResource } from '../fleet/exclusions.ts';
import type { Fleet } from '../fleet/fleet.ts';
import { PHASES, type Phase, type PlannedPolicy } from '../fleet/plan.ts';
import { readS1 } from '../fleet/scope-s1.ts';
import { readS2, S2_PREFIX } from '../fleet/scope-s2.ts';
import { splitResource } from '../kubernetes/rule.ts';
import { causeOf } from '../support/errors.ts';
import type { Webhook } from './applied.ts';
import { readApplied } from './applied.ts';
import { CONFIGURATION_TYPES } from './names.ts';
import { webhookAddress } from './url.ts';

export interface WebhookState {
  /** `unknown` when the configurations were not looked at, or could not be read. */
  state: 'current' | 'stale' | 'missing' | 'unknown';
  detail?: string;
}

/** No text of it holds a URL, which may hold a token. */
export async function webhookState(client: KubernetesClient, fleet: Fleet, cluster: Cluster): Promise<WebhookState> {
  try {
    const applied = await readApplied(client);
    const states = PHASES.map((phase) => stateOf(phase, applied[phase], fleet, cluster));
    const [missing, stale] = ['missing', 'stale'].map((wanted) => states.find(({ state }) => state === wanted));
    return missing ?? stale ?? { state: 'current' };
  } catch (error) {
    return { state: 'unknown', detail: causeOf(error) };
  }
}

function stateOf(phase: Phase, webhooks: Webhook[] | undefined, fleet: Fleet, cluster: Cluster): WebhookState {
  if (!webhooks) return { state: 'missing', detail: `the ${CONFIGURATION_TYPES[phase].kind} is not applied` };
  const plan = fleet.plan(cluster, phase);
  let unserved = plan.policies.filter((planned) => isEverSent(planned, cluster));
  for (const webhook of webhooks) {
    const { scope = '' } = webhookAddress(webhook);
    const applied = scope.startsWith(S2_PREFIX)
      ? readS2(scope, plan, fleet.plan(cluster, 'mutate'))
      : scope.startsWith('s1.')
        ? readS1(scope, plan)
        : undefined;
    if (!applied?.isCurrent) return { state: 'stale', detail: `${webhook.name} was made for other policies` };
    unserved = unserved.filter((planned) => !applied.slots.some((slot) => slot.name === applied.nameOf(planned)));
  }
  const [first] = unserved;
  return first ? { state: 'stale', detail: `no entry calls ${first.policy.name}` } : { state: 'current' };
}

/** A policy that is sent nothing has no entry. Autopilot refuses more rules than are known here. */
function isEverSent({ policy }: PlannedPolicy, { sendSecrets, platform }: Cluster): boolean {
  return (
    platform !== 'gke-autopilot' &&
    policy.match.rules.some(({ apiGroups, resources }) =>
      apiGroups.some((group) =>
        resources.some((each) => !isExcludedResource(group, splitResource(each)[0], sendSecrets)),
      ),
    )
  );
}
