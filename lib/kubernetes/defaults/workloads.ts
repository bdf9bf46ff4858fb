import type { DaemonSetUpdateStrategy, DeploymentStrategy, StatefulSetSpec } from '../api/apps-v1.generated.ts';
import type { ReplicationController } from '../api/core-v1.generated.ts';
import type { Defaulters } from '../shape.ts';
import type { DaemonSet, Job } from '../types.ts';

export const TEMPLATE_GENERATION = 'deprecated.daemonset.template.generation';
const MAX_INT32 = 2 ** 31 - 1;

export const WORKLOAD_DEFAULTS: Defaulters = {
  'apps.v1.DeploymentStrategy'(strategy: DeploymentStrategy) {
    if (strategy.type !== 'RollingUpdate') return;
    strategy.rollingUpdate = { maxUnavailable: '25%', maxSurge: '25%', ...strategy.rollingUpdate };
  },
  'apps.v1.DaemonSetUpdateStrategy'(strategy: DaemonSetUpdateStrategy) {
    if (strategy.type === 'RollingUpdate')
      strategy.rollingUpdate = { maxUnavailable: 1, maxSurge: 0, ...strategy.rollingUpdate };
  },
  'apps.v1.DaemonSet'({ metadata }: DaemonSet) {
    metadata.annotations = { [TEMPLATE_GENERATION]: '0', ...metadata.annotations };
  },
  'apps.v1.StatefulSetSpec'(spec: StatefulSetSpec) {
    // Only a strategy with no type gets a partition that was not asked for.
    if (!spec.updateStrategy?.type) {
      spec.updateStrategy = { type: 'RollingUpdate', rollingUpdate: { partition: 0 }, ...spec.updateStrategy };
    }
    for (const claim of spec.volumeClaimTemplates ?? [])
      Object.assign(claim, { apiVersion: 'v1', kind: 'PersistentVolumeClaim' });
  },
  'core.v1.ReplicationController'({ metadata, spec }: Required<ReplicationController>) {
    const labels = spec.template?.metadata?.labels;
    if (!labels) return;
    spec.selector ??= { ...labels };
    metadata.labels ??= { ...labels };
  },
  // A CronJob's template gets none of these.
  'batch.v1.Job'({ metadata, spec }: Job) {
    if (spec.parallelism === undefined) spec.completions ??= 1;
    spec.parallelism ??= 1;
    spec.backoffLimit ??= spec.backoffLimitPerIndex === undefined ? 6 : MAX_INT32;
    spec.completionMode ??= 'NonIndexed';
    spec.suspend ??= false;
    spec.manualSelector ??= false;
    spec.podReplacementPolicy ??= spec.podFailurePolicy ? 'Failed' : 'TerminatingOrFailed';
    const labels = spec.template.metadata?.labels;
    if (labels) metadata.labels ??= { ...labels };
  },
  'batch.v1.PodFailurePolicyOnPodConditionsPattern'(pattern: { status: string }) {
    pattern.status ||= 'True';
  },
};
