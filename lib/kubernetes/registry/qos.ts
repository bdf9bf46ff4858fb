import { amountOf, COMPUTE, runningContainers } from '../defaults/pod-resources.ts';
import { compareQuantities, type Quantity } from '../quantity.ts';
import type { PodSpec } from '../types.ts';

export function qosClassOf(spec: PodSpec): string {
  const podLevel = { ...spec.resources?.requests, ...spec.resources?.limits };
  const holders = COMPUTE.some((name) => name in podLevel) ? [spec] : runningContainers(spec);
  const positive = (text: string | undefined): Quantity | undefined => {
    const amount = amountOf(text);
    return amount && amount.digits > 0n ? amount : undefined;
  };
  const pairs = holders.flatMap(({ resources }) =>
    COMPUTE.map((name) => [positive(resources?.requests?.[name]), positive(resources?.limits?.[name])]),
  );
  if (!pairs.flat().some(Boolean)) return 'BestEffort';
  return pairs.every(([request, limit]) => request && limit && compareQuantities(request, limit) === 0)
    ? 'Guaranteed'
    : 'Burstable';
}
