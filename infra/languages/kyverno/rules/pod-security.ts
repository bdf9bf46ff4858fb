// `validate.podSecurity`, from the checks of the built-in policy.

import type { Waiver } from '../../../../lib/languages/kyverno/rules/checks.ts';
import { LATEST_MINOR } from '../../../../lib/policies/pod-security/standard.ts';
import { type Emit, emitList, emitOwn, emitRecord } from '../../../codegen/module-writer.ts';
import { emitCall } from '../common/index.ts';

const BASE = 'lib/policies/pod-security/baseline';
const STRICT = 'lib/policies/pod-security/restricted';

/** Kyverno's name for the control, and the check. */
type Control = [name: string, check: Emit];

const BASELINE: Control[] = [
  ['AppArmor', emitOwn(BASE, 'appArmor')],
  ['Capabilities', emitOwn(BASE, 'baselineCapabilities')],
  ['Host Namespaces', emitOwn(BASE, 'hostNamespaces')],
  ['HostPath Volumes', emitOwn(BASE, 'hostPathVolumes')],
  ['Host Ports', emitOwn(BASE, 'hostPorts')],
  ['Privileged Containers', emitOwn(BASE, 'privileged')],
  ['/proc Mount Type', emitOwn(BASE, 'procMount')],
  ['SELinux', emitOwn(BASE, 'seLinux')],
  ['Seccomp', emitOwn(BASE, 'baselineSeccomp')],
  ['Sysctls', emitOwn(BASE, 'sysctls')],
  ['HostProcess', emitOwn(BASE, 'hostProcess')],
];

const RESTRICTED: Control[] = [
  ['Privilege Escalation', emitOwn(STRICT, 'privilegeEscalation')],
  ['Capabilities', emitOwn(STRICT, 'restrictedCapabilities')],
  ['Volume Types', emitOwn(STRICT, 'volumeTypes')],
  ['Running as Non-root', emitOwn(STRICT, 'runAsNonRoot')],
  ['Running as Non-root user', emitOwn(STRICT, 'runAsUser')],
  ['Seccomp', emitOwn(STRICT, 'restrictedSeccomp')],
];

const SINCE_1_34: Control[] = [['Host Probes', emitOwn(BASE, 'probeHosts')]];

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
    rule,
    label: `${level}:${version || 'latest'}`,
    minor,
    viewOf: emitOwn('lib/policies/pod-security/check', 'viewOf'),
    controls: emitList(controls.map(emitList)),
    waivers: exclude,
  });
  return emitCall('rules/pod-security.podSecurityCheck', standard);
}
