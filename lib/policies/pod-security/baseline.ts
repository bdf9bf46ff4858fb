import { getOwn } from '../../index.ts';
import { POD_SECCOMP_ANNOTATION, seccompAnnotationOf } from '../parts/pods.ts';
import { type Check, unconfined, unconfinedAnnotation, violation } from './check.ts';

// Restricts securityContext.appArmorProfile.type, and the annotations that came before it.
const APP_ARMOR_PREFIX = 'container.apparmor.security.beta.kubernetes.io/';

export const appArmor: Check = {
  id: 'appArmorProfile',
  name: 'forbidden AppArmor profile',
  level: 'baseline',
  *find({ scopes, annotations }) {
    yield* unconfined(scopes, 'appArmorProfile');
    for (const [key, value] of Object.entries(annotations)) {
      if (key.startsWith(APP_ARMOR_PREFIX) && !/^($|runtime\/default$|localhost\/)/.test(value)) {
        yield unconfinedAnnotation(key, value);
      }
    }
  },
};

// Restricts each container's securityContext.capabilities.add to what runtimes grant anyway, less NET_RAW.
const DEFAULT_CAPABILITIES = [
  'AUDIT_WRITE',
  'CHOWN',
  'DAC_OVERRIDE',
  'FOWNER',
  'FSETID',
  'KILL',
  'MKNOD',
  'NET_BIND_SERVICE',
  'SETFCAP',
  'SETGID',
  'SETPCAP',
  'SETUID',
  'SYS_CHROOT',
];

export const baselineCapabilities: Check = {
  id: 'capabilities_baseline',
  name: 'non-default capabilities',
  level: 'baseline',
  *find({ containers }) {
    for (const scope of containers) {
      for (const added of scope.context.capabilities?.add ?? []) {
        if (!DEFAULT_CAPABILITIES.includes(added))
          yield violation(scope, 'capabilities.add', `must not add ${JSON.stringify(added)}`);
      }
    }
  },
};

// Restricts spec.hostNetwork, spec.hostPID and spec.hostIPC.
export const hostNamespaces: Check = {
  id: 'hostNamespaces',
  name: 'host namespaces',
  level: 'baseline',
  *find({ spec }) {
    for (const key of ['hostNetwork', 'hostPID', 'hostIPC'] as const) {
      if (spec[key]) yield { field: `spec.${key}`, message: 'the Pod must not set it to true' };
    }
  },
};

// Restricts spec.volumes[*].hostPath.
export const hostPathVolumes: Check = {
  id: 'hostPathVolumes',
  name: 'hostPath volumes',
  level: 'baseline',
  *find({ spec }) {
    for (const [index, { name, hostPath }] of (spec.volumes ?? []).entries()) {
      if (!hostPath) continue;
      const message = `volume ${JSON.stringify(name)} must not mount the node's ${JSON.stringify(hostPath.path)}`;
      yield { field: `spec.volumes[${index}].hostPath`, message: `${message}; use an emptyDir or a claim` };
    }
  },
};

// Restricts each container's ports[*].hostPort.
export const hostPorts: Check = {
  id: 'hostPorts',
  name: 'hostPort',
  level: 'baseline',
  *find({ containers }) {
    for (const { visit, who } of containers) {
      for (const [index, { hostPort }] of (visit.container.ports ?? []).entries()) {
        if (!hostPort) continue;
        const message = `${who} must not take the node's port ${hostPort}; use a Service`;
        yield { field: `${visit.field}.ports[${index}].hostPort`, message };
      }
    }
  },
};

// Restricts the host of each container's probes and lifecycle hooks, which the kubelet calls from the node.
export const probeHosts: Check = {
  id: 'hostProbesAndHostLifecycle',
  name: 'probe or lifecycle host',
  level: 'baseline',
  since: 34,
  *find({ containers }) {
    for (const { visit, who } of containers) {
      const { livenessProbe, readinessProbe, startupProbe, lifecycle } = visit.container;
      const hooks = { 'lifecycle.postStart': lifecycle?.postStart, 'lifecycle.preStop': lifecycle?.preStop };
      for (const [path, handler] of Object.entries({ livenessProbe, readinessProbe, startupProbe, ...hooks })) {
        for (const action of ['httpGet', 'tcpSocket'] as const) {
          const host = handler?.[action]?.host;
          if (!host) continue;
          const message = `${who} must leave it out, not set it to ${JSON.stringify(host)}`;
          yield { field: `${visit.field}.${path}.${action}.host`, message };
        }
      }
    }
  },
};

