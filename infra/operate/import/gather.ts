// Finds the policies, exceptions and settings of a cluster, with the params and CRDs that they need.

import { getOwn, stringifyJson } from '../../../lib/json/json.ts';
import { groupOf } from '../../../lib/kubernetes/resources.ts';
import type { Unstructured } from '../../../lib/kubernetes/types.ts';
import type { Importer, Origin, Role } from '../../languages/migration.ts';
import { CLUSTERS_ANNOTATION, identityOf, SETTINGS_GROUP } from '../../languages/migration.ts';
import { claims } from '../../project/catalog/documents.ts';
import { LANGUAGES } from '../../project/catalog/languages.ts';

export interface Found {
  role: Role;
  importer: Importer;
  object: Unstructured;
  /** What it reads as params, or as the ConfigMaps of its context. */
  params: Unstructured[];
  /** Of the kinds that it names. */
  crds: Unstructured[];
  /** What of it could not be carried over. */
  omitted?: string;
}

export const CRD = 'CustomResourceDefinition';

/** Without what the API server and kubectl added. A `ttl` label counts from the time of creation, so that stays with it. */
export function asWritten({ apiVersion, kind, metadata, status: _, ...rest }: Unstructured): Unstructured {
  const { name, namespace, labels, annotations = {}, creationTimestamp } = metadata;
  const kept = Object.entries(annotations ?? {}).filter(
    ([key]) => key !== 'kubectl.kubernetes.io/last-applied-configuration' && key !== CLUSTERS_ANNOTATION,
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

export async function gather(origin: Origin): Promise<Found[]> {
  const languages = LANGUAGES.filter((language) => 'kinds' in language);
  const found = new Map<string, Found>();
  for (const { kinds, importer } of languages) {
    if (!importer) continue;
    // A tenant who can define a kind must not get to write an engine's settings.
    const groups = Object.entries(kinds).filter(([group]) => group !== SETTINGS_GROUP);
    const all = (await Promise.all(groups.map(([group, own]) => origin.list(group, own)))).flat();
    for (const served of all) {
      const role = importer.roleOf(served);
      const object = asWritten(served);
      if (!role) continue;
      const queries = importer.paramsOf(served, all).filter(({ kind }) => kind !== 'Secret');
      const params = (await Promise.all(queries.map((query) => origin.find(query)))).flat();
      found.set(identityOf(object), { role, importer, object, params: params.map(asWritten), crds: [] });
    }
    const { object, omitted } = (all.length > 0 && (await importer.settingsIn?.(origin))) || {};
    if (object) found.set(identityOf(object), { role: 'setting', importer, object, omitted, params: [], crds: [] });
  }
  const crds = found.size > 0 ? await origin.list('apiextensions.k8s.io', [CRD]) : [];
  const foreign = crds.filter(
    ({ spec }) => !languages.some(({ kinds }) => Object.hasOwn(kinds, (spec as { group: string }).group)),
  );
  for (const { object, crds: named } of found.values()) {
    const words = new Set(stringifyJson(object.spec ?? {}).match(/(?<=["'/])[A-Za-z\d]+(?=["'/?\\])/g));
    const isNamed = ({ spec }: Unstructured): boolean => {
      const { kind, plural } = (spec as { names: { kind: string; plural: string } }).names;
      return words.has(kind) || words.has(plural);
    };
    named.push(...foreign.filter(isNamed).map(asWritten));
  }
  return [...found.values()];
}

/** Undefined for what no language claims, such as params. */
export function importerOf({ apiVersion, kind }: Unstructured): Importer | undefined {
  const language = LANGUAGES.filter((each) => 'kinds' in each).find(({ kinds }) =>
    claims(getOwn(kinds, groupOf(apiVersion)), kind),
  );
  return language?.importer;
}
