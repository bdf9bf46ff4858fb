// Answers the webhook entries that only send a hint. They admit everything, whatever becomes of the hint.

import type { Decision } from '../lib/admission/decision.ts';
import { writeResponse } from '../lib/admission/response.ts';
import { readReview } from '../lib/admission/review.ts';
import { HINT_SCOPES, type HintJob, hintJob } from '../lib/background/jobs.ts';
import { summarizeError } from '../lib/support/errors.ts';
import { writeLog } from './log.ts';
import { enqueue, QUEUE_VARIABLE } from './reconcile-aws.ts';
import type { Route } from './route.ts';

/** Lambda freezes a function once it has answered, so a healthy queue is given this long to take the hint. */
const GRACE_MS = 100;

/** From a hint that is late until one goes through, no review waits for one. */
let isQueueWell = true;

export function withHints(route: Route): Route {
  return {
    ...route,
    async answer(call) {
      const { scope, cluster, strength, now } = call;
      if (scope !== HINT_SCOPES.trigger && scope !== HINT_SCOPES.generated) return route.answer(call);
      const review = readReview(call.body);
      const job = hintJob(cluster, review.request, scope === HINT_SCOPES.generated, strength);
      if (job && process.env[QUEUE_VARIABLE]) await send(job, now);
      const decision: Decision = { allowed: true, results: [], patch: [], object: review.request.object };
      // Not a decision, which a report would count.
      return { body: writeResponse(review, decision), record: { event: 'hint', trigger: job?.trigger }, counts: {} };
    },
  };
}

async function send(job: HintJob, now: Date): Promise<void> {
  const { cluster } = job;
  const sent = enqueue(job, Math.floor(now.getTime() / 1000)).then(
    () => {
      isQueueWell = true;
    },
    (error: unknown) => {
      isQueueWell = false;
      // No fault of the endpoint: the schedule makes it good.
      writeLog(new Date(), { event: 'hint', cluster, cause: `a hint was lost: ${summarizeError(error)}` }, {});
    },
  );
  if (!isQueueWell) return;
  isQueueWell = false;
  await Promise.race([sent, new Promise((resolve) => setTimeout(resolve, GRACE_MS).unref())]);
}
