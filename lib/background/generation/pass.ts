// One pass over a cluster, which `pratique reconcile` and the reconcile function share.

import { LiveState } from '../../cluster/live.ts';
import type { StateSource } from '../../cluster/state.ts';
import { type Cluster, cappedEnforcement, type Exception, type PolicySettings } from '../../fleet/definition.ts';
import { holdsIn, policiesOf } from '../../fleet/exceptions.ts';
import { matchUnder } from '../../fleet/settings.ts';
import { matchesSelector } from '../../kubernetes/selector.ts';
import type { Generation } from '../../policy/generation.ts';
import { remembered } from '../../support/remembered.ts';
import { discoverTypes, judgesCreation, type ServedType } from '../scan/discovery.ts';
import { pagesFrom } from '../scan/pages.ts';
import type { ClusterApi } from './api.ts';
import type { Listing } from './evaluate.ts';
import { Generator, type GeneratorSettings } from './generator.ts';
import { keyOf, type Reference } from './marks.ts';
import { failure, type Outcome } from './outcome.ts';

/** The generations of a project, as the build hands them to the run time. */
export interface Generations {
  uses: readonly { generation: Generation; settings: PolicySettings }[];
  exceptions: readonly Exception[];
}

/** Where a pass goes on: in which generation, and after how many of its triggers. */
export interface Cursor {
  key: string;
  visited: number;
}

export interface PassSettings {
  api: ClusterApi;
  generations: Generations;
  cluster: Cluster;
  now: Date;
  dryRun?: boolean;
  /** Only this trigger, which is read anew. */
  only?: Reference;
  report(outcome: Outcome): void;
  /** Is asked after each trigger, for a pass that has only so much time. */
  mustPause?(): boolean;
  resume?: Cursor;
}

export interface PassResult {
  unchanged: number;
  paused?: Cursor;
}

/** A source that many triggers copy is read once in this time. */
const CACHE_SECONDS = 30;

/** The generations that are in force in a cluster, by key. */
export function listingsIn({ uses }: Generations, cluster: Cluster): Map<string, Listing[]> {
  const listings = new Map<string, Listing[]>();
  for (const { generation, settings } of uses) {
    if (!matchesSelector(settings.clusterSelector, cluster.labels)) continue;
    const match = matchUnder(generation, settings);
    remembered(listings, keyOf(generation), (): Listing[] => []).push({ generation, settings, match });
  }
  return listings;
}

/** Throws only when the cluster cannot be reached at all. */
export async function runPass(settings: PassSettings): Promise<PassResult> {
  const { api, generations, cluster, now, dryRun, only, report, resume } = settings;
  const all = [...listingsIn(generations, cluster)];
  const rulesOf = (listings: readonly Listing[]): Listing['match']['rules'] =>
    listings.flatMap(({ match }) => match.rules.map((rule) => ({ ...rule, operations: ['*' as const] })));
  const gaps = new Set<string>();
  const served = await discoverTypes(api.client, rulesOf(all.flatMap(([, listings]) => listings)), gaps);
  const result: PassResult = { unchanged: 0 };

  for (const [key, listings] of all.slice(
    Math.max(
      0,
      all.findIndex(([each]) => each === resume?.key),
    ),
  )) {
    const { generation } = listings[0] as Listing;
    const matching = served.filter((type) => rulesOf(listings).some((rule) => judgesCreation(rule, type)));
    const types = [...new Map(matching.reverse().map((type) => [`${type.group} ${type.resource}`, type])).values()];
    const isAbout = ({ group, resource }: ServedType): boolean => group === only?.group && resource === only.resource;
    if (only && !types.some(isAbout)) continue;
    if (types.length === 0 && gaps.size > 0)
      report({ action: 'error', policy: generation.name, cause: 'cannot discover its kinds', detail: [...gaps][0] });
    const own: GeneratorSettings = {
      api,
      cluster,
      now,
      report,
      types,
      knowsAllTypes: gaps.size === 0,
      state: stateFor(generation, api),
      listings: listings as [Listing],
      exceptions: generations.exceptions.filter(
        (exception) => holdsIn(exception, cluster) && policiesOf(exception).includes(generation.name),
      ),
      mayWrite: !dryRun && listings.every((listing) => cappedEnforcement(listing.settings, cluster) !== 'audit'),
    };
    try {
      const generator = await Generator.open(own, only);
      const visited = await (only
        ? visitOne(generator, types.find(isAbout) as ServedType, only, api)
        : visitAll(generator, types, key === resume?.key ? resume.visited : 0, settings)
      ).finally(() => generator.save());
      result.unchanged += generator.unchanged;
      if (visited !== undefined) return { ...result, paused: { key, visited } };
    } catch (error) {
      report({ policy: generation.name, ...failure(error, false) });
    }
  }
  return result;
}

/** An object is patched only in the version that was read, so a generation that patches reads nothing from a cache. */
function stateFor({ writes }: Generation, { client }: ClusterApi): StateSource {
  return new LiveState(client, writes.some(({ effect }) => effect === 'patch') ? 0 : CACHE_SECONDS);
}

async function visitOne(generator: Generator, type: ServedType, only: Reference, api: ClusterApi): Promise<undefined> {
  if (type.namespaced !== Boolean(only.namespace)) return;
  const trigger = await api.get(type, only);
  await (trigger ? generator.visit(trigger, type) : generator.sweep(false));
}

/** Gives the number of triggers that are done, if it had to pause. A list that fails ends it before the sweep. */
async function visitAll(
  generator: Generator,
  types: readonly ServedType[],
  skipped: number,
  { api, mustPause }: PassSettings,
): Promise<number | undefined> {
  let visited = 0;
  for (const type of types) {
    for await (const { objects } of pagesFrom(api.client, type)) {
      for (const trigger of objects) {
        if (++visited <= skipped) generator.pass(trigger, type);
        else await generator.visit(trigger, type);
        if (visited > skipped && mustPause?.()) return visited;
      }
    }
  }
  await generator.sweep(true);
  return undefined;
}
