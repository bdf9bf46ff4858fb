// The API server's order for a decoded object: mutate, decode and default again, complete, validate.
// All that it knows of kinds and of the cluster is handed to it, so it needs no files and no console.

import { acts, type PolicyResult } from '../../admission/decision.ts';
import { withSizeCheck } from '../../admission/object-size.ts';
import type { Phase } from '../../fleet/plan.ts';
import type { PreparedObject, Registry } from '../../kubernetes/registry/index.ts';
import type { AdmissionRequest } from '../../kubernetes/request.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import { inTemplate, podCreation, workloadOf } from '../../policy/workloads.ts';
import { type JudgeInputs, judge } from './judge.ts';
import { type RequestParts, requestFor } from './request.ts';

export interface PhaseSettings extends JudgeInputs {
  registry: Registry;
  /** The object was read from a cluster, so it keeps its uid, its status and the fields that our schemas lack. */
  isStored?: boolean;
  /** The API server stops once a mutator has refused. Going on shows every finding at once. */
  validateAfterRefusal?: boolean;
}

export interface PhaseResults {
  allowed: boolean;
  /** Of both phases. */
  results: PolicyResult[];
  /** The object as decoded after the last mutator, if any changed it. */
  mutated?: PreparedObject;
  /** What each phase was asked. */
  requests: Partial<Record<Phase, AdmissionRequest>>;
}

export async function runPhases(parts: RequestParts, settings: PhaseSettings): Promise<PhaseResults> {
  const { registry, now, isStored, validateAfterRefusal } = settings;
  const request = requestFor(parts);
  const mutation = await judge('mutate', request, settings);
  if (!mutation.allowed && !validateAfterRefusal)
    return { allowed: false, results: [...mutation.results], requests: { mutate: request } };

  const stored = isStored ? (parts.object as KubernetesObject) : undefined;
  const mutated = mutation.object === request.object ? undefined : registry.prepare(mutation.object, stored);
  const decoded = mutated?.object ?? parts.object;
  const isComplete = !decoded || parts.subResource || decoded === stored;
  const object = isComplete ? decoded : registry.complete(decoded, stored ?? parts.oldObject, now);

  const last = requestFor({ ...parts, object });
  const judged = await judge('validate', last, settings);
  const isSent = mutation.results.length + judged.results.length > 0;
  const validation = isSent ? withSizeCheck(judged, last, settings.cluster) : judged;
  const results = [...mutation.results, ...validation.results];
  return {
    allowed: mutation.allowed && validation.allowed,
    results,
    mutated,
    requests: { mutate: request, validate: last },
  };
}

/** What would refuse the Pods that Kubernetes' controllers make from an admitted workload. Nothing for any other object. */
export async function podRefusals(parts: RequestParts, settings: PhaseSettings): Promise<PolicyResult[]> {
  const request = requestFor(parts);
  const workload = workloadOf(request);
  const creation = workload && podCreation(request, workload);
  if (!creation) return [];
  const { object } = settings.registry.prepare(creation.object);
  const { results } = await runPhases({ ...creation, object }, { ...settings, isStored: false });
  return results
    .filter((result) => acts(result, 'deny'))
    .map((result) => ({ ...result, violations: inTemplate(result.violations, workload) }));
}
