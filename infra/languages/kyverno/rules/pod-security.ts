// `validate.podSecurity`, from the checks of the built-in policy.

import { LATEST_MINOR } from '../../../../lib/policies/pod-security/standard.ts';
import { type Emit, emitData, emitList, emitRecord } from '../../../codegen/module-writer.ts';
import { emitCall } from '../common/policy.ts';
import type { Validation } from './documents.ts';

/** Kyverno's name for the control, and the check's file in lib/policies/pod-security. */
type Control = [name: string, file: string];

const BASELINE: Control[] = [
  ['AppArmor', 'app-armor'],
  ['Capabilities', 'baseline-capabilities'],
  ['Host Namespaces', 'host-namespaces'],
  ['HostPath Volumes', 'host-path-volumes'],
  ['Host Ports', 'host-ports'],
  ['Privileged Containers', 'privileged'],
  ['/proc Mount Type', 'proc-mount'],
  ['SELinux', 'se-linux'],
  ['Seccomp', 'baseline-seccomp'],
  ['Sysctls', 'sysctls'],
  ['HostProcess', 'host-process'],
];

const RESTRICTED: Control[] = [
  ['Privilege Escalation', 'privilege-escalation'],
  ['Capabilities', 'restricted-capabilities'],
  ['Volume Types', 'volume-types'],
  ['Running as Non-root', 'run-as-non-root'],
  ['Running as Non-root user', 'run-as-user'],
  ['Seccomp', 'restricted-seccomp'],
];

const SINCE_1_34: Control[] = [['Host Probes', 'probe-hosts']];

function own(file: string, name = file.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase())): Emit {
  return (module) => module.own(`lib/policies/pod-security/${file}`, name);
}

/** Kyverno runs the baseline checks beside those that replace them, and the restricted ones for every other level. */
export function compilePodSecurity(
  { level, version, exclude = [] }: NonNullable<Validation['podSecurity']>,
  rule: string,
): Emit {
  const minor = version?.startsWith('v') ? Number(version.slice('v1.'.length)) : LATEST_MINOR;
  const controls = [...BASELINE, ...(minor >= 34 ? SINCE_1_34 : []), ...(level === 'baseline' ? [] : RESTRICTED)];
  const standard = emitRecord({
    rule: emitData(rule),
    label: emitData(`${level}:${version || 'latest'}`),
    minor: emitData(minor),
    viewOf: own('check', 'viewOf'),
    controls: emitList(controls.map(([name, file]) => emitList([emitData(name), own(file)]))),
    waivers: emitData(exclude),
  });
  return emitCall('rules/pod-security.podSecurityCheck', standard);
}
