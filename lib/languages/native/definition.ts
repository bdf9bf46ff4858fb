// A policy in the native form as the build hands it to the run time.

import type { FailurePolicy } from '../../policy/policy.ts';
import type { Program } from '../cel/program.ts';
import type { PolicyVariable, Scope } from './scope.ts';

export interface Expression {
  /** Such as `validations[0]`, for the log. */
  place: string;
  text: string;
  program: Program<Scope>;
}

export interface Logic {
  failurePolicy: FailurePolicy;
  variables: readonly PolicyVariable[];
  matchConditions: readonly Expression[];
  auditAnnotations: readonly (Expression & { key: string })[];
}

export interface Validation extends Expression {
  /** What to say when `messageProgram` is absent or gives nothing usable. */
  message?: string;
  messageProgram?: Program<Scope>;
  reason: 'Invalid' | 'Forbidden' | 'Unauthorized' | 'RequestEntityTooLarge';
}

export interface ValidatingLogic extends Logic {
  validations: readonly Validation[];
  /** A computed message may have any length and several lines, which the API server would not take. */
  anyMessage?: boolean;
}
