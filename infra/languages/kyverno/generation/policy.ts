// GeneratingPolicy, and what a MutatingPolicy does to existing objects.

import { stringifyJson } from '../../../../lib/json/json.ts';
import type { ResourceType } from '../../../../lib/kubernetes/resources.ts';
import { listed, type Rule } from '../../../../lib/kubernetes/rule.ts';
import type { WriteNeed } from '../../../../lib/policy/needs.ts';
import type { JsonSchema } from '../../../../lib/policy/policy.ts';
import { digest } from '../../../../lib/support/digest.ts';
import { type Emit, emitList, emitRecord } from '../../../codegen/module-writer.ts';
import { each } from '../../../codegen/run-time.ts';
import { checkSchema } from '../../../input/schema.ts';
import { anyMapping, anyText, filled, flag, listOf, mapping, text } from '../../../input/schema-parts.ts';
import { type Source, sourceOf } from '../../../input/source.ts';
import type { PolicySpec } from '../../../kubernetes/admission-policy.ts';
import type { Environment } from '../../cel/environment.ts';
import { defineLibrary } from '../../cel/library.ts';
import { parse } from '../../cel/parse.ts';
import { CompileError, type Expr } from '../../cel/syntax.ts';
import type { CatalogPolicy, PolicyInstance } from '../../language.ts';
import { matchOfResources } from '../../native/bindings.ts';
import { catalogPolicyOf } from '../../native/catalog.ts';
import { auditAnnotations, documentWith, policyKeys } from '../../native/documents.ts';
import { NAMESPACE_OBJECT } from '../../native/logic.ts';
import { emitSchemas } from '../../native/schemas.ts';
import { handleOf } from '../cel/dialect.ts';
import { type CelPolicySpec, runsAtAdmission, toggle } from '../cel/documents.ts';
import { type CelContext, exceptionsOf } from '../cel/exceptions.ts';
import { type CelLogic, type CelPolicy, compileCelLogic, confined } from '../cel/logic.ts';
import { loadCelPolicies } from '../cel/policy.ts';
import type { RunTimeName } from '../common/index.ts';
import { homeOf, typeOnly } from '../common/index.ts';
import { checkStoredTrigger, generationInstance, pathsReadBy, readsUser } from './rule.ts';
import { templateExpression, type YamlTemplate } from './templates.ts';
import { kindsGivenBy } from './written-kinds.ts';

type Toggles = 'synchronize' | 'generateExisting' | 'orphanDownstreamOnPolicyDelete';

interface BackgroundSpec extends CelPolicySpec {
  generate?: { expression?: string; template?: YamlTemplate }[];
  targetMatchConstraints?: Partial<PolicySpec['matchConstraints']> & { expression?: string };
  targetMatchConditions?: PolicySpec['matchConditions'];
  evaluation?: CelPolicySpec['evaluation'] &
    Partial<Record<Toggles, { enabled?: boolean }>> & { skipBackgroundRequests?: boolean };
}

type Background = CelPolicy<BackgroundSpec>;

const template = mapping({ value: text, interpolate: { enum: ['cel', 'none'] } }, ['value']);
export const GENERATING = documentWith(
  {
    ...policyKeys,
    auditAnnotations,
    variables: policyKeys.matchConditions,
    webhookConfiguration: anyMapping,
    useServerSideApply: flag,
    evaluation: mapping({
      admission: toggle,
      synchronize: toggle,
      generateExisting: toggle,
      orphanDownstreamOnPolicyDelete: toggle,
      skipBackgroundRequests: flag,
      useServerSideApply: flag,
    }),
    generate: listOf({ ...mapping({ expression: text, template }), minProperties: 1, maxProperties: 1 }, filled),
  },
  ['matchConstraints', 'generate'],
);

const GENERATOR = defineLibrary('lib/languages/kyverno', {
  'generation/policy': each('Apply apply', (name) => [
    `kyverno.generator_library ${name}(string, list(dyn)): bool = apply`,
    `kyverno.generator_library ${name}(list(dyn)): bool = apply`,
  ]),
});

const operationsOf = ({ matchConstraints }: BackgroundSpec): string[] =>
  (matchConstraints.resourceRules ?? []).flatMap(({ operations }) => operations);

