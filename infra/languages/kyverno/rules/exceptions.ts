// The PolicyException of kyverno.io, which names rules of a ClusterPolicy or Policy.

import type { DeclaredException } from '../../../../lib/fleet/definition.ts';
import type { Waiver } from '../../../../lib/languages/kyverno/rules/checks.ts';
import type { Filters } from '../../../../lib/languages/kyverno/rules/matching.ts';
import type { JsonSchema } from '../../../../lib/policy/policy.ts';
import { type Emit, emitRecord } from '../../../codegen/module-writer.ts';
import { exactly, flag, listOf, text } from '../../../input/schema-parts.ts';
import type { Source } from '../../../input/source.ts';
import type { Document } from '../../../kubernetes/admission-policy.ts';
import type { DocumentContext } from '../../language.ts';
import { documentWith } from '../../native/documents.ts';
import { declaredAs, expiryOf, warnOfOpenScope } from '../common/index.ts';
import { compileConditions } from './compiler.ts';
import { conditions, filters, type ResourceFilters, waivers } from './documents.ts';
import { compileFilters, listOfFilters } from './matching.ts';

export interface RuleExceptionSpec {
  /** A namespaced policy is named as `namespace/name`. */
  exceptions: { policyName: string; ruleNames: string[] }[];
  match: ResourceFilters;
  podSecurity?: Waiver[];
}

export const RULE_EXCEPTION: JsonSchema = documentWith(
  {
    exceptions: listOf(exactly({ policyName: text, ruleNames: listOf(text) })),
    match: filters,
    conditions,
    podSecurity: waivers,
    background: flag,
  },
  ['exceptions', 'match'],
);

export interface RuleException {
  source: Source<Document<RuleExceptionSpec>>;
  match: Filters;
  declared: DeclaredException;
  /** Writes the run time's RuleException. Its waivers count only for a `podSecurity` rule. */
  emit(withWaivers: boolean): Emit;
}

export function loadRuleException(
  source: Source<Document<RuleExceptionSpec>>,
  context: DocumentContext,
): RuleException {
  const { diagnostics } = context;
  const { metadata, spec } = source.value;
  const written = compileFilters(source.child('spec', 'match'), context);
  // Kyverno reads only `any` and `all` here, and pays no heed to operations.
  const match = spec.match.any?.length || spec.match.all?.length ? written : {};
  for (const filter of listOfFilters(match)) delete filter.operations;
  const guards = listOfFilters(match).map(({ namespaces, namespaceSelector, subjects, roles, clusterRoles }) => {
    return Boolean(namespaceSelector ?? subjects ?? roles ?? clusterRoles) || namespaces?.includes('*') === false;
  });
  if (guards.length === 0)
    diagnostics.warn(
      source.at('spec', 'match'),
      'this exception matches nothing',
      'put its filters under "any" or "all"',
    );
  else if (match.any ? guards.includes(false) : !guards.includes(true))
    warnOfOpenScope(source.child('spec', 'match'), diagnostics);
  const expires = expiryOf(source, undefined, diagnostics);
  const fields = {
    name: metadata.name,
    match,
    conditions: compileConditions(source.child('spec', 'conditions'), context),
    expires,
  };
  const emit = (withWaivers: boolean): Emit =>
    emitRecord({ ...fields, waivers: withWaivers && spec.podSecurity?.length ? spec.podSecurity : undefined });
  const policies = spec.exceptions.map(({ policyName }) => policyName.replace(/^.*\//, ''));
  const lists = listOfFilters(match).map(({ namespaces }) => namespaces);
  const isConfined = lists.length > 0 && lists.every((list) => list && !String(list).includes('?'));
  const namespaces = isConfined ? (lists.flat() as string[]) : undefined;
  return { source, match, emit, declared: { ...declaredAs(source.value, policies, expires), namespaces } };
}
