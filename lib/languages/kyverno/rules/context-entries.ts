// The entries of a rule's `context`: variables, ConfigMaps and calls to the API server.

import type { Json, JsonObject } from '../../../json/json.ts';
import type { ResourceType } from '../../../kubernetes/resources.ts';
import { attempt, EvaluationError } from '../../jmespath/meter.ts';
import { checkNamespace, readState, reviewAccess } from '../state.ts';
import type { Template, Variables } from '../variables.ts';

/** A `jmesPath` over a value that the entry got. */
export type Transform = (variables: Variables, value: Json) => Json;

interface VariableEntry {
  name: string;
  value?: Template;
  transform?: Transform;
  /** A `jmesPath` over the variables, where there is no `value`. */
  query?: Template;
  fallback?: Template;
}

export function variableEntry({ name, value, transform, query, fallback }: VariableEntry): Template {
  return (variables) => {
    const otherwise = fallback?.(variables) ?? null;
    const given = value?.(variables) ?? null;
    const result = attempt(() => transform?.(variables, given) ?? (transform ? null : (query?.(variables) ?? given)));
    if (result instanceof EvaluationError && otherwise === null) throw result;
    const output = result instanceof EvaluationError || (result === null && !value) ? otherwise : result;
    if (output === null) throw new EvaluationError(`the variable ${name} evaluated to null`);
    return output;
  };
}

function notFound(kind: string, { namespace, name }: { namespace?: string; name?: string }): EvaluationError {
  return new EvaluationError(
    `${kind} not found`,
    `${kind} "${namespace ? `${namespace}/` : ''}${name ?? ''}" not found`,
  );
}

export function configMapEntry(name: Template<string>, namespace: Template<string>, home?: string): Template {
  return (variables) => {
    const place = { name: name(variables), namespace: namespace(variables) || home || 'default' };
    checkNamespace(place.namespace, home);
    const found = readState(variables.review, { apiVersion: 'v1', kind: 'ConfigMap', ...place }) as
      | JsonObject
      | undefined;
    if (!found) throw notFound('ConfigMap', place);
    return { data: found.data ?? null, metadata: found.metadata ?? {} };
  };
}

/** Gives an error for what is not there, which a `default` stands in for. */
export type Call = Template<Json | EvaluationError>;

export function readCall(
  type: ResourceType,
  query: Template<{ name?: string; namespace?: string }>,
  home?: string,
): Call {
  return (variables) => {
    const place = query(variables);
    checkNamespace(place.namespace, home);
    return readState(variables.review, { ...type, ...place }) ?? notFound(type.kind, place);
  };
}

export function accessReviewCall(body: Template<JsonObject>): Call {
  return (variables) => reviewAccess(variables.review, body(variables));
}

export function apiCallEntry(call: Call, transform?: Transform, fallback?: Json): Template {
  return (variables) => {
    const answer = call(variables);
    if (!(answer instanceof EvaluationError)) return transform ? transform(variables, answer) : answer;
    if (fallback === undefined) throw answer;
    return fallback;
  };
}
