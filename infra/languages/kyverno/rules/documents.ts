// The YAML of Kyverno's ClusterPolicy and Policy: its types, and the schema that checks it.

import { isRecord } from '../../../../lib/json/json.ts';
import type { Filter } from '../../../../lib/languages/kyverno/rules/matching.ts';
import type { FailurePolicy, JsonSchema } from '../../../../lib/policy/policy.ts';
import {
  anyMapping,
  anyText,
  filled,
  flag,
  having,
  listOf,
  mapping,
  matching,
  text,
  textMap,
  texts,
  when,
} from '../../../input/schema-parts.ts';
import type { Source } from '../../../input/source.ts';
import type { BindingSpec, Document, PolicySpec } from '../../../kubernetes/admission-policy.ts';
import { documentWith, paramKind, paramRef, policyKeys, validatingKeys } from '../../native/documents.ts';
import { CONTROLS, type PodSecurity } from './pod-security.ts';

type UserKey = 'subjects' | 'roles' | 'clusterRoles';

export interface ResourceFilter extends Pick<Filter, UserKey> {
  resources?: Omit<Filter, UserKey | 'kinds' | 'names'> & { kinds?: string[]; name?: string; names?: string[] };
}

export interface ResourceFilters extends ResourceFilter {
  any?: ResourceFilter[];
  all?: ResourceFilter[];
}

export interface Condition {
  key?: unknown;
  operator: string;
  value?: unknown;
  message?: string;
}

export type Conditions = Condition[] | { any?: Condition[]; all?: Condition[] };

export type ContextEntry = { name: string } & Record<string, unknown>;

export interface Loop {
  list: string;
  context?: ContextEntry[];
  preconditions?: Conditions;
}

export interface Checks {
  pattern?: unknown;
  anyPattern?: unknown[];
  deny?: { conditions?: Conditions };
  foreach?: (Loop & Checks & { elementScope?: boolean })[];
}

export type ActionOverride = Pick<Filter, 'namespaces' | 'namespaceSelector'> & { action: string };

export interface Validation extends Checks {
  message?: string;
  failureAction?: string;
  failureActionOverrides?: ActionOverride[];
  allowExistingViolations?: boolean;
  podSecurity?: PodSecurity;
  cel?: Pick<PolicySpec, 'paramKind' | 'variables' | 'auditAnnotations'> & {
    expressions?: PolicySpec['validations'];
    paramRef?: BindingSpec['paramRef'];
  };
}

export interface Changes {
  patchStrategicMerge?: unknown;
  patchesJson6902?: string;
  foreach?: (Loop & Changes & { order?: 'Ascending' | 'Descending' })[];
}

export interface RuleSpec extends Omit<Loop, 'list'> {
  name: string;
  match: ResourceFilters;
  exclude?: ResourceFilters;
  celPreconditions?: PolicySpec['matchConditions'];
  validate?: Validation;
  mutate?: Changes & { targets?: unknown[] };
  generate?: unknown;
  verifyImages?: unknown[];
}

export interface RulesSpec {
  rules: RuleSpec[];
  applyRules?: 'All' | 'One';
  admission?: boolean;
  emitWarning?: boolean;
  failurePolicy?: FailurePolicy;
  validationFailureAction?: string;
  validationFailureActionOverrides?: ActionOverride[];
  webhookConfiguration?: { failurePolicy?: FailurePolicy; matchConditions?: PolicySpec['matchConditions'] };
}

export const RULES_GROUP = 'kyverno.io';

const anyList = { type: 'array' };
const requirement = mapping(
  { key: text, operator: { enum: ['In', 'NotIn', 'Exists', 'DoesNotExist'] }, values: texts },
  ['key', 'operator'],
);
/** Its labels may have wildcards. */
const selector = mapping({ matchLabels: textMap, matchExpressions: listOf(requirement) });

