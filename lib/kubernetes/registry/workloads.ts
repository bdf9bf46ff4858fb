import { TEMPLATE_GENERATION } from '../defaults/workloads.ts';
import type { DaemonSet, Job } from '../types.ts';

export function completeDaemonSet({ metadata }: DaemonSet): void {
  if (metadata.annotations?.[TEMPLATE_GENERATION] === '0') metadata.annotations[TEMPLATE_GENERATION] = '1';
}

/** A Job selects its Pods by its own uid, unless it has a manual selector. */
export function completeJob({ metadata: { name = '', uid = '' }, spec }: Job): void {
  if (spec.manualSelector) return;
  const byUid = { 'batch.kubernetes.io/controller-uid': uid };
  const generated = { ...byUid, 'batch.kubernetes.io/job-name': name, 'controller-uid': uid, 'job-name': name };
  spec.template.metadata = { ...spec.template.metadata, labels: { ...generated, ...spec.template.metadata?.labels } };
  spec.selector = { ...spec.selector, matchLabels: { ...byUid, ...spec.selector?.matchLabels } };
}
