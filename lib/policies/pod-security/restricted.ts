import { baselineCapabilities, baselineSeccomp, hostPathVolumes } from './baseline.ts';
import { type Check, unconfined, violation } from './check.ts';

// Restricts each container's securityContext.allowPrivilegeEscalation, which is on unless turned off.
export const privilegeEscalation: Check = {
  id: 'allowPrivilegeEscalation',
  name: 'allowPrivilegeEscalation != false',
  level: 'restricted',
  since: 8,
  linuxOnly: true,
  find: ({ containers }) =>
    containers
      .filter(({ context }) => context.allowPrivilegeEscalation !== false)
      .map((scope) => violation(scope, 'allowPrivilegeEscalation', 'must set it to false')),
};

// Restricts each container's securityContext.capabilities.drop and .add.
export const restrictedCapabilities: Check = {
  id: 'capabilities_restricted',
  name: 'unrestricted capabilities',
  level: 'restricted',
  since: 22,
  replaces: baselineCapabilities,
  linuxOnly: true,
  *find({ containers }) {
    for (const scope of containers) {
      const { add, drop } = scope.context.capabilities ?? {};
      if (!drop?.includes('ALL')) yield violation(scope, 'capabilities.drop', 'must set it to ["ALL"]');
      for (const added of add ?? []) {
        if (added === 'NET_BIND_SERVICE') continue;
        yield violation(scope, 'capabilities.add', `may add only NET_BIND_SERVICE, not ${JSON.stringify(added)}`);
      }
    }
  },
};

// Restricts the type of each of spec.volumes.
const VOLUME_TYPES = [
  'configMap',
  'csi',
  'downwardAPI',
  'emptyDir',
  'ephemeral',
  'image',
  'persistentVolumeClaim',
  'projected',
  'secret',
];

export const volumeTypes: Check = {
  id: 'restrictedVolumes',
  name: 'restricted volume types',
  level: 'restricted',
  replaces: hostPathVolumes,
  *find({ spec }) {
    for (const [index, { name, ...sources }] of (spec.volumes ?? []).entries()) {
      const types = Object.entries(sources).flatMap(([type, source]) => (source ? type : []));
      if (types.some((type) => VOLUME_TYPES.includes(type))) continue;
      const found = `${types[0] ?? 'an unknown type'}${sources.hostPath ? ` ${JSON.stringify(sources.hostPath.path)}` : ''}`;
      const message = `volume ${JSON.stringify(name)} must not use ${found}; use one of ${VOLUME_TYPES.join(', ')}`;
      yield { field: `spec.volumes[${index}]`, message };
    }
  },
};

// Restricts securityContext.runAsNonRoot: never false, and true for each container, if only by the Pod's.
export const runAsNonRoot: Check = {
  id: 'runAsNonRoot',
  name: 'runAsNonRoot != true',
  level: 'restricted',
  aboutRoot: true,
  *find({ pod, containers, scopes }) {
    for (const scope of scopes) {
      if (scope.context.runAsNonRoot === false)
        yield violation(scope, 'runAsNonRoot', 'must set it to true, not false');
    }
    for (const scope of containers) {
      const isUnset = typeof (scope.context.runAsNonRoot ?? pod.context.runAsNonRoot) !== 'boolean';
      if (isUnset) yield violation(scope, 'runAsNonRoot', 'or the Pod must set it to true');
    }
  },
};

// Restricts securityContext.runAsUser of the Pod and of each container.
export const runAsUser: Check = {
  id: 'runAsUser',
  name: 'runAsUser=0',
  level: 'restricted',
  since: 23,
  aboutRoot: true,
  find: ({ scopes }) =>
    scopes
      .filter(({ context }) => context.runAsUser === 0)
      .map((scope) => violation(scope, 'runAsUser', 'must run as a user other than 0')),
};

// Restricts securityContext.seccompProfile.type: each container must have a profile, if only the Pod's.
export const restrictedSeccomp: Check = {
  id: 'seccompProfile_restricted',
  name: 'seccompProfile',
  level: 'restricted',
  since: 19,
  replaces: baselineSeccomp,
  linuxOnly: true,
  *find({ pod, containers, scopes }) {
    yield* unconfined(scopes, 'seccompProfile');
    for (const scope of containers) {
      if (scope.context.seccompProfile || pod.context.seccompProfile) continue;
      yield violation(scope, 'seccompProfile.type', 'or the Pod must set it to RuntimeDefault or Localhost');
    }
  },
};
