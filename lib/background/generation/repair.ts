// Brings an object of our own back to what is desired, and writes nothing when it already is.

import { hasStatus } from '../../cluster/answers.ts';
import type { KubernetesClient } from '../../cluster/client.ts';
import { equalJson, getOwn, isRecord, parseJson, stringifyJson } from '../../json/json.ts';
import { diffJson } from '../../json/patch.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import type { Desired } from './desired.ts';
import { APPLIED, annotationOf, hashOf } from './marks.ts';

type Entry = NonNullable<KubernetesObject['metadata']['managedFields']>[number];
type Fields = Record<string, unknown>;

/** They fill in what an object needs to work, such as a claim's volume. */
const SYSTEM_MANAGERS = ['kube-controller-manager', 'kube-scheduler', 'kubelet', 'k3s'];

const FILLED_IN_SPEC: Record<string, string[]> = {
  PersistentVolumeClaim: ['volumeName', 'storageClassName'],
  PersistentVolume: ['claimRef'],
  Pod: ['nodeName'],
};

/** Others may add to these. */
const SHARED = ['f:metadata', 'f:status'];

interface Writer {
  client: KubernetesClient;
  fieldManager: string;
  mayWrite: boolean;
}

/** `checked` is what `digestOf` gave when the object was last as wanted. Gives the one to keep. */
export async function restore(
  desired: Desired,
  stored: KubernetesObject,
  checked: string,
  writer: Writer,
): Promise<{ isChanged: boolean; checked: string }> {
  const { client, fieldManager, mayWrite } = writer;
  let current = stored;
  const isStale = !(await isAsDesired(desired, stored, fieldManager, client));
  if (isStale && !mayWrite) return { isChanged: true, checked };
  if (isStale) current = await repair(desired, current, fieldManager, client);
  // Where the managed fields were erased, the apply has only now given the rest a manager.
  if (isStale && hasAdditions(current, fieldManager)) current = await repair(desired, current, fieldManager, client);
  const replaced = digestOf(current, desired) === checked ? undefined : await replaceBody(desired, current, writer);
  return { isChanged: isStale || replaced !== undefined, checked: digestOf(replaced ?? current, desired) };
}

/** A digest of a Secret's data would let the inventory's readers test guesses. */
export function digestOf(stored: KubernetesObject, { content }: Desired): string {
  return stored.kind === 'Secret' ? `${stored.metadata.resourceVersion}` : hashOf([content, bodyOf(stored)]);
}

/**
 * Whoever adds a field can also say who manages it. So the API server is asked what the wanted body alone would be, and
 * that replaces a body which differs. Gives the object as it then is.
 */
async function replaceBody(
  { type, object }: Desired,
  stored: KubernetesObject,
  { client, fieldManager, mayWrite }: Writer,
): Promise<KubernetesObject | undefined> {
  const body = withFilledIn(object, stored);
  if (equalJson(body, bodyOf(stored))) return undefined;
  const guard = { op: 'replace', path: '/metadata/resourceVersion', value: stored.metadata.resourceVersion };
  const patch = [guard, ...diffJson(bodyOf(stored), body)];
  // It refuses the loss of an immutable field, which no editor can have added. Under audit it refuses a dry run too.
  const tried = await client
    .patch('json', type, stored.metadata, patch, { fieldManager, dryRun: true })
    .catch((error) => (hasStatus(error, 422) || (!mayWrite && hasStatus(error, 403)) ? stored : Promise.reject(error)));
  if (equalJson(bodyOf(tried), bodyOf(stored))) return undefined;
  return mayWrite ? client.patch('json', type, stored.metadata, patch, { fieldManager }) : tried;
}

function bodyOf(object: KubernetesObject): Fields {
  const fields = Object.entries(object).filter(([key]) => !['apiVersion', 'kind', 'metadata', 'status'].includes(key));
  return Object.fromEntries(fields);
}

/** The wanted body, with what Kubernetes' own controllers and autoscalers have filled in. */
function withFilledIn(wanted: KubernetesObject, object: KubernetesObject): Fields {
  const body = parseJson(stringifyJson(bodyOf(wanted))) as Fields;
  const stored = bodyOf(object);
  const whole = [
    wanted.kind === 'ServiceAccount' && 'secrets',
    wanted.kind === 'ClusterRole' && body.aggregationRule !== undefined && 'rules',
    wanted.kind === 'Secret' && body.type === 'kubernetes.io/service-account-token' && 'data',
  ];
  for (const key of whole) if (key && stored[key] !== undefined) body[key] = stored[key];
  for (const key of ['replicas', ...(getOwn(FILLED_IN_SPEC, wanted.kind) ?? [])]) {
    if (isRecord(body.spec) && isRecord(stored.spec) && stored.spec[key] !== undefined)
      body.spec[key] ??= stored.spec[key];
  }
  return body;
}