export function typesOf(
  rules: readonly Pick<Rule, 'apiGroups' | 'apiVersions' | 'resources'>[],
  { kinds }: CelContext,
): ResourceType[] {
  const named = kinds.filter(({ apiVersion, group, resource }) =>
    rules.some(
      (rule) =>
        listed(rule.apiGroups, group) &&
        listed(rule.apiVersions, apiVersion.split('/').at(-1) as string) &&
        rule.resources.includes(resource) &&
        !resource.includes('/'),
    ),
  );
  return [...new Map(named.map((each) => [`${each.group} ${each.kind}`, typeOnly(each)])).values()];
}

/** Compiles a policy's Logic, and then the expressions that only its kind has, into further fields of that. */
class BackgroundCompiler {
  readonly logic: CelLogic;
  readonly #source: Background;
  readonly #context: CelContext;

  constructor(source: Background, context: CelContext, mutated: readonly Rule[], fields: Record<string, Emit>) {
    const spec = source.child<BackgroundSpec>('spec');
    const schemas = emitSchemas(mutated, context.kinds);
    const needs = [{ reads: [NAMESPACE_OBJECT] }];
    this.#source = source;
    this.#context = context;
    this.logic = compileCelLogic(source.value, spec, context, { schemas, needs, fields, mayCheckNothing: true });
    checkStoredTrigger(stringifyJson(spec.value), source.at('metadata', 'name'), context.diagnostics);
  }

  expression(text: Source<string>, place: string, extend?: (environment: Environment) => Environment): Emit {
    const program = this.logic.expression(text, [], extend);
    return emitRecord({ place, text: text.value, program });
  }

