// A policy that acts between requests: it says which objects should exist for a trigger, or how others should change.

import type { AdmissionRequest } from '../kubernetes/request.ts';
import type { ResourceType } from '../kubernetes/resources.ts';
import type { KubernetesObject, Unstructured } from '../kubernetes/types.ts';
import { type Defined, type MatchInput, toMatch } from './define.ts';
import type { Match } from './match.ts';
import type { Needs } from './needs.ts';
import type { Context, JsonSchema } from './policy.ts';

export type GenerationContext<Params = unknown> = Pick<
  Context<Params>,
  'cluster' | 'params' | 'state' | 'now' | 'signal' | 'timeLeftMs' | 'annotate'
>;

/** What a generation wants for one trigger. */
export interface Wanted {
  objects?: readonly KubernetesObject[];
  /** Changes to objects that are someone else's. `before` is as `context.state` gave it. */
  patches?: readonly { before: KubernetesObject; after: KubernetesObject }[];
  /** Objects that it would copy, and that are not there. */
  missing?: readonly (ResourceType & { namespace?: string; name: string })[];
  /** An exception of the policy's own language covers the trigger, which then gets nothing and loses nothing. */
  excepted?: boolean;
}

/** How the engine that a policy was written for marked what it generated. Anyone can write such marks. */
export interface Predecessor {
  /** All its objects of this policy have these. */
  labels: Record<string, string>;
  /** Whether the marks name this very policy, rule and trigger. */
  madeFor(object: KubernetesObject, trigger: KubernetesObject): boolean;
  /** The labels by which that engine would repair or delete the object. */
  marksOn(object: KubernetesObject): string[];
}

/** What a generating policy in any language becomes. */
export interface Generation extends Needs {
  phase: 'generate';
  name: string;
  binding?: string;
  match: Match;
  paramsSchema?: JsonSchema;
  writes: NonNullable<Needs['writes']>;
  /**
   * `always` keeps its objects as they are wanted, and deletes them when they no longer are. `once` acts once for a
   * trigger, and `onChange` once for each version of it.
   */
  repeats: 'always' | 'once' | 'onChange';
  /** Also acts on triggers that are older than the policy. */
  existing: boolean;
  /** Under `onChange`: with another one, it acts on every trigger again. */
  revision?: string;
  /** The only namespace that it may write in. */
  home?: string;
  /** Its objects outlive it, even under `--prune`. */
  orphans?: boolean;
  /** What other generations made can trigger it. */
  chains?: boolean;
  /**
   * For one that a deletion triggers: the paths in a trigger that it reads. A pass keeps those while the trigger is
   * there, and acts once it finds it gone. Never under `always`.
   */
  deletions?: readonly (readonly string[])[];
  /** It reads who created the trigger, and so leaves alone one whose creator is not known. */
  needsCreator?: boolean;
  predecessor?: Predecessor;
  /** Whether the request is one of its own, where `match` does not say it all. */
  selects?(request: AdmissionRequest, context: GenerationContext): boolean | Promise<boolean>;
  /** `request` stands for the stored trigger, and has no user unless it `needsCreator`. */
  generate(request: AdmissionRequest, context: GenerationContext): Wanted | Promise<Wanted>;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a function that wants nothing need not return
type Objects = object | Iterable<object> | AsyncIterable<object> | void;

export interface GenerationDefinition<T, Params> extends Pick<Match, 'namespaceSelector'> {
  name: string;
  description?: string;
  /** The triggers. */
  match: MatchInput;
  objectSelector?: Match['namespaceSelector'];
  /** The kinds that it returns. */
  writes: readonly ResourceType[];
  /** The kinds that it gets from `context.state`. */
  reads?: Needs['reads'];
  paramsSchema?: JsonSchema;
  /** True unless given. With false, an object is made once and then left alone. */
  synchronize?: boolean;
  /** True unless given. With false, triggers that are older than the policy get nothing. */
  generateExisting?: boolean;
  /** The objects that should exist for this trigger. */
  generate(trigger: T, context: GenerationContext<Params>): Objects | Promise<Objects>;
}

export function defineGeneration<T = Unstructured, Params = Record<string, unknown>>(
  definition: GenerationDefinition<T, Params>,
): Generation & Defined {
  const { name, reads = [], writes, paramsSchema, synchronize = true, generateExisting = true } = definition;
  return {
    phase: 'generate',
    name,
    match: toMatch(definition, ['CREATE', 'UPDATE']),
    reads,
    writes: [writes].flat().map((type) => ({ ...type, effect: synchronize ? 'own' : 'create' })),
    paramsSchema,
    repeats: synchronize ? 'always' : 'once',
    existing: generateExisting,
    definition,
    async generate({ object }, context) {
      const returned = (await definition.generate(object as T, context as GenerationContext<Params>)) ?? [];
      const isMany = Symbol.iterator in Object(returned) || Symbol.asyncIterator in Object(returned);
      const objects: KubernetesObject[] = [];
      for await (const each of (isMany ? returned : [returned]) as AsyncIterable<KubernetesObject>) objects.push(each);
      return { objects };
    },
  };
}