function hasAdditions(stored: KubernetesObject, fieldManager: string): boolean {
  return entriesOf(stored).some((entry) => addedBy(entry, fieldManager, stored).length > 0);
}

async function isAsDesired(
  { type, object }: Desired,
  stored: KubernetesObject,
  fieldManager: string,
  client: KubernetesClient,
): Promise<boolean> {
  if (annotationOf(stored, APPLIED) !== annotationOf(object, APPLIED)) return false;
  if (hasAdditions(stored, fieldManager)) return false;
  if (holds(stored, object)) return true;
  // The API server or a webhook may have reworded it, as 1000m becomes 1. Only the API server can tell.
  const tried = await client.apply(type, object, stored, { fieldManager, dryRun: true });
  const content = (each: KubernetesObject): object => ({ ...each, metadata: { ...each.metadata, managedFields: 0 } });
  return equalJson(content(tried), content(stored));
}

/**
 * Server-side apply keeps what others added, such as a rule that opens a NetworkPolicy. So those fields are first made
 * ours, and the apply then drops them. The first step removes the mark of the last apply, in case the second is lost.
 */
async function repair(
  { type, object }: Desired,
  stored: KubernetesObject,
  fieldManager: string,
  client: KubernetesClient,
): Promise<KubernetesObject> {
  const entries = entriesOf(stored);
  const added = entries.flatMap((entry) => addedBy(entry, fieldManager, object));
  let current = stored;
  if (added.length > 0) {
    const own = entries.find(({ manager }) => manager === fieldManager);
    const others = entries
      .filter((entry) => entry !== own)
      .map((entry) => {
        const taken = addedBy(entry, fieldManager, object).map(([key]) => key);
        return { ...entry, fieldsV1: Object.fromEntries(fieldsOf(entry).filter(([key]) => !taken.includes(key))) };
      });
    const fieldsV1 = added.reduce(
      (all, [key, fields]) => union(all, { [key]: fields }),
      (own?.fieldsV1 ?? {}) as Fields,
    );
    const ours = { manager: fieldManager, operation: 'Apply', apiVersion: type.apiVersion, fieldsType: 'FieldsV1' };
    const metadata = {
      resourceVersion: stored.metadata.resourceVersion,
      annotations: { [APPLIED]: null },
      managedFields: [{ ...ours, fieldsV1 }, ...others],
    };
    current = await client.patch('merge', type, stored.metadata, { metadata });
  }
  return client.apply(type, object, current, { fieldManager });
}

function entriesOf({ metadata }: KubernetesObject): Entry[] {
  return metadata.managedFields ?? [];
}

function fieldsOf({ fieldsV1 }: Entry): [string, unknown][] {
  return Object.entries((fieldsV1 ?? {}) as Fields);
}

/** The parts of the body in which this manager has set something. */
function addedBy(entry: Entry, fieldManager: string, { kind }: KubernetesObject): [string, unknown][] {
  const { manager = '', subresource } = entry;
  if (manager === fieldManager || subresource || SYSTEM_MANAGERS.includes(manager)) return [];
  // A platform's controller lists an account's tokens there.
  return fieldsOf(entry).filter(
    ([key]) => !SHARED.includes(key) && !(kind === 'ServiceAccount' && key === 'f:secrets'),
  );
}

function union(left: Fields, right: Fields): Fields {
  const merged = Object.entries(right).map(([key, fields]) => [
    key,
    union((getOwn(left, key) ?? {}) as Fields, fields as Fields),
  ]);
  return { ...left, ...Object.fromEntries(merged) };
}

/** Whether `stored` has all of `wanted`. The rest of it is defaults, or has a manager. */
function holds(stored: unknown, wanted: unknown): boolean {
  if (Array.isArray(wanted)) {
    const items = stored ?? [];
    return Array.isArray(items) && items.length === wanted.length && wanted.every((item, i) => holds(items[i], item));
  }
  if (!isRecord(wanted)) return wanted === undefined || (stored ?? null) === wanted;
  return isRecord(stored) && Object.entries(wanted).every(([key, value]) => holds(getOwn(stored, key), value));
}
