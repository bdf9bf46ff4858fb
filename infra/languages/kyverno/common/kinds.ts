// The kinds that a policy reads or writes. Roles are made at build time, so they must be known by then.

import type { KindInfo } from '../../../../lib/kubernetes/registry/kinds.ts';
import type { ResourceType } from '../../../../lib/kubernetes/resources.ts';

export const ADD_THE_CRD = 'if it is a custom resource, put its CustomResourceDefinition under policies/';

/** Another version of a known resource has the same kind. */
export function typeOfResource(
  apiVersion: string,
  resource: string,
  kinds: readonly KindInfo[],
): ResourceType | undefined {
  const group = apiVersion.includes('/') ? apiVersion.split('/')[0] : '';
  const known = resource.includes('/')
    ? undefined
    : kinds.find((kind) => kind.resource === resource && kind.group === group);
  return known && { apiVersion, kind: known.kind, resource };
}