const filterKeys = {
  resources: mapping({
    kinds: listOf(text),
    name: anyText,
    names: texts,
    namespaces: texts,
    annotations: textMap,
    selector,
    namespaceSelector: selector,
    operations: listOf({ enum: ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'] }),
  }),
  subjects: listOf(
    mapping(
      { kind: { enum: ['User', 'Group', 'ServiceAccount'] }, name: text, namespace: anyText, apiGroup: anyText },
      ['kind', 'name'],
    ),
  ),
  roles: texts,
  clusterRoles: texts,
};

export const filters = mapping({ ...filterKeys, any: listOf(mapping(filterKeys)), all: listOf(mapping(filterKeys)) });

const conditionList = listOf(having({ operator: text }, { message: anyText }));
export const conditions = when(anyList, conditionList, mapping({ any: conditionList, all: conditionList }));

export const waivers = listOf(
  mapping({ controlName: { enum: CONTROLS }, images: texts, restrictedField: anyText, values: texts }, ['controlName']),
);

/** Each type of entry checks its own part. */
const context = listOf(having({ name: text }));
export const action = { enum: ['Audit', 'Enforce', 'audit', 'enforce'] };
const overrides = listOf(mapping({ action, namespaces: texts, namespaceSelector: selector }, ['action']));
export const scopeKeys = { context, preconditions: conditions };
const loopKeys = { list: text, ...scopeKeys };
const checkKeys = { pattern: {}, anyPattern: anyList, deny: mapping({ conditions }), foreach: anyList };
const changeKeys = { patchStrategicMerge: {}, patchesJson6902: anyText, foreach: anyList };

/** Loops nest, so each is checked when it is reached. */
export const CHECK_LOOP = mapping({ ...loopKeys, ...checkKeys, elementScope: flag }, ['list']);
export const CHANGE_LOOP = mapping({ ...loopKeys, ...changeKeys, order: { enum: ['Ascending', 'Descending'] } }, [
  'list',
]);

const validate = mapping({
  ...checkKeys,
  message: anyText,
  failureAction: action,
  failureActionOverrides: overrides,
  allowExistingViolations: flag,
  podSecurity: mapping(
    {
      level: { enum: ['privileged', 'baseline', 'restricted'] },
      version: matching('^(latest|v1\\.\\d+|)$', 'use latest, or such as v1.30'),
      exclude: waivers,
    },
    ['level'],
  ),
  cel: mapping({
    expressions: validatingKeys.validations,
    auditAnnotations: validatingKeys.auditAnnotations,
    variables: policyKeys.matchConditions,
    generate: flag,
    paramKind,
    paramRef,
  }),
  manifests: {},
  assert: {},
});

const rule = mapping(
  {
    name: text,
    match: filters,
    exclude: filters,
    ...scopeKeys,
    celPreconditions: policyKeys.matchConditions,
    validate,
    mutate: mapping({ ...changeKeys, targets: anyList, mutateExistingOnPolicyUpdate: flag }),
    generate: anyMapping,
    verifyImages: anyList,
    imageExtractors: anyMapping,
    reportProperties: anyMapping,
    skipBackgroundRequests: flag,
  },
  ['name', 'match'],
);

const seconds = { type: 'integer' };

export const RULES_SCHEMA: JsonSchema = documentWith(
  {
    rules: listOf(rule, filled),
    applyRules: { enum: ['All', 'One'] },
    failurePolicy: policyKeys.failurePolicy,
    validationFailureAction: action,
    validationFailureActionOverrides: overrides,
    webhookTimeoutSeconds: seconds,
    webhookConfiguration: mapping({
      failurePolicy: policyKeys.failurePolicy,
      timeoutSeconds: seconds,
      matchConditions: policyKeys.matchConditions,
    }),
    admission: flag,
    background: flag,
    emitWarning: flag,
    schemaValidation: flag,
    useServerSideApply: flag,
    generateExisting: flag,
    generateExistingOnPolicyUpdate: flag,
    mutateExistingOnPolicyUpdate: flag,
  },
  ['rules'],
);

/** The keys under which a policy holds JSON of its own, in which null is a value. */
export const FREE_FORM = ['pattern', 'anyPattern', 'patchStrategicMerge', 'key', 'value', 'default', 'data'];

export type RulesPolicy = Source<Document<RulesSpec>>;

function isBlank(value: unknown): boolean {
  return typeof value === 'object' && value !== null ? Object.values(value).every(isBlank) : !value;
}

/** Older releases of Kyverno wrote an empty block of each type into every rule, and the API server adds defaults to those. */
export function dropEmptyBlocks(policy: unknown): void {
  const rules = (policy as Document<Partial<RulesSpec> | undefined>).spec?.rules;
  for (const rule of Array.isArray(rules) ? rules.filter((each): boolean => isRecord(each)) : []) {
    const { allowExistingViolations: _, deny, ...checks } = rule.validate ?? {};
    const blocks = {
      generate: isBlank(rule.generate),
      mutate: isBlank(rule.mutate),
      validate: !deny && isBlank(checks),
      verifyImages: isBlank(rule.verifyImages),
    };
    // A rule that has nothing else is left for its own faults to be reported.
    if (Object.values(blocks).every(Boolean)) continue;
    for (const [key, isEmpty] of Object.entries(blocks)) if (isEmpty) delete rule[key as keyof typeof blocks];
  }
}
