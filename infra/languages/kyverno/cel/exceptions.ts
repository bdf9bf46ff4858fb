// The PolicyException of policies.kyverno.io, which names policies of the CEL kinds.

import type { StateNeed } from '../../../../lib/cluster/state.ts';
import type { DeclaredException } from '../../../../lib/fleet/definition.ts';
import type { JsonSchema } from '../../../../lib/policy/policy.ts';
import { type Emit, emitCallOf, emitRecord } from '../../../codegen/module-writer.ts';
import { anyMapping, anyText, exactly, listOf, text, texts } from '../../../input/schema-parts.ts';
import type { Source } from '../../../input/source.ts';
import type { Document, PolicySpec } from '../../../kubernetes/admission-policy.ts';
import type { DocumentContext } from '../../language.ts';
import { documentWith, policyKeys } from '../../native/documents.ts';
import { compileLogic, type Dialect } from '../../native/logic.ts';
import type { Globals } from '../common/index.ts';
import { declaredAs, expiryOf, warnOfOpenScope } from '../common/index.ts';
import { asPolicySpec } from '../rules/cel.ts';
import { type CelSurroundings, celDialect } from './dialect.ts';

export interface CelExceptionSpec {
  policyRefs: { name: string; kind: string }[];
  matchConditions?: PolicySpec['matchConditions'];
  images?: string[];
  allowedValues?: string[];
  expiresAt?: string;
}

export const CEL_EXCEPTION: JsonSchema = documentWith(
  {
    policyRefs: listOf(exactly({ name: text, kind: text })),
    matchConditions: policyKeys.matchConditions,
    images: texts,
    allowedValues: texts,
    expiresAt: text,
    reportResult: { enum: ['skip', 'pass'] },
    evaluationMode: anyText,
    properties: anyMapping,
  },
  ['policyRefs'],
);

export interface CelException {
  source: Source<Document<CelExceptionSpec>>;
  reads: StateNeed[];
  declared: DeclaredException;
  /** Writes the run time's CelException. */
  emit: Emit;
}

/** The surroundings of a policy of the CEL kinds. */
export interface CelContext extends DocumentContext {
  celExceptions: readonly CelException[];
  globals: Globals;
}

export function loadCelException(
  source: Source<Document<CelExceptionSpec>>,
  { diagnostics, kinds }: DocumentContext,
): CelException {
  const { matchConditions = [], images = [], allowedValues = [], expiresAt } = source.value.spec;
  const spec = source.child('spec');
  if (!matchConditions.some(({ expression }) => /namespace|userInfo/.test(expression)))
    warnOfOpenScope(spec.child('matchConditions'), diagnostics);
  const reached: CelSurroundings['needs'] = [];
  const dialect: Dialect = {
    ...celDialect({}, { kinds, home: undefined, needs: reached, fields: {} }),
    mayCheckNothing: true,
  };
  const conditions = asPolicySpec({ matchConditions }, spec, { matchConditions: ['matchConditions'] });
  const logic = compileLogic(conditions, dialect, undefined, diagnostics);
  const expires = expiryOf(source, expiresAt, diagnostics);
  const declared = declaredAs(
    source.value,
    source.value.spec.policyRefs.map(({ name }) => name),
    expires,
  );
  const emit = emitRecord({
    name: source.value.metadata.name,
    expires,
    images,
    allowedValues,
    logic: emitCallOf(logic.emit),
  });
  return { source, declared, reads: [...logic.reads, ...reached.flatMap(({ reads = [] }) => reads)], emit };
}

export function exceptionsOf({ kind, metadata }: Document<unknown>, all: readonly CelException[]): CelException[] {
  return all.filter(({ source }) =>
    source.value.spec.policyRefs.some((reference) => reference.name === metadata.name && reference.kind === kind),
  );
}
