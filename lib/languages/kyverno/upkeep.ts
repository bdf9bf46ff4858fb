// Where a policy must leave a request alone, or else Kubernetes' own work would get stuck.

import { equalJson } from '../../json/json.ts';
import type { AdmissionRequest } from '../../kubernetes/request.ts';
import { isOf, templateIn } from '../native/fixed-fields.ts';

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

/** The namespace controller, with and without an account of its own. */
const CLEANERS = ['system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager'];

/** Whether it empties a namespace that is being deleted. */
export function isCleanup({ operation, userInfo }: AdmissionRequest): boolean {
  return operation === 'DELETE' && CLEANERS.includes(userInfo.username);
}
