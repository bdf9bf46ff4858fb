// ClusterPolicy and Policy. Each rule becomes instances: one for each cell of namespaces and failure action.

import { stringifyJson } from '../../../lib/json/json.ts';
import type { Rule } from '../../../lib/kubernetes/rule.ts';
import { allOfSelectors, type LabelSelector } from '../../../lib/kubernetes/selector.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { startMeter } from '../../../lib/languages/jmespath/meter.ts';
import { matchesAny } from '../../../lib/languages/jmespath/wildcard.ts';
import type { Selected } from '../../../lib/languages/kyverno/rules/matching.ts';
import type { ActionChoice } from '../../../lib/languages/kyverno/rules/validating.ts';
import { combineNeeds, type Needs } from '../../../lib/policy/needs.ts';
import type { Reinvocation } from '../../../lib/policy/policy.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { emitList, emitRecord } from '../../codegen/module-writer.ts';
import { Diagnostics } from '../../input/diagnostics.ts';
import { type Source, sourceOf } from '../../input/source.ts';
import type { CatalogPolicy, DocumentContext, PolicyInstance } from '../language.ts';
import { catalogPolicyOf, emitTraits, NO_PARAM_KIND } from '../native/catalog.ts';
import { NAMESPACE_OBJECT } from '../native/logic.ts';
import type { CelContext } from './cel/exceptions.ts';
import { isForDeletions } from './common/deletion.ts';
import { emitCall, homeOf, homeSelector, keyOf } from './common/index.ts';
import { generateRule, generationsOf, targetsRule } from './generation/rule.ts';
import { verifyImagesRule } from './images/rule.ts';
import { rulesPrefilter } from './prefilter/rule.ts';
import { controllersFor, generatedRules, hasJsonPatch } from './rules/autogen.ts';
import { compileMatchConditions } from './rules/cel.ts';
import { type CompiledRule, emitRules, type RuleCompiler, type RuleType } from './rules/compiler.ts';
import { compileScope } from './rules/context-entries.ts';
import type { ActionOverride, RuleSpec, RulesPolicy, RulesSpec } from './rules/documents.ts';
import type { RuleException } from './rules/exceptions.ts';
import { compileFilters, inScope, listOfFilters, ROLE_NEEDS, rulesFor, warnOfWildcards } from './rules/matching.ts';
import { mutateRule } from './rules/mutate.ts';
import { canMatch, cutCells, reachable } from './rules/namespace-cells.ts';
import { validateRule } from './rules/validate.ts';

/** A policy's surroundings, with the project's exceptions of both groups. */
export interface PolicyContext extends CelContext {
  exceptions: readonly RuleException[];
  used: Set<KubernetesObject>;
}

const RULE_TYPES: readonly RuleType[] = [validateRule, mutateRule, verifyImagesRule, generateRule, targetsRule];

/** The policy's rules, each followed by its autogen copies. */
export function rulesWithCopies(source: RulesPolicy): Source<RuleSpec>[][] {
  const { metadata, spec } = source.value;
  const controllers = controllersFor(spec.rules, (metadata as KubernetesObject['metadata']).annotations);
  return spec.rules.flatMap((rule, i) => {
    // Older releases of Kyverno wrote their copies into the policy.
    if (controllers.length > 0 && rule.name.startsWith('autogen-')) return [];
    const own = source.child<RuleSpec>('spec', 'rules', i);
    return [[own, ...generatedRules(rule, controllers).map((copy) => sourceOf(copy, () => own.at()))]];
  });
}

export function loadRulesPolicy(source: RulesPolicy, context: PolicyContext): CatalogPolicy {
  const { spec } = source.value;
  for (const [i, { name }] of spec.rules.entries()) {
    if (spec.rules.findIndex((other) => other.name === name) < i) {
      context.diagnostics.error(source.at('spec', 'rules', i, 'name'), `another rule is named "${name}"`);
    }
  }
  const rules = rulesWithCopies(source).flatMap((family) =>
    family.flatMap((rule, i) => {
      // A copy has no faults of its own.
      const diagnostics = i === 0 ? context.diagnostics : new Diagnostics();
      return compileRule(rule, family[0]?.value.name as string, source, { ...context, diagnostics });
    }),
  );
  const groups = new Map<unknown, CompiledRule[]>();
  for (const rule of rules) {
    remembered(
      groups,
      spec.applyRules === 'One' ? `${rule.phase} ${rule.autogen}` : rule,
      (): CompiledRule[] => [],
    ).push(rule);
  }
  const instances = [...groups.values()].flatMap((group) => instancesOf(group, source, context));
  return catalogPolicyOf(source, spec.admission !== false, instances);
}

