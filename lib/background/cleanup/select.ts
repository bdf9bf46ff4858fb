// Which stored objects a cleanup selects. Nothing here changes the cluster.

import type { KubernetesClient, ServedType } from '../../cluster/client.ts';
import { LiveState } from '../../cluster/live.ts';
import type { StateSource } from '../../cluster/state.ts';
import { type Cluster, cappedEnforcement, type Exception, type PolicySettings } from '../../fleet/definition.ts';
import { excludedNamespaces } from '../../fleet/exclusions.ts';
import { matchUnder } from '../../fleet/settings.ts';
import { isConfigurationName, ownNamespaceIn } from '../../installation/names.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import type { Cleanup } from '../../policy/cleanup.ts';
import { SummarizedError } from '../../support/errors.ts';
import { isExcepted, isSelectedBy, requestOn } from '../generation/evaluate.ts';
import { outlineOf } from '../generation/marks.ts';

export interface Selected {
  type: ServedType;
  /** Without its body, in the version that was judged. */
  object: KubernetesObject;
  /** Otherwise it is only reported. */
  isEnforced: boolean;
}

export interface Search {
  client: KubernetesClient;
  cluster: Cluster;
  now: Date;
  /** Those of the entries that put it in force here. */
  settings: readonly PolicySettings[];
  exceptions: readonly Exception[];
  /** Hears of an object that the policy itself failed on, which stays. */
  onFault(object: KubernetesObject, error: unknown): void;
  mustPause?(): boolean;
}

/** What many objects' conditions read is read once in this time. */
const CACHE_SECONDS = 30;

/** Throws unless the cluster has answered every read. */
export async function select(cleanup: Cleanup, search: Search): Promise<Selected[]> {
  const { client, cluster, now, exceptions, onFault, mustPause } = search;
  const failures: unknown[] = [];
  const surroundings = { cluster, now, state: noting(new LiveState(client, CACHE_SECONDS), failures) };
  const entries = search.settings.map((settings) => ({
    generation: cleanup,
    settings,
    match: matchUnder(cleanup, settings),
  }));
  const excluded = excludedNamespaces(cluster);
  const selected: Selected[] = [];
  for await (const { type, object } of candidates(cleanup, client)) {
    if (mustPause?.()) throw new SummarizedError('there is no time to judge every object: run "pratique reconcile"');
    const request = requestOn(object, type, 'CREATE');
    if (object.metadata.deletionTimestamp || excluded.includes(request.namespace ?? '') || isOurOwn(object, cluster))
      continue;
    if (isExcepted(cleanup, exceptions, request, now)) continue;
    try {
      const actions = [];
      for (const entry of entries)
        if (await isSelectedBy(entry, request, surroundings)) actions.push(cappedEnforcement(entry.settings, cluster));
      if (actions.length > 0) selected.push({ type, object: outlineOf(object), isEnforced: actions.includes('deny') });
    } catch (error) {
      if (failures.length > 0) throw failures[0];
      onFault(object, error);
    }
  }
  return selected;
}

async function* candidates(
  { writes, home, label }: Cleanup,
  client: KubernetesClient,
): AsyncGenerator<{ type: ServedType; object: KubernetesObject }> {
  const labelSelector = label ? { matchExpressions: [{ key: label, operator: 'Exists' as const }] } : undefined;
  for (const need of writes) {
    const type = await client.typeOf(need);
    if (!type) throw new SummarizedError(`the cluster does not serve ${need.apiVersion} ${need.kind}`);
    if (home && !type.namespaced) continue;
    for await (const { objects } of client.pages({ ...type, namespace: home, labelSelector }))
      for (const object of objects) yield { type, object };
  }
}

/** Our configurations, roles and records. A tenant cannot make one of these names in these places. */
function isOurOwn({ apiVersion, metadata: { namespace, name = '' } }: KubernetesObject, cluster: Cluster): boolean {
  const isOurPlace = namespace
    ? namespace === ownNamespaceIn(cluster)
    : /^(rbac\.|admissionregistration\.)/.test(apiVersion);
  return isOurPlace && (name.startsWith('pratique-') || isConfigurationName(name));
}

function noting(state: LiveState, failures: unknown[]): StateSource {
  const note = (error: unknown): never => {
    failures.push(error);
    throw error;
  };
  return {
    get: (query, signal) => state.get(query, signal).catch(note),
    list: (query, signal) => state.list(query, signal).catch(note),
    checkAccess: (question, signal) => state.checkAccess(question, signal).catch(note),
  };
}
