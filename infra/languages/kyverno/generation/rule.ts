// A rule's `generate`, and its `mutate` with `targets`. Both run between requests.

import { isRecord, stringifyJson } from '../../../../lib/json/json.ts';
import type { ResourceType } from '../../../../lib/kubernetes/resources.ts';
import type { Rule } from '../../../../lib/kubernetes/rule.ts';
import type { Generation } from '../../../../lib/policy/generation.ts';
import { combineNeeds, type Needs, type WriteNeed } from '../../../../lib/policy/needs.ts';
import { digest } from '../../../../lib/support/digest.ts';
import { type Emit, emitList, emitRecord } from '../../../codegen/module-writer.ts';
import type { Diagnostics, Position } from '../../../input/diagnostics.ts';
import { checkSchema } from '../../../input/schema.ts';
import { anyMapping, anyText, flag, listOf, mapping, text } from '../../../input/schema-parts.ts';
import { type Source, sourceOf } from '../../../input/source.ts';
import type { PolicyInstance } from '../../language.ts';
import { NO_PARAM_KIND } from '../../native/catalog.ts';
import { NAMESPACE_OBJECT } from '../../native/logic.ts';
import { findKind } from '../../native/schemas.ts';
import { emitCall, homeSelector, type RunTimeName, typeOnly } from '../common/index.ts';
import { compileMatchConditions } from '../rules/cel.ts';
import { type CompiledRule, emitRules, type RuleBody, type RuleCompiler } from '../rules/compiler.ts';
import { compileLoop, compileScope } from '../rules/context-entries.ts';
import { type Changes, type Loop, type RuleSpec, type RulesPolicy, scopeKeys } from '../rules/documents.ts';
import { filtersIn, inScope, listOfFilters, parseKind } from '../rules/matching.ts';
import { compileChanges } from '../rules/mutate.ts';
import { compileFields } from '../rules/templates.ts';

interface Pattern {
  apiVersion?: string;
  kind?: string;
  name?: string;
  namespace?: string;
  data?: unknown;
  clone?: { name?: string };
  cloneList?: { kinds?: string[] };
}

interface Generate extends Pattern {
  synchronize?: boolean;
  generateExisting?: boolean;
  orphanDownstreamOnPolicyDelete?: boolean;
  foreach?: (Loop & Pattern)[];
}

type BackgroundRule = RuleSpec & {
  generate?: Generate;
  mutate?: { mutateExistingOnPolicyUpdate?: boolean };
  skipBackgroundRequests?: boolean;
};

const placeKeys = { apiVersion: anyText, kind: anyText, name: anyText, namespace: anyText, uid: anyText };

const patternKeys = {
  ...placeKeys,
  data: {},
  clone: mapping({ namespace: anyText, name: anyText }),
  cloneList: mapping({ namespace: anyText, kinds: listOf(text), selector: anyMapping }),
};
const GENERATE = mapping({
  ...patternKeys,
  synchronize: flag,
  generateExisting: flag,
  orphanDownstreamOnPolicyDelete: flag,
  foreach: listOf(mapping({ ...patternKeys, ...scopeKeys, list: text }, ['list'])),
});
const TARGETS = listOf(mapping({ ...placeKeys, ...scopeKeys, selector: anyMapping }, ['kind']));

/** Only a rule that lists DELETE is triggered by it. What is kept in step with a living trigger goes with it instead. */
function operationsOf({ match, generate }: BackgroundRule): Rule['operations'] {
  const lists = filtersIn(match).map(({ resources }) => resources?.operations ?? []);
  if (lists.every((list) => list.length > 0 && list.every((each) => each === 'DELETE'))) return ['DELETE'];
  return lists.flat().includes('DELETE') && !generate?.synchronize
    ? ['CREATE', 'UPDATE', 'DELETE']
    : ['CREATE', 'UPDATE'];
}

const isKeptInStep = (rule: BackgroundRule): boolean =>
  Boolean(rule.generate?.synchronize) && operationsOf(rule).includes('CREATE');

