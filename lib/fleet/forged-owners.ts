// An exception for a Deployment covers the Pods of every ReplicaSet that is named after it, and one for a CronJob those
// of every such Job. The real controller would make those Pods for a ReplicaSet or Job that a person wrote, too. So
// such a one is judged as its Pods, with no exception, whatever the policy otherwise does with workloads.

import { cloneJson, equalJson } from '../json/json.ts';
import { type Workload, workloadCalled } from '../kubernetes/pod-spec.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import { matchesObjectSelectors, matchesRules } from '../policy/match.ts';
import { type Context, type Policy, Refusal } from '../policy/policy.ts';
import {
  andThen,
  changesTemplate,
  inTemplate,
  matchesPodCreation,
  podCreation,
  workloadOf,
  workloadRules,
} from '../policy/workloads.ts';
import type { Exception } from './definition.ts';
import { coversRequest } from './exceptions.ts';

/** `exceptions` are this policy's, in one cluster. */
export function withForgedOwners(policy: Policy, exceptions: readonly Exception[]): Policy {
  const { match } = policy;
  const between = exceptions.flatMap(({ workloads = [] }) =>
    workloads.flatMap(({ kind }) => workloadCalled(workloadCalled(kind)?.through)?.resource ?? []),
  );
  if (between.length === 0 || !matchesPodCreation(match)) return policy;
  const isOwn = (request: AdmissionRequest): boolean =>
    matchesRules(match, request) && matchesObjectSelectors(match, request);

  const forgedPod = (request: AdmissionRequest, { now }: Context): AdmissionRequest | undefined => {
    const workload = workloadOf(request);
    const pod = workload && changesTemplate(request, workload) && podCreation(request, workload);
    if (!pod || !isOwn(pod)) return undefined;
    const gains = (exception: Exception): boolean =>
      Boolean(exception.workloads) && coversRequest(exception, pod, now) && !coversRequest(exception, request, now);
    return exceptions.some(gains) ? pod : undefined;
  };

  const forForgeries = workloadRules(['CREATE', 'UPDATE'], between).map((rule) => ({ ...rule, optional: true }));
  const rules = [...match.rules, ...forForgeries];
  const widened = { ...match, rules, excludeRules: [], objectSelectors: [] };
  if (policy.phase === 'validate') {
    return {
      ...policy,
      match: widened,
      judgesTemplates: true,
      validate: (request, context) =>
        andThen(isOwn(request) ? policy.validate(request, context) : [], (found) => {
          const pod = found.length === 0 && forgedPod(request, context);
          if (!pod) return found;
          return andThen(policy.validate(pod, context), (asPod) => inTemplate(asPod, workloadOf(request) as Workload));
        }),
    };
  }
  return {
    ...policy,
    match: widened,
    async mutate(request, context) {
      const object = isOwn(request) ? await policy.mutate(request, context) : request.object;
      const pod = forgedPod({ ...request, object }, context);
      if (!pod || equalJson(await policy.mutate(cloneJson(pod), context), pod.object)) return object;
      const message = 'an exception for another workload would keep this mutation from its Pods; choose another name';
      throw new Refusal({ field: 'metadata.name', message });
    },
  };
}
