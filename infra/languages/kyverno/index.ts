// Kyverno's policies, with their exceptions, global entries and settings.

import { getOwn } from '../../../lib/json/json.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import { type Diagnostics, didYouMean } from '../../input/diagnostics.ts';
import { checkSchema } from '../../input/schema.ts';
import type { Source } from '../../input/source.ts';
import type { Document } from '../../kubernetes/admission-policy.ts';
import type { CatalogPolicy, DocumentContext, DocumentLanguage, Loaded, PolicyDocument } from '../language.ts';
import { SETTINGS_GROUP } from '../migration.ts';
import { dropNulls } from '../native/documents.ts';
import { CEL_GROUP, MUTATING, VALIDATING } from './cel/documents.ts';
import { CEL_EXCEPTION, type CelExceptionSpec, loadCelException } from './cel/exceptions.ts';
import { loadRulesPolicy, namesRule, type PolicyContext, rulesWithCopies } from './cluster-policy.ts';
import { keyOf } from './common/index.ts';
import {
  CLEANUP,
  DELETING,
  loadCleanupPolicies,
  loadDeletingPolicies,
  loadTtlPolicies,
  TTL_POLICY,
} from './generation/cleanup.ts';
import { GENERATING, loadGeneratingPolicies, loadWithExisting } from './generation/policy.ts';
import { IMAGE_VALIDATING, loadImagePolicies } from './images/policy.ts';
import { importer } from './importer.ts';
import { dropEmptyBlocks, FREE_FORM, RULES_GROUP, RULES_SCHEMA, type RulesPolicy } from './rules/documents.ts';
import { loadRuleException, RULE_EXCEPTION, type RuleException, type RuleExceptionSpec } from './rules/exceptions.ts';
import { GLOBAL_ENTRY, loadGlobals } from './rules/globals.ts';
import { loadSettings, SETTINGS, SETTINGS_KIND, type SettingsSpec } from './settings.ts';
import { tests } from './tests/index.ts';

/** Kinds that are loaded together. */
interface Family {
  group: string;
  /** By kind. */
  schemas: Record<string, JsonSchema>;
  /** Gives one policy for each source, in order. The schemas have checked them. */
  load(sources: Source<Document<never>>[], context: PolicyContext): CatalogPolicy[];
}

/** Each of these kinds has a namespaced twin. */
function celFamily(kinds: Family['schemas'], load: Family['load']): Family {
  const entries = Object.entries(kinds).flatMap(([kind, schema]) =>
    [kind, `Namespaced${kind}`].map((k) => [k, schema]),
  );
  return { group: CEL_GROUP, schemas: Object.fromEntries(entries), load };
}

const FAMILIES: readonly Family[] = [
  { group: RULES_GROUP, schemas: { ClusterPolicy: RULES_SCHEMA, Policy: RULES_SCHEMA }, load: loadRulesPolicies },
  celFamily({ ValidatingPolicy: VALIDATING, MutatingPolicy: MUTATING }, loadWithExisting),
  celFamily({ GeneratingPolicy: GENERATING }, loadGeneratingPolicies),
  celFamily({ ImageValidatingPolicy: IMAGE_VALIDATING }, loadImagePolicies),
  { group: RULES_GROUP, schemas: { ClusterCleanupPolicy: CLEANUP, CleanupPolicy: CLEANUP }, load: loadCleanupPolicies },
  celFamily({ DeletingPolicy: DELETING }, loadDeletingPolicies),
  { group: SETTINGS_GROUP, schemas: { TtlPolicy: TTL_POLICY }, load: loadTtlPolicies },
];

/** Of the kinds that are no policies, by group and kind. */
const OTHER_SCHEMAS: Record<string, Record<string, JsonSchema>> = {
  [RULES_GROUP]: { PolicyException: RULE_EXCEPTION, GlobalContextEntry: GLOBAL_ENTRY },
  [CEL_GROUP]: { PolicyException: CEL_EXCEPTION },
  [SETTINGS_GROUP]: { [SETTINGS_KIND]: SETTINGS },
};

export const kyverno: DocumentLanguage = {
  kinds: Object.fromEntries(
    Object.entries(OTHER_SCHEMAS).map(([group, others]) => [
      group,
      [
        ...FAMILIES.flatMap((family) => (family.group === group ? Object.keys(family.schemas) : [])),
        ...Object.keys(others),
      ],
    ]),
  ),
  loadDocuments,
  tests,
  importer,
};

const groupIn = ({ value }: Source<PolicyDocument>): string => value.apiVersion.split('/')[0] as string;

function familyOf(source: Source<PolicyDocument>): Family | undefined {
  return FAMILIES.find(({ group, schemas }) => group === groupIn(source) && Object.hasOwn(schemas, source.value.kind));
}

