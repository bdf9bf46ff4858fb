// What a condition was made from. A layout keeps this, so that a later deploy can tell whether the condition still serves.

import { remembered } from '../../lib/support/remembered.ts';
import type { Disjunct } from './doubts.ts';
import { TRUE } from './predicate.ts';
import { cellName } from './scene.ts';

/** By cell, the digests of the reasons to call. `*` stands for every request of the cell. */
export type Reasons = Record<string, string[]>;

export function reasonsOf(disjuncts: readonly Disjunct[]): Reasons {
  const byCell = new Map<string, Set<string>>();
  for (const { cell, test, digest } of disjuncts)
    remembered(byCell, cellName(cell), () => new Set()).add(test === TRUE ? '*' : digest);
  return Object.fromEntries(
    [...byCell].map(([name, digests]) => [name, digests.has('*') ? ['*'] : [...digests].sort()]),
  );
}

export const isAlways = (digests: readonly string[] | undefined): boolean => digests?.[0] === '*';

/** Whether a condition that was made from the first is true whenever one that is made from the second would be. */
export function coversReasons(held: Reasons, needed: Reasons): boolean {
  return Object.entries(needed).every(([cell, digests]) => {
    const own = new Set(held[cell]);
    return own.has('*') || digests.every((digest) => own.has(digest));
  });
}
