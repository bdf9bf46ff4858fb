// Reads, replaces and removes what Pratique keeps in a cluster.

import { describeObject, nameOf } from '../../../lib/background/offline/object-name.ts';
import { ApiError, hasStatus } from '../../../lib/cluster/answers.ts';
import { type KubernetesClient, titleOf } from '../../../lib/cluster/client.ts';
import type { Cluster } from '../../../lib/fleet/definition.ts';
import { RELAY_NAMESPACE } from '../../../lib/fleet/exclusions.ts';
import {
  CONFIGURATION_TYPES,
  HINTS,
  isConfiguration,
  isConfigurationName,
  MANAGED_BY,
  ownNamespaceIn,
} from '../../../lib/installation/names.ts';
import { equalJson, stringifyJson } from '../../../lib/json/json.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { UserError } from '../../input/diagnostics.ts';

export interface Change {
  action: 'created' | 'replaced' | 'removed';
  /** Such as `validatingwebhookconfiguration/pratique`. */
  object: string;
}

export interface Connected {
  cluster: Cluster;
  client: KubernetesClient;
}

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const RBAC = 'rbac.authorization.k8s.io/v1';
const RELAY_TYPES = [
  ['v1', 'Secret'],
  ['v1', 'ConfigMap'],
  ['v1', 'Service'],
  ['policy/v1', 'PodDisruptionBudget'],
  ['networking.k8s.io/v1', 'NetworkPolicy'],
  ['apps/v1', 'Deployment'],
] as const;
const MAX_ATTEMPTS = 3;

export function isSameObject(a: KubernetesObject, b: KubernetesObject): boolean {
  return describeObject(nameOf(a)) === describeObject(nameOf(b));
}

/** In the order to apply them. A cluster with no live state needs no rights over roles, so those may go unseen. */
export async function readOwnObjects({ client, cluster }: Connected): Promise<KubernetesObject[]> {
  const labelSelector = { matchLabels: MANAGED_BY };
  const identities = [
    { apiVersion: 'v1', kind: 'Namespace', fields: { 'metadata.name': RELAY_NAMESPACE } },
    ...RELAY_TYPES.map(([apiVersion, kind]) => ({ apiVersion, kind, namespace: RELAY_NAMESPACE })),
    { apiVersion: 'v1', kind: 'ServiceAccount', namespace: ownNamespaceIn(cluster) },
    { apiVersion: RBAC, kind: 'ClusterRole' },
    { apiVersion: RBAC, kind: 'ClusterRoleBinding' },
  ].map((type) =>
    client.list({ ...type, labelSelector }).catch((error) => (hasStatus(error, 403) ? [] : Promise.reject(error))),
  );
  const configurations = Object.values(CONFIGURATION_TYPES).map((type) => client.list(type));
  // Exported and generated objects may carry the label too.
  return (await Promise.all([...identities, ...configurations])).flat().filter((object) => {
    const { name = '' } = object.metadata;
    return isConfiguration(object) ? isConfigurationName(name) || name === HINTS : name.startsWith('pratique-');
  });
}

export function readOwnObject(client: KubernetesClient, object: KubernetesObject): Promise<object | undefined> {
  return client.get(object, object.metadata).catch(asAdminError);
}

export function asAdminError(error: Error): never {
  throw new UserError(error.message, 'use a context with the rights of a cluster admin');
}

