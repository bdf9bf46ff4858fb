// What every rule of a ClusterPolicy does before its own work: matching, context, preconditions and exceptions.

import { attempt, EvaluationError } from '../../jmespath/meter.ts';
import type { Review } from '../review.ts';
import { isValid, noteExceptions, type Validity } from '../review.ts';
import { type ContextEntry, Variables } from '../variables.ts';
import type { Waiver } from './checks.ts';
import { type Conditions, conditionsMet } from './conditions.ts';
import { type Candidate, type Filters, matchesFilters, type Selected } from './matching.ts';
import { rolesOf } from './roles.ts';

export interface RuleException extends Validity {
  match: Filters;
  conditions?: Conditions;
  /** With these, it waives only those controls of a `podSecurity` rule. */
  waivers?: readonly Waiver[];
}

export interface Rule<Body> {
  /** As the policy has it, with no `autogen-`. */
  name: string;
  match: Filters;
  exclude?: Filters;
  /** Its variables read `request.roles` or `request.clusterRoles`. */
  usesRoles?: boolean;
  context?: readonly ContextEntry[];
  preconditions?: Conditions;
  exceptions?: readonly RuleException[];
  body: Body;
}

/** What one instance of a policy runs. It has several rules only under `applyRules: One`. */
export interface Rules<R> {
  rules: readonly R[];
  selected: Selected;
  /** A namespaced policy's own. */
  namespace?: string;
  /** The policy's match conditions. */
  admits?(review: Review): boolean;
}

/** None for a request that the policy as a whole leaves out. */
export function rulesFor<R>({ rules, namespace, admits }: Rules<R>, review: Review): readonly R[] {
  return (!namespace || namespace === review.request.namespace) && (admits?.(review) ?? true) ? rules : [];
}

export function isMatched({ match, exclude }: Rule<unknown>, candidate: Candidate): boolean {
  const asked = candidate.review.context.matchesAnyUser ? { ...candidate, anyUser: true } : candidate;
  return matchesFilters(match, asked) && !(exclude && matchesFilters(exclude, candidate));
}

/** The rule's variables, or undefined where the rule does not match or its preconditions do not hold. */
export function enter(rule: Rule<unknown>, candidate: Candidate): Variables | undefined {
  const { usesRoles, context, preconditions } = rule;
  if (!isMatched(rule, candidate)) return undefined;
  const operation = candidate.review.context.givenOperation;
  const plain = new Variables(candidate.review);
  const root = operation ? plain.withRequest({ operation }) : plain;
  const variables = (usesRoles ? root.withRequest(rolesOf(candidate.review)) : root).withEntries(context);
  return conditionsMet(preconditions, variables) && variables;
}

const NO_WAIVERS: readonly Waiver[] = [];

/** Undefined where an exception takes the whole rule away. One that cannot be worked out exempts nothing. */
export function waiversFor(
  { exceptions }: Rule<unknown>,
  candidate: Candidate,
  variables: Variables,
): readonly Waiver[] | undefined {
  if (!exceptions) return NO_WAIVERS;
  const { review } = candidate;
  const covering = exceptions.filter(({ match, conditions, ...validity }) => {
    if (!isValid(validity, review)) return false;
    const met = attempt(
      () => matchesFilters(match, { ...candidate, forException: true }) && conditionsMet(conditions, variables),
    );
    return met && !(met instanceof EvaluationError);
  });
  noteExceptions(covering, review);
  return covering.every(({ waivers }) => waivers) ? covering.flatMap(({ waivers }) => waivers ?? []) : undefined;
}
