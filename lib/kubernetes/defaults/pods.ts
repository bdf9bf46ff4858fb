import { cloneJson } from '../../json/json.ts';
import type { Volume } from '../api/core-v1.generated.ts';
import { parseImage } from '../image.ts';
import type { Defaulters } from '../shape.ts';
import type { Container, Pod, PodSpec } from '../types.ts';
import { CONTAINER_DEFAULTS } from './constants.ts';
import { requestWhatIsLimited, runningContainers } from './pod-resources.ts';

function choosePullPolicy(container: Container): void {
  if (container.imagePullPolicy) return;
  const image = parseImage(container.image ?? '');
  const floats = image && (image.tag === 'latest' || (!image.tag && !image.digest));
  container.imagePullPolicy ??= floats ? 'Always' : 'IfNotPresent';
}

/** All that the defaults of a Pod itself follow from. While these stay the same, there is nothing to fill in anew. */
export function podDefaultInputs(spec: PodSpec): unknown[] {
  const inputs: unknown[] = [
    spec.resources,
    spec.enableServiceLinks,
    spec.terminationGracePeriodSeconds,
    spec.hostNetwork,
    spec.initContainers?.length,
  ];
  for (const container of runningContainers(spec))
    inputs.push(container?.resources, container?.ports, container?.restartPolicy);
  return inputs;
}

export const POD_DEFAULTS: Defaulters = {
  'core.v1.Container': choosePullPolicy,
  'core.v1.EphemeralContainer': choosePullPolicy,
  'core.v1.Volume'(volume: Volume) {
    if (Object.keys(volume).every((key) => key === 'name')) volume.emptyDir = {};
  },
  'core.v1.PodSpec'(spec: PodSpec) {
    const account = spec.serviceAccountName ?? spec.serviceAccount;
    if (account) Object.assign(spec, { serviceAccountName: account, serviceAccount: account });
  },
  'core.v1.Pod': completePod,
};

function completePod({ spec }: Pod): void {
  requestWhatIsLimited(spec);
  spec.enableServiceLinks ??= true;
  if ((spec.terminationGracePeriodSeconds ?? 0) < 0) spec.terminationGracePeriodSeconds = 1;
  if (!spec.hostNetwork) return;
  for (const port of runningContainers(spec).flatMap(({ ports }) => ports ?? []))
    if (port.containerPort) port.hostPort ??= port.containerPort;
}

/** The defaults of a Pod and its containers, for a bundle that has no schemas to decode it by. */
export function withContainerDefaults(pod: Pod): Pod {
  const copy = { ...pod, spec: cloneJson(pod.spec as never) as PodSpec };
  for (const container of runningContainers(copy.spec)) {
    choosePullPolicy(container);
    Object.assign(container, { ...CONTAINER_DEFAULTS, resources: {}, ...container });
    for (const port of container.ports ?? []) port.protocol ??= 'TCP';
  }
  completePod(copy);
  return copy;
}
