import type { Container, EphemeralContainer, KubernetesObject, PodSpec, PodTemplateSpec } from './types.ts';

export interface Workload {
  group: string;
  resource: string;
  kind: string;
  templatePath: string;
  /** The ServiceAccount of the controller that acts on it. */
  controller: string;
  /** The kind that it makes, which then makes the Pods. */
  through?: 'ReplicaSet' | 'Job';
}

/** The built-in kinds that create Pods from a template. */
export const WORKLOADS: readonly Workload[] = [
  {
    group: 'apps',
    resource: 'deployments',
    kind: 'Deployment',
    templatePath: 'spec.template',
    controller: 'deployment-controller',
    through: 'ReplicaSet',
  },
  {
    group: 'apps',
    resource: 'statefulsets',
    kind: 'StatefulSet',
    templatePath: 'spec.template',
    controller: 'statefulset-controller',
  },
  {
    group: 'apps',
    resource: 'daemonsets',
    kind: 'DaemonSet',
    templatePath: 'spec.template',
    controller: 'daemon-set-controller',
  },
  {
    group: 'apps',
    resource: 'replicasets',
    kind: 'ReplicaSet',
    templatePath: 'spec.template',
    controller: 'replicaset-controller',
  },
  {
    group: '',
    resource: 'replicationcontrollers',
    kind: 'ReplicationController',
    templatePath: 'spec.template',
    controller: 'replication-controller',
  },
  { group: 'batch', resource: 'jobs', kind: 'Job', templatePath: 'spec.template', controller: 'job-controller' },
  {
    group: 'batch',
    resource: 'cronjobs',
    kind: 'CronJob',
    templatePath: 'spec.jobTemplate.spec.template',
    controller: 'cronjob-controller',
    through: 'Job',
  },
];

export function templateOf(object: KubernetesObject, { templatePath }: Workload): PodTemplateSpec | undefined {
  let node: unknown = object;
  for (const key of templatePath.split('.')) node = (node as Record<string, unknown> | undefined)?.[key];
  return (node ?? undefined) as PodTemplateSpec | undefined;
}

/** A copy of the workload with another template. */
export function withTemplate(
  object: KubernetesObject,
  { templatePath }: Workload,
  template: PodTemplateSpec,
): KubernetesObject {
  const replaced = (node: object, [step, ...rest]: string[]): object =>
    step ? { ...node, [step]: replaced((node as Record<string, object>)[step] as object, rest) } : template;
  return replaced(object, templatePath.split('.')) as KubernetesObject;
}

export function workloadCalled(kind: string | undefined): Workload | undefined {
  return WORKLOADS.find((workload) => workload.kind === kind);
}

export const CONTAINER_LISTS = ['initContainers', 'containers', 'ephemeralContainers'] as const;

export interface ContainerVisit {
  container: Container | EphemeralContainer;
  list: (typeof CONTAINER_LISTS)[number];
  /** Such as `spec.initContainers[0]`. */
  field: string;
}

/** Every container of a Pod, from all three lists. */
export function containersOf(spec: PodSpec | undefined): ContainerVisit[] {
  return CONTAINER_LISTS.flatMap((list) =>
    (spec?.[list] ?? []).map((container, index) => ({ container, list, field: `spec.${list}[${index}]` })),
  );
}
