// What the API server would refuse is refused here, and so are unknown keys: a misspelt resourceNames widens a grant.

import { RBAC_VERSION, type RbacObjects } from '../../../lib/authorization/rbac.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import { labelSelector, listOf, mapping, text, when } from '../../input/schema-parts.ts';

const optionalList = (items: JsonSchema): JsonSchema => ({ type: ['array', 'null'], items });
const word = { type: 'string' };
const words = optionalList(word);
const filled = { type: 'array', minItems: 1 };
const empty = { maxItems: 0, description: 'a rule is for resources or for nonResourceURLs, not both' };

const resourceKeys = { verbs: listOf(word, filled), apiGroups: words, resources: words, resourceNames: words };
const forResources = { required: ['apiGroups', 'resources'], properties: { apiGroups: filled, resources: filled } };
const roleRule = { allOf: [mapping(resourceKeys, ['verbs']), forResources] };
const clusterRoleRule = {
  ...mapping({ ...resourceKeys, nonResourceURLs: words }, ['verbs']),
  ...when(
    { required: ['nonResourceURLs'], properties: { nonResourceURLs: filled } },
    { properties: { apiGroups: empty, resources: empty, resourceNames: empty } },
    forResources,
  ),
};

const subject = mapping(
  { kind: { enum: ['User', 'Group', 'ServiceAccount'] }, name: text, namespace: word, apiGroup: word },
  ['kind', 'name'],
);
const clusterSubject = {
  ...subject,
  ...when(
    { properties: { kind: { const: 'ServiceAccount' } } },
    { required: ['namespace'], properties: { namespace: text } },
  ),
};

function roleRef(kinds: string[]): JsonSchema {
  return mapping({ kind: { enum: kinds }, name: text, apiGroup: word }, ['kind', 'name']);
}

function objectOf(namespaced: boolean, keys: Record<string, JsonSchema>): JsonSchema {
  const namespace = { ...text, description: 'there is no current namespace here, so name one' };
  const metadata = {
    type: 'object',
    required: namespaced ? ['name', 'namespace'] : ['name'],
    properties: {
      name: text,
      ...(namespaced && { namespace }),
      labels: { type: ['object', 'null'], additionalProperties: word },
    },
  };
  const required = 'roleRef' in keys ? ['metadata', 'roleRef'] : ['metadata'];
  return mapping({ apiVersion: { const: RBAC_VERSION }, kind: text, metadata, ...keys }, required);
}

export const RBAC_SCHEMAS: Record<keyof RbacObjects, JsonSchema> = {
  Role: objectOf(true, { rules: optionalList(roleRule) }),
  ClusterRole: objectOf(false, {
    rules: optionalList(clusterRoleRule),
    aggregationRule: mapping({ clusterRoleSelectors: listOf(labelSelector, filled) }, ['clusterRoleSelectors']),
  }),
  RoleBinding: objectOf(true, { roleRef: roleRef(['Role', 'ClusterRole']), subjects: optionalList(subject) }),
  ClusterRoleBinding: objectOf(false, { roleRef: roleRef(['ClusterRole']), subjects: optionalList(clusterSubject) }),
};
