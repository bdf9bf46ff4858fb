// CleanupPolicy and DeletingPolicy, and the TtlPolicy that lists the kinds on which Kyverno's `ttl` label acts.

import { groupOf, pluralOf, type ResourceType } from '../../../../lib/kubernetes/resources.ts';
import type { Rule } from '../../../../lib/kubernetes/rule.ts';
import { hasWildcard } from '../../../../lib/languages/jmespath/wildcard.ts';
import { TTL_LABEL } from '../../../../lib/languages/kyverno/ttl.ts';
import type { Cleanup } from '../../../../lib/policy/cleanup.ts';
import type { Match } from '../../../../lib/policy/match.ts';
import { combineNeeds, type Needs } from '../../../../lib/policy/needs.ts';
import type { JsonSchema } from '../../../../lib/policy/policy.ts';
import { type Emit, emitList, emitLoader, emitRecord } from '../../../codegen/module-writer.ts';
import { parseCron } from '../../../input/cron.ts';
import { anyMapping, filled, having, listOf, mapping, text, texts } from '../../../input/schema-parts.ts';
import type { Source } from '../../../input/source.ts';
import type { Document, PolicySpec } from '../../../kubernetes/admission-policy.ts';
import type { CatalogPolicy, DocumentContext } from '../../language.ts';
import { matchOfResources } from '../../native/bindings.ts';
import { catalogPolicyOf, NO_PARAM_KIND } from '../../native/catalog.ts';
import { documentWith, policyKeys } from '../../native/documents.ts';
import { NAMESPACE_OBJECT } from '../../native/logic.ts';
import type { CelPolicySpec } from '../cel/documents.ts';
import type { CelContext } from '../cel/exceptions.ts';
import { compileCelLogic } from '../cel/logic.ts';
import { emitCall, homeOf, type RunTimeName, typeOnly } from '../common/index.ts';
import { compileConditions, type RuleCompiler } from '../rules/compiler.ts';
import { compileScope } from '../rules/context-entries.ts';
import { conditions, filters, type ResourceFilters, scopeKeys } from '../rules/documents.ts';
import { compileFilters, filtersIn, listOfFilters, parseKind } from '../rules/matching.ts';
import { typesOf } from './policy.ts';

interface ScheduledSpec {
  schedule?: string;
  deletionPropagationPolicy?: Cleanup['propagationPolicy'];
}

type Written<Spec> = Source<Document<Spec & ScheduledSpec>>;
type RulesContext = Omit<RuleCompiler, 'home' | 'needs'>;

const scheduleKeys = { schedule: text, deletionPropagationPolicy: { enum: ['Foreground', 'Background', 'Orphan'] } };

export const CLEANUP = documentWith(
  { ...scheduleKeys, match: filters, exclude: filters, context: scopeKeys.context, conditions },
  ['schedule', 'match'],
);

const { properties: matchKeys } = policyKeys.matchConstraints as { properties: Record<string, JsonSchema> };
/** No request is judged, so a rule needs no operations. */
const rules = listOf(having({ apiGroups: texts, apiVersions: texts, resources: texts }, { resourceNames: texts }));

export const DELETING = documentWith(
  {
    ...scheduleKeys,
    matchConstraints: mapping({ ...matchKeys, resourceRules: rules, excludeResourceRules: rules }, ['resourceRules']),
    conditions: policyKeys.matchConditions,
    variables: policyKeys.matchConditions,
    evaluation: anyMapping,
  },
  ['schedule', 'matchConstraints'],
);

export const TTL_POLICY = documentWith({ kinds: listOf(text, filled) }, ['kinds']);

const UNKNOWN_KIND = 'the kind that this deletes must be known at build time';
const NAME_THE_KIND = 'name it with no wildcard or subresource, and put any CustomResourceDefinition under policies/';

interface Parts {
  types: readonly ResourceType[];
  /** All of `types` unless given. */
  match?: Match;
  needs?: readonly Partial<Needs>[];
  label?: string;
  make: RunTimeName;
  load?: Emit;
}

function policyOf(source: Written<object>, parts: Parts, { diagnostics }: DocumentContext): CatalogPolicy {
  const { kind, metadata, spec } = source.value;
  const { types, needs = [], label, make, load } = parts;
  const schedule = spec.schedule === undefined ? undefined : parseCron(spec.schedule);
  if (spec.schedule !== undefined && !schedule)
    diagnostics.error(
      source.at('spec', 'schedule'),
      'this is no schedule',
      'write five cron fields in UTC, as in "*/5 * * * *"',
    );
  const unique = [...new Map(types.map((type) => [`${groupOf(type.apiVersion)} ${type.kind}`, type])).values()];
  const all = combineNeeds([...needs, { reads: [NAMESPACE_OBJECT] }]);
  if (all.calls) diagnostics.error(source.at('metadata', 'name'), 'a cleanup cannot ask a registry');
  const traits: Omit<Cleanup, 'selects'> = {
    phase: 'cleanup',
    name: metadata.name,
    binding: kind,
    home: homeOf(source.value),
    match: parts.match ?? { rules: unique.map(ruleFor) },
    reads: all.reads,
    writes: unique.map((type) => ({ ...type, effect: 'delete' })),
    label,
    schedule,
    propagationPolicy: spec.deletionPropagationPolicy,
  };
  const emit = emitCall(make, traits, ...(load ? [load] : []));
  return catalogPolicyOf(source, true, [
    { traits: { ...traits, paramsSchema: NO_PARAM_KIND }, native: 'it runs between requests', emit },
  ]);
}

