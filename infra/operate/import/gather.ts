// Finds the policies and exceptions of a cluster, with the params and CRDs that they need.

import type { KubernetesClient } from '../../../lib/cluster/client.ts';
import { matchesQuery } from '../../../lib/cluster/query.ts';
import { stringifyJson } from '../../../lib/json/json.ts';
import { groupOf } from '../../../lib/kubernetes/resources.ts';
import type { Unstructured } from '../../../lib/kubernetes/types.ts';
import { UserError } from '../../input/diagnostics.ts';
import { CLUSTERS_ANNOTATION, type ParamQuery } from '../../languages/migration.ts';
import { LANGUAGES } from '../../project/catalog/languages.ts';

// Where `import` reads from: a live cluster, or a dump of one.
export interface Origin {
  /** All objects of these kinds in one API group. */
  list(group: string, kinds: readonly string[] | 'any'): Promise<Unstructured[]>;
  find(query: ParamQuery): Promise<Unstructured[]>;
}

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

  return { list: (group, kinds) => explained(list(group, kinds)), find: (query) => explained(find(query)) };
}

export interface Found {
  role: 'policy' | 'exception';
  object: Unstructured;
  /** Its params, and the CRDs of the kinds that it names. */
  companions: Unstructured[];
}

export const CRD = 'CustomResourceDefinition';

export function identityOf({ apiVersion, kind, metadata }: Unstructured): string {
  return [groupOf(apiVersion), kind, metadata.namespace ?? '', metadata.name].join('/');
}

/** Without what the API server and kubectl added. A `ttl` label counts from the time of creation, so that stays with it. */
export function asWritten({ apiVersion, kind, metadata, status: _, ...rest }: Unstructured): Unstructured {
  const { name, namespace, labels, annotations = {}, creationTimestamp } = metadata;
  const kept = Object.entries(annotations ?? {}).filter(
    ([key]) => key !== 'kubectl.kubernetes.io/last-applied-configuration',
  );
  const hasTtl = Object.keys(labels ?? {}).some((key) => key.endsWith('/ttl'));
  const own = {
    name,
    namespace,
    labels,
    annotations: kept.length > 0 ? Object.fromEntries(kept) : undefined,
    ...(hasTtl && { creationTimestamp }),
  };
  return { apiVersion, kind, metadata: Object.fromEntries(Object.entries(own).filter(([, value]) => value)), ...rest };
}

export async function gather(origin: Origin, cluster: string): Promise<Found[]> {
  const languages = LANGUAGES.filter((language) => 'kinds' in language);
  const found = new Map<string, Found>();
  for (const { kinds, importer } of languages) {
    if (!importer) continue;
    const all = (await Promise.all(Object.entries(kinds).map(([group, own]) => origin.list(group, own)))).flat();
    for (const served of all) {
      const role = importer.roleOf(served);
      const object = asWritten(served);
      if (!role) continue;
      if (role === 'exception' || importer.isPerCluster?.(served))
        object.metadata.annotations = { ...object.metadata.annotations, [CLUSTERS_ANNOTATION]: cluster };
      const queries = importer.paramsOf(served, all).filter(({ kind }) => kind !== 'Secret');
      const params = (await Promise.all(queries.map((query) => origin.find(query)))).flat();
      found.set(identityOf(object), { role, object, companions: params.map(asWritten) });
    }
  }
  const crds = found.size > 0 ? await origin.list('apiextensions.k8s.io', [CRD]) : [];
  const foreign = crds.filter(
    ({ spec }) => !languages.some(({ kinds }) => Object.hasOwn(kinds, (spec as { group: string }).group)),
  );
  for (const { object, companions } of found.values()) {
    const words = new Set(stringifyJson(object.spec ?? {}).match(/(?<=["'/])[A-Za-z\d]+(?=["'/?\\])/g));
    const isNamed = ({ spec }: Unstructured): boolean => {
      const { kind, plural } = (spec as { names: { kind: string; plural: string } }).names;
      return words.has(kind) || words.has(plural);
    };
    companions.push(...foreign.filter(isNamed).map(asWritten));
  }
  return [...found.values()];
}
