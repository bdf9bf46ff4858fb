// Pieces of JSON Schema that several kinds of file share.

import { LABEL_KEY_PATTERN, LABEL_VALUE_PATTERN } from '../../lib/kubernetes/labels.ts';
import type { JsonSchema } from '../../lib/policy/policy.ts';

export const text: JsonSchema = { type: 'string', minLength: 1 };
/** Text that may be empty. */
export const anyText: JsonSchema = { type: 'string' };
export const flag: JsonSchema = { type: 'boolean' };

export function described(schema: JsonSchema, description: string): JsonSchema {
  return { ...schema, description };
}

export function listOf(items: JsonSchema, extra: JsonSchema = {}): JsonSchema {
  return { type: 'array', items, ...extra };
}

/** Text that fits a pattern. `patternHelp` is the advice for text that does not. */
export function matching(pattern: string, patternHelp: string): JsonSchema {
  return { type: 'string', pattern, patternHelp };
}

/** A mapping with these keys and no others. */
export function mapping(properties: Record<string, JsonSchema>, required: string[] = []): JsonSchema {
  return { type: 'object', properties, required, additionalProperties: false };
}

/** A mapping with at least the required keys. */
export function having(required: Record<string, JsonSchema>, optional: Record<string, JsonSchema> = {}): JsonSchema {
  return { type: 'object', required: Object.keys(required), properties: { ...required, ...optional } };
}

export const anyMapping = { type: 'object' };
export const texts = listOf(anyText);
export const textMap = { ...anyMapping, additionalProperties: anyText };
export const filled = { minItems: 1 };

/** A mapping with all of these keys and no others. */
export const exactly = (keys: Record<string, JsonSchema>): JsonSchema => mapping(keys, Object.keys(keys));

export const dnsLabel: JsonSchema = matching(
  '^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$',
  'use up to 63 lower-case letters, digits and inner hyphens',
);

export const awsRegion: JsonSchema = matching('^[a-z]{2,4}(-[a-z]+)+-\\d+$', 'give a region, such as eu-west-1');

const labelKey: JsonSchema = matching(
  LABEL_KEY_PATTERN,
  'a label key is an optional "domain/" and up to 63 letters, digits and inner "-_."',
);

const labelValue: JsonSchema = matching(
  LABEL_VALUE_PATTERN,
  'a label value is up to 63 letters, digits and inner "-_."',
);

export const labels: JsonSchema = { type: 'object', propertyNames: labelKey, additionalProperties: labelValue };

const labelRequirement: JsonSchema = {
  ...mapping(
    { key: labelKey, operator: { enum: ['In', 'NotIn', 'Exists', 'DoesNotExist'] }, values: listOf(labelValue) },
    ['key', 'operator'],
  ),
  ...when(
    { properties: { operator: { enum: ['Exists', 'DoesNotExist'] } } },
    { properties: { values: { maxItems: 0 } } },
    { required: ['values'], properties: { values: { minItems: 1 } } },
  ),
};

export const labelSelector: JsonSchema = mapping({ matchLabels: labels, matchExpressions: listOf(labelRequirement) });

export function when(condition: JsonSchema, consequence: JsonSchema, alternative: JsonSchema = {}): JsonSchema {
  // biome-ignore lint/suspicious/noThenProperty: the keyword is JSON Schema's
  return { if: condition, then: consequence, else: alternative };
}

const ruleKeys: Record<string, JsonSchema> = {
  apiGroups: listOf(
    matching('^(\\*|(?!(v1|core)$)[-a-z0-9.]*)$', 'a group has no version, as in "apps"; the core group is ""'),
    filled,
  ),
  apiVersions: listOf(matching('^(\\*|[a-z][-a-z0-9]*)$', 'a version has no group, as in "v1"'), filled),
  resources: listOf(
    matching(
      '^(\\*|[-a-z0-9]+)(/(\\*|[-a-zA-Z0-9]+))?$',
      'use the lower-case plural, as in "deployments" or "pods/exec"',
    ),
    filled,
  ),
  operations: listOf({ enum: ['CREATE', 'UPDATE', 'DELETE', 'CONNECT', '*'] }, filled),
  scope: { enum: ['Cluster', 'Namespaced', '*'] },
  resourceNames: listOf(text),
};

export const matchInput: JsonSchema = when(
  { type: 'array' },
  listOf(mapping(ruleKeys, ['resources']), filled),
  mapping({ ...ruleKeys, namespaceSelector: labelSelector, objectSelector: labelSelector }, ['resources']),
);

export const policyName: JsonSchema = matching(
  '^[A-Za-z0-9]([-\\w.]{0,251}[A-Za-z0-9])?$',
  'use letters, digits and inner "-_."',
);

export const contactKeys: Record<'owner' | 'link', JsonSchema> = {
  owner: described(matching('^[^\\p{Cc}]{1,200}$', 'write one short line'), 'whom to ask, as a denial shows it'),
  link: described(matching('^https?://\\S{1,500}$', 'give an http or https URL'), 'a page that explains the policy'),
};

export const stateNeed: JsonSchema = mapping(
  { apiVersion: text, kind: text, resource: text, purpose: text, verbs: listOf({ enum: ['get', 'list', 'create'] }) },
  ['apiVersion', 'kind'],
);

export const manifestSchema: JsonSchema = having(
  { apiVersion: { ...text, description: 'every Kubernetes object has an apiVersion and a kind' }, kind: text },
  { metadata: { type: 'object' } },
);
