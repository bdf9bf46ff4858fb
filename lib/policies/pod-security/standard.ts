import type { Pod, Violation } from '../../index.ts';
import * as baseline from './baseline.ts';
import { type Check, viewOf } from './check.ts';
import * as restricted from './restricted.ts';

export const LATEST_MINOR = 34;

export const CHECKS: readonly Check[] = [
  baseline.appArmor,
  baseline.baselineCapabilities,
  baseline.hostNamespaces,
  baseline.hostPathVolumes,
  baseline.hostPorts,
  baseline.probeHosts,
  baseline.privileged,
  baseline.procMount,
  baseline.seLinux,
  baseline.baselineSeccomp,
  baseline.sysctls,
  baseline.hostProcess,
  restricted.privilegeEscalation,
  restricted.restrictedCapabilities,
  restricted.volumeTypes,
  restricted.runAsNonRoot,
  restricted.runAsUser,
  restricted.restrictedSeccomp,
];

export interface Standard {
  level: Check['level'];
  /** `latest`, or such as `v1.30`. */
  version: string;
  relaxForUserNamespaces?: boolean;
}

export function judgePod(pod: Pod, { level, version, relaxForUserNamespaces }: Standard): Violation[] {
  const minor = version === 'latest' ? LATEST_MINOR : Number(version.slice('v1.'.length));
  const view = viewOf(pod);
  const isWindows = minor >= 25 && view.spec.os?.name === 'windows';
  const isRootless = relaxForUserNamespaces && view.spec.hostUsers === false;
  const inForce = CHECKS.filter(
    (check) => (level === 'restricted' || check.level === level) && minor >= (check.since ?? 0),
  );
  const replaced = inForce.map((check) => check.replaces);
  const violations: Violation[] = [];
  for (const check of inForce) {
    if (replaced.includes(check) || (check.linuxOnly && isWindows) || (check.aboutRoot && isRootless)) continue;
    for (const { field, message } of check.find(view, minor)) {
      violations.push({ field, check: check.id, message: `${message} (${check.level}: ${check.name})` });
    }
  }
  return violations;
}
