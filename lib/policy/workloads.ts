import { equalJson } from '../json/json.ts';
import { controllerUser } from '../kubernetes/controllers.ts';
import { templateOf, WORKLOADS, type Workload, workloadCalled } from '../kubernetes/pod-spec.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import { intersectRules, type Rule } from '../kubernetes/rule.ts';
import type { KubernetesObject, Pod } from '../kubernetes/types.ts';
import { type Match, matchesObjectSelectors, matchesRules } from './match.ts';
import type { Context, ValidatingPolicy, Violation } from './policy.ts';

export const POD_KIND = { group: '', version: 'v1', kind: 'Pod' };
export const POD_RESOURCE = { group: '', version: 'v1', resource: 'pods' };
export const POD_CREATE: Rule = { apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] };

type Violations = Violation[] | Promise<Violation[]>;

export function matchesPodCreation(match: Match): boolean {
  return intersectRules(match.rules, [POD_CREATE]).length > 0;
}

export function workloadOf({ resource: { group, resource }, subResource }: AdmissionRequest): Workload | undefined {
  return subResource ? undefined : WORKLOADS.find((known) => known.resource === resource && known.group === group);
}

/** For the workloads with these resource names, or for all. */
export function workloadRules(operations: Rule['operations'], only?: readonly string[]): Rule[] {
  return WORKLOADS.filter(({ resource }) => only?.includes(resource) ?? true).map(({ group, resource }) => ({
    apiGroups: [group],
    apiVersions: ['v1'],
    resources: [resource],
    operations,
  }));
}

interface WorkloadChoice {
  /** The resources that `workloads` stands for, where the policy names them. */
  controllers?: readonly string[];
}

/** Extends a Pod policy to the templates of workloads, each of which it sees as a request for a Pod. */
export function withWorkloads(policy: ValidatingPolicy & WorkloadChoice): ValidatingPolicy {
  const { match } = policy;
  if (!matchesPodCreation(match)) return policy;
  const rules = [...match.rules, ...workloadRules(['CREATE', 'UPDATE'], policy.controllers)];
  const judge = (request: AdmissionRequest, context: Context): Violations =>
    matchesRules(match, request) && matchesObjectSelectors(match, request) ? policy.validate(request, context) : [];
  return {
    ...policy,
    judgesTemplates: true,
    // Object selectors are about the Pod's labels, so they wait until there is one.
    match: { ...match, rules, objectSelectors: [] },
    validate(request, context) {
      const workload = workloadOf(request);
      if (!workload || matchesRules(match, request)) return judge(request, context);
      // With the template unchanged, an old workload can still be scaled down and deleted.
      const podRequest = changesTemplate(request, workload) && asPodRequest(request, workload);
      if (!podRequest) return [];
      // A changed template makes new Pods, which get no credit for what the old ones had.
      const asNew = judge({ ...podRequest, operation: 'CREATE', oldObject: null }, context);
      const found = andThen(asNew, (violations) =>
        violations.length === 0 && podRequest.oldObject ? judge(podRequest, context) : violations,
      );
      return andThen(found, (violations) => inTemplate(violations, workload));
    },
  };
}

export function andThen<T, R>(found: T | Promise<T>, next: (value: T) => R | Promise<R>): R | Promise<R> {
  return found instanceof Promise ? found.then(next) : next(found);
}

/** A Pod's violations, with their fields as they stand in the workload. */
export function inTemplate(violations: readonly Violation[], { templatePath }: Workload): Violation[] {
  return violations.map((violation) => ({
    ...violation,
    field: [templatePath, violation.field].filter(Boolean).join('.'),
  }));
}

export function changesTemplate({ object, oldObject }: AdmissionRequest, workload: Workload): boolean {
  const template = object && templateOf(object, workload);
  return Boolean(template) && !(oldObject && equalJson(template, templateOf(oldObject, workload)));
}

/** The request that Kubernetes' controller will make for each Pod of the workload that is being written. */
export function podCreation(request: AdmissionRequest, workload: Workload): AdmissionRequest | undefined {
  const podRequest = asPodRequest({ ...request, oldObject: null }, workload);
  if (!podRequest) return undefined;
  const { name: own, generateName } = request.object.metadata ?? {};
  const owner = workloadCalled(workload.through) ?? workload;
  // The real ending of a ReplicaSet's or Job's name is a hash or a time.
  const name = `${own ?? `${generateName}00000`}${workload.through ? '-0' : ''}`;
  const reference = {
    apiVersion: owner.group ? `${owner.group}/v1` : 'v1',
    kind: owner.kind,
    name,
    uid: '',
    controller: true,
  };
  const { name: _, ...given } = podRequest.object.metadata;
  const metadata = { ...given, generateName: `${name}-`, ownerReferences: [reference] };
  const object = { ...podRequest.object, metadata };
  const userInfo = controllerUser(owner.controller);
  return { ...podRequest, name: undefined, operation: 'CREATE', object, userInfo };
}

/** The same request, for the Pod that the workload's template describes. */
export function asPodRequest(request: AdmissionRequest, workload: Workload): AdmissionRequest | undefined {
  const object = podOf(request.object, workload);
  const oldObject = podOf(request.oldObject, workload);
  if (!object) return undefined;
  const type = { kind: POD_KIND, requestKind: POD_KIND, resource: POD_RESOURCE, requestResource: POD_RESOURCE };
  return { ...request, ...type, object, oldObject };
}

function podOf(object: KubernetesObject | null | undefined, workload: Workload): Pod | null {
  const template = object && templateOf(object, workload);
  if (!object || !template) return null;
  const { name, namespace } = object.metadata ?? {};
  const metadata = { ...template.metadata, ...(name && { name }), ...(namespace && { namespace }) };
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec: template.spec ?? { containers: [] } };
}
