// What the API server's registry does between mutating and validating admission.

import { randomInt, randomUUID } from 'node:crypto';
import { cloneJson, equalJson, type Json } from '../../json/json.ts';
import type { PersistentVolumeClaimSpec } from '../api/core-v1.generated.ts';
import { labelNamespace } from '../defaults/derived.ts';
import { formatTime } from '../scalars.ts';
import type { StructShape } from '../shape.ts';
import type {
  KubernetesObject,
  Namespace,
  PersistentVolume,
  PersistentVolumeClaim,
  Service,
  ServiceAccount,
  Unstructured,
} from '../types.ts';
import { builtInShape, decodeBuiltIn, findBuiltInKind } from './built-in.ts';
import { findCustomKind } from './crds.ts';
import { FieldNotes } from './field-notes.ts';
import { completePod } from './pods.ts';
import { allocateService } from './services.ts';
import { completeDaemonSet, completeJob } from './workloads.ts';

/** The built-in kinds that count changes to their spec. Every custom resource does. */
const COUNTS_GENERATIONS =
  `CronJob CustomResourceDefinition DaemonSet Deployment DeviceClass EndpointSlice FlowSchema Ingress
  IngressClass Job MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration NetworkPolicy Pod
  PodDisruptionBudget PodTemplate PriorityClass PriorityLevelConfiguration ReplicaSet ReplicationController ResourceSlice
  StatefulSet ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration`.split(/\s+/);

/** These keep the status that they are created with. */
const KEEPS_STATUS = ['Node', 'CustomResourceDefinition'];

const NAME_ALPHABET = 'bcdfghjklmnpqrstvwxz2456789';

const ON_CREATE: Record<string, (object: never, now: Date) => void> = {
  Pod: completePod,
  Job: completeJob,
  DaemonSet: completeDaemonSet,
  Namespace(namespace: Namespace) {
    labelNamespace(namespace);
    namespace.spec = { finalizers: [...new Set([...(namespace.spec?.finalizers ?? []), 'kubernetes'])] };
  },
  PersistentVolume(volume: PersistentVolume, now) {
    Object.assign(volume, { status: { phase: 'Pending', lastPhaseTransitionTime: formatTime(now) } });
  },
  PersistentVolumeClaim(claim: PersistentVolumeClaim) {
    Object.assign(claim, { status: {} });
    mirrorDataSource(claim.spec);
  },
  ServiceAccount(account: ServiceAccount) {
    account.secrets &&= account.secrets.map(({ name }) => ({ name }));
  },
};

/** `object` comes from `prepareObject`. `oldObject` is the stored one, on an update. Neither is changed. */
export function completeForValidation(
  object: KubernetesObject,
  oldObject: KubernetesObject | null | undefined,
  now: Date,
  crds: readonly unknown[] = [],
): KubernetesObject {
  const completed = cloneJson(object) as Unstructured;
  const old = cloneJson(oldObject ?? undefined) as Unstructured | undefined;
  const { apiVersion, kind, metadata } = completed;
  const builtIn = findBuiltInKind(apiVersion, kind);
  const statusShape = builtIn && (builtInShape(builtIn.shape) as StructShape).fields.status;
  // Without its CRD, a custom resource is taken to have a status subresource, as nearly all do.
  const custom = findCustomKind(apiVersion, kind, crds);
  const ownsStatus = builtIn ? statusShape && (old || !KEEPS_STATUS.includes(kind)) : !custom || custom.hasStatus;
  if (ownsStatus) {
    const status = old?.status ?? (statusShape && decodeBuiltIn(null, statusShape, new FieldNotes()));
    if (status) completed.status = status;
    else delete completed.status;
  }

  for (const key of ['deletionTimestamp', 'deletionGracePeriodSeconds', 'selfLink'] as const) delete metadata[key];
  const {
    uid = randomUUID(),
    creationTimestamp = formatTime(now),
    deletionTimestamp,
    resourceVersion,
  } = old?.metadata ?? {};
  Object.assign(
    metadata,
    { uid, creationTimestamp },
    deletionTimestamp && { deletionTimestamp },
    resourceVersion && { resourceVersion },
  );
  if (!metadata.name && metadata.generateName) metadata.name = generateName(metadata.generateName);

  if (builtIn && kind === 'Service') allocateService(completed as never, (old as Service | undefined)?.spec);
  if (builtIn && !old) ON_CREATE[kind]?.(completed as never, now);
  else if (builtIn && old) keepGenerated(completed, old);
  if (!builtIn || COUNTS_GENERATIONS.includes(kind)) {
    const hasChanged = old && !equalJson(counted(completed), counted(old));
    Object.assign(metadata, { generation: (old?.metadata.generation ?? 1) + (hasChanged ? 1 : 0) });
  }
  return completed;
}

/** What creation added, which a manifest does not hold and `kubectl apply` leaves in place. */
function keepGenerated(object: Unstructured, old: Unstructured): void {
  if (object.kind === 'Namespace') object.spec = old.spec;
  if (object.kind === 'Job') completeJob(object as never);
  if (object.kind === 'DaemonSet') completeDaemonSet(object as never);
}

function counted({ metadata, status, ...rest }: Unstructured): Json {
  // A Deployment's annotations are copied to its ReplicaSets, so they count too.
  return { ...rest, annotations: rest.kind === 'Deployment' ? metadata.annotations : undefined } as Json;
}

function generateName(prefix: string): string {
  return prefix.slice(0, 58) + Array.from({ length: 5 }, () => NAME_ALPHABET[randomInt(NAME_ALPHABET.length)]).join('');
}

function mirrorDataSource(spec: PersistentVolumeClaimSpec): void {
  const { dataSource, dataSourceRef } = spec;
  const isSupported =
    dataSource?.kind ===
    (dataSource?.apiGroup === 'snapshot.storage.k8s.io' ? 'VolumeSnapshot' : 'PersistentVolumeClaim');
  if (dataSourceRef && !dataSourceRef.namespace) spec.dataSource ??= { ...dataSourceRef };
  else if (dataSource && isSupported) spec.dataSourceRef ??= { ...dataSource };
  else if (!dataSourceRef) delete spec.dataSource;
}
