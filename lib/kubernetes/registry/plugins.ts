// The in-tree mutating plugins that are on by default and need nothing from the cluster.

import { getOwn } from '../../json/json.ts';
import type { Node } from '../api/core-v1.generated.ts';
import type { Defaulters } from '../shape.ts';
import type { KubernetesObject, Pod } from '../types.ts';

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
export const PLUGINS: Defaulters = {
  'core.v1.Pod'(pod: Pod) {
    defaultTolerationSeconds(pod);
    priority(pod);
  },
  'core.v1.PersistentVolume': storageObjectInUseProtection('kubernetes.io/pv-protection'),
  'core.v1.PersistentVolumeClaim': storageObjectInUseProtection('kubernetes.io/pvc-protection'),
  'storage.v1.VolumeAttributesClass': storageObjectInUseProtection('kubernetes.io/vac-protection'),
  'core.v1.Node': taintNodesByCondition,
};
