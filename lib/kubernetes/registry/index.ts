// What kube-apiserver 1.34 does to a manifest before policies see it, so that an offline verdict is the cluster's.

import { getOwn, type JsonObject } from '../../json/json.ts';
import type { Node } from '../api/core-v1.generated.ts';
import type { Defaulters } from '../shape.ts';
import type { KubernetesObject, Pod } from '../types.ts';
import { completeForValidation } from './complete.ts';
import { conform } from './conform.ts';
import { findCustomKind, resourceSchema } from './crds.ts';
import { type FieldNote, FieldNotes } from './field-notes.ts';
import { decodeBuiltIn, findBuiltInKind } from './kinds.ts';

export interface PreparedObject {
  object: KubernetesObject;
  warnings: FieldNote[];
  /** With any, the API server would refuse the manifest, and `object` is not to be judged. */
  errors: FieldNote[];
}

/** The steps of admission that depend on which kinds there are. */
export interface Registry {
  prepare(manifest: KubernetesObject, stored?: KubernetesObject): PreparedObject;
  complete(object: KubernetesObject, oldObject: KubernetesObject | null | undefined, now: Date): KubernetesObject;
}

/** For the built-in kinds and those of `crds`. */
export function registryOf(crds: readonly unknown[]): Registry {
  return {
    prepare: (manifest, stored) => prepareObject(manifest, crds, stored),
    complete: (object, oldObject, now) => completeForValidation(object, oldObject, now, crds),
  };
}

/** Undefined for a kind that is neither built in nor defined by one of `crds`, which are manifests as written. */
export function servedAs(
  apiVersion: string,
  kind: string,
  crds: readonly unknown[] = [],
): { resource: string; namespaced: boolean } | undefined {
  const found = findBuiltInKind(apiVersion, kind) ?? findCustomKind(apiVersion, kind, crds);
  return found && { resource: found.resource, namespaced: found.namespaced };
}

/**
 * A new object, as a mutating webhook would get it. Preparing that again changes nothing. `stored` is what a cluster
 * holds of it: the cluster knows the fields there, so they stay even where our schemas lack them.
 */
export function prepareObject(
  manifest: Pick<KubernetesObject, 'apiVersion' | 'kind'>,
  crds: readonly unknown[] = [],
  stored?: KubernetesObject,
): PreparedObject {
  const { apiVersion, kind } = manifest;
  const findings = new FieldNotes(stored && prepareObject(stored, crds).warnings.map(({ path }) => path));
  const builtIn = findBuiltInKind(apiVersion, kind);
  const written = manifest as JsonObject;
  const decoded = builtIn
    ? decodeBuiltIn(written, builtIn.shape, findings)
    : conform(
        { ...written, metadata: written.metadata ?? {} },
        findCustomKind(apiVersion, kind, crds)?.schema ?? resourceSchema(),
        findings,
      );
  const object = decoded as unknown as KubernetesObject;
  object.metadata ??= {};
  if (servedAs(apiVersion, kind, crds)?.namespaced === false) delete object.metadata.namespace;
  PLUGINS[String(builtIn?.shape)]?.(object as never);
  return { object, warnings: findings.warnings, errors: findings.errors };
}

// The in-tree mutating plugins that are on by default and need nothing from the cluster.
const NOT_READY = 'node.kubernetes.io/not-ready';

/** With no class, and with the two that every cluster has. */
const PRIORITIES: Record<string, number> = {
  '': 0,
  'system-cluster-critical': 2_000_000_000,
  'system-node-critical': 2_000_001_000,
};

function defaultTolerationSeconds({ spec }: Pod): void {
  for (const taint of [NOT_READY, 'node.kubernetes.io/unreachable']) {
    if (spec.tolerations?.some(({ key = taint, effect = 'NoExecute' }) => key === taint && effect === 'NoExecute'))
      continue;
    const toleration = { key: taint, operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 300 };
    spec.tolerations = [...(spec.tolerations ?? []), toleration];
  }
}

function priority({ spec }: Pod): void {
  const known = getOwn(PRIORITIES, spec.priorityClassName ?? '');
  if (known === undefined) return;
  spec.priority ??= known;
  spec.preemptionPolicy ??= 'PreemptLowerPriority';
}

function storageObjectInUseProtection(finalizer: string): (object: KubernetesObject) => void {
  return ({ metadata }) => {
    metadata.finalizers = [...new Set([...(metadata.finalizers ?? []), finalizer])];
  };
}

function taintNodesByCondition({ spec }: Required<Node>): void {
  if (spec.taints?.some(({ key, effect }) => key === NOT_READY && effect === 'NoSchedule')) return;
  spec.taints = [...(spec.taints ?? []), { key: NOT_READY, effect: 'NoSchedule' }];
}

/** By the shape of the whole object. */
const PLUGINS: Defaulters = {
  'core.v1.Pod'(pod: Pod) {
    defaultTolerationSeconds(pod);
    priority(pod);
  },
  'core.v1.PersistentVolume': storageObjectInUseProtection('kubernetes.io/pv-protection'),
  'core.v1.PersistentVolumeClaim': storageObjectInUseProtection('kubernetes.io/pvc-protection'),
  'storage.v1.VolumeAttributesClass': storageObjectInUseProtection('kubernetes.io/vac-protection'),
  'core.v1.Node': taintNodesByCondition,
};
