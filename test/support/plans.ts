// Deploys in this process, of fleets that are made without a build.

import { admissionRoute } from '../../functions/admission.ts';
import { plansOf } from '../../infra/deploy/builds/build.ts';
import { routingOf } from '../../infra/deploy/builds/files.ts';
import { webhookConfigurations } from '../../infra/deploy/manifests/webhooks.ts';
import { mutate } from '../../lib/admission/mutate.ts';
import { preview } from '../../lib/admission/preview.ts';
import { validate } from '../../lib/admission/validate.ts';
import { Fleet } from '../../lib/fleet/fleet.ts';
import { destinationOf } from '../../lib/installation/routing.ts';
import { webhookAddress } from '../../lib/installation/url.ts';

export const CLUSTER = { name: 'test', enforcement: 'deny' } as const;

export function fleetOf(buildId, policies, { cluster = {}, ...more }: any = {}) {
  const clusters = [{ ...CLUSTER, ...cluster }];
  return new Fleet({ buildId, clusters, policies, exceptions: [], states: new Map(), ...more });
}

export function buildOf(fleet): any {
  const part = { code: '', iamStatements: [], callsPrivateHosts: false };
  return {
    id: fleet.definition.buildId,
    functions: { mutate: part, validate: part, authorize: part },
    ...plansOf(fleet),
  };
}

/** The entries of one phase that a cluster gets from this fleet, each with its `scope`. */
export function webhooksOf(fleet, phase) {
  return webhookConfigurations(fleet, fleet.cluster('test'), { baseUrl: 'https://e' }, undefined)
    .filter(({ kind }) => kind.startsWith(phase === 'mutate' ? 'Mutating' : 'Validating'))
    .flatMap(({ webhooks }) => webhooks)
    .map((webhook: any) => ({ ...webhook, scope: webhookAddress(webhook).scope }));
}

/** Gives a way to call the deployment, whose builds are `fleets`. A call gives the reply, and the build that made it. */
export function endpointOf(deployment, fleets) {
  const routings = { mutate: routingOf(deployment, 'mutate'), validate: routingOf(deployment, 'validate') };
  return async (phase, scope, review) => {
    const { build, entry } = destinationOf(routings[phase].groups[0], phase, scope);
    const fleet = fleets.find(({ definition }) => definition.buildId === build);
    const route = admissionRoute(fleet, phase, { mutate, validate }[phase], preview);
    const call = { cluster: 'test', strength: 'strong' as const, scope, entry, now: new Date(), timeoutMs: 30_000 };
    return { build, ...(await route.answer({ ...call, body: JSON.stringify(review) })) } as any;
  };
}
