// What a policy asks of anything beyond the request. It is declared once, and the cluster's reader role, the
// functions' IAM roles, the bundles' contents and the cluster's layout are all derived from it.

import { ACCESS_REVIEWS, verbsOf } from '../cluster/scoped.ts';
import type { StateNeed } from '../cluster/state.ts';
import { groupOf, pluralOf, type ResourceType } from '../kubernetes/resources.ts';

/**
 * `registries` is for `resolve` and `config` of `context.images`. `signatures` is for all of it, and brings the
 * verifier into the bundle. A signer in KMS is named besides.
 */
export type Call = 'registries' | 'signatures' | { kms: string };

export interface Needs {
  /** What it calls outside the cluster. */
  calls?: readonly Call[];
  /** What it gets, lists and creates in the cluster during a review. */
  reads: readonly StateNeed[];
  /** What it changes in the cluster between requests. */
  writes?: readonly WriteNeed[];
}

export interface WriteNeed extends ResourceType {
  /** `own` makes, repairs and deletes. `create` only makes. `patch` changes, and `delete` removes, what is someone else's. */
  effect: 'own' | 'create' | 'patch' | 'delete';
}

/** A rule of a ClusterRole. */
export interface Right {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
}

export function combineNeeds(all: readonly Partial<Needs>[]): Needs {
  const calls = all.flatMap((needs) => needs.calls ?? []);
  return { reads: all.flatMap(({ reads }) => reads ?? []), ...(calls.length > 0 && { calls }) };
}

/** One rule for each resource, in an order that does not depend on who asked for it. */
export function rightsFor(needs: readonly StateNeed[]): Right[] {
  const verbs = new Map<string, string[]>();
  for (const need of needs) {
    const key = `${groupOf(need.apiVersion)} ${pluralOf(need)}`;
    verbs.set(key, [...(verbs.get(key) ?? []), ...verbsOf(need)]);
  }
  return [...verbs.keys()].sort().map((key) => {
    const [group = '', resource = ''] = key.split(' ');
    return { apiGroups: [group], resources: [resource], verbs: [...new Set(verbs.get(key))].sort() };
  });
}

/** A snapshot can answer reads, and nothing else. */
export function takesLiveState(need: StateNeed): boolean {
  return verbsOf(need).includes('create');
}

/** An access check is a `create` too, but stores nothing. */
export function changesCluster(need: StateNeed): boolean {
  return takesLiveState(need) && need.kind !== ACCESS_REVIEWS.kind;
}
