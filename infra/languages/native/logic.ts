// Compiles the expressions of one policy into the `Logic` that all its bindings share.

import { ACCESS_REVIEWS } from '../../../lib/cluster/scoped.ts';
import type { StateNeed } from '../../../lib/cluster/state.ts';
import type { Writable } from '../../codegen/module-writer.ts';
import { type Emit, emitList, emitLoader, emitOwn, emitRecord, emitShared } from '../../codegen/module-writer.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import type { Path, Source } from '../../input/source.ts';
import type { PolicySpec } from '../../kubernetes/admission-policy.ts';
import type { Environment } from '../cel/environment.ts';
import { type Compiled, compileSource } from '../cel/index.ts';
import { DYN, type Type } from '../cel/types.ts';
import { declaredType, type ExpressionRole, environmentFor, type PolicyFacts } from './environments.ts';

export interface CompiledLogic {
  /** Writes a function that gives the Logic. */
  emit: Emit;
  reads: StateNeed[];
  /** With all of its variables declared. */
  facts: PolicyFacts;
}

/** How an engine that borrows the form of native policies reads their expressions. */
export interface Dialect {
  environment(role: ExpressionRole, facts: PolicyFacts): Environment;
  /** What an expression asks of the cluster. */
  readsOf(compiled: Compiled, role: ExpressionRole): StateNeed[];
  /** Writes the function that merges an ApplyConfiguration into an object. */
  merger: Emit;
  /** Match conditions alone make a Logic. */
  mayCheckNothing?: boolean;
  /** Further fields of the run time's Logic. */
  fields?: Record<string, Writable>;
}

export const NAMESPACE_OBJECT: StateNeed = {
  apiVersion: 'v1',
  kind: 'Namespace',
  verbs: ['get'],
  purpose: 'namespaceObject',
};
const AUTHORIZER: StateNeed = { ...ACCESS_REVIEWS, purpose: 'authorizer' };

export const namespaceReads: Dialect['readsOf'] = ({ reads }) =>
  reads.has('namespaceObject') ? [NAMESPACE_OBJECT] : [];

export const API_SERVER: Dialect = {
  environment: environmentFor,
  readsOf: ({ reads }, role) => [
    ...(reads.has('namespaceObject') && role !== 'condition' ? [NAMESPACE_OBJECT] : []),
    ...(reads.has('authorizer') || reads.has('authorizer.requestResource') ? [AUTHORIZER] : []),
  ],
  merger: emitOwn('lib/languages/native/apply-configuration', 'applyConfiguration'),
};

export function compileLogic(
  spec: Source<PolicySpec>,
  dialect: Dialect,
  schemas: Emit | undefined,
  diagnostics: Diagnostics,
): CompiledLogic {
  const { variables = [], matchConditions = [], auditAnnotations = [], validations = [], mutations } = spec.value;
  if (!mutations && !dialect.mayCheckNothing && validations.length + auditAnnotations.length === 0) {
    diagnostics.error(spec.at(), 'this policy has neither validations nor auditAnnotations');
  }
  const types = new Map<string, Type>();
  const facts = {
    mutating: mutations !== undefined,
    hasParams: 'paramKind' in spec.value,
    variables: types,
  };
  const reads = new Set<StateNeed>();

  function compile(role: ExpressionRole, returns: string[], path: Path): Compiled | undefined {
    const compiled = compileSource(spec.child(...path), dialect.environment(role, facts), returns, diagnostics);
    for (const need of compiled ? dialect.readsOf(compiled, role) : []) reads.add(need);
    return compiled;
  }

  function expression(role: ExpressionRole, returns: string[], path: Path, more: Record<string, Writable> = {}): Emit {
    const place = `${path[0]}[${path[1]}]`;
    const text = spec.child<string>(...path).value;
    return emitRecord({ place, text, program: compile(role, returns, path)?.emit, ...more });
  }

  const compiledVariables = variables.map(({ name }, i) => {
    if (types.has(name)) diagnostics.error(spec.at('variables', i, 'name'), `another variable is named "${name}"`);
    const compiled = compile('variable', [], ['variables', i, 'expression']);
    types.set(name, declaredType(compiled?.type ?? DYN));
    // Policies often have the same variable, which then is compiled once.
    return emitRecord({
      name,
      program: compiled && emitShared(compiled.emit),
    });
  });

  const compiledValidations = validations.map(({ message, messageExpression, reason = 'Invalid' }, i) =>
    expression('validation', ['bool'], ['validations', i, 'expression'], {
      message: message?.trim() || undefined,
      messageProgram: messageExpression
        ? compile('message', ['string'], ['validations', i, 'messageExpression'])?.emit
        : undefined,
      reason,
    }),
  );

  const applyJsonPatch = emitOwn('lib/languages/native/json-patch', 'applyJsonPatch');
  const compiledMutations = mutations?.map(({ patchType }, i) => {
    const [key, type, apply] =
      patchType === 'JSONPatch'
        ? ['jsonPatch', 'list(JSONPatch)', applyJsonPatch]
        : ['applyConfiguration', 'Object', dialect.merger];
    return expression('mutation', [type], ['mutations', i, key, 'expression'], { apply });
  });

  const logic = emitRecord({
    failurePolicy: spec.value.failurePolicy ?? 'Fail',
    ...dialect.fields,
    variables: emitList(compiledVariables),
    matchConditions: emitList(
      matchConditions.map((_, i) => expression('condition', ['bool'], ['matchConditions', i, 'expression'])),
    ),
    auditAnnotations: emitList(
      auditAnnotations.map(({ key }, i) =>
        expression('annotation', ['string', 'null_type'], ['auditAnnotations', i, 'valueExpression'], {
          key,
        }),
      ),
    ),
    ...(compiledMutations
      ? { mutations: emitList(compiledMutations), schemas }
      : { validations: emitList(compiledValidations) }),
  });
  return { emit: emitLoader(logic), reads: [...reads], facts };
}
