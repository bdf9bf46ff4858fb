// `patchStrategicMerge`, as kustomize merges: the patch's items come first in a list, and null removes a key.

import { getOwn, isRecord, type Json, type JsonObject, setOwn } from '../../../json/json.ts';
import { EvaluationError, spend } from '../../jmespath/meter.ts';
import { typeOf } from '../../jmespath/operators.ts';
import type { Template } from '../variables.ts';
import type { Change } from './mutating.ts';
import { resolveAnchors } from './overlay.ts';

const BY_NAME = ['name'];

const IN_CONTAINER = { env: BY_NAME, volumeMounts: ['mountPath'], volumeDevices: ['devicePath'] };
const WITH_PORTS = { ...IN_CONTAINER, ports: ['containerPort', 'protocol'] };

/**
 * The lists that merge in the schema that Kyverno carries, which is of Kubernetes 1.21. Any other is replaced. Each is
 * under the key of what holds it, which is empty for the object itself.
 */
const MERGE_KEYS: Record<string, Record<string, readonly string[]>> = {
  '': { secrets: BY_NAME, webhooks: BY_NAME },
  metadata: { finalizers: [], ownerReferences: ['uid'] },
  spec: {
    containers: BY_NAME,
    initContainers: BY_NAME,
    ephemeralContainers: BY_NAME,
    volumes: BY_NAME,
    imagePullSecrets: BY_NAME,
    hostAliases: ['ip'],
    topologySpreadConstraints: ['topologyKey', 'whenUnsatisfiable'],
    ports: ['port', 'protocol'],
    podCIDRs: [],
    drivers: BY_NAME,
  },
  containers: WITH_PORTS,
  initContainers: WITH_PORTS,
  ephemeralContainers: IN_CONTAINER,
  status: { conditions: ['type'], addresses: ['type'], podIPs: ['ip'] },
};

/** The versions that are in that schema and are still served, and the kinds that they have gained since. */
const KNOWN_VERSION =
  /^((apps|autoscaling|batch|policy|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|networking|node|rbac\.authorization|scheduling|storage)\.k8s\.io)\/)?v1$/;
const NEWER_KIND = /AdmissionPolicy|^(ServiceCIDR|IPAddress|VolumeAttributesClass|CSIStorageCapacity|Eviction)$/;

/** The last two keys on the way to a value. Undefined in an object with no schema. */
type Place = readonly [parent: string, key: string] | undefined;

export function strategicMerge(overlay: Template): Change {
  return (variables, object) => {
    const written = overlay(variables);
    if (!isRecord(written)) throw new EvaluationError('patchStrategicMerge is no map');
    const patch = resolveAnchors(written as JsonObject, object);
    const hasSchema = KNOWN_VERSION.test(String(object.apiVersion)) && !NEWER_KIND.test(String(object.kind));
    const place = hasSchema ? (['', ''] as const) : undefined;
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
  const keys = place && getOwn(getOwn(MERGE_KEYS, place[0]), place[1]);
  if (!keys) return patch;
  spend(patch.length * (current.length + patch.length));
  if (keys.length === 0) return [...new Set([...patch, ...current])];
  const items = patch.filter(isRecord) as JsonObject[];
  const directive = items.find((item) => String(Object.keys(item)) === '$patch');
  if (directive?.$patch === 'delete') return undefined;
  const existing = (directive?.$patch === 'replace' ? [] : current).filter(isRecord) as JsonObject[];
  const [key, qualifier = key] = keys as [string, string?];
  const isSame = (a: JsonObject, b: JsonObject): boolean => a[key] === b[key] && a[qualifier] === b[qualifier];
  // Where one side leaves out a second key such as `protocol` and the other has it, the patch's item has no effect.
  const isVague = (a: JsonObject, b: JsonObject): boolean =>
    a[key] === b[key] && (a[qualifier] === undefined) !== (b[qualifier] === undefined);
  const given = items
    .filter((item) => item[key] !== undefined && !existing.some((other) => isVague(item, other)))
    .filter((item, i, all) => all.findIndex((other) => isSame(item, other)) === i);
  const patched = given.flatMap(
    (item) =>
      merge(
        existing.find((other) => isSame(item, other)),
        item,
        place,
      ) ?? [],
  ) as JsonObject[];
  const untouched = existing.filter((other) => !given.some((item) => isSame(item, other)));
  if (place[1] === 'initContainers') return inOrderOf(existing, [...patched, ...untouched]);
  if (qualifier === key || [...items, ...existing].every((item) => item[qualifier] === undefined))
    return [...patched, ...untouched];
  // Under two keys, only the new items come first.
  const rank = (item: JsonObject): number => existing.findIndex((other) => isSame(item, other));
  return [...patched, ...untouched].sort((a, b) => rank(a) - rank(b));
}

/**
 * Init containers run in order, so those that were there keep theirs, where Kyverno moves an edited one to the front.
 * A new one follows the last of those that the patch names before it.
 */
function inOrderOf(existing: readonly JsonObject[], merged: readonly JsonObject[]): JsonObject[] {
  let latest = -1;
  const ranked = merged.map((item) => {
    const index = existing.findIndex(({ name }) => name === item.name);
    latest = Math.max(latest, index);
    return { item, rank: index < 0 ? latest + 0.5 : index };
  });
  return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
}
