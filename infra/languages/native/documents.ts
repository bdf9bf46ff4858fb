// The schemas that check native policies, and the parts of them that other engines' CEL policies share.

import { isRecord } from '../../../lib/json/json.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import {
  anyMapping,
  anyText,
  exactly,
  filled,
  labelSelector,
  listOf,
  mapping,
  matching,
  policyName,
  text,
  when,
} from '../../input/schema-parts.ts';
import type { Source } from '../../input/source.ts';
import type { PolicyDocument } from '../language.ts';

const rule = mapping(
  {
    apiGroups: listOf(anyText, filled),
    apiVersions: listOf(text, filled),
    resources: listOf(text, filled),
    operations: listOf({ enum: ['CREATE', 'UPDATE', 'DELETE', 'CONNECT', '*'] }, filled),
    scope: { enum: ['Cluster', 'Namespaced', '*'] },
    resourceNames: listOf(anyText),
  },
  ['apiGroups', 'apiVersions', 'resources', 'operations'],
);

const matchKeys = {
  resourceRules: listOf(rule),
  excludeResourceRules: listOf(rule),
  matchPolicy: { enum: ['Exact', 'Equivalent'] },
  namespaceSelector: labelSelector,
  objectSelector: labelSelector,
};

const identifier = { ...text, ...matching('^[A-Za-z_]\\w*$', 'use letters, digits and "_", and no digit first') };
export const actions = listOf({ enum: ['Deny', 'Warn', 'Audit'] });
const expression = exactly({ expression: text });
export const auditAnnotations = listOf(exactly({ key: text, valueExpression: text }));

export const policyKeys = {
  matchConstraints: mapping({ ...matchKeys, resourceRules: listOf(rule, filled) }, ['resourceRules']),
  failurePolicy: { enum: ['Fail', 'Ignore'] },
  matchConditions: listOf(exactly({ name: text, expression: text })),
  variables: listOf(exactly({ name: identifier, expression: text })),
};

export const validatingKeys = {
  ...policyKeys,
  auditAnnotations,
  validations: listOf(
    mapping(
      {
        expression: text,
        message: anyText,
        messageExpression: anyText,
        reason: { enum: ['Invalid', 'Forbidden', 'Unauthorized', 'RequestEntityTooLarge'] },
      },
      ['expression'],
    ),
  ),
};

const mutation = {
  ...mapping(
    { patchType: { enum: ['ApplyConfiguration', 'JSONPatch'] }, applyConfiguration: expression, jsonPatch: expression },
    ['patchType'],
  ),
  ...when(
    { properties: { patchType: { const: 'JSONPatch' } } },
    { required: ['jsonPatch'] },
    { required: ['applyConfiguration'] },
  ),
};
export const mutatingKeys = {
  ...policyKeys,
  mutations: listOf(mutation, filled),
  reinvocationPolicy: { enum: ['Never', 'IfNeeded'] },
};

export const paramKind = exactly({ apiVersion: text, kind: text });

export const paramRef = mapping({
  name: anyText,
  namespace: anyText,
  selector: labelSelector,
  parameterNotFoundAction: { enum: ['Allow', 'Deny'] },
});
const bindingKeys = { policyName: text, matchResources: mapping(matchKeys), paramRef };

export function documentWith(keys: Record<string, JsonSchema>, required: string[] = []): JsonSchema {
  const metadata = { ...anyMapping, properties: { name: policyName, namespace: anyText }, required: ['name'] };
  return mapping({ apiVersion: text, kind: text, metadata, spec: mapping(keys, required), status: {} }, [
    'metadata',
    'spec',
  ]);
}

export const SCHEMAS: Record<string, JsonSchema> = {
  ValidatingAdmissionPolicy: documentWith({ ...validatingKeys, paramKind }, ['matchConstraints']),
  MutatingAdmissionPolicy: documentWith({ ...mutatingKeys, paramKind }, ['matchConstraints', 'mutations']),
  ValidatingAdmissionPolicyBinding: documentWith({ ...bindingKeys, validationActions: { ...actions, ...filled } }, [
    'policyName',
    'validationActions',
  ]),
  MutatingAdmissionPolicyBinding: documentWith(bindingKeys, ['policyName']),
};

export function checkVersion(source: Source<PolicyDocument>, diagnostics: Diagnostics): boolean {
  const { apiVersion, kind } = source.value;
  if (/\/v1((alpha|beta)1)?$/.test(apiVersion)) return true;
  diagnostics.error(source.at('apiVersion'), `unknown version of ${kind}`, 'use v1, v1beta1 or v1alpha1');
  return false;
}

/** To the API server, a key with no value is absent. Under the `freeForm` keys is a user's JSON, where null is a value. */
export function dropNulls(value: unknown, freeForm: readonly string[] = []): void {
  if (typeof value !== 'object' || value === null) return;
  for (const [key, member] of Object.entries(value)) {
    if (member === null && isRecord(value)) delete value[key];
    else if (!freeForm.includes(key)) dropNulls(member, freeForm);
  }
}
