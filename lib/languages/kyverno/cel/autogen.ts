import { isRecord } from '../../../json/json.ts';
import { templateOf } from '../../../kubernetes/pod-spec.ts';
import type { AdmissionRequest } from '../../../kubernetes/request.ts';
import type { KubernetesObject, Pod } from '../../../kubernetes/types.ts';
import { asPodRequest, changesTemplate, workloadOf } from '../../../policy/workloads.ts';
import { isOwnedReplicaSet } from '../upkeep.ts';

/** The autogen of a MutatingPolicy: a workload's template is mutated as a Pod that has the workload's kind. */
export function mutateTemplate(
  request: AdmissionRequest,
  mutate: (request: AdmissionRequest) => KubernetesObject,
): KubernetesObject {
  const workload = workloadOf(request);
  if (!workload) return mutate(request);
  // Scaling a workload must not roll its Pods.
  const podRequest =
    changesTemplate(request, workload) && !isOwnedReplicaSet(request) && asPodRequest(request, workload);
  if (!podRequest) return request.object;
  const { apiVersion, kind } = request.object;
  const [object, oldObject] = [podRequest.object, podRequest.oldObject].map(
    (pod) => pod && { ...pod, apiVersion, kind },
  );
  const pod = mutate({ ...podRequest, object: object as KubernetesObject, oldObject });
  if (pod === object) return request.object;
  const template = templateOf(request.object, workload);
  // The Pod's name and namespace were only lent to it.
  const { name, namespace } = template?.metadata ?? {};
  const changed = { ...template, metadata: { ...pod.metadata, name, namespace }, spec: (pod as Pod).spec };
  if (name === undefined) delete changed.metadata.name;
  if (namespace === undefined) delete changed.metadata.namespace;
  if (!template?.metadata && Object.keys(changed.metadata).length === 0)
    delete (changed as Partial<typeof changed>).metadata;
  return replacedAt(request.object, workload.templatePath.split('.'), changed) as KubernetesObject;
}

/** A copy that has the value at the end of the steps, and shares the rest. */
export function replacedAt(node: unknown, [step, ...rest]: readonly string[], value: unknown): unknown {
  if (step === undefined) return value;
  if (Array.isArray(node)) return node.with(Number(step), replacedAt(node[Number(step)], rest, value));
  return isRecord(node) ? { ...node, [step]: replacedAt(node[step], rest, value) } : node;
}
