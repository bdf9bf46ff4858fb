import { equalJson, getOwn } from '../../json/json.ts';
import type { AppArmorProfile, PodAffinityTerm, PodStatus } from '../api/core-v1.generated.ts';
import { containersOf } from '../pod-spec.ts';
import { formatTime } from '../scalars.ts';
import type { Pod } from '../types.ts';
import { qosClassOf } from './qos.ts';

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
