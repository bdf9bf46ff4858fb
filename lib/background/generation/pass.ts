// One pass over a cluster, which `pratique reconcile` and the reconcile function share.

import type { KubernetesClient, ServedType } from '../../cluster/client.ts';
import { type Cluster, cappedEnforcement, type Exception, type PolicySettings } from '../../fleet/definition.ts';
import { holdsIn, policiesOf } from '../../fleet/exceptions.ts';
import { matchUnder } from '../../fleet/settings.ts';
import type { Generation } from '../../policy/generation.ts';
import { remembered } from '../../support/remembered.ts';
import { judgesCreation, preferred, typesJudgedBy } from '../scan/judged-types.ts';
import type { Creator } from './creator.ts';
import type { PlannedGeneration } from './evaluate.ts';
import type { PassEvent } from './event.ts';
import { failure } from './event.ts';
import { Generator, type GeneratorSettings } from './generator.ts';
import { InForce } from './in-force.ts';
import { keyOf, type Reference, writeReference } from './marks.ts';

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
  /** Takes over what the engine that a policy was written for has generated. Only a person asks for this. */
  adopts?: boolean;
  /** Only this trigger, which is read anew. */
  only?: Reference;
  /** Who the API server said was creating it. */
  creator?: Creator;
  report(event: PassEvent): void;
  /** Is asked after each trigger, for a pass that has only so much time. */
  mustPause?(): boolean;
  resume?: Cursor;
}

export interface PassResult {
  unchanged: number;
  paused?: Cursor;
}

/** The generations that are in force in a cluster, by key. */
function generationsInForce({ policies }: Generations, cluster: Cluster): Map<string, PlannedGeneration[]> {
  const planned = new Map<string, PlannedGeneration[]>();
  for (const { generation, settings } of policies) {
    if (!holdsIn(settings, cluster)) continue;
    const match = matchUnder(generation, settings);
    remembered(planned, keyOf(generation), (): PlannedGeneration[] => []).push({ generation, settings, match });
  }
  return planned;
}

/** Throws only when the cluster cannot be reached at all. */
export async function runPass(settings: PassSettings): Promise<PassResult> {
  return runGenerations(await inForceIn(settings), settings);
}

/** By key, each with the kinds of its triggers. */
export async function inForceIn(settings: PassSettings): Promise<Map<string, InForce>> {
  const { client, generations, cluster, now, dryRun } = settings;
  const all = generationsInForce(generations, cluster);
  const rulesOf = (planned: readonly PlannedGeneration[]): PlannedGeneration['match']['rules'] =>
    planned.flatMap(({ match }) => match.rules.map((rule) => ({ ...rule, operations: ['*' as const] })));
  const anyGaps = new Set<string>();
  const served = await typesJudgedBy(client, rulesOf([...all.values()].flat()), anyGaps);
  const peers = new Map<string, InForce>();
  const common = { client, cluster, now, creator: settings.creator, peers, retired: new Map() };
  for (const [key, planned] of all) {
    const { generation } = planned[0] as PlannedGeneration;
    const rules = rulesOf(planned);
    // The client remembers which groups failed, so this only tells whether they are this generation's.
    const gaps = new Set<string>();
    if (anyGaps.size > 0) await typesJudgedBy(client, rules, gaps);
    const own = new InForce({
      ...common,
      planned: planned as [PlannedGeneration],
      types: preferred(served.filter((type) => rules.some((rule) => judgesCreation(rule, type)))),
      gap: [...gaps][0],
      exceptions: generations.exceptions.filter(
        (exception) => holdsIn(exception, cluster) && policiesOf(exception).includes(generation.name),
      ),
      mayWrite: !dryRun && planned.every((each) => cappedEnforcement(each.settings, cluster) !== 'audit'),
    });
    peers.set(key, own);
  }
  return peers;
}

export async function runGenerations(
  peers: ReadonlyMap<string, InForce>,
  settings: PassSettings & GeneratorSettings,
): Promise<PassResult> {
  const { only, report, resume } = settings;
  const isAbout = ({ group, resource }: ServedType): boolean => group === only?.group && resource === only.resource;
  const start = Math.max(0, [...peers.keys()].indexOf(resume?.key ?? ''));
  const result: PassResult = { unchanged: 0 };
  for (const [key, own] of [...peers].slice(start)) {
    const { types, gap } = own.settings;
    const policy = own.generation.name;
    if (only && !types.some(isAbout)) continue;
    if (gap) report({ action: 'error', policy, cause: 'cannot discover its kinds', detail: gap });
    try {
      const generator = await Generator.open(own, settings);
      const visited = await (only
        ? visitOne(generator, own, only)
        : visitAll(generator, own, key === resume?.key ? resume.visited : 0, settings)
      ).finally(() => generator.close());
      result.unchanged += generator.unchanged;
      if (visited !== undefined) return { ...result, paused: { key, visited } };
    } catch (error) {
      report({ policy, ...failure(error, false) });
    }
  }
  return result;
}

async function visitOne(generator: Generator, own: InForce, only: Reference): Promise<undefined> {
  const trigger = await own.trigger(writeReference(only));
  if (typeof trigger === 'object') await generator.visit(trigger);
  await generator.sweep();
}

/** Gives the number of triggers that are done, if it had to pause. A list that fails ends it before the sweep. */
async function visitAll(
  generator: Generator,
  own: InForce,
  skipped: number,
  { mustPause }: PassSettings,
): Promise<number | undefined> {
  let visited = 0;
  for await (const trigger of own.triggers()) {
    if (++visited <= skipped) generator.pass(trigger);
    else await generator.visit(trigger);
    if (visited > skipped && mustPause?.()) return visited;
  }
  await generator.sweep();
  return undefined;
}
