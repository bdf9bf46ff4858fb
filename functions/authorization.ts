import { decideAccess } from '../lib/authorization/chain.ts';
import { accessRecord } from '../lib/authorization/log-record.ts';
import { ACCESS_TIMEOUT_SECONDS, readAccessReview, writeAccessResponse } from '../lib/authorization/review.ts';
import type { Cluster } from '../lib/fleet/definition.ts';
import type { Fleet } from '../lib/fleet/fleet.ts';
import type { ChainLink } from '../lib/policy/authorizer.ts';
import { randomUUID } from '../lib/support/crypto.ts';
import { Deadline } from '../lib/support/deadline.ts';
import type { Route } from './route.ts';

export function authorizationRoute(fleet: Fleet, chain: readonly ChainLink[]): Route {
  return {
    phase: 'authorize',
    // Whoever holds a URL token could otherwise map out who may do what.
    acceptsUrlToken: false,
    // The API server announces 30 s whatever its configured timeout is.
    maxTimeoutMs: ACCESS_TIMEOUT_SECONDS * 1000,
    async answer({ cluster: name, body, now, timeoutMs }) {
      const cluster = fleet.cluster(name) as Cluster;
      const review = readAccessReview(body);
      const decision = await decideAccess(chain, review.request, {
        cluster,
        source: fleet.state(cluster),
        now,
        deadline: new Deadline(timeoutMs, now.getTime()),
      });
      const uid = randomUUID();
      const denied = decision.verdict === 'deny';
      const failed = decision.steps.filter(({ failure }) => failure).map(({ authorizer }) => authorizer);
      return {
        body: writeAccessResponse(review, decision, uid),
        record: accessRecord(review.request, decision, uid),
        counts: { Denials: denied ? 1 : 0, PolicyErrors: failed.length },
        summary: { denied, failed },
      };
    },
  };
}
