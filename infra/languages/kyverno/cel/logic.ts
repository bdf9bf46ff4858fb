// Compiles the expressions of a policy of any of the CEL kinds, with the exceptions that name it.

import type { Needs } from '../../../../lib/policy/needs.ts';
import { type Emit, emitData, emitList } from '../../../codegen/module-writer.ts';
import type { Source } from '../../../input/source.ts';
import type { Document } from '../../../kubernetes/admission-policy.ts';
import type { Environment } from '../../cel/environment.ts';
import { compileSource } from '../../cel/index.ts';
import type { ExpressionRole, PolicyFacts } from '../../native/environments.ts';
import { type CompiledLogic, compileLogic, type Dialect } from '../../native/logic.ts';
import { homeOf } from '../common/policy.ts';
import { celDialect } from './dialect.ts';
import type { CelPolicySpec } from './documents.ts';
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
  { kinds, diagnostics, celExceptions }: CelContext,
  { schemas = emitData(undefined), needs = [], extend, mayCheckNothing, fields: own }: Additions,
): CelLogic {
  const exceptions = exceptionsOf(policy, celExceptions);
  needs.push(...exceptions.map(({ reads }) => ({ reads })));
  const fields = { ...own, exceptions: emitList(exceptions.map(({ emit }) => emit)) };
  const dialect = celDialect(spec.value, { kinds, home: homeOf(policy), needs, fields });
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
