// The shapes of Gatekeeper's objects.

import type { OpenApiSchema } from '../../../lib/kubernetes/registry/openapi-schema.ts';
import type { GroupVersionKind } from '../../../lib/kubernetes/request.ts';
import type { Template } from '../../../lib/languages/gatekeeper/expansion.ts';
import type { ApplyTo, Criteria } from '../../../lib/languages/gatekeeper/match.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import {
  anyText,
  exactly,
  filled,
  flag,
  having,
  labelSelector,
  listOf,
  mapping,
  matching,
  text,
  texts,
} from '../../input/schema-parts.ts';
import type { Source } from '../../input/source.ts';
import type { Document } from '../../kubernetes/admission-policy.ts';
import { SETTINGS_GROUP } from '../migration.ts';
import { documentWith, validatingKeys } from '../native/documents.ts';
import { scopeKeys } from '../native/webhook-scope.ts';

export const TEMPLATES = 'templates.gatekeeper.sh';
export const CONSTRAINTS = 'constraints.gatekeeper.sh';

export type Written<Spec> = Source<
  Document<Spec> & {
    apiVersion: string;
    metadata: { annotations?: Record<string, string>; labels?: Record<string, string> };
  }
>;

export interface RegoSource {
  rego: string;
  libs?: string[];
  version?: 'v0' | 'v1';
}

export interface TemplateSpec {
  crd: { spec: { names: { kind: string }; validation?: { openAPIV3Schema?: OpenApiSchema; legacySchema?: boolean } } };
  targets: [Partial<RegoSource> & { code?: { engine: string; source: unknown }[]; operations?: string[] }];
}

export type Action = 'deny' | 'warn' | 'dryrun';

export interface ConstraintSpec {
  match?: Criteria;
  parameters?: unknown;
  enforcementAction?: Action | 'scoped' | '';
  scopedEnforcementActions?: { action: Action; enforcementPoints: { name: string }[] }[];
}

export interface ConfigSpec {
  match?: { excludedNamespaces?: string[]; processes?: string[] }[];
  sync?: { syncOnly?: Partial<GroupVersionKind>[] };
  /** A SyncSet's. */
  gvks?: Partial<GroupVersionKind>[];
}

export type ExpansionSpec = Omit<Template, 'name' | 'mutators' | 'previewed'> & { enforcementAction?: Action | '' };

export interface MutatorSpec {
  applyTo?: ApplyTo[];
  match?: Criteria;
  location: string;
  parameters: {
    pathTests?: { subPath: string; condition: 'MustExist' | 'MustNotExist' }[];
    assign?: { value?: unknown; fromMetadata?: { field: 'name' | 'namespace' }; externalData?: unknown };
    operation?: 'merge' | 'prune';
    values?: { fromList?: unknown[] };
    assignDomain?: string;
    assignPath?: string;
    assignTag?: string;
  };
}

const ACTIONS = ['deny', 'warn', 'dryrun'];

const wildcard = matching('^\\*?[^*]*\\*?$', 'a "*" works only at the start or the end');

const match = mapping({
  kinds: listOf(mapping({ apiGroups: texts, kinds: texts })),
  scope: anyText,
  namespaces: listOf(wildcard),
  excludedNamespaces: listOf(wildcard),
  labelSelector,
  namespaceSelector: labelSelector,
  name: wildcard,
  source: { enum: ['All', 'Generated', 'Original', ''] },
});

const regoKeys = { rego: text, libs: listOf(text) };
export const REGO_SOURCE: JsonSchema = mapping({ ...regoKeys, version: { enum: ['v0', 'v1', ''] } }, ['rego']);

const { failurePolicy, variables, matchConditions, validations } = validatingKeys;
export const CEL_SOURCE: JsonSchema = having(
  { validations },
  { failurePolicy, variables, matchConditions, matchCondition: matchConditions },
);