  /** Notes that the policy writes the objects which `expr` gives. Throws a CompileError. */
  writes(expr: Expr, at: number, effect: WriteNeed['effect']): void {
    const { variables = [], matchConstraints } = this.#source.value.spec;
    const triggers = typesOf(matchConstraints.resourceRules ?? [], this.#context);
    const types = kindsGivenBy(expr, at, { variables, kinds: this.#context.kinds, triggers });
    this.logic.needs.push({ writes: types.map((type) => ({ ...type, effect })) });
  }

  instance(
    make: RunTimeName,
    manner: Omit<Parameters<typeof generationInstance>[0], 'name' | 'match'>,
  ): PolicyInstance {
    const { metadata, spec } = this.#source.value;
    const match = confined(matchOfResources(spec.matchConstraints), this.#source.value);
    const chains = spec.evaluation?.skipBackgroundRequests === false;
    const { generate, targetMatchConstraints } = spec;
    // With no targets a mutation has only its trigger to patch, and what is kept in step goes with its trigger.
    const awaits =
      (generate ?? targetMatchConstraints) && manner.repeats !== 'always' && operationsOf(spec).includes('DELETE');
    const deletions = awaits
      ? pathsReadBy(
          stringifyJson([
            spec,
            exceptionsOf(this.#source.value, this.#context.celExceptions).map(({ source }) => source.value.spec),
          ]),
        )
      : undefined;
    const needsCreator = readsUser(stringifyJson(spec)) || undefined;
    const traits = {
      ...manner,
      name: metadata.name,
      home: homeOf(this.#source.value),
      match,
      chains,
      deletions,
      needsCreator,
    };
    return generationInstance(traits, this.logic.needs, make, this.logic.emit);
  }
}

export function loadGeneratingPolicies(sources: readonly Background[], context: CelContext): CatalogPolicy[] {
  return sources.map((source) => {
    const { generate = [], evaluation = {} } = source.value.spec;
    const synchronize =
      evaluation.synchronize?.enabled && operationsOf(source.value.spec).some((each) => each !== 'DELETE');
    const compiler: BackgroundCompiler = new BackgroundCompiler(source, context, [], {
      generations: (module) => emitList(generations)(module),
    });
    const withGenerator = (environment: Environment): Environment => ({
      ...environment,
      variables: new Map(environment.variables).set('generator', handleOf('generator')),
      libraries: [...(environment.libraries ?? []), GENERATOR],
      onCall(overload, args, at) {
        if (!GENERATOR().get(overload.name)?.includes(overload)) return environment.onCall?.(overload, args, at);
        compiler.writes(args.at(-1) as Expr, at, synchronize ? 'own' : 'create');
      },
    });
    const generations = generate.map(({ template }, i) => {
      const entry = source.child('spec', 'generate', i);
      const text = template
        ? sourceOf(templateExpression(entry.child('template'), context.diagnostics), () => entry.at('template'))
        : entry.child<string>('expression');
      return compiler.expression(text, `generate[${i}]`, withGenerator);
    });
    const instance = compiler.instance('generation/policy.celGeneratingPolicy', {
      repeats: synchronize ? 'always' : 'once',
      existing: Boolean(evaluation.generateExisting?.enabled),
      orphans: evaluation.orphanDownstreamOnPolicyDelete?.enabled,
    });
    return catalogPolicyOf(source, runsAtAdmission(source.value.spec) || instance.traits.existing === true, [instance]);
  });
}

const { properties: matchKeys } = policyKeys.matchConstraints as { properties: Record<string, JsonSchema> };
const TARGETS = mapping({ ...matchKeys, expression: anyText });

/** A MutatingPolicy with targets leaves its trigger alone. With `mutateExisting` and none, it does both. */
export function loadWithExisting(sources: readonly Background[], context: CelContext): CatalogPolicy[] {
  return loadCelPolicies(sources, context).map((policy, i) => {
    const source = sources[i] as Background;
    const { mutations, evaluation, targetMatchConstraints: targets } = source.value.spec;
    const hasTargets = Boolean(targets?.resourceRules?.length || targets?.expression);
    const existing = Boolean(evaluation?.mutateExisting?.enabled);
    if (!mutations || !(hasTargets || existing)) return policy;
    if (hasTargets && !checkSchema(source.child('spec', 'targetMatchConstraints'), TARGETS, context.diagnostics))
      return policy;
    const admitting = policy.inForceUnlisted && !hasTargets ? policy.instances : [];
    const instances = [...admitting, patchingInstance(source, hasTargets, existing, context)];
    return { ...policy, inForceUnlisted: policy.inForceUnlisted || existing, instances };
  });
}

function patchingInstance(
  source: Background,
  hasTargets: boolean,
  existing: boolean,
  context: CelContext,
): PolicyInstance {
  const spec = source.child<BackgroundSpec>('spec');
  const { matchConstraints, targetMatchConstraints = {}, targetMatchConditions = [] } = spec.value;
  const constraints = hasTargets ? targetMatchConstraints : matchConstraints;
  const { expression } = targetMatchConstraints;
  // A target is changed by no request of its own.
  const rules = (constraints.resourceRules ?? []).map((rule): Rule => ({ ...rule, operations: ['*'] }));
  const types = typesOf(rules, context);
  const compiler: BackgroundCompiler = new BackgroundCompiler(source, context, rules, {
    targets: (module) => (hasTargets ? targets(module) : 'undefined'),
  });
  const targets = emitRecord({
    types,
    match: { ...matchOfResources(constraints as typeof matchConstraints), rules },
    conditions: emitList(
      targetMatchConditions.map((_, i) =>
        compiler.expression(spec.child('targetMatchConditions', i, 'expression'), `targetMatchConditions[${i}]`),
      ),
    ),
    expression: expression
      ? compiler.expression(spec.child('targetMatchConstraints', 'expression'), 'targetMatchConstraints')
      : undefined,
  });
  const at = spec.at(hasTargets ? 'targetMatchConstraints' : 'matchConstraints');
  compiler.logic.needs.push({
    writes: types.map((type) => ({ ...type, effect: 'patch' })),
    reads: hasTargets ? types.map((type) => ({ ...type, verbs: ['list'] })) : [],
  });
  const unknown = rules
    .flatMap(({ resources }) => resources)
    .find((name) => !types.some(({ resource }) => resource === name));
  if (unknown) {
    const help =
      'name each resource, with no wildcard or subresource, and put any CustomResourceDefinition under policies/';
    context.diagnostics.error(at, `the kind of "${unknown}", which this patches, must be known at build time`, help);
  }
  try {
    if (expression && types.length === 0) compiler.writes(parse(expression), 0, 'patch');
  } catch (error) {
    if (!(error instanceof CompileError)) throw error;
    context.diagnostics.error(at, error.message, error.help);
  }
  const followsEdits =
    hasTargets && matchConstraints.resourceRules?.some(({ operations }) => listed(operations, 'UPDATE'));
  return compiler.instance('generation/policy.celPatchingPolicy', {
    binding: 'existing',
    existing,
    repeats: followsEdits ? 'onChange' : 'once',
    revision: existing ? digest(stringifyJson(spec.value), 8) : undefined,
  });
}
