// How a generated object says whose it is. That is a claim, and the proof is in `inventory.ts`.
// Clusters keep these marks, so their form never changes.

import { getOwn, stringifyJson } from '../../json/json.ts';
import { groupOf } from '../../kubernetes/resources.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import type { Generation } from '../../policy/generation.ts';
import { hash } from '../../support/crypto.ts';
import { digest } from '../../support/digest.ts';

export const MARK_PREFIX = 'pratique.internal/';

/** Labels, which hold digests. */
export const GENERATION_LABEL = 'pratique.internal/generation';
export const TRIGGER_LABEL = 'pratique.internal/trigger';
export const INVENTORY_LABEL = 'pratique.internal/inventory';

/** Annotations. */
export const POLICY = 'pratique.internal/policy';
export const TRIGGER = 'pratique.internal/trigger';
export const PLACE = 'pratique.internal/place';
export const APPLIED = 'pratique.internal/applied';
export const RECEIPT = 'pratique.internal/receipt';
export const ORPHAN = 'pratique.internal/orphan';

/** An object by its resource, in any version. */
export interface Reference {
  group: string;
  resource: string;
  namespace?: string;
  name: string;
}

/** Stands for one rule of one policy. */
export function keyOf({ name, binding = '', home = '' }: Pick<Generation, 'name' | 'binding' | 'home'>): string {
  return digest(JSON.stringify([name, binding, home]), 10);
}

export function isKey(text: string): boolean {
  return /^[a-z0-9]{10}$/.test(text);
}

export function hashOf(value: unknown): string {
  return hash('sha256', stringifyJson(value), 'base64url').slice(0, 16);
}

export function managerOf(key: string): string {
  return `pratique-${key}`;
}

export function writeReference({ group, resource, namespace = '', name }: Reference): string {
  return [group, resource, namespace, name].join('/');
}

export function readReference(text: unknown): Reference | undefined {
  const [, group = '', resource, namespace, name] =
    /^([-a-z0-9.]{0,253})\/([-a-z0-9]{1,63})\/([-a-z0-9]{0,63})\/([^/%]{1,253})$/.exec(String(text)) ?? [];
  return resource && name ? { group, resource, namespace: namespace || undefined, name } : undefined;
}

/** The namespace that the trigger is in, or is. */
export function namespaceAround({ group, resource, namespace, name }: Reference): string | undefined {
  return group === '' && resource === 'namespaces' ? name : namespace;
}

export function triggerDigest(trigger: Reference): string {
  return digest(writeReference(trigger), 10);
}

export function placeOf({ apiVersion, kind, metadata: { namespace = '', name } }: KubernetesObject): string {
  return [groupOf(apiVersion), kind, namespace, name].join('/');
}

export function readPlace(place: string): { group: string; kind: string; namespace?: string; name: string } {
  const [group = '', kind = '', namespace, name = ''] = place.split('/');
  return { group, kind, namespace: namespace || undefined, name };
}

export function annotationOf({ metadata }: KubernetesObject, key: string): string | undefined {
  return getOwn(metadata.annotations, key);
}

/** The key of the generation that it looks to be made by. Whoever may edit the object can give it that look. */
export function claimOf(object: KubernetesObject): string | undefined {
  const key = getOwn(object.metadata.labels, GENERATION_LABEL);
  if (!key || annotationOf(object, PLACE) !== placeOf(object)) return undefined;
  const isApplied = object.metadata.managedFields?.some(
    ({ manager, operation }) => operation === 'Apply' && manager === managerOf(key),
  );
  return isApplied ? key : undefined;
}

/** Only what names the object, its version and its trigger. */
export function outlineOf(object: KubernetesObject): KubernetesObject {
  const { apiVersion, kind } = object;
  const { name, namespace, uid, resourceVersion, deletionTimestamp } = object.metadata;
  const annotations = { [TRIGGER]: annotationOf(object, TRIGGER) ?? '' };
  return { apiVersion, kind, metadata: { name, namespace, uid, resourceVersion, deletionTimestamp, annotations } };
}