function ruleFor(type: ResourceType): Rule {
  return { apiGroups: [groupOf(type.apiVersion)], apiVersions: ['*'], resources: [pluralOf(type)], operations: ['*'] };
}

/** The right to delete is granted at build time, and for no more than the policy names. */
function typesNamed(written: string, at: Source, { kinds, diagnostics }: DocumentContext): ResourceType[] {
  const { group, version, kind, subresource } = parseKind(written);
  const fits = (pattern: string, value: string | undefined): boolean => pattern === '*' || pattern === value;
  const known = kinds.filter(
    (each) =>
      each.kind === kind &&
      !each.resource.includes('/') &&
      fits(group, each.group) &&
      fits(version, each.apiVersion.split('/').at(-1)),
  );
  if (!subresource && known.length > 0) return known.map(typeOnly);
  if (!subresource && ![group, version, kind].some(hasWildcard)) return [{ apiVersion: `${group}/${version}`, kind }];
  diagnostics.error(at.at(), UNKNOWN_KIND, NAME_THE_KIND);
  return [];
}

export function loadCleanupPolicies(
  sources: readonly Written<{ match: ResourceFilters; exclude?: ResourceFilters }>[],
  context: RulesContext,
): CatalogPolicy[] {
  return sources.map((source) => {
    const spec = source.child<(typeof source.value)['spec']>('spec');
    const compiler: RuleCompiler = { ...context, home: homeOf(source.value), needs: [] };
    const written = filtersIn(spec.value.match).flatMap(({ resources }) => resources?.kinds ?? []);
    const types = written.flatMap((kind) => typesNamed(kind, spec.child('match'), context));
    if (written.length === 0)
      context.diagnostics.error(spec.at('match'), 'this match names no kind', 'add resources.kinds');
    const match = compileFilters(spec.child('match'), context);
    const exclude = spec.value.exclude && compileFilters(spec.child('exclude'), context);
    for (const filter of [match, exclude].flatMap(listOfFilters)) {
      // Kyverno pays no heed to these here.
      delete filter.operations;
      if (filter.subjects ?? filter.roles ?? filter.clusterRoles)
        context.diagnostics.error(spec.at(), 'a cleanup has no user', 'remove its subjects and roles');
    }
    const fields = {
      match,
      exclude,
      ...compileScope(spec, compiler),
      conditions: compileConditions(spec.child('conditions'), context),
    };
    const load = emitLoader(emitRecord(fields));
    return policyOf(source, { types, needs: compiler.needs, make: 'generation/cleanup.cleanupPolicy', load }, context);
  });
}

export function loadDeletingPolicies(
  sources: readonly Written<CelPolicySpec & { conditions?: PolicySpec['matchConditions'] }>[],
  context: CelContext,
): CatalogPolicy[] {
  return sources.map((source) => {
    const spec = source.child<(typeof source.value)['spec']>('spec');
    const emitConditions: Emit = (module) => emitList(compiled)(module);
    const fields = { conditions: emitConditions };
    const logic = compileCelLogic(source.value, spec, context, { fields, mayCheckNothing: true });
    const compiled: Emit[] = (spec.value.conditions ?? []).map(({ expression }, i) => {
      const program = logic.expression(spec.child('conditions', i, 'expression'), ['bool']);
      return emitRecord({ place: `conditions[${i}]`, text: expression, program });
    });
    const written = matchOfResources(spec.value.matchConstraints);
    const always = (list: readonly Rule[] = []): Rule[] => list.map((rule) => ({ ...rule, operations: ['*'] }));
    const match = { ...written, rules: always(written.rules), excludeRules: always(written.excludeRules) };
    const types = typesOf(match.rules, context);
    if (match.rules.some(({ resources }) => resources.some((name) => !types.some(({ resource }) => resource === name))))
      context.diagnostics.error(spec.at('matchConstraints'), UNKNOWN_KIND, NAME_THE_KIND);
    const needs = [{ reads: logic.reads }, ...logic.needs];
    return policyOf(
      source,
      { types, match, needs, make: 'generation/cleanup.deletingPolicy', load: logic.emit },
      context,
    );
  });
}

export function loadTtlPolicies(
  sources: readonly Written<{ kinds: string[] }>[],
  context: DocumentContext,
): CatalogPolicy[] {
  return sources.map((source) => {
    const types = source.value.spec.kinds.flatMap((kind, i) =>
      typesNamed(kind, source.child('spec', 'kinds', i), context),
    );
    return policyOf(source, { types, label: TTL_LABEL, make: 'generation/cleanup.ttlPolicy' }, context);
  });
}
