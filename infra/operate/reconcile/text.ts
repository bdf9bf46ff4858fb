import type { PassEvent } from '../../../lib/background/generation/event.ts';
import { describeObject } from '../../../lib/background/offline/object-name.ts';
import { paint, printable } from '../../terminal/output.ts';

const DONE = { create: 'created', update: 'updated', delete: 'deleted', patch: 'patched', adopt: 'adopted' };

export function formatEvent({ action, policy, object, trigger, withheld, cause, detail }: PassEvent): string {
  const [name, source] = [object, trigger].map((each) => each && describeObject(each));
  const tag = policy ? `[${policy}] ` : '';
  if (action === 'error') {
    const subject = name ?? (source && `for ${source}`);
    return printable(`${tag}${subject ? `${subject}: ` : ''}${detail ?? cause}`);
  }
  if (action === 'conflict' || action === 'unproved')
    return paint('yellow', printable(`${tag}left ${name} alone: ${cause}`));
  if (action === 'halted') return paint('yellow', printable(`${tag}stopped, and deleted nothing: ${cause}`));
  if (action === 'missing') return paint('yellow', printable(`${tag}found no ${name} to copy for ${source}`));
  return printable(`${tag}${withheld ? `would ${action}` : DONE[action]} ${name}`);
}

/** `reason` says why nothing was written, if nothing was to be. */
export function formatSummary(
  cluster: string,
  outcomes: readonly PassEvent[],
  unchanged: number,
  reason?: string,
): string {
  const words = {
    ...DONE,
    conflict: 'left alone',
    unproved: 'not proved to be ours',
    missing: 'with no source',
    halted: 'stopped',
    error: 'failed',
  };
  const counts = Object.entries(words).flatMap(([action, word]) => {
    const own = outcomes.filter((outcome) => outcome.action === action);
    const withheld = own.filter((outcome) => outcome.withheld).length;
    const done = own.length - withheld;
    return [...(done > 0 ? [`${done} ${word}`] : []), ...(withheld > 0 ? [`${withheld} to ${action}`] : [])];
  });
  return `${cluster}: ${[...counts, `${unchanged} unchanged`].join(', ')}${reason ? ` (${reason}, so nothing was written)` : ''}`;
}
