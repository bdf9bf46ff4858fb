import type { AdmissionRequest } from '../../kubernetes/request.ts';
import type { ResourceType } from '../../kubernetes/resources.ts';
import type { LabelSelector } from '../../kubernetes/selector.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import type { Context } from '../../policy/policy.ts';
import type { Reads } from '../../policy/reads.ts';
import { Fault } from './faults.ts';

/** A binding's `paramRef`, with what the build found out about it. */
export interface ParamSource {
  type: ResourceType;
  name?: string;
  selector?: LabelSelector;
  /** The request's unless given. */
  namespace?: string;
  /** Undefined for a kind that the build does not know. */
  namespaced?: boolean;
  required: boolean;
  /** Its object holds an entry's params already. */
  isFinal?: boolean;
  /** Those under policies/ with the name or labels. Without any, they are read from the cluster. */
  objects?: readonly KubernetesObject[];
}

const NO_PARAMS = [null];

/** The policy runs once for each. An entry's `params` come before the binding's. */
export function findParams(
  source: ParamSource | undefined,
  request: AdmissionRequest,
  context: Context,
  reads: Reads,
): readonly unknown[] | Fault {
  if (!source?.isFinal) for (const _ in context.params as object) return [context.params];
  if (!source) return NO_PARAMS;
  const namespace = source.namespace ?? request.namespace;
  const candidates = source.namespaced && !namespace ? [] : (source.objects ?? readParams(source, namespace, reads));
  if (!namespace && (source.namespaced || candidates.some(({ metadata }) => metadata.namespace))) {
    return misconfigured('cannot use namespaced paramRef in policy binding that matches cluster-scoped resources');
  }
  const found = candidates.filter(({ metadata }) => !metadata.namespace || metadata.namespace === namespace);
  if (found.length > 0 || !source.required) return found;
  return misconfigured('no params found for policy binding with `Deny` parameterNotFoundAction');
}

function readParams(source: ParamSource, namespace: string | undefined, reads: Reads): readonly KubernetesObject[] {
  const { type, name, selector: labelSelector, namespaced } = source;
  const place = { ...type, ...(namespaced && { namespace }) };
  return reads.demand('params', async (state) => {
    if (!name) return state.list({ ...place, labelSelector });
    // A list works whatever the kind's scope.
    if (namespaced === undefined) return state.list({ ...place, fields: { 'metadata.name': name } });
    return [(await state.get({ ...place, name })) ?? []].flat();
  });
}

function misconfigured(cause: string): Fault {
  return new Fault(`failed to configure binding: ${cause}`, undefined, 'Forbidden');
}
