import { getOwn } from '../../../lib/json/json.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { firstFew } from '../../terminal/words.ts';
import { type Deployment, MAX_KEPT_BUILDS, MAX_LAYOUTS } from './deployment.ts';
import type { RolloutFacts } from './rollout-facts.ts';

/** What a deploy says of the clusters that its build does not judge at once. */
export function waitingNotes(
  before: Deployment | undefined,
  after: Deployment,
  { applied }: RolloutFacts = {},
): string[] {
  const clustersBy = new Map<string, string[]>();
  for (const [name, { layouts }] of Object.entries(after.clusters)) {
    const note = (text: string): number => remembered(clustersBy, text, (): string[] => []).push(name);
    const earlier = getOwn(before?.clusters, name)?.layouts ?? [];
    const held = getOwn(applied, name);
    const likely = layouts.find(({ digest }) => digest === (held ?? [earlier[0]?.digest])[0]);
    const behind = layouts.find(({ obstacle }) => obstacle);
    if (likely?.obstacle) {
      note(`must wait for an apply, since ${likely.obstacle}. Until then build ${likely.build} judges it, whole`);
    } else if (behind && !held) {
      note(
        `gets this build at once, unless it has not been applied since build ${behind.build}. "pratique status" tells`,
      );
    }
    if (!held && earlier.some(({ digest }) => !layouts.some((known) => known.digest === digest)))
      note(
        `must not hold its oldest layout any more, since only ${MAX_KEPT_BUILDS} builds and ${MAX_LAYOUTS} layouts are kept`,
      );
  }
  return [...clustersBy].map(([text, names]) => `${names.length > 1 ? 'each of ' : ''}${firstFew(names)} ${text}.`);
}
