import type { Violation } from '../../policy/policy.ts';
import { SummarizedError } from '../../support/errors.ts';
import type { Failure } from '../cel/values.ts';
import type { Expression } from './scope.ts';

/** Why a policy could not be evaluated. It is not an Error, since a stack costs more than most policies. */
export class Fault {
  /** In the API server's words. May quote the object. */
  readonly message: string;
  /** For the log, so it holds no data. */
  readonly summary: string;
  readonly reason: 'Invalid' | 'Forbidden' | 'InternalError';

  constructor(summary: string, message: string = summary, reason: Fault['reason'] = 'Invalid') {
    this.summary = summary;
    this.message = message;
    this.reason = reason;
  }

  toViolation(code: number, reason: string = this.reason): Violation {
    return { message: this.message, error: this.summary, code, reason };
  }

  /** For the engine, which logs it and lets the request pass under `failurePolicy: Ignore`. */
  toError(): Error {
    return new SummarizedError(this.summary, this.message);
  }
}

export function faultIn({ place, text }: Expression, failure: Failure): Fault {
  return new Fault(`${place}: ${failure.cause}`, `expression '${text}' resulted in error: ${failure.message}`);
}

export function outOfBudget(): Fault {
  return new Fault('validation failed due to running out of cost budget, no further validation rules will be run');
}

/** For where a fault counts under the policy's `failurePolicy`. */
export function throwIfFault<T>(result: T | Fault): T {
  if (result instanceof Fault) throw result.toError();
  return result;
}
