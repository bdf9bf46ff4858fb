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

const APPS = { group: 'apps', templatePath: 'spec.template' };
const CORE = { group: '', templatePath: 'spec.template' };

/** The built-in kinds that create Pods from a template. */
export const WORKLOADS: readonly Workload[] = [
  { ...APPS, resource: 'deployments', kind: 'Deployment', controller: 'deployment-controller', through: 'ReplicaSet' },
  { ...APPS, resource: 'statefulsets', kind: 'StatefulSet', controller: 'statefulset-controller' },
  { ...APPS, resource: 'daemonsets', kind: 'DaemonSet', controller: 'daemon-set-controller' },
  { ...APPS, resource: 'replicasets', kind: 'ReplicaSet', controller: 'replicaset-controller' },
  { ...CORE, resource: 'replicationcontrollers', kind: 'ReplicationController', controller: 'replication-controller' },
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
