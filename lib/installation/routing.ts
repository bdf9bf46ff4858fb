// Which build answers a webhook's URL, and with which of its policies. A deploy works that out, and puts it at the head
// of each bundle. A rollback gives it to the bundle of an earlier release, so the format can only grow.

import type { Credential } from '../fleet/definition.ts';
import type { CallingEntry, Phase, Spans } from '../fleet/plan.ts';
import { isHintScope, readScope } from './scope.ts';

export interface Routing {
  /** Each cluster's place in `groups`. Most clusters of a fleet are alike. */
  clusters: Record<string, number>;
  groups: ClusterRouting[];
  /** After a rollback, these hold in place of the bundle's own. */
  credentials?: Record<string, readonly Credential[]>;
  /** Until then a rollout is watching, and baselines are asked. In milliseconds since 1970. */
  watchUntil?: number;
}

export interface ClusterRouting {
  /** The first is the one that the cluster should hold. */
  layouts: [LayoutRouting, ...LayoutRouting[]];
  /** The build that judged the cluster before the rollout. */
  baseline?: string;
  /** For the URLs of earlier releases, which kept no mutation apart for failing open: the first layout's entries, cut so. */
  earlierCut?: Spans[];
}

export interface LayoutRouting {
  digest: string;
  /** The newest that the layout can carry. */
  build: string;
  /** The policies of that build's plan for each entry of the function's phase. */
  entries: Spans[];
}

export interface Destination {
  build: string;
  /** Absent for a URL with no scope, which stands for the whole plan. */
  entry?: CallingEntry;
}

export function destinationOf(
  { layouts, earlierCut }: ClusterRouting,
  phase: Phase,
  text: string | undefined,
): Destination {
  const [own] = layouts;
  if (text === undefined) return { build: own.build };
  if (isHintScope(text)) return { build: own.build, entry: { spans: [], drift: true } };
  const scope = readScope(text);
  if (!scope) return { build: own.build, entry: { drift: true } };

  const { index = -1, offset, selector } = scope;
  const known = layouts.find(({ digest }) => digest === scope.layout);
  const spans = known?.entries[index];
  if (known && spans) return { build: known.build, entry: { spans, drift: known !== own } };
  // Several entries may have one selector, and a mutation must not run in each of them.
  const entries = (scope.layout ? undefined : earlierCut) ?? own.entries;
  const samePlace = entries[index] ?? entries.find(([first]) => first?.[0] === offset);
  return { build: own.build, entry: { selector, spans: phase === 'mutate' ? samePlace : undefined, drift: true } };
}
