// Gatekeeper's `match`. The API server applies its namespaceSelector to objects in a namespace.

import type { AdmissionRequest, GroupVersionKind } from '../../kubernetes/request.ts';
import { groupOf } from '../../kubernetes/resources.ts';
import { listed } from '../../kubernetes/rule.ts';
import { type LabelSelector, matchesSelector } from '../../kubernetes/selector.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';

/** Submitted by a user, or made from such an object by an ExpansionTemplate. */
export type Origin = 'Original' | 'Generated';

export interface Criteria {
  kinds?: { apiGroups?: string[]; kinds?: string[] }[];
  scope?: string;
  namespaces?: string[];
  excludedNamespaces?: string[];
  labelSelector?: LabelSelector;
  namespaceSelector?: LabelSelector;
  name?: string;
  source?: Origin | 'All';
  /** The namespaces that a Config leaves alone. */
  exclusions?: string[];
}

export function isExcluded(
  exclusions: readonly string[] | undefined,
  object: KubernetesObject | null | undefined,
  request?: AdmissionRequest,
): boolean {
  const namespace = exclusions && object && namespaceOf(object, request);
  return namespace ? matchesAny(exclusions, namespace) : false;
}

export interface ApplyTo {
  groups: string[];
  versions: string[];
  kinds: string[];
  operations?: string[];
}

export function appliesTo({ groups, versions, kinds }: ApplyTo, { group, version, kind }: GroupVersionKind): boolean {
  return groups.includes(group) && versions.includes(version) && kinds.includes(kind);
}

/** A star counts only at either end. */
function matchesWildcard(pattern: string, text: string): boolean {
  const opens = pattern.startsWith('*');
  const closes = pattern.endsWith('*');
  const fixed = pattern.slice(opens ? 1 : 0, closes ? -1 : undefined);
  if (opens) return closes ? text.includes(fixed) : text.endsWith(fixed);
  return closes ? text.startsWith(fixed) : text === fixed;
}

function matchesAny(patterns: readonly string[] | undefined, text: string): boolean {
  return patterns?.some((pattern) => matchesWildcard(pattern, text)) ?? false;
}

export function matchesKind({ kinds }: Criteria, group: string, kind: string): boolean {
  const allows = (names: string[] | undefined, name: string): boolean => !names?.length || listed(names, name);
  return !kinds?.length || kinds.some((entry) => allows(entry.kinds, kind) && allows(entry.apiGroups, group));
}

export function isNamespace({ apiVersion, kind }: KubernetesObject): boolean {
  return kind === 'Namespace' && apiVersion === 'v1';
}

/** What namespace lists are tried on: a Namespace's own name, and nothing for other cluster-scoped objects. */
function namespaceOf(object: KubernetesObject, request?: AdmissionRequest): string | undefined {
  return isNamespace(object)
    ? (object.metadata?.name ?? '')
    : request?.namespace || object.metadata?.namespace || undefined;
}

export function matchesObject(
  criteria: Criteria,
  object: KubernetesObject | null | undefined,
  request: AdmissionRequest,
): boolean {
  if (!object || !matchesKind(criteria, groupOf(object.apiVersion ?? ''), object.kind)) return false;
  const { scope, namespaces, excludedNamespaces, labelSelector, namespaceSelector, name } = criteria;
  const { labels, name: own = '', generateName = '' } = object.metadata ?? {};
  const namespace = namespaceOf(object, request);
  if (scope === (namespace === undefined || isNamespace(object) ? 'Namespaced' : 'Cluster')) return false;
  if (namespace !== undefined) {
    if ((namespaces?.length && !matchesAny(namespaces, namespace)) || matchesAny(excludedNamespaces, namespace))
      return false;
  }
  if (!matchesSelector(labelSelector, labels) || (isNamespace(object) && !matchesSelector(namespaceSelector, labels)))
    return false;
  return !name || matchesWildcard(name, own) || (name.endsWith('*') && matchesWildcard(name, generateName));
}
