import { equalJson, getOwn } from '../../json/json.ts';
import type { AppArmorProfile, PodAffinityTerm, PodStatus } from '../api/core-v1.generated.ts';
import { amountOf, COMPUTE, runningContainers } from '../defaults/pods.ts';
import { containersOf } from '../pod-spec.ts';
import { compareQuantities, type Quantity } from '../quantity.ts';
import { formatTime } from '../scalars.ts';
import type { Pod, PodSpec } from '../types.ts';

/** What the API server does to a new Pod after mutation. */
export function completePod(pod: Pod, now: Date): void {
  const status: PodStatus = { phase: 'Pending', qosClass: qosClassOf(pod.spec) };
  Object.assign(pod, { status });
  if (pod.spec.schedulingGates) {
    const message = 'Scheduling is blocked due to non-empty scheduling gates';
    const times = { lastProbeTime: null as never, lastTransitionTime: formatTime(now) };
    status.conditions = [{ type: 'PodScheduled', status: 'False', reason: 'SchedulingGated', message, ...times }];
  }
  mergeLabelKeys(pod);
  copyAppArmorAnnotations(pod);
}

/** `matchLabelKeys` and `mismatchLabelKeys` become part of the selector beside them, with the Pod's own values. */
function mergeLabelKeys({ metadata, spec }: Pod): void {
  const terms = [spec.affinity?.podAffinity, spec.affinity?.podAntiAffinity].flatMap((affinity) => [
    ...(affinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
    ...(affinity?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map((weighted) => weighted.podAffinityTerm),
  ]);
  for (const term of [...terms, ...(spec.topologySpreadConstraints ?? [])] as PodAffinityTerm[]) {
    const added = Object.entries({ In: term.matchLabelKeys, NotIn: term.mismatchLabelKeys }).flatMap(
      ([operator, keys]) =>
        (keys ?? []).flatMap((key) => {
          const value = getOwn(metadata.labels, key);
          return value === undefined ? [] : { key, operator, values: [value] };
        }),
    );
    const { labelSelector } = term;
    if (labelSelector && added.length > 0)
      labelSelector.matchExpressions = [...(labelSelector.matchExpressions ?? []), ...added];
  }
}

function copyAppArmorAnnotations({ metadata, spec }: Pod): void {
  if (spec.os?.name === 'windows') return;
  for (const { container } of containersOf(spec)) {
    const profile = profileOf(
      metadata.annotations?.[`container.apparmor.security.beta.kubernetes.io/${container.name}`] ?? '',
    );
    if (!profile || equalJson(profile, spec.securityContext?.appArmorProfile)) continue;
    container.securityContext = { appArmorProfile: profile, ...container.securityContext };
  }
}

function profileOf(annotation: string): AppArmorProfile | undefined {
  if (annotation === 'runtime/default') return { type: 'RuntimeDefault' };
  if (annotation === 'unconfined') return { type: 'Unconfined' };
  const [, localhostProfile] = /^localhost\/(.+)$/.exec(annotation) ?? [];
  return localhostProfile ? { type: 'Localhost', localhostProfile } : undefined;
}

function qosClassOf(spec: PodSpec): string {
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
