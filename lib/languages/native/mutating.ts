import { getOwn, type JsonObject } from '../../json/json.ts';
import { keepingUnread } from '../../kubernetes/managed-fields.ts';
import type { AdmissionRequest } from '../../kubernetes/request.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import { type Context, type PureMutator, Refusal } from '../../policy/policy.ts';
import { Reads, settle } from '../../policy/reads.ts';
import { evaluate } from '../cel/program.ts';
import { Failure, Struct, type Value } from '../cel/values.ts';
import { Fault, faultIn, outOfBudget } from './faults.ts';
import { findParams, type ParamSource } from './params.ts';
import { roundTrip } from './round-trip.ts';
import { type Schema, type Schemas, schemaOf } from './schemas.ts';
import type { Expression, Logic } from './scope.ts';
import { Scope } from './scope.ts';
import { type Annotation, BUDGET, evaluateAnnotations, meetsConditions, publishAnnotations } from './steps.ts';

interface Mutation extends Expression {
  /** Gives a new object, which shares what is unchanged. Throws a Fault. */
  apply(object: JsonObject, patch: Value, schema: Schema): JsonObject;
}

export interface MutatingLogic extends Logic {
  mutations: readonly Mutation[];
  schemas: () => Schemas;
}

/** One binding of a policy. As with `validatingPolicy`, its parts are loaded on first use. */
export function mutatingPolicy(
  traits: Omit<PureMutator, 'mutate'>,
  load: () => MutatingLogic,
  loadParams?: () => ParamSource,
): PureMutator {
  let loaded: [MutatingLogic, ParamSource | undefined] | undefined;
  const policy = traits as PureMutator;
  policy.mutate = (request, context) => {
    loaded ??= [load(), loadParams?.()];
    const [logic, source] = loaded;
    const reads = new Reads(context);
    return settle(() => mutate(logic, source, request, context, reads));
  };
  return policy;
}

function mutate(
  logic: MutatingLogic,
  source: ParamSource | undefined,
  request: AdmissionRequest,
  context: Context,
  reads: Reads,
): KubernetesObject {
  let { object } = request;
  let ignored: Fault | undefined;
  const annotations: Annotation[] = [];
  const fail = (fault: Fault): void => {
    // An object that the API server cannot decode is refused even under Ignore.
    if (fault.reason === 'InternalError') throw new Refusal(fault.toViolation(500));
    if (logic.failurePolicy === 'Fail') throw new Refusal(fault.toViolation(403));
    ignored ??= fault;
  };

  const allParams = object ? findParams(source, request, context, reads) : [];
  if (allParams instanceof Fault) fail(allParams);
  for (const params of allParams instanceof Fault ? [] : allParams) {
    const scope = new Scope(logic, request, params, reads);
    scope.object = object;
    const meets = meetsConditions(logic, scope);
    if (meets instanceof Fault) fail(meets);
    if (meets !== true) continue;
    for (const mutation of logic.mutations) {
      const result = applyMutation(mutation, logic, scope, roundTrip);
      if (result instanceof Fault) fail(result);
      // Always another object, which tells the engine that the policy ran.
      else scope.object = object = { ...result } as unknown as KubernetesObject;
      scope.forgetVariables();
    }
    for (const found of evaluateAnnotations(logic, scope)) {
      if (found instanceof Fault) fail(found);
      else annotations.push(found);
    }
  }
  if (ignored && object === request.object) throw ignored.toError();
  if (annotations.length > 0) publishAnnotations(annotations, context);
  return object;
}

/** What becomes of an object after one mutation. Throws a Fault. */
type Finish = (after: JsonObject, before: JsonObject, schema: Schema) => JsonObject;

export function applyMutation(
  mutation: Mutation,
  logic: MutatingLogic,
  scope: Scope,
  finish: Finish = (after) => after,
): JsonObject | Fault {
  scope.account.cost = 0;
  const patch = evaluate(mutation.program, scope, scope.account);
  if (scope.account.cost > BUDGET) return outOfBudget();
  if (patch instanceof Failure) return faultIn(mutation, patch);
  const before = scope.object as JsonObject;
  const schema = schemaOf(scope.request.kind, logic.schemas());
  try {
    const change = (object: JsonObject): JsonObject => finish(mutation.apply(object, patch, schema), object, schema);
    return reachesManagedFields(patch) ? change(before) : keepingUnread(before, change);
  } catch (thrown) {
    if (thrown instanceof Fault)
      return new Fault(`${mutation.place}: ${thrown.summary}`, thrown.message, thrown.reason);
    throw thrown;
  }
}

/** Takes either kind of patch, and says yes to whatever it cannot tell. */
function reachesManagedFields(patch: Value): boolean {
  const fieldOf = (value: Value, key: string): Value | undefined =>
    value instanceof Struct ? (getOwn(value.value as never, key) as Value) : null;
  if (!Array.isArray(patch)) {
    const metadata = fieldOf(patch, 'metadata');
    return metadata !== undefined && fieldOf(metadata, 'managedFields') !== undefined;
  }
  const isApart = (pointer: Value | undefined): boolean =>
    typeof pointer === 'string' && /^\/(?!metadata($|\/managedFields))/.test(pointer);
  const hasSource = (operation: Value): boolean => ['copy', 'move'].includes(fieldOf(operation, 'op') as string);
  return !patch.every(
    (operation) =>
      isApart(fieldOf(operation, 'path')) && (!hasSource(operation) || isApart(fieldOf(operation, 'from'))),
  );
}
