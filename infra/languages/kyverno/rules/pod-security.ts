// `validate.podSecurity`, from the checks of the built-in policy.

import type { Waiver } from '../../../../lib/languages/kyverno/rules/checks.ts';
import { LATEST_MINOR } from '../../../../lib/policies/pod-security/standard.ts';
import { type Emit, emitList, emitOwn, emitRecord } from '../../../codegen/module-writer.ts';
import { emitCall } from '../common/index.ts';

/** Kyverno's name for the control, and the check. */
type Control = [name: string, check: Emit];

const BASELINE: Control[] = [
  ['AppArmor', emitOwn('lib/policies/pod-security/app-armor', 'appArmor')],
  ['Capabilities', emitOwn('lib/policies/pod-security/baseline-capabilities', 'baselineCapabilities')],
  ['Host Namespaces', emitOwn('lib/policies/pod-security/host-namespaces', 'hostNamespaces')],
  ['HostPath Volumes', emitOwn('lib/policies/pod-security/host-path-volumes', 'hostPathVolumes')],
  ['Host Ports', emitOwn('lib/policies/pod-security/host-ports', 'hostPorts')],
  ['Privileged Containers', emitOwn('lib/policies/pod-security/privileged', 'privileged')],
  ['/proc Mount Type', emitOwn('lib/policies/pod-security/proc-mount', 'procMount')],
  ['SELinux', emitOwn('lib/policies/pod-security/se-linux', 'seLinux')],
  ['Seccomp', emitOwn('lib/policies/pod-security/baseline-seccomp', 'baselineSeccomp')],
  ['Sysctls', emitOwn('lib/policies/pod-security/sysctls', 'sysctls')],
  ['HostProcess', emitOwn('lib/policies/pod-security/host-process', 'hostProcess')],
];

const RESTRICTED: Control[] = [
  ['Privilege Escalation', emitOwn('lib/policies/pod-security/privilege-escalation', 'privilegeEscalation')],
  ['Capabilities', emitOwn('lib/policies/pod-security/restricted-capabilities', 'restrictedCapabilities')],
  ['Volume Types', emitOwn('lib/policies/pod-security/volume-types', 'volumeTypes')],
  ['Running as Non-root', emitOwn('lib/policies/pod-security/run-as-non-root', 'runAsNonRoot')],
  ['Running as Non-root user', emitOwn('lib/policies/pod-security/run-as-user', 'runAsUser')],
  ['Seccomp', emitOwn('lib/policies/pod-security/restricted-seccomp', 'restrictedSeccomp')],
];

const PROBES: Control = ['Host Probes', emitOwn('lib/policies/pod-security/probe-hosts', 'probeHosts')];

/** Those that a waiver can name. */
export const CONTROLS: string[] = [...new Set([...BASELINE, ...RESTRICTED].map(([name]) => name))];

export interface PodSecurity {
  level: 'privileged' | 'baseline' | 'restricted';
  version?: string;
  exclude?: Waiver[];
}

/**
 * Kyverno runs the baseline checks beside those that replace them, and the restricted ones for every other level. It
 * runs a check under a version that is older than the check too.
 */
export function compilePodSecurity({ level, version, exclude = [] }: PodSecurity, rule: string): Emit {
  const minor = version?.startsWith('v') ? Number(version.slice('v1.'.length)) : LATEST_MINOR;
  const controls = [...BASELINE, PROBES, ...(level === 'baseline' ? [] : RESTRICTED)];
  const standard = emitRecord({
    rule,
    label: `${level}:${version || 'latest'}`,
    minor,
    viewOf: emitOwn('lib/policies/pod-security/check', 'viewOf'),
    controls: emitList(controls.map(emitList)),
    waivers: exclude,
  });
  return emitCall('rules/pod-security.podSecurityCheck', standard);
}
