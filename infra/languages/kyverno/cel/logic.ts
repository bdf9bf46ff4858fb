// What the CEL kinds share: their expressions, their exceptions, and the match that a native policy leaves to its binding.

import { intersectRules } from '../../../../lib/kubernetes/rule.ts';
import { type Match, narrowMatch } from '../../../../lib/policy/match.ts';
import type { Needs } from '../../../../lib/policy/needs.ts';
import { type Emit, emitList } from '../../../codegen/module-writer.ts';
import { type Diagnostics, didYouMean } from '../../../input/diagnostics.ts';
import type { Source } from '../../../input/source.ts';
import type { Document } from '../../../kubernetes/admission-policy.ts';
import type { Environment } from '../../cel/environment.ts';
import { compileSource } from '../../cel/index.ts';
import type { ExpressionRole, PolicyFacts } from '../../native/environments.ts';
import { type CompiledLogic, compileLogic, type Dialect } from '../../native/logic.ts';
import { homeOf, homeSelector } from '../common/index.ts';
import { celDialect } from './dialect.ts';
import { type CelPolicySpec, KYVERNO_CONTROLLERS } from './documents.ts';
import { type CelContext, exceptionsOf } from './exceptions.ts';

export type CelPolicy<Spec = CelPolicySpec> = Source<Document<Spec>>;

type Extend = (environment: Environment) => Environment;

/** What one kind adds to the form that they share. */
interface Additions extends Pick<Dialect, 'fields' | 'mayCheckNothing'> {
  schemas?: Emit;
  needs?: Partial<Needs>[];
  extend?: Extend;
}

export interface CelLogic extends CompiledLogic {
  /** Beyond `reads`. Both grow with each further expression. */
  needs: Partial<Needs>[];
  /** Compiles an expression that only its kind has. It sees all of the policy's variables. */
  expression(source: Source<string>, returns: string[], extend?: Extend): Emit | undefined;
}

export function compileCelLogic(
  policy: Document<unknown>,
  spec: Source<CelPolicySpec>,
  { kinds, diagnostics, celExceptions, globals }: CelContext,
  { schemas, needs = [], extend, mayCheckNothing, fields: own }: Additions,
): CelLogic {
  const exceptions = exceptionsOf(policy, celExceptions);
  needs.push(...exceptions.map(({ reads }) => ({ reads })));
  const fields = { ...own, exceptions: emitList(exceptions.map(({ emit }) => emit)) };
  const dialect = celDialect(spec.value, { kinds, home: homeOf(policy), needs, fields, globals });
  const environment = (role: ExpressionRole, facts: PolicyFacts, more = extend): Environment =>
    more ? more(dialect.environment(role, facts)) : dialect.environment(role, facts);
  const logic = compileLogic(spec, { ...dialect, environment, mayCheckNothing }, schemas, diagnostics);
  return {
    ...logic,
    needs,
    expression(source, returns, more) {
      const compiled = compileSource(source, environment('variable', logic.facts, more), returns, diagnostics);
      if (compiled) logic.reads.push(...dialect.readsOf(compiled, 'variable'));
      return compiled?.emit;
    },
  };
}

export function checkEvaluationMode(spec: Source<CelPolicySpec>, diagnostics: Diagnostics): void {
  const { evaluation } = spec.value;
  if (evaluation?.mode && evaluation.mode !== 'Kubernetes') {
    const advice = 'Pratique judges only requests to Kubernetes: leave the policy to Kyverno';
    diagnostics.error(spec.at('evaluation', 'mode'), `cannot run the evaluation mode ${evaluation.mode}`, advice);
  }
}

/** A namespaced policy acts only in its own namespace. */
export function confined(match: Match, policy: Document<CelPolicySpec>): Match {
  const home = homeOf(policy);
  if (!home) return match;
  const all = ['*'] as const;
  const rules = intersectRules(match.rules, [
    { apiGroups: all, apiVersions: all, operations: all, resources: ['*/*'], scope: 'Namespaced' },
  ]);
  return narrowMatch({ ...match, rules }, { namespaceSelector: homeSelector(home) });
}

/** The workloads that autogen covers. Kyverno generates only for one plain rule that names just `pods`. */
export function controllersOf(spec: Source<CelPolicySpec>, match: Match, diagnostics: Diagnostics): string[] {
  const [rule, ...others] = match.rules;
  const isPlain =
    others.length === 0 &&
    !match.excludeRules?.length &&
    !match.objectSelectors?.length &&
    !rule?.resourceNames?.length;
  if (!isPlain || String([rule?.apiGroups, rule?.apiVersions, rule?.resources]) !== ',v1,pods') return [];
  const wanted = spec.value.autogen?.podControllers?.controllers ?? KYVERNO_CONTROLLERS;
  return wanted.filter((name, i) => {
    if (KYVERNO_CONTROLLERS.includes(name)) return true;
    const at = spec.at('autogen', 'podControllers', 'controllers', i);
    diagnostics.warn(
      at,
      `autogen has no controller "${name}", and passes it over`,
      didYouMean(name, KYVERNO_CONTROLLERS),
    );
    return false;
  });
}
