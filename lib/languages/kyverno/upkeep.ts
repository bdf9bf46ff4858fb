// Where a policy must leave a request alone, or else Kubernetes' own work would get stuck.

import { equalJson } from '../../json/json.ts';
import type { AdmissionRequest } from '../../kubernetes/request.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';

type WithSpec = KubernetesObject & { spec?: { template?: unknown } };

const templateIn = (object: WithSpec | null | undefined): unknown => object?.spec?.template;

function isOf({ resource, subResource }: AdmissionRequest, group: string, name: string): boolean {
  return resource.resource === name && resource.group === group && !subResource;
}

/** Kyverno never sees ReplicaSets. A Deployment must be able to scale down and delete one that fails a newer policy. */
export function isReplicaSetUpkeep(request: AdmissionRequest): boolean {
  const { object, oldObject } = request;
  return isOf(request, 'apps', 'replicasets') && (!object || equalJson(templateIn(object), templateIn(oldObject)));
}

/** A Deployment whose ReplicaSet has another template makes a new one, for ever. */
export function isOwnedReplicaSet(request: AdmissionRequest): boolean {
  return (
    isOf(request, 'apps', 'replicasets') &&
    Boolean(request.object?.metadata?.ownerReferences?.some(({ controller }) => controller))
  );
}

/**
 * A Job's template cannot change. A manifest that is applied again must be mutated again to equal it, and a Job that
 * is older than the policy must not be. `mutateOld` tells which of the two this is.
 */
export function sparingJobTemplate(
  request: AdmissionRequest,
  mutated: WithSpec,
  mutateOld: () => KubernetesObject,
): KubernetesObject {
  if (request.operation !== 'UPDATE' || !isOf(request, 'batch', 'jobs')) return mutated;
  const [given, stored, made] = [request.object, request.oldObject, mutated].map(templateIn);
  if (equalJson(made, stored) || equalJson(made, given)) return mutated;
  // Other policies may still have their part of it to add.
  if (!equalJson(given, stored) && equalJson(templateIn(mutateOld()), stored)) return mutated;
  return { ...mutated, spec: { ...mutated.spec, template: given } } as WithSpec;
}

/** Nearly all of a Pod's spec is fixed too, so an update that leaves it alone, such as a new label, must keep it. */
export function sparingPodSpec(request: AdmissionRequest, mutated: WithSpec): KubernetesObject {
  const given: WithSpec | null = request.object;
  const stored: WithSpec | null | undefined = request.oldObject;
  if (!stored || !isOf(request, '', 'pods') || mutated.spec === given?.spec || !equalJson(given?.spec, stored.spec))
    return mutated;
  return { ...mutated, spec: given?.spec } as WithSpec;
}

/** The namespace controller, with and without an account of its own. */
const CLEANERS = ['system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager'];

/** Whether it empties a namespace that is being deleted. */
export function isCleanup({ operation, userInfo }: AdmissionRequest): boolean {
  return operation === 'DELETE' && CLEANERS.includes(userInfo.username);
}
