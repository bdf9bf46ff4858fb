import { setTimeout as sleep } from 'node:timers/promises';
import type { Stage } from '../../project/fleet-schema.ts';
import { failureOf } from '../../terminal/side-by-side.ts';
import { plural } from '../../terminal/words.ts';
import type { Regressions, Tolerance } from './regressions.ts';
import type { Stacks } from './stacks.ts';

/** Nothing shows that the build is bad, or that it is good. The rollout stops where it is, and can be run again. */
export class Undecided extends Error {}

export interface WatchSettings {
  stacks: Pick<Stacks, 'log' | 'crashes'>;
  watchMs: number;
  /** How long after the end to wait for a log that is late or cannot be read. */
  patienceMs: number;
  tolerance: Tolerance;
  say(line: string): void;
}

const MAX_POLL_MS = 15_000;
/** A poll goes back this far, for lines that were a little late. The last reading finds the rest. */
const OVERLAP_MS = 30_000;

/**
 * Gives the reasons to go back, or none. An empty log may only be late, so after the time is up `mark` makes calls, and
 * the log counts as whole once one of those has arrived. It gives false when it cannot make any.
 */
export async function watchLog(
  { stacks, watchMs, patienceMs, tolerance, say }: WatchSettings,
  stage: Stage,
  since: number,
  regressions: Regressions,
  mark: () => Promise<boolean>,
  arePrefiltered = false,
): Promise<string[]> {
  const end = Date.now() + watchMs;
  const read = async (from: number): Promise<{ calls: number; reasons: string[] }> => {
    let calls = 0;
    for await (const text of stacks.log(stage, from, Date.now())) calls += Number(regressions.add(text, since));
    return { calls, reasons: regressions.beyond(tolerance, await stacks.crashes?.(stage, since)) };
  };
  let readUntil = since;
  let trouble: string | undefined;
  for (;;) {
    const began = Date.now();
    const isMarked = began >= end && (await mark());
    try {
      const { reasons } = await read(Math.max(since, Math.min(readUntil, end) - OVERLAP_MS));
      if (reasons.length > 0) return reasons;
      if (began >= end && (regressions.latest >= end || !isMarked)) {
        const whole = await read(since);
        if (whole.reasons.length === 0)
          say(
            whole.calls > 0
              ? `${plural(whole.calls, 'call')}, and nothing newly refused or failing past the limits`
              : isMarked && arePrefiltered
                ? 'the probes arrived, and the prefilters spared every other call'
                : 'warning: no call came in that time',
          );
        return whole.reasons;
      }
      readUntil = began;
      trouble = undefined;
    } catch (error) {
      const { message } = failureOf(error);
      if (message !== trouble) say(`warning: ${message}`);
      trouble = message;
    }
    if (Date.now() > end + patienceMs)
      throw new Undecided(trouble ?? 'the last calls have not arrived in the decision log');
    const pollMs = Math.min(Math.max(watchMs, Date.now() - end) / 10, MAX_POLL_MS);
    await sleep(Date.now() < end ? Math.min(pollMs, end - Date.now()) : pollMs);
  }
}
