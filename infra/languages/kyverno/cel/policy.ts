// ValidatingPolicy and MutatingPolicy: the form of a native policy, with no binding and with Kyverno's behaviour.

import { stringifyJson } from '../../../../lib/json/json.ts';
import { WORKLOADS } from '../../../../lib/kubernetes/pod-spec.ts';
import type { Rule } from '../../../../lib/kubernetes/rule.ts';
import type { Match } from '../../../../lib/policy/match.ts';
import { combineNeeds } from '../../../../lib/policy/needs.ts';
import { workloadRules } from '../../../../lib/policy/workloads.ts';
import { type Emit, emitData } from '../../../codegen/module-writer.ts';
import { Diagnostics } from '../../../input/diagnostics.ts';
import { type Source, sourceOf } from '../../../input/source.ts';
import type { CatalogPolicy, NativeForm, PolicyInstance } from '../../language.ts';
import { matchOfResources, strongestAction } from '../../native/bindings.ts';
import { catalogPolicyOf, emitTraits, NO_PARAM_KIND } from '../../native/catalog.ts';
import { emitSchemas, mutatedBy, warnOfUnknownSchemas } from '../../native/schemas.ts';
import { homeOf } from '../common/policy.ts';
import { emitCall } from '../common/run-time.ts';
import { withTexts } from '../rules/autogen.ts';
import { warnOfWildcards } from '../rules/matching.ts';
import { type CelPolicySpec, runsAtAdmission } from './documents.ts';
import { type CelContext, exceptionsOf } from './exceptions.ts';
import { type CelPolicy, compileCelLogic } from './logic.ts';
import { checkEvaluationMode, confined, controllersOf } from './matching.ts';

export function loadCelPolicies(sources: readonly CelPolicy[], context: CelContext): CatalogPolicy[] {
  const schemas = emitSchemas(
    sources.flatMap(({ value }) => mutatedBy(value.spec)),
    context.kinds,
  );
  return sources.map((source) =>
    catalogPolicyOf(source, runsAtAdmission(source.value.spec), instancesOf(source, schemas, context)),
  );
}

function instancesOf(source: CelPolicy, schemas: Emit, context: CelContext): PolicyInstance[] {
  const { diagnostics } = context;
  const spec = source.child<CelPolicySpec>('spec');
  const { matchConstraints, mutations, reinvocationPolicy = 'Never' } = spec.value;
  checkEvaluationMode(spec, diagnostics);
  warnOfUnknownSchemas(spec, context);
  const written = matchOfResources(matchConstraints);
  const controllers = controllersOf(spec, written, diagnostics);
  const match = confined(written, source.value);
  if (!homeOf(source.value)) warnOfWildcards(match.rules, spec.at('matchConstraints'), diagnostics);
  const rulesFor = (resources: readonly string[]): Rule[] => workloadRules(match.rules[0]?.operations ?? [], resources);
  const common = {
    enforcement: strongestAction(spec.value.validationActions),
    native:
      exceptionsOf(source.value, context.celExceptions).length > 0
        ? 'a PolicyException names it'
        : nativeFormOf(spec.value, controllers),
  };

  if (mutations) {
    const all = { ...match, rules: [...match.rules, ...rulesFor(controllers)] };
    const { traits, args } = compile(source, spec, all, { reinvocation: reinvocationPolicy }, schemas, context);
    return [
      {
        ...common,
        traits,
        emit: emitCall('cel/mutating.celMutatingPolicy', ...args, emitData(controllers.length > 0)),
      },
    ];
  }
  const validation = (
    own: Source<CelPolicySpec>,
    where: Match,
    more: object,
    reporting: Diagnostics,
  ): PolicyInstance => {
    const { traits, args } = compile(source, own, where, more, schemas, { ...context, diagnostics: reporting });
    return { ...common, traits, autogen: own !== spec, emit: emitCall('cel/validating.celValidatingPolicy', ...args) };
  };
  const workloads = WORKLOADS.filter(({ resource }) => controllers.includes(resource));
  const copies = [...new Set(workloads.map(({ templatePath }) => templatePath))].map((path) => {
    const rules = rulesFor(
      workloads.filter(({ templatePath }) => templatePath === path).map(({ resource }) => resource),
    );
    // A copy has no faults of its own.
    return validation(
      sourceOf(forTemplate(spec.value, path), () => spec.at()),
      { ...match, rules },
      { judgesTemplates: true },
      new Diagnostics(),
    );
  });
  return [validation(spec, match, controllers.length > 0 ? { controllers } : {}, diagnostics), ...copies];
}

/** Kyverno rewrites the text. A template has no name, so a message keeps the workload's. */
function forTemplate(spec: CelPolicySpec, path: string): CelPolicySpec {
  const rewrite = (pattern: RegExp) => (text: string) => text.replace(pattern, `$1${path}.$2`);
  const copy = withTexts(spec, rewrite(/((?:object|oldObject)\.)(spec|metadata)(?!\.namespace\b)/g)) as CelPolicySpec;
  const inMessage = rewrite(/((?:object|oldObject)\.)(spec|metadata)(?!\.name(space)?\b)/g);
  const validations = copy.validations?.map((validation, i) => {
    const { message, messageExpression } = spec.validations?.[i] ?? {};
    return { ...validation, message, messageExpression: messageExpression && inMessage(messageExpression) };
  });
  return { ...copy, validations };
}

/** `args` are the run time's traits, and the function that gives its Logic. */
function compile(
  policy: CelPolicy,
  spec: Source<CelPolicySpec>,
  match: Match,
  more: object,
  schemas: Emit,
  context: CelContext,
): { traits: PolicyInstance['traits']; args: Emit[] } {
  const fields = { ignoresCleanup: emitData(!stringifyJson(spec.value).includes('DELETE')) };
  const logic = compileCelLogic(policy.value, spec, context, { schemas, fields });
  const { mutations, failurePolicy = 'Fail' } = spec.value;
  const traits = {
    phase: mutations ? ('mutate' as const) : ('validate' as const),
    match,
    ...combineNeeds([{ reads: logic.reads }, ...logic.needs]),
  };
  return {
    traits: { ...traits, paramsSchema: NO_PARAM_KIND },
    args: [emitTraits({ ...traits, failurePolicy, ...more }, policy.value.metadata.name), logic.emit],
  };
}

function nativeFormOf(spec: CelPolicySpec, controllers: readonly string[]): NativeForm {
  // Kyverno takes names that the API server does not.
  const matchConditions = spec.matchConditions?.map(({ expression }, i) => ({
    name: `condition-${i + 1}`,
    expression,
  }));
  return { spec: { ...spec, matchConditions }, controllers, conditionsSeeNamespace: true };
}
