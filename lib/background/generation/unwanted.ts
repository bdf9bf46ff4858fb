// The last look before a deletion. An object goes only when no trigger of any generation wants it.

import { SummarizedError } from '../../support/errors.ts';
import { type InForce, referenceTo, type Trigger } from './in-force.ts';
import { namespaceAround, readPlace } from './marks.ts';

/** How long it goes on once the pass should pause. */
const OVERTIME_MS = 60_000;

/**
 * Those of `places` that nothing wants, by a new list of the triggers. `isKnown` names the triggers that were just seen
 * to want none of them. Throws when the cluster leaves that in doubt.
 */
export async function unwantedAmong(
  places: readonly string[],
  peers: Iterable<InForce>,
  isKnown: (peer: InForce, trigger: Trigger) => boolean,
  mustPause?: () => boolean,
): Promise<Set<string>> {
  const unwanted = new Set(places);
  let limit = Infinity;
  for (const peer of peers) {
    if (![...unwanted].some((place) => peer.kindAt(place))) continue;
    if (peer.settings.gap) throw new SummarizedError('nothing is deleted until every kind of trigger is discovered');
    for await (const trigger of peer.triggers()) {
      if (mustPause?.()) limit = Math.min(limit, Date.now() + OVERTIME_MS);
      if (Date.now() > limit)
        throw new SummarizedError('there is no time to ask every trigger before a deletion: run "pratique reconcile"');
      if (isKnown(peer, trigger) || (await peer.isDoneWith(trigger))) continue;
      const { failedReads } = peer;
      try {
        for (const place of (await peer.wants(trigger))?.desired.keys() ?? []) unwanted.delete(place);
      } catch (error) {
        if (peer.failedReads > failedReads) throw error;
        // A tenant can make a policy fail. That spares what is around its trigger, and not the whole cluster's objects.
        const around = namespaceAround(referenceTo(trigger));
        for (const place of unwanted) {
          const { namespace } = readPlace(place);
          if (peer.kindAt(place) && (!namespace || !around || namespace === around)) unwanted.delete(place);
        }
      }
    }
  }
  return unwanted;
}
