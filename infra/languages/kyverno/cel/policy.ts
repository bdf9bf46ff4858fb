// ValidatingPolicy and MutatingPolicy: the form of a native policy, with no binding and with Kyverno's behaviour.

import { WORKLOADS } from '../../../../lib/kubernetes/pod-spec.ts';
import type { Rule } from '../../../../lib/kubernetes/rule.ts';
import { combineNeeds } from '../../../../lib/policy/needs.ts';
import { workloadRules } from '../../../../lib/policy/workloads.ts';
import type { Emit } from '../../../codegen/module-writer.ts';
import { Diagnostics } from '../../../input/diagnostics.ts';
import { type Source, sourceOf } from '../../../input/source.ts';
import type { CatalogPolicy, NativeForm, PolicyInstance } from '../../language.ts';
import { matchOfResources, strongestAction } from '../../native/bindings.ts';
import { catalogPolicyOf, emitTraits, NO_PARAM_KIND } from '../../native/catalog.ts';
import { emitSchemas, mutatedBy, warnOfUnknownSchemas } from '../../native/schemas.ts';
import { isForDeletions } from '../common/deletion.ts';
import { emitCall, homeOf } from '../common/index.ts';
import { readingTemplate, withTexts } from '../rules/autogen.ts';
import { warnOfWildcards } from '../rules/matching.ts';
import { type CelPolicySpec, runsAtAdmission } from './documents.ts';
import { type CelContext, exceptionsOf } from './exceptions.ts';
import { type CelPolicy, checkEvaluationMode, compileCelLogic, confined, controllersOf } from './logic.ts';
import { celPrefilter } from './prefilter.ts';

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
  const { matchConstraints, mutations, failurePolicy = 'Fail', reinvocationPolicy = 'Never' } = spec.value;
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

  const instanceOf = (own: Source<CelPolicySpec>, rules: readonly Rule[], more: object): PolicyInstance => {
    const autogen = own !== spec;
    const fields = { ignoresCleanup: !isForDeletions(own.value) };
    // A copy has no faults of its own.
    const reporting = autogen ? { ...context, diagnostics: new Diagnostics() } : context;
    const logic = compileCelLogic(source.value, own, reporting, { schemas, fields });
    const traits = {
      phase: mutations ? ('mutate' as const) : ('validate' as const),
      match: { ...match, rules },
      ...combineNeeds([{ reads: logic.reads }, ...logic.needs]),
    };
    const shared = emitTraits({ ...traits, failurePolicy, ...more }, source.value.metadata.name);
    const emit = mutations
      ? emitCall('cel/mutating.celMutatingPolicy', shared, logic.emit, controllers.length > 0)
      : emitCall('cel/validating.celValidatingPolicy', shared, logic.emit);
    const exceptions = exceptionsOf(source.value, context.celExceptions).map((each) => each.source.value.spec);
    const prefilter = celPrefilter(own.value, exceptions, mutations !== undefined && controllers.length > 0);
    return { ...common, prefilter, traits: { ...traits, paramsSchema: NO_PARAM_KIND }, autogen, emit };
  };
  if (mutations)
    return [instanceOf(spec, [...match.rules, ...rulesFor(controllers)], { reinvocation: reinvocationPolicy })];

  const workloads = WORKLOADS.filter(({ resource }) => controllers.includes(resource));
  const copies = [...new Set(workloads.map(({ templatePath }) => templatePath))].map((path) => {
    const rules = rulesFor(workloads.flatMap(({ templatePath, resource }) => (templatePath === path ? resource : [])));
    const copy = sourceOf(forTemplate(spec.value, path), () => spec.at());
    return instanceOf(copy, rules, { judgesTemplates: true });
  });
  return [instanceOf(spec, match.rules, controllers.length > 0 ? { controllers } : {}), ...copies];
}

/** Kyverno rewrites the text. A template has no name, so a message keeps the workload's. */
function forTemplate(spec: CelPolicySpec, path: string): CelPolicySpec {
  const copy = withTexts(spec, (text) => readingTemplate(text, path)) as CelPolicySpec;
  const inMessage = (text: string): string =>
    text
      .split(/((?:object|oldObject)\.metadata\.name\b)/)
      .map((part, i) => (i % 2 === 0 ? readingTemplate(part, path) : part))
      .join('');
  const validations = copy.validations?.map((validation, i) => {
    const { message, messageExpression } = spec.validations?.[i] ?? {};
    return { ...validation, message, messageExpression: messageExpression && inMessage(messageExpression) };
  });
  return { ...copy, validations };
}

function nativeFormOf(spec: CelPolicySpec, controllers: readonly string[]): NativeForm {
  // Kyverno takes names that the API server does not.
  const matchConditions = spec.matchConditions?.map(({ expression }, i) => ({
    name: `condition-${i + 1}`,
    expression,
  }));
  return { spec: { ...spec, matchConditions }, controllers, conditionsSeeNamespace: true };
}