/** The paths in the trigger that a policy's text reads, as far as two steps. */
export function pathsReadBy(text: string): string[][] {
  const paths = [...text.matchAll(/(?<![\w-])(?:object|oldObject)\b((?:\.\??\w+\b(?!\()){0,2})/g)].map(
    ([, steps = '']) => steps.split(/\.\??/).slice(1),
  );
  const implied = [/\bimages\b/.test(text) && ['spec'], /"annotations"/.test(text) && ['metadata', 'annotations']];
  return [
    ...new Map([...paths, ...implied.filter((path) => path !== false)].map((path) => [String(path), path])).values(),
  ];
}

export function generateRule(rule: Source<RuleSpec>, compiler: RuleCompiler): RuleBody[] {
  const source = rule.child('generate');
  if (Object.keys(source.value ?? {}).length === 0 || !checkSchema<Generate>(source, GENERATE, compiler.diagnostics))
    return [];
  const { foreach = [] } = source.value;
  const effect = isKeptInStep(rule.value as BackgroundRule) ? 'own' : 'create';
  const loops = foreach.map(({ list }, i) => {
    const loop = source.child<Loop & Pattern>('foreach', i);
    return emitRecord({ ...compileLoop(loop, 0, compiler), text: list, work: compilePattern(loop, effect, compiler) });
  });
  const emit =
    loops.length > 0
      ? emitCall('generation/rule.foreachGenerate', emitList(loops))
      : compilePattern(source, effect, compiler);
  return [{ phase: 'generate', emit, operations: operationsOf(rule.value as BackgroundRule) }];
}

/** The writer's role is made at build time, so a kind must be written out. */
function typeIn(
  at: Position,
  apiVersion: string | undefined,
  kind: string | undefined,
  { kinds, diagnostics }: RuleCompiler,
): ResourceType[] {
  const known = findKind(kinds, apiVersion || undefined, kind);
  if (known) return [typeOnly(known)];
  if (apiVersion && kind && /^[-\w./]+$/.test(apiVersion) && /^\w+$/.test(kind)) return [{ apiVersion, kind }];
  diagnostics.error(
    at,
    'the kind that this writes must be known at build time',
    'write its apiVersion and kind with no variable, wildcard or subresource',
  );
  return [];
}

function compilePattern(source: Source<Pattern>, effect: WriteNeed['effect'], compiler: RuleCompiler): Emit {
  const { diagnostics, needs, home } = compiler;
  const { apiVersion, kind, name, namespace, data } = source.value;
  const clone = source.value.clone?.name ? source.value.clone : undefined;
  const cloneList = !clone && source.value.cloneList?.kinds?.length ? source.value.cloneList : undefined;
  const types =
    cloneList?.kinds?.flatMap((written, i) => {
      const parsed = parseKind(written);
      const version = [parsed.group, parsed.version].filter((part) => part && part !== '*').join('/');
      const isExact = parsed.group !== '*' || !compiler.kinds.some((each) => each.kind === parsed.kind);
      return typeIn(source.at('cloneList', 'kinds', i), isExact ? version : undefined, parsed.kind, compiler);
    }) ?? typeIn(source.at('kind'), apiVersion, kind, compiler);
  if (!cloneList && !name) diagnostics.error(source.at(), 'the object to generate has no name');
  if (data !== undefined && (clone ?? cloneList))
    diagnostics.error(source.atKey('data'), 'give data or a clone, not both');
  needs.push({
    writes: types.map((type) => ({ ...type, effect })),
    reads: clone || cloneList ? types.map((type) => ({ ...type, verbs: [clone ? 'get' : 'list'] })) : [],
  });
  const pattern = compileFields({ name, namespace, data, clone, cloneList }, source, diagnostics);
  return emitCall('generation/rule.generatePattern', types, pattern, home);
}

export function targetsRule(rule: Source<RuleSpec>, compiler: RuleCompiler): RuleBody[] {
  const { diagnostics, needs, home } = compiler;
  const source = rule.child('mutate', 'targets');
  type Target = Pattern & { selector?: object };
  if (!rule.value.mutate?.targets?.length || !checkSchema<Target[]>(source, TARGETS, diagnostics)) return [];
  const targets = source.value.map(({ apiVersion, kind, name, namespace, selector }, i) => {
    const types = typeIn(source.at(i, 'kind'), apiVersion, kind, compiler);
    needs.push({
      writes: types.map((type) => ({ ...type, effect: 'patch' })),
      reads: types.map((type) => ({ ...type, verbs: ['list'] })),
    });
    return emitRecord({
      type: types[0],
      place: compileFields({ name, namespace, selector }, source.child(i), diagnostics),
      ...compileScope(source.child(i), compiler),
    });
  });
  const { mutate } = rule.value;
  const aimed = { ...mutate, patchStrategicMerge: withTargetValues(mutate.patchStrategicMerge, '') };
  const change = compileChanges(
    sourceOf<Changes>(aimed, (path) => rule.at('mutate', ...path)),
    0,
    compiler,
  );
  const emit = emitCall('generation/rule.mutateTargets', emitList(targets), change, home);
  return [{ phase: 'generate', emit, operations: operationsOf(rule.value as BackgroundRule) }];
}

/** Here `{{ @ }}` is what the target has at the same place. */
function withTargetValues(value: unknown, path: string): unknown {
  if (typeof value === 'string') return value.replace(/(?<!\\)\{\{\s*@\s*\}\}/g, () => `{{target${path}}}`);
  if (Array.isArray(value)) return value.map((item, i) => withTargetValues(item, `${path}[${i}]`));
  if (!isRecord(value)) return value;
  const step = (key: string): string => JSON.stringify(key.replace(/^[+<=X^]?\((.*)\)$/, '$1'));
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => [key, withTargetValues(member, `${path}.${step(key)}`)]),
  );
}

