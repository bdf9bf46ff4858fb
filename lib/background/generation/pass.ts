// One pass over a cluster, which `pratique reconcile` and the reconcile function share.

import type { KubernetesClient, ServedType } from '../../cluster/client.ts';
import { LiveState } from '../../cluster/live.ts';
import type { StateSource } from '../../cluster/state.ts';
import { type Cluster, cappedEnforcement, type Exception, type PolicySettings } from '../../fleet/definition.ts';
import { holdsIn, policiesOf } from '../../fleet/exceptions.ts';
import { matchUnder } from '../../fleet/settings.ts';
import { matchesSelector } from '../../kubernetes/selector.ts';
import type { Generation } from '../../policy/generation.ts';
import { remembered } from '../../support/remembered.ts';
import { judgesCreation, preferred, typesJudgedBy } from '../scan/judged-types.ts';
import type { PlannedGeneration } from './evaluate.ts';
import type { PassEvent } from './event.ts';
import { failure } from './event.ts';
import { Generator, type GeneratorSettings } from './generator.ts';
import { keyOf, type Reference } from './marks.ts';

/** The generations of a project, as the build hands them to the run time. */
export interface Generations {
  policies: readonly { generation: Generation; settings: PolicySettings }[];
  exceptions: readonly Exception[];
}

/** Where a pass goes on: in which generation, and after how many of its triggers. */
export interface Cursor {
  key: string;
  visited: number;
}

export interface PassSettings {
  client: KubernetesClient;
  generations: Generations;
  cluster: Cluster;
  now: Date;
  dryRun?: boolean;
  /** Only this trigger, which is read anew. */
  only?: Reference;
  report(event: PassEvent): void;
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
export function generationsInForce({ policies }: Generations, cluster: Cluster): Map<string, PlannedGeneration[]> {
  const planned = new Map<string, PlannedGeneration[]>();
  for (const { generation, settings } of policies) {
    if (!matchesSelector(settings.clusterSelector, cluster.labels)) continue;
    const match = matchUnder(generation, settings);
    remembered(planned, keyOf(generation), (): PlannedGeneration[] => []).push({ generation, settings, match });
  }
  return planned;
}

/** Throws only when the cluster cannot be reached at all. */
export async function runPass(settings: PassSettings): Promise<PassResult> {
  const { client, generations, cluster, now, dryRun, only, report, resume } = settings;
  const all = [...generationsInForce(generations, cluster)];
  const rulesOf = (planned: readonly PlannedGeneration[]): PlannedGeneration['match']['rules'] =>
    planned.flatMap(({ match }) => match.rules.map((rule) => ({ ...rule, operations: ['*' as const] })));
  const gaps = new Set<string>();
  const served = await typesJudgedBy(client, rulesOf(all.flatMap(([, planned]) => planned)), gaps);
  const result: PassResult = { unchanged: 0 };

  for (const [key, planned] of all.slice(
    Math.max(
      0,
      all.findIndex(([each]) => each === resume?.key),
    ),
  )) {
    const { generation } = planned[0] as PlannedGeneration;
    const types = preferred(served.filter((type) => rulesOf(planned).some((rule) => judgesCreation(rule, type))));
    const isAbout = ({ group, resource }: ServedType): boolean => group === only?.group && resource === only.resource;
    if (only && !types.some(isAbout)) continue;
    if (types.length === 0 && gaps.size > 0)
      report({ action: 'error', policy: generation.name, cause: 'cannot discover its kinds', detail: [...gaps][0] });
    const own: GeneratorSettings = {
      client,
      cluster,
      now,
      report,
      types,
      knowsAllTypes: gaps.size === 0,
      state: stateFor(generation, client),
      planned: planned as [PlannedGeneration],
      exceptions: generations.exceptions.filter(
        (exception) => holdsIn(exception, cluster) && policiesOf(exception).includes(generation.name),
      ),
      mayWrite: !dryRun && planned.every((each) => cappedEnforcement(each.settings, cluster) !== 'audit'),
    };
    try {
      const generator = await Generator.open(own, only);
      const visited = await (only
        ? visitOne(generator, types.find(isAbout) as ServedType, only, client)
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
function stateFor({ writes }: Generation, client: KubernetesClient): StateSource {
  return new LiveState(client, writes.some(({ effect }) => effect === 'patch') ? 0 : CACHE_SECONDS);
}

async function visitOne(
  generator: Generator,
  type: ServedType,
  only: Reference,
  client: KubernetesClient,
): Promise<undefined> {
  if (type.namespaced !== Boolean(only.namespace)) return;
  const trigger = await client.get(type, only);
  await (trigger ? generator.visit(trigger, type) : generator.sweep(false));
}

/** Gives the number of triggers that are done, if it had to pause. A list that fails ends it before the sweep. */
async function visitAll(
  generator: Generator,
  types: readonly ServedType[],
  skipped: number,
  { client, mustPause }: PassSettings,
): Promise<number | undefined> {
  let visited = 0;
  for (const type of types) {
    for await (const { objects } of client.pages(type)) {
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
