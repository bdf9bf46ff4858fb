// Asks a generation what it wants for one stored trigger.

import type { ServedType } from '../../cluster/client.ts';
import { ScopedState } from '../../cluster/scoped.ts';
import type { StateSource } from '../../cluster/state.ts';
import type { Cluster, Exception, PolicySettings } from '../../fleet/definition.ts';
import { coversEverything } from '../../fleet/excepted-findings.ts';
import { coversRequest } from '../../fleet/exceptions.ts';
import { cloneJson, freezeJson } from '../../json/json.ts';
import type { AdmissionRequest } from '../../kubernetes/request.ts';
import { isClusterScoped } from '../../kubernetes/rule.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import type { Generation, GenerationContext, Wanted } from '../../policy/generation.ts';
import { type Match, matchesObjectSelectors, matchesRules } from '../../policy/match.ts';
import { selectsNamespace } from '../../policy/namespace-selection.ts';
import { Deadline } from '../../support/deadline.ts';
import { SummarizedError } from '../../support/errors.ts';
import { requestFor } from '../offline/request.ts';

/** A generation under one `policies:` entry, or under none. */
export interface PlannedGeneration {
  generation: Generation;
  settings: PolicySettings;
  match: Match;
}

/** What generations and cleanups have in common. */
interface Selecting extends Omit<PlannedGeneration, 'generation'> {
  generation: Pick<Generation, 'reads' | 'selects'>;
}

export interface Surroundings {
  cluster: Cluster;
  state: StateSource;
  now: Date;
}

export type Operation = 'CREATE' | 'UPDATE' | 'DELETE';

const TIMEOUT_MS = 30_000;

export function requestOn(trigger: KubernetesObject, type: ServedType, operation: Operation): AdmissionRequest {
  const { group, version, resource } = type;
  const { managedFields: _, ...metadata } = trigger.metadata;
  const object = { ...trigger, metadata };
  const objects = operation === 'DELETE' ? { object: null, oldObject: object } : { object };
  return requestFor({ operation, resource: { group, version, resource }, ...objects });
}

export function isExcepted(
  { binding }: Pick<Generation, 'binding'>,
  exceptions: readonly Exception[],
  request: AdmissionRequest,
  now: Date,
): boolean {
  return exceptions.some((each) => coversRequest(each, request, now) && coversEverything(each, binding));
}

export function wantsAnything({ objects, patches, missing }: Wanted): boolean {
  return Boolean(objects?.length || patches?.length || missing?.length);
}

/** What it wants for the first of these requests for which it wants anything. */
export async function wantedBy(
  each: PlannedGeneration,
  requests: readonly AdmissionRequest[],
  surroundings: Surroundings,
): Promise<Wanted> {
  for (const request of requests) {
    if (!(await matches(each.match, request, surroundings.state))) continue;
    const wanted = await run(each, surroundings, (context) => each.generation.generate(cloneJson(request), context));
    if (wanted.excepted || wantsAnything(wanted)) return wanted;
  }
  return {};
}

export async function isSelectedBy(
  each: Selecting,
  request: AdmissionRequest,
  surroundings: Surroundings,
): Promise<boolean> {
  if (!(await matches(each.match, request, surroundings.state))) return false;
  return run(each, surroundings, (context) => each.generation.selects?.(request, context) ?? true);
}

async function matches(match: Match, request: AdmissionRequest, state: StateSource): Promise<boolean> {
  if (!matchesRules(match, request) || !matchesObjectSelectors(match, request)) return false;
  const known = selectsNamespace(match.namespaceSelector, request, undefined);
  if (known !== undefined || isClusterScoped(request)) return known === true;
  const query = { apiVersion: 'v1', kind: 'Namespace', name: request.namespace as string };
  const namespace = await state.get(query, AbortSignal.timeout(TIMEOUT_MS));
  if (!namespace) throw new SummarizedError('its namespace was not found');
  return selectsNamespace(match.namespaceSelector, request, namespace.metadata.labels ?? {}) === true;
}

/** A policy may catch a read that failed. What it then returns is not the whole truth, so nothing may follow from it. */
async function run<T>(
  { generation, settings }: Selecting,
  { cluster, state, now }: Surroundings,
  ask: (context: GenerationContext) => T | Promise<T>,
): Promise<T> {
  const failures: unknown[] = [];
  const note = (error: unknown): never => {
    failures.push(error);
    throw error;
  };
  const abort = new AbortController();
  const deadline = new Deadline(TIMEOUT_MS);
  const scoped = new ScopedState(state, generation.reads, abort.signal);
  const generating = async (): Promise<T> =>
    ask({
      cluster: { name: cluster.name, labels: cluster.labels ?? {} },
      params: freezeJson(settings.params ?? {}),
      state: {
        get: (query) => scoped.get<never>(query).catch(note),
        list: (query) => scoped.list<never>(query).catch(note),
        checkAccess: (question) => scoped.checkAccess(question).catch(note),
      },
      now: new Date(now),
      signal: abort.signal,
      timeLeftMs: deadline.leftMs,
      annotate() {},
    });
  const wanted = await deadline.wait(generating(), () => abort.abort());
  if (failures.length > 0) throw failures[0];
  return wanted;
}
