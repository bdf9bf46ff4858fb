// What a pass keeps of a trigger whose deletion it must act on. A review cannot stand in for it, since anyone with a
// URL token can send one.

import { getOwn, isRecord, setOwn } from '../../json/json.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';

const IDENTITY = [['apiVersion'], ['kind'], ...['name', 'namespace', 'uid', 'labels'].map((key) => ['metadata', key])];

/** It would hold the whole object once more. */
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** The trigger with only these paths. The ledger is a ConfigMap, so it never gets a Secret's data. */
export function lastSeenOf(trigger: KubernetesObject, paths: readonly (readonly string[])[]): KubernetesObject {
  const { managedFields: _, resourceVersion: __, annotations: all, ...metadata } = trigger.metadata;
  const { [LAST_APPLIED]: ___, ...annotations } = all ?? {};
  const whole: Record<string, unknown> = { ...trigger, metadata: { ...metadata, ...(all && { annotations }) } };
  if (trigger.apiVersion === 'v1' && trigger.kind === 'Secret') delete whole.data;
  return picked(whole, [...IDENTITY, ...paths]) as KubernetesObject;
}

function picked(value: unknown, paths: readonly (readonly string[])[]): unknown {
  if (!isRecord(value) || paths.some((path) => path.length === 0)) return value;
  const kept = {};
  for (const key of Object.keys(value)) {
    const deeper = paths.filter(([first]) => first === key).map((path) => path.slice(1));
    if (deeper.length > 0) setOwn(kept, key, picked(getOwn(value, key), deeper));
  }
  return kept;
}
