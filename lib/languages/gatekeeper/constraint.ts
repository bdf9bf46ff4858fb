import type { AdmissionRequest } from '../../kubernetes/request.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import type { Context, ValidatingPolicy, Violation } from '../../policy/policy.ts';
import { type Criteria, isExcluded, matchesObject } from './match.ts';

/** With its parameters defaulted. */
export interface Constraint extends KubernetesObject {
  spec: { match: Criteria; parameters?: unknown };
}

/** A template's code, which all its constraints share. */
export type Engine = (
  request: AdmissionRequest,
  constraint: Constraint,
  context: Context,
) => Violation[] | Promise<Violation[]>;

/** `load` is called on first use, so that a cold start pays for no policy that it does not run. */
export function constraintPolicy(
  traits: Omit<ValidatingPolicy, 'validate'>,
  load: () => Constraint,
  engine: Engine,
): ValidatingPolicy {
  let constraint: Constraint | undefined;
  const validate: ValidatingPolicy['validate'] = (request, context) => {
    constraint ??= load();
    const { match } = constraint.spec;
    if (isExcluded(match.exclusions, request.object ?? request.oldObject, request)) return [];
    const isMatched = matchesObject(match, request.object, request) || matchesObject(match, request.oldObject, request);
    return isMatched ? engine(request, constraint, context) : [];
  };
  return { ...traits, validate };
}
