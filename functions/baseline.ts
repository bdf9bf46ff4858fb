// While a rollout watches, the build that judged a cluster before is asked about each request that could show the new
// one to be worse. Its answer only goes into the log.

import type { BaselineRecord } from '../lib/admission/log-record.ts';
import { Deadline } from '../lib/support/deadline.ts';
import type { RouteOf } from './builds.ts';
import type { Call, Reply, Route } from './route.ts';

/** The requester waits for this too. */
const MAX_MS = 2500;

/** Undefined when there is nothing to ask, or no answer in time. A rollout then counts a refusal as new. */
export async function askBaseline(
  build: string,
  routeOf: RouteOf,
  phase: Route['phase'],
  call: Call,
  { summary, mutated }: Reply,
): Promise<BaselineRecord | undefined> {
  const isTrouble = summary && (summary.denied || summary.failed.length > 0);
  const timeoutMs = Math.min(MAX_MS, (call.now.getTime() + call.timeoutMs - Date.now()) / 2);
  if ((!isTrouble && !mutated) || timeoutMs < 100) return undefined;
  const now = new Date();
  const ask = async (asked: Route['phase'], object?: string): Promise<NonNullable<Reply['summary']>> => {
    const reply = await (await routeOf(build, asked)).answer({ ...call, now, timeoutMs, trial: { object } });
    return reply.summary as NonNullable<Reply['summary']>;
  };

  const compare = async (): Promise<BaselineRecord | undefined> => {
    // A mutation may make an object that both builds' validations refuse, which the later call could not tell.
    if (!isTrouble && !(await ask('validate', mutated?.())).denied) return undefined;
    const answers = [await ask(phase), ...(phase === 'mutate' ? [await ask('validate')] : [])];
    const isDenied = answers.some(({ denied }) => denied);
    const failed = answers.flatMap((answer) => answer.failed);
    return {
      build,
      verdict: isDenied ? 'denied' : 'allowed',
      failed,
      refusesResult: (!isTrouble && !isDenied) || undefined,
    };
  };
  // A little longer than its policies have, so that one which is cut off is reported as failed.
  return new Deadline(1.25 * timeoutMs).wait(compare(), () => {}).catch(() => undefined);
}
