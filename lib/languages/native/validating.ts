import type { AdmissionRequest } from '../../kubernetes/request.ts';
import type { Context, ValidatingPolicy, Violation } from '../../policy/policy.ts';
import { Reads, settle } from '../../policy/reads.ts';
import { evaluate } from '../cel/program.ts';
import { trimSpace } from '../cel/strings.ts';
import { noOverload } from '../cel/values.ts';
import { Fault, faultIn, outOfBudget } from './faults.ts';
import { findParams, type ParamSource } from './params.ts';
import type { ValidatingLogic, Validation } from './scope.ts';
import { Scope } from './scope.ts';
import { type Annotation, BUDGET, evaluateAnnotations, meetsConditions, publishAnnotations } from './steps.ts';

const CODES = { Invalid: 422, Forbidden: 403, Unauthorized: 401, RequestEntityTooLarge: 413 };
const MAX_MESSAGE_BYTES = 5 * 1024;

/** One binding of a policy. `load` is called on first use, so that a cold start pays for no policy that it does not run. */
export function validatingPolicy(
  traits: Omit<ValidatingPolicy, 'validate'>,
  load: () => ValidatingLogic,
  loadParams?: () => ParamSource,
): ValidatingPolicy {
  let logic: ValidatingLogic | undefined;
  let source: ParamSource | undefined;
  const policy = traits as ValidatingPolicy;
  policy.validate = (request, context) => {
    logic ??= load();
    source ??= loadParams?.();
    const reads = new Reads(context);
    return settle(() => validate(logic as ValidatingLogic, source, request, context, reads));
  };
  return policy;
}

function validate(
  logic: ValidatingLogic,
  source: ParamSource | undefined,
  request: AdmissionRequest,
  context: Context,
  reads: Reads,
): Violation[] {
  const findings: (Violation | Fault)[] = [];
  const annotations: Annotation[] = [];
  const allParams = findParams(source, request, context, reads);
  if (allParams instanceof Fault) findings.push(allParams);
  else {
    for (const params of allParams) {
      const scope = new Scope(logic, request, params, reads);
      const meets = meetsConditions(logic, scope);
      if (meets instanceof Fault) findings.push(meets);
      if (meets !== true) continue;
      findings.push(...judge(logic, scope));
      for (const found of evaluateAnnotations(logic, scope)) {
        if (found instanceof Fault) findings.push(found);
        else annotations.push(found);
      }
    }
  }
  if (annotations.length > 0) publishAnnotations(annotations, context);
  if (logic.failurePolicy === 'Fail' || findings.length === 0) {
    return findings.map((found) => (found instanceof Fault ? found.toViolation(CODES.Invalid, 'Invalid') : found));
  }
  const violations = findings.filter((found): found is Violation => !(found instanceof Fault));
  if (violations.length === 0) throw (findings[0] as Fault).toError();
  return violations;
}

export function judge(logic: ValidatingLogic, scope: Scope): (Violation | Fault)[] {
  const findings: (Violation | Fault)[] = [];
  for (const validation of logic.validations) {
    const value = evaluate(validation.program, scope, scope.account);
    if (scope.account.cost > BUDGET) return [outOfBudget()];
    if (value === true) continue;
    const { reason } = validation;
    if (value === false) findings.push({ message: messageOf(validation, logic, scope), code: CODES[reason], reason });
    else findings.push(faultIn(validation, noOverload(value)));
  }
  return findings;
}

function messageOf(validation: Validation, { anyMessage }: ValidatingLogic, scope: Scope): string {
  const { message = `failed expression: ${validation.text.trim()}`, messageProgram } = validation;
  if (!messageProgram) return message;
  // The API server spends on messages only after all the validations.
  const { cost } = scope.account;
  const value = evaluate(messageProgram, scope, scope.account);
  scope.account.cost = cost;
  const text = typeof value === 'string' ? trimSpace(value) : '';
  const usable = anyMessage || (!text.includes('\n') && Buffer.byteLength(text) <= MAX_MESSAGE_BYTES);
  return (usable && text) || message;
}