// Restricts each container's securityContext.privileged.
export const privileged: Check = {
  id: 'privileged',
  name: 'privileged',
  level: 'baseline',
  find: ({ containers }) =>
    containers
      .filter(({ context }) => context.privileged)
      .map((scope) => violation(scope, 'privileged', 'must not set it to true')),
};

// Restricts each container's securityContext.procMount.
export const procMount: Check = {
  id: 'procMount',
  name: 'procMount',
  level: 'baseline',
  aboutRoot: true,
  find: ({ containers }) =>
    containers
      .filter(({ context }) => (context.procMount ?? 'Default') !== 'Default')
      .map((scope) => violation(scope, 'procMount', 'must leave it out, or set it to Default')),
};

// Restricts the type, user and role in securityContext.seLinuxOptions of the Pod and of each container.
const SELINUX_TYPES = ['container_t', 'container_init_t', 'container_kvm_t'];

export const seLinux: Check = {
  id: 'seLinuxOptions',
  name: 'seLinuxOptions',
  level: 'baseline',
  *find({ scopes }, version) {
    for (const scope of scopes) {
      const options = scope.context.seLinuxOptions;
      if (!options) continue;
      const types = version >= 31 ? [...SELINUX_TYPES, 'container_engine_t'] : SELINUX_TYPES;
      if (options.type && !types.includes(options.type)) {
        yield violation(
          scope,
          'seLinuxOptions.type',
          `must use one of ${types.join(', ')}, not ${JSON.stringify(options.type)}`,
        );
      }
      for (const key of ['user', 'role'] as const) {
        const demand = `must leave it out, not set it to ${JSON.stringify(options[key])}`;
        if (options[key]) yield violation(scope, `seLinuxOptions.${key}`, demand);
      }
    }
  },
};

// Restricts securityContext.seccompProfile.type or, before v1.19, the annotations that did its job.
export const baselineSeccomp: Check = {
  id: 'seccompProfile_baseline',
  name: 'seccompProfile',
  level: 'baseline',
  find({ scopes, containers, annotations }, version) {
    if (version >= 19) return unconfined(scopes, 'seccompProfile');
    const keys = [POD_SECCOMP_ANNOTATION, ...containers.map(({ visit }) => seccompAnnotationOf(visit.container.name))];
    return keys.flatMap((key) => {
      const value = annotations[key];
      const isConfined = value === undefined || /^((runtime|docker)\/default$|localhost\/)/.test(value);
      return isConfined ? [] : unconfinedAnnotation(key, value);
    });
  },
};

// Restricts spec.securityContext.sysctls[*].name to those that cannot affect another Pod.
const SAFE_SINCE: Record<string, number> = {
  'kernel.shm_rmid_forced': 0,
  'net.ipv4.ip_local_port_range': 0,
  'net.ipv4.ip_unprivileged_port_start': 0,
  'net.ipv4.ping_group_range': 0,
  'net.ipv4.tcp_syncookies': 0,
  'net.ipv4.ip_local_reserved_ports': 27,
  'net.ipv4.tcp_fin_timeout': 29,
  'net.ipv4.tcp_keepalive_intvl': 29,
  'net.ipv4.tcp_keepalive_probes': 29,
  'net.ipv4.tcp_keepalive_time': 29,
  'net.ipv4.tcp_rmem': 32,
  'net.ipv4.tcp_wmem': 32,
};

export const sysctls: Check = {
  id: 'sysctls',
  name: 'forbidden sysctls',
  level: 'baseline',
  *find({ spec }, version) {
    for (const [index, { name }] of (spec.securityContext?.sysctls ?? []).entries()) {
      if (version >= (getOwn(SAFE_SINCE, name) ?? Number.POSITIVE_INFINITY)) continue;
      const message = `the Pod must not set ${JSON.stringify(name)}; remove it`;
      yield { field: `spec.securityContext.sysctls[${index}].name`, message };
    }
  },
};

// Restricts securityContext.windowsOptions.hostProcess of the Pod and of each container.
export const hostProcess: Check = {
  id: 'windowsHostProcess',
  name: 'hostProcess',
  level: 'baseline',
  find: ({ scopes }) =>
    scopes
      .filter(({ context }) => context.windowsOptions?.hostProcess)
      .map((scope) => violation(scope, 'windowsOptions.hostProcess', 'must not set it to true')),
};
