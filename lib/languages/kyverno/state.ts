// Reads of cluster state, with the answers that the API server would give.

import type { ListQuery } from '../../cluster/state.ts';
import { type Json, type JsonObject, stringifyJson } from '../../json/json.ts';
import { isPossibleName } from '../../kubernetes/resources.ts';
import { EvaluationError } from '../jmespath/meter.ts';
import type { Review } from './review.ts';

/** An object by its name, or else a list. Undefined for what is not there. */
export function readState({ reads }: Review, query: ListQuery & { name?: string }): Json | undefined {
  const { apiVersion, kind, name, namespace } = query;
  if (![name, namespace].every((part) => part === undefined || isPossibleName(part))) return undefined;
  return reads.demand(JSON.stringify(query), async (state) => {
    if (name !== undefined) return state.get<Json>({ ...query, name });
    return { apiVersion, kind: `${kind}List`, metadata: {}, items: [...(await state.list<Json>(query))] };
  });
}

/** A SubjectAccessReview, with its status filled in. */
export function reviewAccess({ reads }: Review, review: JsonObject): JsonObject {
  const question = (review.spec ?? {}) as JsonObject;
  return { ...review, status: { ...reads.demand(stringifyJson(question), (state) => state.checkAccess(question)) } };
}

/** The reads of a namespaced policy stay in its namespace. */
export function checkNamespace(namespace: string | undefined, home: string | undefined): void {
  if (home && namespace !== home) throw new EvaluationError(`a policy in ${home} can read only that namespace`);
}
