// The CEL inside a ClusterPolicy, which Kyverno compiles as the API server does.

import type { OnDelete } from '../../../../lib/languages/kyverno/rules/cel.ts';
import type { ParamSource } from '../../../../lib/languages/native/params.ts';
import { type Emit, emitCallOf, emitRecord } from '../../../codegen/module-writer.ts';
import { type Path, type Source, sourceOf } from '../../../input/source.ts';
import type { BindingSpec, PolicySpec } from '../../../kubernetes/admission-policy.ts';
import { paramReads, paramSourceOf } from '../../native/bindings.ts';
import { environmentFor } from '../../native/environments.ts';
import { API_SERVER, compileLogic, type Dialect } from '../../native/logic.ts';
import { fateOnDelete, isForDeletions } from '../common/deletion.ts';
import { emitCall } from '../common/index.ts';
import type { RuleCompiler } from './compiler.ts';
import type { RuleSpec } from './documents.ts';

/** Kyverno stores a policy whose types the API server would refuse, and finds out at run time. */
const DIALECT: Dialect = {
  ...API_SERVER,
  mayCheckNothing: true,
  environment: (role, facts) => ({ ...environmentFor(role, facts), lenient: true }),
};

/** The parts of a native policy, each placed where `places` says that it was written. */
export function asPolicySpec(
  value: Partial<PolicySpec>,
  source: Source,
  places: Record<string, Path>,
): Source<PolicySpec> {
  return sourceOf(value as PolicySpec, ([first = '', ...rest], part) => {
    const path = [...(places[first] ?? []), ...rest];
    return typeof part === 'number' ? source.child(...path).within(part) : source.at(...path);
  });
}

/** Writes a Logic. */
function logicOf(spec: Source<PolicySpec>, { diagnostics, needs }: RuleCompiler): Emit {
  const { emit, reads } = compileLogic(spec, DIALECT, undefined, diagnostics);
  needs.push({ reads });
  return emitCallOf(emit);
}

export function compileCel(rule: Source<RuleSpec>, compiler: RuleCompiler): Emit {
  const { name, celPreconditions, validate: { message, cel = {} } = {} } = rule.value;
  const { expressions = [], variables, paramKind, paramRef } = cel;
  const validations = expressions.map((validation) => ({ ...validation, message: validation.message || message }));
  if (expressions.length === 0)
    compiler.diagnostics.error(rule.at('validate', 'cel'), 'this checks nothing', 'add expressions');
  const hasParams = paramKind && paramRef;
  const spec = asPolicySpec(
    { validations, variables, matchConditions: celPreconditions, ...(hasParams && { paramKind }) },
    rule,
    {
      validations: ['validate', 'cel', 'expressions'],
      variables: ['validate', 'cel', 'variables'],
      matchConditions: ['celPreconditions'],
    },
  );
  const params = hasParams && paramsOf(paramKind, rule.child('validate', 'cel', 'paramRef'), compiler);
  const fatesOf = (list: readonly { expression: string }[] = []): OnDelete[] =>
    list.map(({ expression }) => fateOnDelete(expression, variables ?? []));
  const onDelete = isForDeletions(rule.value)
    ? undefined
    : { conditions: fatesOf(celPreconditions), validations: fatesOf(expressions) };
  return emitCall('rules/cel.celCheck', emitRecord({ name, logic: logicOf(spec, compiler), source: params, onDelete }));
}

function paramsOf(
  type: NonNullable<PolicySpec['paramKind']>,
  reference: Source<NonNullable<BindingSpec['paramRef']>>,
  { objects, kinds, diagnostics, needs, used, home }: RuleCompiler,
): ParamSource {
  const params = paramSourceOf(type, reference, objects, kinds, diagnostics);
  if (home && ((params.namespace ?? home) !== home || params.namespaced === false)) {
    diagnostics.error(reference.at(), `a Policy in ${home} can read only that namespace`);
  }
  for (const object of params.objects ?? []) used.add(object);
  const confined = home ? { ...params, namespaced: true } : params;
  needs.push({ reads: paramReads(confined) });
  return confined;
}

/** Writes a test of a Review. */
export function compileMatchConditions(
  source: Source<PolicySpec['matchConditions']>,
  compiler: RuleCompiler,
): Emit | undefined {
  if (!source.value?.length) return undefined;
  return emitCall(
    'rules/cel.celConditions',
    logicOf(asPolicySpec({ matchConditions: source.value }, source, {}), compiler),
  );
}
