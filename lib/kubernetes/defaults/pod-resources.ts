import { addQuantities, compareQuantities, formatQuantity, parseQuantity, type Quantity } from '../quantity.ts';
import type { Container, PodSpec } from '../types.ts';

export const COMPUTE = ['cpu', 'memory'];

export function runningContainers(spec: PodSpec): Container[] {
  return [...(spec.initContainers ?? []), ...(spec.containers ?? [])];
}

/** A limit without a request is also the request, in a Pod but not in a template. */
export function requestWhatIsLimited(spec: PodSpec): void {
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