function isSound(source: Source<PolicyDocument>, diagnostics: Diagnostics): source is Source<Document<never>> {
  const { apiVersion, kind } = source.value;
  const schema = getOwn(OTHER_SCHEMAS[groupIn(source)], kind) ?? familyOf(source)?.schemas[kind];
  const versions = groupIn(source) === CEL_GROUP ? ['v1', 'v1beta1', 'v1alpha1'] : ['v1', 'v2', 'v2beta1', 'v2alpha1'];
  dropNulls(source.value, FREE_FORM);
  if (schema === RULES_SCHEMA) dropEmptyBlocks(source.value);
  if (versions.includes(apiVersion.split('/')[1] as string))
    return checkSchema(source, schema as JsonSchema, diagnostics);
  diagnostics.error(source.at('apiVersion'), `unknown version of ${kind}`, `use ${versions.join(', ')}`);
  return false;
}

function loadDocuments(documents: readonly Source<PolicyDocument>[], given: DocumentContext): Loaded {
  const sound = documents.filter((source) => isSound(source, given.diagnostics));
  const exceptionsOf = <Spec>(group: string): Source<Document<Spec>>[] =>
    sound.filter((source) => source.value.kind === 'PolicyException' && groupIn(source) === group);
  const context: PolicyContext = {
    ...given,
    used: new Set<KubernetesObject>(),
    globals: loadGlobals(
      sound.filter(({ value }) => value.kind === 'GlobalContextEntry'),
      given,
    ),
    celExceptions: exceptionsOf<CelExceptionSpec>(CEL_GROUP).map((source) => loadCelException(source, given)),
    exceptions: exceptionsOf<RuleExceptionSpec>(RULES_GROUP).map((source) => loadRuleException(source, given)),
  };
  for (const { source } of context.celExceptions) {
    for (const [i, { name, kind }] of source.value.spec.policyRefs.entries()) {
      const names = sound.flatMap(({ value }) => (value.kind === kind ? value.metadata.name : []));
      if (!names.includes(name))
        given.diagnostics.warn(
          source.at('spec', 'policyRefs', i),
          `no ${kind} is named "${name}"`,
          didYouMean(name, names),
        );
    }
  }
  const settings = sound.filter(({ value }) => value.kind === SETTINGS_KIND) as Source<Document<SettingsSpec>>[];
  const narrow = loadSettings(settings, given);
  const loaded = FAMILIES.flatMap((family) => {
    const sources = sound.filter((source) => familyOf(source) === family);
    return family.load(sources, context).map((policy, i) => ({
      policy: { ...policy, instances: policy.instances.map((instance) => narrow({ ...instance, at: policy.at })) },
      document: sources[i]?.value as Document<unknown>,
    }));
  });
  return {
    policies: joinNamesakes(loaded),
    exceptions: [...context.exceptions, ...context.celExceptions].map(({ declared }) => declared),
    uses: (object) => sound.length < documents.length || context.used.has(object),
  };
}

function loadRulesPolicies(sources: RulesPolicy[], context: PolicyContext): CatalogPolicy[] {
  for (const exception of context.exceptions) warnOfStrayNames(exception, sources, context.diagnostics);
  return sources.map((source) => loadRulesPolicy(source, context));
}

function warnOfStrayNames({ source }: RuleException, policies: readonly RulesPolicy[], diagnostics: Diagnostics): void {
  const keys = policies.map(({ value }) => keyOf(value));
  for (const [i, { policyName, ruleNames }] of source.value.spec.exceptions.entries()) {
    const entry = source.child('spec', 'exceptions', i);
    const policy = policies[keys.indexOf(policyName)];
    const rules = (policy ? rulesWithCopies(policy).flat() : []).map(({ value }) => value.name);
    if (!policy) {
      const message = `no ClusterPolicy or Policy is named "${policyName}"`;
      diagnostics.warn(entry.at('policyName'), message, didYouMean(policyName, keys));
    } else if (!rules.some((rule) => namesRule(ruleNames, rule))) {
      diagnostics.warn(
        entry.at('ruleNames'),
        `this names no rule of "${policyName}"`,
        `its rules are ${rules.join(', ')}`,
      );
    }
  }
}

/** Policies of different kinds or namespaces may share a name. To the fleet file they are then one policy. */
function joinNamesakes(loaded: readonly { policy: CatalogPolicy; document: Document<unknown> }[]): CatalogPolicy[] {
  const joined: { policy: CatalogPolicy; keys: string[] }[] = [];
  for (const { policy, document } of loaded) {
    const key = `${document.kind} ${keyOf(document)}`;
    const first = joined.find((other) => other.policy.name === policy.name && !other.keys.includes(key));
    first?.keys.push(key);
    if (!first) joined.push({ policy, keys: [key] });
    // One that is turned off for admission stays off beside one that is not.
    else if (first.policy.inForceUnlisted === policy.inForceUnlisted) first.policy.instances.push(...policy.instances);
    else if (policy.inForceUnlisted) first.policy = policy;
  }
  return joined.map(({ policy }) => policy);
}
