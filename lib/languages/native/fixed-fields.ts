// What an update cannot change. A mutation that did so would have the API server refuse the whole update.

import { equalJson, isRecord } from '../../json/json.ts';
import { CONTAINER_LISTS } from '../../kubernetes/pod-spec.ts';
import type { AdmissionRequest } from '../../kubernetes/request.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';

type Fields = Record<string, unknown>;
type WithSpec = KubernetesObject & { spec?: Fields };

export const templateIn = (object: WithSpec | null | undefined): unknown => object?.spec?.template;

export function isOf({ resource, subResource }: AdmissionRequest, group: string, name: string): boolean {
  return resource.resource === name && resource.group === group && !subResource;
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

/** Nearly all of a Pod's spec is fixed too. Each field of it, or of a container, that an update leaves alone is kept. */
export function sparingPodSpec(request: AdmissionRequest, mutated: WithSpec): KubernetesObject {
  const given = (request.object as WithSpec | null)?.spec;
  const stored = (request.oldObject as WithSpec | null | undefined)?.spec;
  if (!given || !stored || mutated.spec === given || !isOf({ ...request, subResource: '' }, '', 'pods')) return mutated;
  const spec = sparingFields(given, stored, mutated.spec ?? {});
  for (const list of CONTAINER_LISTS.filter((each) => spec[each] !== given[each]))
    spec[list] = sparingContainers(given[list], stored[list], spec[list]);
  return { ...mutated, spec } as WithSpec;
}

function sparingFields(given: Fields, stored: Fields, made: Fields): Fields {
  const entries = Object.keys({ ...given, ...made }).map((key) => [
    key,
    equalJson(given[key], stored[key]) ? given[key] : made[key],
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

function sparingContainers(...lists: unknown[]): Fields[] {
  const [given = [], stored = [], made = []] = lists.map((list) => (Array.isArray(list) ? list.filter(isRecord) : []));
  const namesake = (list: Fields[], { name }: Fields): Fields | undefined => list.find((each) => each.name === name);
  // A manifest that is applied again lacks the containers that mutations added.
  const kept = stored.every((each) => namesake(given, each)) ? given : made;
  return kept.map((container) => {
    const [asGiven, asStored, asMade = container] = [given, stored, made].map((list) => namesake(list, container));
    return asGiven && asStored ? sparingFields(asGiven, asStored, asMade) : asMade;
  });
}
