// A policy in the native form as the build hands it to the run time, and what its expressions see.

import type { AccessAnswer, AccessQuestion } from '../../cluster/state.ts';
import type { AdmissionRequest } from '../../kubernetes/request.ts';
import { isClusterScoped } from '../../kubernetes/rule.ts';
import type { FailurePolicy } from '../../policy/policy.ts';
import type { Reads } from '../../policy/reads.ts';
import { Account, evaluateNested, type Program } from '../cel/program.ts';
import { Failure, type Value } from '../cel/values.ts';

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

interface PolicyVariable {
  name: string;
  program: Program<Scope>;
}

/** What a policy's expressions see, for one request and one params object. */
export class Scope {
  readonly request: AdmissionRequest;
  readonly oldObject: unknown;
  readonly params: unknown;
  readonly account: Account = new Account();
  object: unknown;
  readonly #variables: readonly PolicyVariable[];
  readonly #reads: Reads;
  #known: (Value | undefined)[] = [];

  constructor(logic: Pick<Logic, 'variables'>, request: AdmissionRequest, params: unknown, reads: Reads) {
    this.request = request;
    this.object = request.object ?? null;
    this.oldObject = request.oldObject ?? null;
    this.params = params;
    this.#variables = logic.variables;
    this.#reads = reads;
  }

  /** Worked out on first use. */
  variable(index: number): Value {
    const known = this.#known[index];
    if (known !== undefined) return known;
    const { name, program } = this.#variables[index] as PolicyVariable;
    let value = evaluateNested(program, this, this.account);
    if (value instanceof Failure) {
      value = new Failure(`composited variable "${name}" fails to evaluate: ${value.cause}`, value.detail);
    }
    this.#known[index] = value;
    return value;
  }

  /** For the rare expression that takes `variables` whole, as `has(variables.a)` does. */
  get variables(): object {
    const getters = this.#variables.map(({ name }, i) => [name, { enumerable: true, get: () => this.variable(i) }]);
    return Object.defineProperties({}, Object.fromEntries(getters));
  }

  forgetVariables(): void {
    this.#known = [];
  }

  get namespaceObject(): unknown {
    if (isClusterScoped(this.request)) return null;
    const name = this.request.namespace as string;
    return this.#reads.namespace(name) ?? new Failure('namespace not found', name);
  }

  checkAccess(question: AccessQuestion): AccessAnswer {
    return this.#reads.demand(JSON.stringify(question), (state) => state.checkAccess(question));
  }
}
