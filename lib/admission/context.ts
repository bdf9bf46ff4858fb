import { ScopedState } from '../cluster/scoped.ts';
import type { PlannedPolicy } from '../fleet/plan.ts';
import type { AdmissionRequest } from '../kubernetes/request.ts';
import type { Context } from '../policy/policy.ts';
import { workloadOf } from '../policy/workloads.ts';
import type { Evaluation } from './evaluation.ts';

/** One policy's Context for one request. Most policies use none of it, so each part is made on demand. */
export class PolicyContext implements Context {
  declare readonly images: Context['images'];
  annotations: Map<string, string> | undefined;
  /** One of the policy's own language that covers the request. */
  exception: string | undefined;
  readonly #planned: PlannedPolicy;
  readonly #request: AdmissionRequest;
  readonly #evaluation: Evaluation;
  readonly #sideEffects: boolean;
  #controller: AbortController | undefined;

  constructor(planned: PlannedPolicy, request: AdmissionRequest, evaluation: Evaluation, sideEffects: boolean) {
    this.#planned = planned;
    this.#request = request;
    this.#evaluation = evaluation;
    this.#sideEffects = sideEffects;
  }

  get cluster(): Context['cluster'] {
    const { name, labels = {} } = this.#evaluation.cluster;
    return { name, labels };
  }

  get params(): unknown {
    return this.#planned.params;
  }

  get rules(): Context['rules'] {
    return this.#planned.policy.match.rules;
  }

  get now(): Date {
    return new Date(this.#evaluation.now);
  }

  get mutationMissed(): boolean {
    // A template is never mutated, and a mutation that was tried on a copy of it may have failed.
    return (
      this.#planned.action === 'audit' ||
      this.#evaluation.selection.mayBePartial ||
      workloadOf(this.#request) !== undefined
    );
  }

  get timeLeftMs(): number {
    return this.#evaluation.deadline.leftMs;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  get state(): ScopedState {
    return new ScopedState(this.#evaluation.state(), this.#planned.policy.reads, this.signal);
  }

  get annotate(): Context['annotate'] {
    return (key, value) => {
      this.annotations ??= new Map();
      this.annotations.set(String(key), String(value));
    };
  }

  get create(): Context['create'] {
    return async (object) => {
      if (this.#sideEffects) await this.state.create(object);
    };
  }

  excuse(exception: string): void {
    this.exception ??= exception;
  }

  abort(): void {
    this.#controller ??= new AbortController();
    this.#controller.abort();
  }
}
