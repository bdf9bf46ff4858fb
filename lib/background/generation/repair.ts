// Brings an object of our own back to what is desired, and writes nothing when it already is.

import type { KubernetesClient } from '../../cluster/client.ts';
import { equalJson, getOwn, isRecord } from '../../json/json.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import type { Desired } from './desired.ts';
import { APPLIED, annotationOf } from './marks.ts';

type Entry = NonNullable<KubernetesObject['metadata']['managedFields']>[number];
type Fields = Record<string, unknown>;

/** They fill in what an object needs to work, such as a claim's volume. */
const SYSTEM_MANAGERS = ['kube-controller-manager', 'kube-scheduler', 'kubelet', 'k3s'];

/** Others may add to these. */
const SHARED = ['f:metadata', 'f:status'];

export async function isAsDesired(
  { type, object }: Desired,
  stored: KubernetesObject,
  fieldManager: string,
  client: KubernetesClient,
): Promise<boolean> {
  if (annotationOf(stored, APPLIED) !== annotationOf(object, APPLIED)) return false;
  if (entriesOf(stored).some((entry) => addedBy(entry, fieldManager, object).length > 0)) return false;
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
export async function repair(
  { type, object }: Desired,
  stored: KubernetesObject,
  fieldManager: string,
  client: KubernetesClient,
): Promise<void> {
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
  await client.apply(type, object, current, { fieldManager });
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