export function readsUser(text: string): boolean {
  return /request\.(userInfo|roles|clusterRoles)\b|\{\{\s*serviceAccountName/.test(text);
}

/** A pass reads the stored trigger, which does not tell what it was before. */
export function checkStoredTrigger(text: string, at: Position, diagnostics: Diagnostics): void {
  if (/\boldObject\b/.test(text) && !text.includes('"DELETE"'))
    diagnostics.warn(at, 'oldObject is null between requests, since only the stored trigger is read');
}

export function generationInstance(
  traits: Omit<Generation, 'phase' | 'generate' | 'reads' | 'writes'>,
  needs: readonly Partial<Needs>[],
  make: RunTimeName,
  load: Emit,
): PolicyInstance {
  const all = {
    ...traits,
    ...combineNeeds(needs),
    phase: 'generate' as const,
    writes: needs.flatMap(({ writes }) => writes ?? []),
  };
  return {
    traits: { ...all, paramsSchema: NO_PARAM_KIND },
    native: 'it runs between requests',
    emit: emitCall(make, all, load),
  };
}

/** `group` has several rules only under `applyRules: One`. Kyverno's failure action has no say here. */
export function generationsOf(
  group: readonly CompiledRule[],
  policy: RulesPolicy,
  compiler: RuleCompiler,
): PolicyInstance[] {
  const { diagnostics, home, kinds } = compiler;
  const spec = policy.value.spec as RulesPolicy['value']['spec'] & Record<string, unknown>;
  if (group.some(({ autogen }) => autogen)) return [];
  const manners = group.map(({ name }) => {
    const index = spec.rules.findIndex((rule) => rule.name === name);
    const rule = spec.rules[index] as BackgroundRule;
    checkStoredTrigger(stringifyJson(rule), policy.at('spec', 'rules', index, 'name'), diagnostics);
    return mannerOf(rule, spec);
  });
  const first = spec.rules.findIndex(({ name }) => name === group[0]?.name);
  const at = policy.at('spec', 'rules', first, 'name');
  if (new Set(manners.map(({ repeats, existing }) => `${repeats} ${existing}`)).size > 1)
    diagnostics.error(at, 'under applyRules: One, these rules must agree on synchronize and generateExisting');

  const requests = group.flatMap((rule) => rule.requests);
  const match = {
    rules: home ? inScope(requests, 'Namespaced', kinds) : requests,
    namespaceSelector: homeSelector(home),
  };
  const admits = compileMatchConditions(policy.child('spec', 'webhookConfiguration', 'matchConditions'), compiler);
  const load = emitRules(group, { selected: {}, namespace: home, enforce: true }, admits);
  const [manner] = manners as [ReturnType<typeof mannerOf>];
  // A rule for CREATE alone does not answer its trigger's edits.
  const isOnce = manner.repeats === 'onChange' && !requests.some(({ operations }) => operations.includes('UPDATE'));
  const byUser = group
    .flatMap((rule) => [rule.match, rule.exclude])
    .flatMap(listOfFilters)
    .some((each) => each.subjects ?? each.roles ?? each.clusterRoles);
  const written = spec.rules.filter((rule) => group.some(({ name }) => name === rule.name));
  const traits = {
    ...manner,
    ...((byUser || readsUser(stringifyJson(written))) && { needsCreator: true }),
    ...(isOnce && { repeats: 'once' as const }),
    ...(requests.some(({ operations }) => operations.includes('DELETE')) && {
      deletions: pathsReadBy(
        stringifyJson([
          spec.webhookConfiguration,
          spec.rules.filter((rule) => group.some(({ name }) => name === rule.name)),
        ]),
      ),
    }),
    name: policy.value.metadata.name,
    binding: group[0]?.name,
    home,
    match,
  };
  const needs = [...compiler.needs, { reads: [NAMESPACE_OBJECT] }];
  return [generationInstance(traits, needs, 'generation/rule.generatingRule', load)];
}

function mannerOf(
  rule: BackgroundRule,
  spec: Record<string, unknown>,
): Pick<Generation, 'repeats' | 'existing' | 'revision' | 'orphans' | 'chains'> {
  const { generate, mutate, skipBackgroundRequests } = rule;
  const chains = skipBackgroundRequests === false;
  if (mutate?.targets?.length) {
    const existing = Boolean(mutate.mutateExistingOnPolicyUpdate ?? spec.mutateExistingOnPolicyUpdate);
    return { chains, existing, repeats: 'onChange', revision: existing ? digest(stringifyJson(rule), 8) : undefined };
  }
  return {
    chains,
    repeats: isKeptInStep(rule) ? 'always' : 'once',
    existing: Boolean(generate?.generateExisting ?? spec.generateExisting ?? spec.generateExistingOnPolicyUpdate),
    orphans: generate?.orphanDownstreamOnPolicyDelete,
  };
}
