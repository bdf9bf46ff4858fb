// A rule's `match` and `exclude`, and an exception's `match`.

import type { AdmissionRequest, Operation } from '../../../kubernetes/request.ts';
import { isClusterScoped, isNamespaceRequest } from '../../../kubernetes/rule.ts';
import { type LabelSelector, type Labels, matchesSelector } from '../../../kubernetes/selector.ts';
import { EvaluationError } from '../../jmespath/meter.ts';
import { matchesAny, matchesWildcard } from '../../jmespath/wildcard.ts';
import type { Review } from '../review.ts';
import { type RoleSubject, rolesOf } from './roles.ts';

/** Each part may have wildcards. */
export interface KindSelector {
  group: string;
  version: string;
  kind: string;
  subresource: string;
  /** The resources of that kind. A request for a subresource names only these. */
  resources: string[];
}

/** Every part that it has must hold. */
export interface Filter {
  kinds?: KindSelector[];
  operations?: Operation[];
  /** One of each list must match. */
  names?: string[][];
  namespaces?: string[];
  annotations?: Labels;
  selector?: LabelSelector;
  namespaceSelector?: LabelSelector;
  subjects?: RoleSubject[];
  roles?: string[];
  clusterRoles?: string[];
}

/** With neither list, it matches nothing. */
export interface Filters {
  any?: Filter[];
  all?: Filter[];
}

/** What is known of the namespace because the API server has applied a selector: by selector, as JSON, whether it holds. */
export type Selected = Readonly<Record<string, boolean>>;

export interface Candidate {
  review: Review;
  selected: Selected;
  /** An old object is judged as if nobody had created it. */
  anonymous?: boolean;
  anyUser?: boolean;
  /** An exception's namespace selector passes a Namespace, where a rule's never does. */
  forException?: boolean;
}

export function anyOrAll({ any, all }: Filters, holds: (filter: Filter) => boolean): boolean {
  return any?.some(holds) ?? all?.every(holds) ?? false;
}

export function matchesFilters(filters: Filters, candidate: Candidate): boolean {
  return anyOrAll(filters, (filter) => matchesResource(filter, candidate) && matchesUser(filter, candidate));
}

function matchesResource(filter: Filter, candidate: Candidate): boolean {
  const { kinds, operations, names, namespaces, annotations, selector, namespaceSelector } = filter;
  const { request } = candidate.review;
  const metadata = (request.object ?? request.oldObject)?.metadata;
  const name = metadata?.name || metadata?.generateName || '';
  const isNamespace = isNamespaceRequest(request);
  return (
    (!operations || operations.includes(request.operation)) &&
    (!kinds || kinds.some((kind) => matchesKind(kind, request))) &&
    (!names || names.every((patterns) => matchesAny(patterns, name))) &&
    (!namespaces || matchesAny(namespaces, isNamespace ? (metadata?.name ?? '') : (request.namespace ?? ''))) &&
    (!annotations || hasAll(annotations, metadata?.annotations)) &&
    (!selector || selects(selector, metadata?.labels)) &&
    (!namespaceSelector ||
      (isNamespace ? candidate.forException === true : selectsNamespace(namespaceSelector, candidate)))
  );
}

function matchesKind(
  { group, version, kind, subresource, resources }: KindSelector,
  request: AdmissionRequest,
): boolean {
  const { resource, subResource = '' } = request;
  if (!matchesWildcard(group, resource.group) || !matchesWildcard(version, resource.version)) return false;
  if (!subResource) return matchesWildcard(kind, request.kind.kind) && matchesWildcard(subresource, '');
  // A debug container is a change to the Pod.
  const isDebugging = subResource === 'ephemeralcontainers' && subresource === '';
  return matchesAny(resources, resource.resource) && (isDebugging || matchesWildcard(subresource, subResource));
}

function hasAll(wanted: Labels = {}, given: Labels = {}): boolean {
  const entries = Object.entries(given ?? {});
  return Object.entries(wanted).every(([key, value]) =>
    entries.some(([name, text]) => matchesWildcard(key, name) && matchesWildcard(value, String(text))),
  );
}

/** `matchLabels` may have wildcards. */
function selects({ matchLabels, matchExpressions }: LabelSelector, labels: Labels | undefined): boolean {
  return hasAll(matchLabels, labels) && matchesSelector({ matchExpressions }, labels);
}

export function selectsNamespace(selector: LabelSelector, { review, selected }: Candidate): boolean {
  const { request, reads } = review;
  if (isClusterScoped(request)) return selects(selector, {});
  const known = selected[JSON.stringify(selector)];
  if (known !== undefined) return known;
  const namespace = reads.namespace(request.namespace as string);
  if (!namespace) throw new EvaluationError('namespace not found');
  return selects(selector, namespace.metadata.labels);
}

function matchesUser({ subjects, roles, clusterRoles }: Filter, { review, anonymous, anyUser }: Candidate): boolean {
  if (anyUser || (!subjects && !roles && !clusterRoles)) return true;
  const { username, groups = [] } = review.request.userInfo;
  const isUser = ({ kind, name, namespace = '' }: RoleSubject): boolean => {
    if (kind === 'Group') return groups.some((group) => matchesWildcard(name, group));
    return matchesWildcard(kind === 'User' ? name : `system:serviceaccount:${namespace}:${name}`, username);
  };
  return (
    !anonymous &&
    (!subjects || subjects.some(isUser)) &&
    (!roles || rolesOf(review).roles.some((role) => roles.includes(role))) &&
    (!clusterRoles || rolesOf(review).clusterRoles.some((role) => clusterRoles.includes(role)))
  );
}
