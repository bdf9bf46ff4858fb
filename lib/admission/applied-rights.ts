import { ACCESS_REVIEWS } from '../cluster/scoped.ts';
import type { StateSource } from '../cluster/state.ts';
import type { AppliedEntry } from '../fleet/scope.ts';
import { pluralOf, type ResourceType } from '../kubernetes/resources.ts';
import { NotGranted } from '../policy/not-granted.ts';

/** The same state, in which a failed read that the applied reader role does not allow yet is a NotGranted. */
export function withAppliedRights(source: StateSource, { lacksRight }: AppliedEntry): StateSource {
  const explain =
    (verb: string, type: ResourceType) =>
    (error: unknown): never => {
      if (!lacksRight(verb, type)) throw error;
      throw new NotGranted(`cannot ${verb} ${pluralOf(type)} until the cluster's manifests are applied again`);
    };
  const create = source.create?.bind(source);
  const checkAccess = source.checkAccess?.bind(source);
  return {
    get: (query, signal) => source.get(query, signal).catch(explain('get', query)),
    list: (query, signal) => source.list(query, signal).catch(explain('list', query)),
    create: create && ((type, object, signal) => create(type, object, signal).catch(explain('create', type))),
    checkAccess:
      checkAccess && ((question, signal) => checkAccess(question, signal).catch(explain('create', ACCESS_REVIEWS))),
  };
}
