// The requests that Kyverno's own ConfigMap keeps from every policy.

import type { AdmissionRequest } from '../../../kubernetes/request.ts';
import { isNamespaceRequest } from '../../../kubernetes/rule.ts';
import { startMeter } from '../../jmespath/meter.ts';
import { matchesAny, matchesWildcard } from '../../jmespath/wildcard.ts';
import type { Spares } from '../../native/narrowed.ts';
import { type Review, settleReview } from '../review.ts';
import type { KindSelector } from './matching.ts';
import { rolesOf } from './roles.ts';

/** Each part may have wildcards. */
export interface ResourceFilter extends KindSelector {
  namespace: string;
  name: string;
}

export type Users = Record<'usernames' | 'groups' | 'roles' | 'clusterRoles', string[]>;

interface Filters {
  resources: ResourceFilter[];
  excluded: Users;
  /** These are judged, even if they are excluded too. */
  included: Users;
}

/** `load` is called on first use. */
export function filtered(load: () => Filters): Spares {
  let loaded: Filters | undefined;
  // The chart has a hundred filters, and every rule asks about the same request.
  const answers = new WeakMap<AdmissionRequest, boolean>();
  return (request, context) =>
    answers.get(request) ??
    settleReview(request, context, (review) => {
      loaded ??= load();
      startMeter(context);
      const isSpared =
        loaded.resources.some((filter) => matchesFilter(filter, request)) ||
        (isAmong(loaded.excluded, review) && !isAmong(loaded.included, review));
      answers.set(request, isSpared);
      return isSpared;
    });
}

function matchesFilter(filter: ResourceFilter, request: AdmissionRequest): boolean {
  const { resource, subResource = '', namespace = '', name = '' } = request;
  const isOfKind = subResource
    ? matchesAny(filter.resources, resource.resource)
    : matchesWildcard(filter.kind, request.kind.kind);
  if (!isOfKind || !matchesWildcard(filter.subresource, subResource)) return false;
  if (!matchesWildcard(filter.group, resource.group) || !matchesWildcard(filter.version, resource.version))
    return false;
  if (isNamespaceRequest(request) && matchesWildcard(filter.namespace, name)) return true;
  return matchesWildcard(filter.namespace, namespace) && matchesWildcard(filter.name, name);
}

function isAmong({ usernames, groups, roles, clusterRoles }: Users, review: Review): boolean {
  const { username, groups: own = [] } = review.request.userInfo;
  return (
    matchesAny(usernames, username) ||
    own.some((group) => matchesAny(groups, group)) ||
    (roles.length > 0 && rolesOf(review).roles.some((role) => matchesAny(roles, role))) ||
    (clusterRoles.length > 0 && rolesOf(review).clusterRoles.some((role) => matchesAny(clusterRoles, role)))
  );
}