/** As `kubectl apply` would leave it, so that a later `kubectl apply` knows which entries to remove. */
export function withLastApplied(object: KubernetesObject): KubernetesObject {
  const annotations = { ...object.metadata.annotations, [LAST_APPLIED]: `${stringifyJson(object)}\n` };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** Without what the API server sets, so that it can be written again. */
export function portable({
  metadata: { name, namespace, labels, annotations },
  ...content
}: KubernetesObject): KubernetesObject {
  return { ...content, metadata: { name, namespace, labels, annotations } };
}

/** Writes nothing that is unchanged. Each list in an object is replaced whole. Labels and annotations that others added stay. */
export async function putObjects(
  { client }: Connected,
  objects: readonly KubernetesObject[],
  dryRun = false,
): Promise<Change[]> {
  const put = async (wanted: KubernetesObject, attempt: number): Promise<Change[]> => {
    const object = titleOf(wanted, wanted.metadata);
    const stored = await client.get(wanted, wanted.metadata);
    if (stored && isUpToDate(stored, wanted)) return [];
    try {
      const written = await (stored
        ? client.update(replacement(stored, wanted), { dryRun })
        : client.create(wanted, wanted, { dryRun }));
      // Only the API server knows its defaults, so its answer tells whether anything changed.
      if (stored && equalJson(contentOf(stored), contentOf(written))) return [];
      return [{ action: stored ? 'replaced' : 'created', object }];
    } catch (error) {
      if (hasStatus(error, 409) && attempt < MAX_ATTEMPTS) return put(wanted, attempt + 1);
      // A dry run has not made the namespace.
      if (hasStatus(error, 404) && dryRun && !stored) return [{ action: 'created', object }];
      throw error;
    }
  };
  const changes: Change[] = [];
  for (const object of objects) changes.push(...(await put(object, 1)));
  return changes;
}

/** Removes those of `stored` that are not `wanted`. */
export async function pruneObjects(
  { client }: Connected,
  stored: readonly KubernetesObject[],
  wanted: readonly KubernetesObject[],
  dryRun = false,
): Promise<Change[]> {
  const unwanted = stored.filter((each) => !wanted.some((other) => isSameObject(each, other))).reverse();
  for (const object of unwanted) await client.delete(object, portable(object).metadata, { dryRun });
  return unwanted.map((object) => ({ action: 'removed', object: titleOf(object, object.metadata) }));
}

/** Makes the webhook configurations what they were `earlier`. */
export async function restoreConfigurations(
  connected: Connected,
  earlier: readonly KubernetesObject[],
): Promise<Change[]> {
  return [
    ...(await putObjects(connected, earlier.filter(isConfiguration).map(portable))),
    ...(await pruneObjects(connected, (await readOwnObjects(connected)).filter(isConfiguration), earlier)),
  ];
}

/** Makes the roles what they were `earlier`. An account that is new stays, since its token is made only after it. */
export function restoreRights(connected: Connected, earlier: readonly KubernetesObject[]): Promise<Change[]> {
  return putObjects(connected, earlier.filter((object) => !isConfiguration(object)).map(portable));
}

/** Our own webhook refused the write, or could not be called about it. */
export function isBlockedByOwnWebhook(error: unknown): boolean {
  return error instanceof ApiError && /webhook "[^"]+\.pratique\.internal"/.test(error.message);
}

function isUpToDate(stored: KubernetesObject, wanted: KubernetesObject): boolean {
  const withoutDefaults = (object: KubernetesObject): unknown =>
    JSON.parse(stringifyJson(object), (key, value) => (isDefault(key, value) ? undefined : value));
  return equalJson(withoutDefaults(stored), withoutDefaults(replacement(stored, wanted)));
}

/** What the API server fills in, or leaves out, in the objects that we write. */
function isDefault(key: string, value: unknown): boolean {
  const isEmpty = typeof value === 'object' && Object.keys(value ?? {}).length === 0;
  return isEmpty || (key === 'matchPolicy' && value === 'Equivalent');
}

function replacement(stored: KubernetesObject, wanted: KubernetesObject): KubernetesObject {
  const { [LAST_APPLIED]: _, ...theirs } = stored.metadata.annotations ?? {};
  const labels = { ...stored.metadata.labels, ...wanted.metadata.labels };
  const metadata = { ...stored.metadata, labels, annotations: { ...theirs, ...wanted.metadata.annotations } };
  // The cluster adds Secrets to a ServiceAccount, and a pass adds entries to a generation's ConfigMap.
  return { ...(['ServiceAccount', 'ConfigMap', 'Namespace'].includes(wanted.kind) && stored), ...wanted, metadata };
}

function contentOf({ metadata: { labels }, ...content }: KubernetesObject): object {
  return { ...content, labels };
}
