// Finds the policies and exceptions of a cluster, with the params and CRDs that they need.

import { stringifyJson } from '../../../lib/json/json.ts';
import { groupOf } from '../../../lib/kubernetes/resources.ts';
import type { Unstructured } from '../../../lib/kubernetes/types.ts';
import { CLUSTERS_ANNOTATION } from '../../languages/migration.ts';
import { LANGUAGES } from '../../project/catalog/languages.ts';
import type { Origin } from './origin.ts';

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