function compileRule(
  rule: Source<RuleSpec>,
  name: string,
  policy: RulesPolicy,
  context: PolicyContext,
): CompiledRule[] {
  const { diagnostics, kinds } = context;
  const compiler: RuleCompiler = { ...context, home: homeOf(policy.value), needs: [] };
  const reported = diagnostics.all.length;
  const bodies = RULE_TYPES.flatMap((type) => type(rule, compiler));
  if (bodies.length === 0 && diagnostics.all.length === reported && !rule.value.generate && !rule.value.mutate) {
    diagnostics.error(rule.at(), 'this rule does nothing', 'add validate or mutate');
  }
  const match = compileFilters(rule.child('match'), context);
  const exclude = rule.value.exclude && compileFilters(rule.child('exclude'), context);
  if (!listOfFilters(match).some((filter) => filter.kinds))
    diagnostics.error(rule.at('match'), 'this match names no kind', 'add resources.kinds');
  const exceptions = exceptionsFor(rule.value.name, policy, context.exceptions);
  const filters = [match, exclude, ...exceptions.map((exception) => exception.match)].flatMap(listOfFilters);
  const text = stringifyJson([rule.value, exceptions.map(({ source }) => source.value.spec)]);
  const usesRoles = /request\.(roles|clusterRoles)\b/.test(text);
  const readsRoles = usesRoles || filters.some(({ roles, clusterRoles }) => roles ?? clusterRoles);
  if (readsRoles) compiler.needs.push(ROLE_NEEDS);
  const autogen = rule.value.name !== name;
  const { validate } = rule.value;
  const shared = {
    ...compileScope(rule, compiler),
    exceptions:
      exceptions.length > 0 ? emitList(exceptions.map(({ emit }) => emit(Boolean(validate?.podSecurity)))) : undefined,
  };

  return bodies.map(({ phase, emit, operations, allowsExisting, failureAction, calls, order }) => {
    const requests = rulesFor(match, operations, kinds);
    if (!compiler.home) warnOfWildcards(requests, rule.at('match'), diagnostics);
    const actions =
      phase === 'validate'
        ? actionsOf(failureAction ? { ...rule.value, validate: { failureAction } } : rule.value, policy.value.spec)
        : [{ enforce: true }];
    const isEnforcedItself = isEnforce(validate?.failureAction ?? policy.value.spec.validationFailureAction);
    // Kyverno makes no allowance where only an override enforces the rule.
    const allowsExistingUnder = (enforce: boolean): boolean | undefined =>
      allowsExisting && validate?.allowExistingViolations !== false && (isEnforcedItself || !enforce);
    const settings = (enforce: boolean): object =>
      phase === 'mutate'
        ? { touchesManagedFields: text.includes('managedFields') }
        : {
            actions,
            allowsExisting: allowsExistingUnder(enforce),
            ignoresCleanup: !isForDeletions(rule.value),
          };
    return {
      name,
      phase,
      autogen,
      match,
      exclude,
      requests,
      actions,
      order,
      needs: [...compiler.needs, { calls }],
      spec: rule.value,
      exceptions: exceptions.map((exception) => exception.match),
      usesRoles: readsRoles,
      allowsExisting: actions.every(({ enforce }) => allowsExistingUnder(enforce)),
      selectors: [...filters, ...actions].flatMap(({ namespaceSelector }) => namespaceSelector ?? []),
      emit: (enforce) => (module) => {
        const data = module.data({ name, match, exclude, usesRoles, autogen, ...settings(enforce) });
        return `Object.assign(${data},${emitRecord({ ...shared, body: emit })(module)})`;
      },
    };
  });
}

export function namesRule(patterns: readonly string[], rule: string): boolean {
  startMeter();
  return matchesAny(patterns, rule);
}

function exceptionsFor(rule: string, policy: RulesPolicy, all: readonly RuleException[]): RuleException[] {
  return all.filter(({ source }) =>
    source.value.spec.exceptions.some(
      ({ policyName, ruleNames }) => policyName === keyOf(policy.value) && namesRule(ruleNames, rule),
    ),
  );
}

function isEnforce(action: string | undefined): boolean {
  return action?.toLowerCase() === 'enforce';
}

