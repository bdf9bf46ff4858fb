import { decideAccess } from '../lib/authorization/chain.ts';
import { accessRecord } from '../lib/authorization/log-record.ts';
import { ACCESS_TIMEOUT_SECONDS, readAccessReview, writeAccessResponse } from '../lib/authorization/review.ts';
import type { Fleet } from '../lib/fleet/fleet.ts';
import type { ChainLink } from '../lib/policy/authorizer.ts';
import { randomUUID } from '../lib/support/crypto.ts';
import type { Route } from './edge.ts';

export function authorizationRoute(fleet: Fleet, chain: readonly ChainLink[]): Route {
  return {
    phase: 'authorize',
    // Whoever holds a URL token could otherwise map out who may do what.
    acceptsUrlToken: false,
    // The API server announces 30 s whatever its configured timeout is.
    maxTimeoutMs: ACCESS_TIMEOUT_SECONDS * 1000,
    async answer({ cluster, body, deadline, now }) {
      const review = readAccessReview(body);
      const decision = await decideAccess(chain, review.request, {
        cluster,
        source: fleet.state(cluster),
        now,
        deadline,
      });
      const uid = randomUUID();
      return {
        body: writeAccessResponse(review, decision, uid),
        record: accessRecord(review.request, decision, uid),
        counts: {
          Denials: decision.verdict === 'deny' ? 1 : 0,
          PolicyErrors: decision.steps.filter(({ failure }) => failure).length,
        },
      };
    },
  };
}