const target = mapping(
  {
    target: { enum: ['admission.k8s.gatekeeper.sh'] },
    ...regoKeys,
    rego: anyText,
    code: listOf(exactly({ engine: { enum: ['Rego', 'K8sNativeValidation'] }, source: { type: 'object' } })),
    operations: listOf({ enum: ['CREATE', 'UPDATE', 'DELETE', 'CONNECT', '*'] }),
  },
  ['target'],
);

const crd = having({
  spec: having(
    { names: having({ kind: text }) },
    { validation: mapping({ openAPIV3Schema: { type: 'object' }, legacySchema: flag }) },
  ),
});

const gvk = mapping({ group: { ...anyText, default: '' }, version: text, kind: text }, ['version', 'kind']);

function applyTo(more: Record<string, JsonSchema> = {}): JsonSchema {
  const names = listOf(anyText, filled);
  return listOf(
    mapping({ groups: names, versions: names, kinds: names, ...more }, ['groups', 'versions', 'kinds']),
    filled,
  );
}

function mutator(parameters: Record<string, JsonSchema>, required?: string[]): JsonSchema {
  const pathTests = listOf(exactly({ subPath: text, condition: { enum: ['MustExist', 'MustNotExist'] } }));
  const keys = {
    applyTo: applyTo({ operations: listOf({ enum: ['CREATE', 'UPDATE', '*'] }) }),
    match,
    location: text,
    parameters: mapping({ ...parameters, pathTests }, required),
  };
  return documentWith(keys, ['applyTo', 'location', 'parameters']);
}

function assign(value: JsonSchema): JsonSchema {
  const fromMetadata = exactly({ field: { enum: ['name', 'namespace'] } });
  return { ...mapping({ value, fromMetadata, externalData: {} }), minProperties: 1, maxProperties: 1 };
}

const scopedAction = exactly({ action: { enum: ACTIONS }, enforcementPoints: listOf(exactly({ name: text }), filled) });

export const CONSTRAINT: JsonSchema = documentWith({
  match,
  parameters: {},
  enforcementAction: { enum: [...ACTIONS, 'scoped', ''] },
  scopedEnforcementActions: listOf(scopedAction),
});

const processes = listOf({ enum: ['*', 'audit', 'webhook', 'sync', 'mutation-webhook'] });

/** By API group and kind. */
export const SCHEMAS: Record<string, Record<string, JsonSchema>> = {
  [TEMPLATES]: {
    ConstraintTemplate: documentWith({ crd, targets: listOf(target, { minItems: 1, maxItems: 1 }) }, [
      'crd',
      'targets',
    ]),
  },
  'config.gatekeeper.sh': {
    Config: documentWith({
      match: listOf(mapping({ excludedNamespaces: listOf(wildcard), processes })),
      sync: mapping({ syncOnly: listOf(gvk) }),
      validation: {},
      readiness: {},
    }),
  },
  [SETTINGS_GROUP]: { GatekeeperSettings: documentWith(scopeKeys) },
  'syncset.gatekeeper.sh': { SyncSet: documentWith({ gvks: listOf(gvk) }) },
  'expansion.gatekeeper.sh': {
    ExpansionTemplate: documentWith(
      { applyTo: applyTo(), templateSource: text, generatedGVK: gvk, enforcementAction: { enum: [...ACTIONS, ''] } },
      ['applyTo', 'templateSource', 'generatedGVK'],
    ),
  },
  'mutations.gatekeeper.sh': {
    Assign: mutator({ assign: assign({}) }, ['assign']),
    AssignImage: mutator({ assignDomain: anyText, assignPath: anyText, assignTag: anyText }),
    AssignMetadata: documentWith({ match, location: text, parameters: exactly({ assign: assign(anyText) }) }, [
      'location',
      'parameters',
    ]),
    ModifySet: mutator({ operation: { enum: ['merge', 'prune'] }, values: mapping({ fromList: listOf({}) }) }, [
      'values',
    ]),
  },
};
