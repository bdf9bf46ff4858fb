// A ClusterPolicy's `generate` rule, or its `mutate` rule with `targets`, as a Generation.

import { equalJson, isRecord, type Json, type JsonObject } from '../../../json/json.ts';
import type { ResourceType } from '../../../kubernetes/resources.ts';
import type { LabelSelector } from '../../../kubernetes/selector.ts';
import type { KubernetesObject } from '../../../kubernetes/types.ts';
import type { Generation, Wanted } from '../../../policy/generation.ts';
import { once } from '../../../support/remembered.ts';
import { EvaluationError, startMeter } from '../../jmespath/meter.ts';
import { found } from '../../jmespath/operators.ts';
import { hasWildcard, matchesWildcard } from '../../jmespath/wildcard.ts';
import { type Review, type RuleContext, settleReview } from '../review.ts';
import type { Loop } from '../rules/checks.ts';
import { conditionsMet } from '../rules/conditions.ts';
import type { Change } from '../rules/mutating.ts';
import { enter, isMatched, type Rule, type Rules, rulesFor, waiversFor } from '../rules/rule.ts';
import { checkNamespace, readState } from '../state.ts';
import type { Template, Variables } from '../variables.ts';
import { predecessorOf } from './predecessor.ts';

export type Work = (variables: Variables) => Wanted;

interface Pattern {
  name?: string;
  namespace?: string;
  data?: Json;
  clone?: { namespace?: string; name: string };
  cloneList?: { namespace?: string; selector?: LabelSelector };
}

interface Target extends Pick<Loop, 'context' | 'preconditions'> {
  type: ResourceType;
  place: Template<{ name?: string; namespace?: string; selector?: LabelSelector }>;
}

/** `load` is called on first use. */
export function generationOf<T>(
  traits: Omit<Generation, 'generate'>,
  load: () => T,
  work: (loaded: T, review: Review) => Wanted,
): Generation {
  const loaded = once(load);
  const generate: Generation['generate'] = (request, context) =>
    // The rest of a Context is for admission alone.
    settleReview(request, context as RuleContext, (review) => {
      startMeter(context);
      return work(loaded(), review);
    });
  return { ...traits, generate };
}

export function generatingRule(traits: Omit<Generation, 'generate'>, load: () => Rules<Rule<Work>>): Generation {
  const rules = once(load);
  const selects: Generation['selects'] = (request, context) =>
    settleReview(request, context as RuleContext, (review) => {
      startMeter(context);
      return rulesFor(rules(), review).some((rule) => isMatched(rule, { review, selected: rules().selected }));
    });
  const predecessor = predecessorOf(traits, () => rules().rules.map(({ name }) => name));
  return generationOf({ ...traits, selects, predecessor }, rules, (loaded, review) => {
    const candidate = { review, selected: loaded.selected };
    for (const rule of rulesFor(loaded, review)) {
      const variables = enter(rule, candidate);
      if (variables) return waiversFor(rule, candidate, variables) ? rule.body(variables) : { excepted: true };
    }
    return {};
  });
}

export function listState(review: Review, query: Parameters<typeof readState>[1]): KubernetesObject[] {
  return (readState(review, query) as { items: KubernetesObject[] } | undefined)?.items ?? [];
}

export function placed(
  object: KubernetesObject,
  namespace: string | undefined,
  name = object.metadata?.name,
): KubernetesObject {
  return { ...object, metadata: { ...object.metadata, namespace, name } };
}

/** `types` are the kinds of a `cloneList`, or else the one kind that it makes. */
export function generatePattern(types: readonly ResourceType[], pattern: Template<Pattern>, home?: string): Work {
  return (variables) => {
    const { name, namespace = home, data, clone, cloneList } = pattern(variables);
    const [{ apiVersion, kind }] = types as [ResourceType];
    const source = (clone ?? cloneList)?.namespace || home;
    checkNamespace(source, home);
    if (clone) {
      const query = { apiVersion, kind, namespace: source, name: String(clone.name) };
      if (source === namespace && clone.name === name) return {};
      const original = readState(variables.review, query) as KubernetesObject | undefined;
      return original ? { objects: [placed(original, namespace, name)] } : { missing: [query] };
    }
    if (cloneList) {
      const originals = types.flatMap((type) =>
        listState(variables.review, { ...type, namespace: source, labelSelector: cloneList.selector }),
      );
      const foreign = originals.filter(({ metadata }) => metadata.namespace !== namespace);
      return { objects: foreign.map((original) => placed(original, namespace)) };
    }
    if (!isRecord(data ?? {})) throw new EvaluationError('the data to generate is no mapping');
    return { objects: [placed({ ...(data as object), apiVersion, kind } as KubernetesObject, namespace, name)] };
  };
}

export function foreachGenerate(loops: readonly (Loop & { text: string; work: Work })[]): Work {
  return (outer) => {
    const all = loops.flatMap(({ list, text, depth, context, preconditions, work }) => {
      const value = found(list(outer), text);
      return (Array.isArray(value) ? value : [value]).flatMap((element, index) => {
        const variables = outer.withElement(element, index, depth).withEntries(context);
        return element !== null && conditionsMet(preconditions, variables) ? work(variables) : [];
      });
    });
    return {
      objects: all.flatMap(({ objects }) => objects ?? []),
      missing: all.flatMap(({ missing }) => missing ?? []),
    };
  };
}

/** An object that several targets name gets one patch, with all their changes. */
export function mutateTargets(targets: readonly Target[], change: Change, home?: string): Work {
  return (outer) => {
    const patches = new Map<string, { before: KubernetesObject; after: KubernetesObject }>();
    for (const { type, place, context, preconditions } of targets) {
      const { name = '', namespace: written = '', selector: labelSelector } = place(outer);
      const namespace = home ?? written;
      const query = {
        ...type,
        labelSelector,
        namespace: namespace && !hasWildcard(namespace) ? namespace : undefined,
        fields: name && !hasWildcard(name) ? { 'metadata.name': name } : undefined,
      };
      for (const before of listState(outer.review, query)) {
        const { metadata } = before;
        if (
          !matchesWildcard(name || '*', metadata.name ?? '') ||
          !matchesWildcard(namespace || '*', metadata.namespace ?? '')
        )
          continue;
        const key = JSON.stringify([type.kind, metadata.uid, metadata.namespace, metadata.name]);
        const target = (patches.get(key)?.after ?? before) as unknown as JsonObject;
        const variables = outer.with({ target }).withEntries(context);
        const after = conditionsMet(preconditions, variables) ? change(variables, target) : target;
        if (!equalJson(after, target)) patches.set(key, { before, after: after as unknown as KubernetesObject });
      }
    }
    return { patches: [...patches.values()] };
  };
}
