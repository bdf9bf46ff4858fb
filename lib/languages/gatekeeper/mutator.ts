// Assign, AssignMetadata, ModifySet and AssignImage.

import { cloneJson, equalJson } from '../../json/json.ts';
import type { AdmissionRequest } from '../../kubernetes/request.ts';
import { splitApiVersion } from '../../kubernetes/resources.ts';
import { listed } from '../../kubernetes/rule.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import type { PureMutator } from '../../policy/policy.ts';
import { SummarizedError } from '../../support/errors.ts';
import { once } from '../../support/remembered.ts';
import { sparingJobTemplate, sparingPodSpec } from '../native/fixed-fields.ts';
import { type Step, writeAt } from './location.ts';
import { type ApplyTo, appliesTo, type Criteria, isExcluded, isNamespace, matchesObject } from './match.ts';

export type Change =
  | { value: unknown }
  | { fromMetadata: 'name' | 'namespace' }
  | { merge: unknown[] }
  | { prune: unknown[] }
  | { image: { domain?: string; path?: string; tag?: string } };

export interface Mutator {
  /** An AssignMetadata has none. */
  applyTo?: ApplyTo[];
  match: Criteria;
  steps: Step[];
  change: Change;
}

export function mutatorPolicy(traits: Omit<PureMutator, 'mutate'>, load: () => Mutator): PureMutator {
  const mutator = once(load);
  const mutate: PureMutator['mutate'] = (request) => {
    if (isExcluded(mutator().match.exclusions, request.object, request)) return request.object;
    const mutated = applyMutator(mutator(), request.object, request, [request.operation]);
    if (mutated === request.object) return mutated;
    const mutateOld = (): KubernetesObject =>
      applyMutator(mutator(), request.oldObject as KubernetesObject, request, [request.operation]);
    return sparingPodSpec(request, sparingJobTemplate(request, mutated, mutateOld));
  };
  return { ...traits, mutate };
}

/** It applies only if it is meant for all of `operations`. */
export function applyMutator(
  mutator: Mutator,
  object: KubernetesObject,
  request: AdmissionRequest,
  operations: readonly string[],
): KubernetesObject {
  const { applyTo, match, steps, change } = mutator;
  if (!matchesObject(match, object, request)) return object;
  const type = { ...splitApiVersion(object.apiVersion), kind: object.kind };
  const isMeant = ({ operations: own }: ApplyTo): boolean =>
    !own?.length || operations.every((each) => listed(own, each));
  if (applyTo && !applyTo.some((entry) => appliesTo(entry, type) && isMeant(entry))) return object;
  return writeAt(object, steps, (old) => {
    if ('value' in change) return cloneJson(change.value);
    if ('image' in change) return withImageParts(old, change.image);
    if (!('fromMetadata' in change)) return modifiedSet(old, change);
    return (change.fromMetadata === 'name' ? object.metadata?.name : !isNamespace(object) && request.namespace) || '';
  });
}

function modifiedSet(old: unknown, change: { merge: unknown[] } | { prune: unknown[] }): unknown {
  if (old === undefined) return 'merge' in change ? cloneJson(change.merge) : undefined;
  if (!Array.isArray(old)) throw new SummarizedError('the location of a ModifySet is not a list');
  const holds = (list: readonly unknown[], value: unknown): boolean => list.some((item) => equalJson(item, value));
  if ('prune' in change) return old.filter((item) => !holds(change.prune, item));
  const merged = [...old];
  for (const value of change.merge) if (!holds(merged, value)) merged.push(cloneJson(value));
  return merged;
}

/** The tag keeps its `:` or `@`, and takes in a digest that follows it. */
export function splitImage(image: string): { domain: string; path: string; tag: string } {
  const first = image.slice(0, Math.max(image.indexOf('/'), 0));
  const domain = /[.:]|^localhost$/.test(first) ? first : '';
  const rest = image.slice(domain ? domain.length + 1 : 0);
  const end = `${rest}:`.search(/[:@]/);
  return { domain, path: rest.slice(0, end), tag: rest.slice(end) };
}

function withImageParts(old: unknown = '', parts: { domain?: string; path?: string; tag?: string }): string {
  if (typeof old !== 'string') throw new SummarizedError('the location of an AssignImage is not a string');
  const own = splitImage(old);
  const domain = parts.domain || own.domain;
  return `${domain && `${domain}/`}${parts.path || own.path}${parts.tag || own.tag}`;
}
