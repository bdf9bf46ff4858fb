// `validate.podSecurity`, from the checks of the built-in policy.

import type { Waiver } from '../../../../lib/languages/kyverno/rules/checks.ts';
import { LATEST_MINOR } from '../../../../lib/policies/pod-security/standard.ts';
import { type Emit, emitData, emitList, emitOwn, emitRecord } from '../../../codegen/module-writer.ts';
import { emitCall } from '../common/run-time.ts';

/** Kyverno's name for the control, and the check. */
type Control = [name: string, check: Emit];

const BASELINE: Control[] = [
  ['AppArmor', emitOwn('lib/policies/pod-security/baseline', 'appArmor')],
  ['Capabilities', emitOwn('lib/policies/pod-security/baseline', 'baselineCapabilities')],
  ['Host Namespaces', emitOwn('lib/policies/pod-security/baseline', 'hostNamespaces')],
  ['HostPath Volumes', emitOwn('lib/policies/pod-security/baseline', 'hostPathVolumes')],
  ['Host Ports', emitOwn('lib/policies/pod-security/baseline', 'hostPorts')],
  ['Privileged Containers', emitOwn('lib/policies/pod-security/baseline', 'privileged')],
  ['/proc Mount Type', emitOwn('lib/policies/pod-security/baseline', 'procMount')],
  ['SELinux', emitOwn('lib/policies/pod-security/baseline', 'seLinux')],
  ['Seccomp', emitOwn('lib/policies/pod-security/baseline', 'baselineSeccomp')],
  ['Sysctls', emitOwn('lib/policies/pod-security/baseline', 'sysctls')],
  ['HostProcess', emitOwn('lib/policies/pod-security/baseline', 'hostProcess')],
];

const RESTRICTED: Control[] = [
  ['Privilege Escalation', emitOwn('lib/policies/pod-security/restricted', 'privilegeEscalation')],
  ['Capabilities', emitOwn('lib/policies/pod-security/restricted', 'restrictedCapabilities')],
  ['Volume Types', emitOwn('lib/policies/pod-security/restricted', 'volumeTypes')],
  ['Running as Non-root', emitOwn('lib/policies/pod-security/restricted', 'runAsNonRoot')],
  ['Running as Non-root user', emitOwn('lib/policies/pod-security/restricted', 'runAsUser')],
  ['Seccomp', emitOwn('lib/policies/pod-security/restricted', 'restrictedSeccomp')],
];

const SINCE_1_34: Control[] = [['Host Probes', emitOwn('lib/policies/pod-security/baseline', 'probeHosts')]];

/** Those that a waiver can name. */
export const CONTROLS: string[] = [...new Set([...BASELINE, ...RESTRICTED].map(([name]) => name))];

export interface PodSecurity {
  level: 'privileged' | 'baseline' | 'restricted';
  version?: string;
  exclude?: Waiver[];
}

/** Kyverno runs the baseline checks beside those that replace them, and the restricted ones for every other level. */
export function compilePodSecurity({ level, version, exclude = [] }: PodSecurity, rule: string): Emit {
  const minor = version?.startsWith('v') ? Number(version.slice('v1.'.length)) : LATEST_MINOR;
  const controls = [...BASELINE, ...(minor >= 34 ? SINCE_1_34 : []), ...(level === 'baseline' ? [] : RESTRICTED)];
  const standard = emitRecord({
    rule: emitData(rule),
    label: emitData(`${level}:${version || 'latest'}`),
    minor: emitData(minor),
    viewOf: emitOwn('lib/policies/pod-security/check', 'viewOf'),
    controls: emitList(controls.map(([name, check]) => emitList([emitData(name), check]))),
    waivers: emitData(exclude),
  });
  return emitCall('rules/pod-security.podSecurityCheck', standard);
}
