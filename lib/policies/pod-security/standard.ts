import type { Pod, Violation } from '../../index.ts';
import { appArmor } from './app-armor.ts';
import { baselineCapabilities } from './baseline-capabilities.ts';
import { baselineSeccomp } from './baseline-seccomp.ts';
import { type Check, viewOf } from './check.ts';
import { hostNamespaces } from './host-namespaces.ts';
import { hostPathVolumes } from './host-path-volumes.ts';
import { hostPorts } from './host-ports.ts';
import { hostProcess } from './host-process.ts';
import { privilegeEscalation } from './privilege-escalation.ts';
import { privileged } from './privileged.ts';
import { probeHosts } from './probe-hosts.ts';
import { procMount } from './proc-mount.ts';
import { restrictedCapabilities } from './restricted-capabilities.ts';
import { restrictedSeccomp } from './restricted-seccomp.ts';
import { runAsNonRoot } from './run-as-non-root.ts';
import { runAsUser } from './run-as-user.ts';
import { seLinux } from './se-linux.ts';
import { sysctls } from './sysctls.ts';
import { volumeTypes } from './volume-types.ts';

export const LATEST_MINOR = 34;

export const CHECKS: readonly Check[] = [
  appArmor,
  baselineCapabilities,
  hostNamespaces,
  hostPathVolumes,
  hostPorts,
  probeHosts,
  privileged,
  procMount,
  seLinux,
  baselineSeccomp,
  sysctls,
  hostProcess,
  privilegeEscalation,
  restrictedCapabilities,
  volumeTypes,
  runAsNonRoot,
  runAsUser,
  restrictedSeccomp,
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
