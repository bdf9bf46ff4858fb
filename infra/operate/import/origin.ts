// Where `import` reads from: a live cluster, or a dump of one.

import type { KubernetesClient } from '../../../lib/cluster/client.ts';
import { matchesQuery } from '../../../lib/cluster/query.ts';
import { groupOf } from '../../../lib/kubernetes/resources.ts';
import type { Unstructured } from '../../../lib/kubernetes/types.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { UserError } from '../../input/diagnostics.ts';
import type { Origin, ParamQuery } from '../../languages/migration.ts';

const isOf = (kinds: readonly string[] | 'any', kind: string): boolean => kinds === 'any' || kinds.includes(kind);

function isFound(query: ParamQuery, object: Unstructured): boolean {
  const { name, namespace } = object.metadata;
  const isOfType = object.apiVersion === query.apiVersion && object.kind === query.kind;
  return isOfType && namespace === query.namespace && (query.name ?? name) === name && matchesQuery(query, object);
}

export function dumpOrigin(objects: readonly Unstructured[]): Origin {
  return {
    list: async (group, kinds) =>
      objects.filter(({ apiVersion, kind }) => groupOf(apiVersion) === group && isOf(kinds, kind)),
    find: async (query) => objects.filter((object) => isFound(query, object)),
  };
}

export function liveOrigin(client: KubernetesClient): Origin {
  const explained = <T>(work: Promise<T>): Promise<T> =>
    work.catch((error: Error) => {
      throw new UserError(
        error.message,
        'an import that left objects out would change what is allowed: use a context that can read them',
      );
    });

  async function list(group: string, kinds: readonly string[] | 'any'): Promise<Unstructured[]> {
    const gaps = new Set<string>();
    const served = await client.discover((name) => name === group, gaps);
    if (gaps.size > 0) throw new Error([...gaps][0]);
    // The preferred version comes first. A kind that has a v1 is read in it, as its manual shows it.
    const ranked = served.sort((a, b) => Number(b.version === 'v1') - Number(a.version === 'v1'));
    const types = ranked.filter(
      (type) => isOf(kinds, type.kind) && ranked.find(({ kind }) => kind === type.kind) === type,
    );
    return (await Promise.all(types.map((type) => client.list(type)))).flat() as Unstructured[];
  }

  async function find(query: ParamQuery): Promise<Unstructured[]> {
    const isWellFormed = /^([a-z\d][-a-z\d.]*\/)?[a-z\d]+$/.test(query.apiVersion);
    const type = isWellFormed ? await client.typeOf(query) : undefined;
    if (!type || type.namespaced !== Boolean(query.namespace)) return [];
    const fields = query.name ? { 'metadata.name': query.name } : undefined;
    const objects = (await client.list({ ...query, ...type, fields })) as Unstructured[];
    return objects.filter((object) => isFound(query, object));
  }

  const lists = new Map<string, Promise<Unstructured[]>>();
  return {
    list: (group, kinds) => remembered(lists, `${group} ${kinds}`, () => explained(list(group, kinds))),
    find: (query) => explained(find(query)),
  };
}
