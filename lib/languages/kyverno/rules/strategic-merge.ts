// `patchStrategicMerge`, as kustomize merges: the patch's items come first in a list, and null removes a key.

import { getOwn, isRecord, type Json, type JsonObject, setOwn } from '../../../json/json.ts';
import { EvaluationError, spend } from '../../jmespath/meter.ts';
import { typeOf } from '../../jmespath/operators.ts';
import type { Template } from '../variables.ts';
import type { Change } from './mutating.ts';
import { resolveAnchors } from './overlay.ts';

const BY_NAME = ['name'];

/** The lists that merge in the schema that Kyverno carries, which is of Kubernetes 1.21. Any other is replaced. */
const MERGE_KEYS: Record<string, readonly string[]> = {
  containers: BY_NAME,
  initContainers: BY_NAME,
  ephemeralContainers: BY_NAME,
  env: BY_NAME,
  volumes: BY_NAME,
  imagePullSecrets: BY_NAME,
  secrets: BY_NAME,
  webhooks: BY_NAME,
  volumeMounts: ['mountPath'],
  volumeDevices: ['devicePath'],
  hostAliases: ['ip'],
  topologySpreadConstraints: ['topologyKey', 'whenUnsatisfiable'],
  ownerReferences: ['uid'],
  conditions: ['type'],
  'containers.ports': ['containerPort', 'protocol'],
  'initContainers.ports': ['containerPort', 'protocol'],
  'spec.ports': ['port', 'protocol'],
  'metadata.finalizers': [],
  'spec.podCIDRs': [],
};

/** Custom resources have no schema there. */
const BUILT_IN =
  /^(v1$|[a-z]+\/|(rbac\.authorization|networking|storage|admissionregistration|apiextensions|certificates|scheduling|node|discovery)\.k8s\.io\/)/;

/** The last two keys on the way to a value. Undefined in an object with no schema. */
type Place = readonly [parent: string, key: string] | undefined;

export function strategicMerge(overlay: Template): Change {
  return (variables, object) => {
    const written = overlay(variables);
    if (!isRecord(written)) throw new EvaluationError('patchStrategicMerge is no map');
    const patch = resolveAnchors(written as JsonObject, object);
    const place = BUILT_IN.test(String(object.apiVersion)) ? (['', ''] as const) : undefined;
    return patch ? ((merge(object, patch, place) as JsonObject | undefined) ?? object) : object;
  };
}

/** Undefined for a value that is removed. */
function merge(current: Json | undefined, patch: Json, place: Place): Json | undefined {
  if (patch === null) return undefined;
  if (typeof patch === 'object' || typeof current === 'object') {
    const found = typeOf(current ?? null);
    const given = typeOf(patch);
    if (found !== 'null' && found !== given)
      throw new EvaluationError(`the patch has a ${given} where the object has a ${found}`);
  }
  if (Array.isArray(patch)) return mergeList((current ?? []) as Json[], patch, place);
  if (typeof patch !== 'object') return patch;
  if (patch.$patch === 'delete') return undefined;
  const merged = { ...(patch.$patch === 'replace' ? {} : (current as JsonObject | undefined)) };
  spend(8);
  for (const key of Object.keys(patch).filter((name) => name !== '$patch')) {
    const member = merge(getOwn(merged, key), patch[key] as Json, place && [place[1], key]);
    if (member === undefined) delete merged[key];
    else setOwn(merged, key, member);
  }
  return merged;
}

function mergeList(current: Json[], patch: Json[], place: Place): Json[] | undefined {
  const keys = place && (getOwn(MERGE_KEYS, place.join('.')) ?? getOwn(MERGE_KEYS, place[1]));
  if (!keys) return patch;
  spend(patch.length * (current.length + patch.length));
  if (keys.length === 0) return [...new Set([...patch, ...current])];
  const items = patch.filter(isRecord) as JsonObject[];
  const directive = items.find((item) => String(Object.keys(item)) === '$patch');
  if (directive?.$patch === 'delete') return undefined;
  const existing = (directive?.$patch === 'replace' ? [] : current) as (JsonObject | null)[];
  // A later key that one side leaves out, such as `protocol`, tells nothing apart.
  const isSame = (a: JsonObject, b: JsonObject | null): boolean =>
    keys.every((key, i) => a[key] === b?.[key] || (i > 0 && (a[key] === undefined || b?.[key] === undefined)));
  const given = items.filter(
    (item, i) => item[keys[0] as string] !== undefined && items.findIndex((other) => isSame(item, other)) === i,
  );
  return [
    ...given.flatMap(
      (item) =>
        merge(
          existing.find((other) => isSame(item, other)),
          item,
          place,
        ) ?? [],
    ),
    ...existing.filter((other) => !given.some((item) => isSame(item, other))),
  ];
}