/** The first that holds decides. */
function actionsOf({ validate }: RuleSpec, spec: RulesSpec): ActionChoice[] {
  const overrides: ActionOverride[] = [
    ...(validate?.failureActionOverrides ?? []),
    ...(validate?.failureAction ? [] : (spec.validationFailureActionOverrides ?? [])),
    { action: validate?.failureAction ?? spec.validationFailureAction ?? 'Audit' },
  ];
  return overrides.map(({ action, namespaces, namespaceSelector }) => ({
    enforce: isEnforce(action),
    namespaces: namespaces?.length ? namespaces : undefined,
    namespaceSelector,
  }));
}

/** Where one instance applies. */
interface Place {
  rules: Rule[];
  namespaceSelector?: LabelSelector;
  selected: Selected;
  needs?: Partial<Needs>;
}

function placesOf(group: readonly CompiledRule[], home: string | undefined, { kinds }: DocumentContext): Place[] {
  const requests = group.flatMap((rule) => rule.requests);
  const selectors = group.flatMap((rule) => rule.selectors);
  const own = homeSelector(home);
  const namespaced = inScope(requests, 'Namespaced', kinds);
  const cells =
    selectors.length > 0 && cutCells(selectors, (selected) => group.some((rule) => canMatch(rule, selected)));
  if (!cells) {
    const needs =
      cells === undefined ? { reads: [{ ...NAMESPACE_OBJECT, purpose: 'its namespace selectors' }] } : undefined;
    return [{ rules: home ? namespaced : requests, namespaceSelector: allOfSelectors(own), selected: {}, needs }];
  }
  // The API server would send an object that has no namespace to every cell.
  const rest = home ? [] : inScope(requests, 'Cluster', kinds);
  return [
    ...cells.map(({ requirements, selected }) => ({
      rules: namespaced,
      namespaceSelector: allOfSelectors(own, { matchExpressions: requirements }),
      selected,
    })),
    { rules: rest, selected: {} },
  ];
}

function instancesOf(group: readonly CompiledRule[], policy: RulesPolicy, context: PolicyContext): PolicyInstance[] {
  const { kind, metadata, spec } = policy.value;
  const { phase, autogen, name: firstName } = group[0] as CompiledRule;
  const compiler: RuleCompiler = { ...context, home: homeOf(policy.value), needs: group.flatMap(({ needs }) => needs) };
  if (phase === 'generate') return generationsOf(group, policy, compiler);
  const admits = compileMatchConditions(policy.child('spec', 'webhookConfiguration', 'matchConditions'), compiler);
  const failurePolicy = spec.webhookConfiguration?.failurePolicy ?? spec.failurePolicy ?? 'Fail';
  const binding = group.every(({ name }) => name === firstName) ? firstName : undefined;
  const hasParams = spec.rules.some(({ validate }) => validate?.cel?.paramKind);
  // Kyverno's webhook is called again after another one's change, but runs each rule once in a call. Here that other
  // may be an entry of our own, so a JSON patch, which would append twice, does not ask for it.
  const isRepeatable = !spec.rules.some(
    ({ name, mutate }) => group.some((rule) => rule.name === name) && hasJsonPatch(mutate),
  );
  const reinvocation: Reinvocation = isRepeatable ? 'NextCall' : 'Never';
  const make = phase === 'mutate' ? 'rules/mutating.mutatingRule' : 'rules/validating.validatingRule';
  const own = phase === 'mutate' ? { reinvocation } : autogen && { judgesTemplates: true };

  return placesOf(group, compiler.home, context).flatMap(({ rules, namespaceSelector, selected, needs = {} }) => {
    const traits = { phase, match: { rules, namespaceSelector }, ...combineNeeds([...compiler.needs, needs]) };
    const actions = new Set(group.flatMap((rule) => reachable(rule.actions, selected)).map(({ enforce }) => enforce));
    return [...(rules.length > 0 ? actions : [])].map((enforce): PolicyInstance => {
      const load = emitRules(group, { selected, namespace: compiler.home, enforce }, admits);
      const shared = emitTraits({ ...traits, failurePolicy, ...own }, metadata.name, binding);
      return {
        traits: { ...traits, paramsSchema: hasParams ? undefined : NO_PARAM_KIND },
        enforcement: enforce ? 'deny' : spec.emitWarning ? 'warn' : 'audit',
        autogen,
        order: group.every(({ order }) => order === 'last') ? 'last' : undefined,
        native: `it is a Kyverno ${kind}`,
        prefilter: rulesPrefilter(group, {
          phase,
          selected,
          matchConditions: spec.webhookConfiguration?.matchConditions,
        }),
        emit: emitCall(make, shared, load),
      };
    });
  });
}
