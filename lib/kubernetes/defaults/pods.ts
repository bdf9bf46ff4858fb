import type { Volume } from '../api/core-v1.generated.ts';
import { parseImage } from '../image.ts';
import { addQuantities, compareQuantities, formatQuantity, parseQuantity, type Quantity } from '../quantity.ts';
import type { Defaulters } from '../shape.ts';
import type { Container, Pod, PodSpec } from '../types.ts';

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
  'core.v1.Pod'({ spec }: Pod) {
    requestWhatIsLimited(spec);
    spec.enableServiceLinks ??= true;
    if ((spec.terminationGracePeriodSeconds ?? 0) < 0) spec.terminationGracePeriodSeconds = 1;
    if (!spec.hostNetwork) return;
    for (const port of runningContainers(spec).flatMap(({ ports }) => ports ?? []))
      if (port.containerPort) port.hostPort ??= port.containerPort;
  },
};

export const COMPUTE = ['cpu', 'memory'];

export function runningContainers(spec: PodSpec): Container[] {
  return [...(spec.initContainers ?? []), ...(spec.containers ?? [])];
}

/** A limit without a request is also the request, in a Pod but not in a template. */
function requestWhatIsLimited(spec: PodSpec): void {
  for (const { resources } of runningContainers(spec)) {
    if (resources?.limits) resources.requests = { ...resources.limits, ...resources.requests };
  }
  const { resources } = spec;
  if (!resources?.limits) return;
  const needed = COMPUTE.flatMap((name) => {
    const peak = peakRequest(spec, name);
    return peak ? [[name, formatQuantity(peak)]] : [];
  });
  resources.requests = { ...resources.limits, ...Object.fromEntries(needed), ...resources.requests };
}

/** The most that the containers request at any one time. A sidecar runs beside all that start after it. */
function peakRequest(spec: PodSpec, name: string): Quantity | undefined {
  const plus = (total: Quantity | undefined, { resources }: Container): Quantity | undefined => {
    const own = amountOf(resources?.requests?.[name]);
    return total && own ? addQuantities(total, own) : (total ?? own);
  };
  const moments: (Quantity | undefined)[] = [];
  let sidecars: Quantity | undefined;
  for (const container of spec.initContainers ?? []) {
    moments.push(plus(sidecars, container));
    if (container.restartPolicy === 'Always') sidecars = moments.at(-1);
  }
  moments.push((spec.containers ?? []).reduce(plus, sidecars));
  return moments
    .filter((amount) => amount !== undefined)
    .sort(compareQuantities)
    .at(-1);
}

export function amountOf(text: string | undefined): Quantity | undefined {
  return text === undefined ? undefined : parseQuantity(text);
}
