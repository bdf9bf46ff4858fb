// A GeneratingPolicy, and a MutatingPolicy's work on existing objects, as Generations.

import { equalJson, isRecord, type Json } from '../../../json/json.ts';
import { pluralOf, type ResourceType, splitApiVersion } from '../../../kubernetes/resources.ts';
import type { KubernetesObject } from '../../../kubernetes/types.ts';
import type { Generation, Wanted } from '../../../policy/generation.ts';
import { type Match, matchesObjectSelectors, matchesRules } from '../../../policy/match.ts';
import { selectsNamespace } from '../../../policy/namespace-selection.ts';
import { evaluate } from '../../cel/program.ts';
import { Failure, type Value } from '../../cel/values.ts';
import { Fault, faultIn, throwIfFault } from '../../native/faults.ts';
import { applyMutation, type MutatingLogic } from '../../native/mutating.ts';
import type { Expression } from '../../native/scope.ts';
import { meetsConditions } from '../../native/steps.ts';
import { JsonWriter } from '../../native/to-json.ts';
import { type CelException, coveringExceptions, type Handle, type KyvernoLogic, KyvernoScope } from '../cel/scope.ts';
import { readState } from '../state.ts';
import { predecessorOf } from './predecessor.ts';
import { generationOf, listState, placed } from './rule.ts';

type Traits = Omit<Generation, 'generate'>;

interface GeneratingLogic extends KyvernoLogic {
  generations: readonly Expression[];
}

interface PatchingLogic extends KyvernoLogic, MutatingLogic {
  /** Without them, the trigger is its own target. */
  targets?: {
    types: readonly ResourceType[];
    match: Match;
    conditions: readonly Expression[];
    expression?: Expression;
  };
}

/** What `generator.Apply` has been given. Each run of a policy has a scope of its own. */
const applied = new WeakMap<KyvernoScope, KubernetesObject[]>();

/** `generator.Apply(namespace, objects)`. A namespaced policy leaves the namespace out. */
export function apply({ value: scope }: Handle, ...args: Value[]): Value {
  const namespace = (args.length > 1 && (args[0] as string)) || undefined;
  try {
    const objects = (new JsonWriter().write(args.at(-1) as Value) as Json[]).flatMap(itemsOf);
    const here = objects.map((each) =>
      placed(
        each,
        namespace ??
          (each.metadata?.uid && scope.logic.home ? undefined : each.metadata?.namespace) ??
          scope.logic.home,
      ),
    );
    // A source is not copied onto itself.
    const copies = here.filter(
      ({ metadata }, i) => !(metadata.uid && metadata.namespace === objects[i]?.metadata.namespace),
    );
    applied.set(scope, [...(applied.get(scope) ?? []), ...copies]);
    return true;
  } catch (thrown) {
    if (thrown instanceof Fault) return new Failure(thrown.summary);
    throw thrown;
  }
}

function itemsOf(value: Json): KubernetesObject[] {
  if (!isRecord(value)) throw new Fault('that is no Kubernetes object');
  return (Array.isArray(value.items) ? value.items : [value]) as unknown as KubernetesObject[];
}

function valueIn(scope: KyvernoScope, expression: Expression): Value {
  const value = evaluate(expression.program, scope, scope.account);
  return value instanceof Failure ? throwIfFault<never>(faultIn(expression, value)) : value;
}

/** There is no request to let pass, so a fault is an error under any failure policy. */
function celGeneration<L extends KyvernoLogic>(
  traits: Traits,
  load: () => L,
  work: (logic: L, scope: KyvernoScope, covering: readonly CelException[]) => Wanted,
): Generation {
  return generationOf(traits, load, (logic, review) => {
    const covering = throwIfFault(coveringExceptions(logic, review));
    if (!covering) return { excepted: true };
    const scope = new KyvernoScope(logic, review, covering);
    return throwIfFault(meetsConditions(logic, scope)) ? work(logic, scope, covering) : {};
  });
}

export function celGeneratingPolicy(traits: Traits, load: () => GeneratingLogic): Generation {
  return celGeneration({ ...traits, predecessor: predecessorOf(traits) }, load, ({ generations }, scope) => {
    for (const expression of generations) valueIn(scope, expression);
    return { objects: applied.get(scope) };
  });
}

export function celPatchingPolicy(traits: Traits, load: () => PatchingLogic): Generation {
  return celGeneration(traits, load, (logic, outer, covering) => ({
    patches: targetsOf(logic, outer).flatMap((before) => {
      const { review } = outer;
      // `object` is the target, and `request` stays the trigger's but for the kind, which picks the schema.
      const kind = { ...splitApiVersion(before.apiVersion), kind: before.kind };
      const scope = new KyvernoScope(
        logic,
        { ...review, request: { ...review.request, kind, object: before } },
        covering,
      );
      if (!throwIfFault(meetsConditions({ ...logic, matchConditions: logic.targets?.conditions ?? [] }, scope)))
        return [];
      for (const mutation of logic.mutations) scope.object = throwIfFault(applyMutation(mutation, logic, scope));
      return equalJson(before, scope.object) ? [] : { before, after: scope.object as KubernetesObject };
    }),
  }));
}

function targetsOf({ targets, home }: PatchingLogic, scope: KyvernoScope): KubernetesObject[] {
  const { review } = scope;
  if (!targets) return [review.request.object];
  const { types, match, expression } = targets;
  if (expression) return itemsOf(new JsonWriter().write(valueIn(scope, expression)));
  return types.flatMap((type) =>
    listState(review, { ...type, namespace: home }).filter((object) => {
      const { name, namespace } = object.metadata;
      const resource = { ...splitApiVersion(type.apiVersion), resource: pluralOf(type) };
      const request = {
        ...review.request,
        resource,
        requestResource: resource,
        name,
        namespace,
        object,
        oldObject: null,
      };
      if (!matchesRules(match, request) || !matchesObjectSelectors(match, request)) return false;
      const labels = (): Record<string, string> =>
        (readState(review, { apiVersion: 'v1', kind: 'Namespace', name: namespace }) as KubernetesObject | undefined)
          ?.metadata.labels ?? {};
      return (
        selectsNamespace(match.namespaceSelector, request, undefined) ??
        selectsNamespace(match.namespaceSelector, request, labels())
      );
    }),
  );
}
