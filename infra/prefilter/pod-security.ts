// When each check of the Pod Security Standards may find something. A Pod that a check would spare is asked about too.

import { CONTAINER_LISTS } from '../../lib/kubernetes/pod-spec.ts';
import { ALLOWED as BASELINE_CAPABILITIES } from '../../lib/policies/pod-security/baseline-capabilities.ts';
import type { Check } from '../../lib/policies/pod-security/check.ts';
import { TYPES as SE_LINUX_TYPES } from '../../lib/policies/pod-security/se-linux.ts';
import { SAFE_SINCE } from '../../lib/policies/pod-security/sysctls.ts';
import { ALLOWED as VOLUME_TYPES } from '../../lib/policies/pod-security/volume-types.ts';
import {
  and,
  equals,
  isSet,
  isTruthy,
  matches,
  not,
  oneOf,
  or,
  type Predicate,
  some,
  someKey,
  startsWith,
  unknown,
} from './predicate.ts';
import { field, path, type Term } from './terms.ts';

export function someContainer(spec: Term, test: (container: Term, list: string) => Predicate): Predicate {
  return or(...CONTAINER_LISTS.map((list) => some(field(spec, list), (container) => test(container, list))));
}

const isOther = (term: Term, allowed: readonly string[]): Predicate => and(isSet(term), not(oneOf(term, allowed)));

function doubtsOf(pod: Term, minor: number): Record<string, () => Predicate> {
  const spec = field(pod, 'spec');
  const shared = field(spec, 'securityContext');
  const annotations = path(pod, 'metadata.annotations');
  const inContainers = (test: (context: Term) => Predicate): Predicate =>
    someContainer(spec, (container) => test(field(container, 'securityContext')));
  const inScopes = (test: (context: Term) => Predicate): Predicate => or(test(shared), inContainers(test));
  const unconfined = (key: string): Predicate =>
    inScopes((context) =>
      and(isSet(field(context, key)), not(oneOf(path(context, `${key}.type`), ['RuntimeDefault', 'Localhost']))),
    );
  const annotated = (prefix: string, allowed: string): Predicate =>
    someKey(annotations, (key) => and(startsWith(key, prefix), not(matches(field(annotations, key), allowed))));
  const adds = (allowed: readonly string[]): Predicate =>
    inContainers((context) => some(path(context, 'capabilities.add'), (added) => not(oneOf(added, allowed))));
  const inherits = (key: string): Predicate =>
    and(
      not(isSet(field(shared, key))),
      inContainers((context) => not(isSet(field(context, key)))),
    );
  const volumes = field(spec, 'volumes');
  const hooks = ['livenessProbe', 'readinessProbe', 'startupProbe', 'lifecycle.postStart', 'lifecycle.preStop'];
  const seccompAnnotations = [
    'seccomp.security.alpha.kubernetes.io/pod',
    'container.seccomp.security.alpha.kubernetes.io/',
  ];
  return {
    appArmorProfile: () =>
      or(
        unconfined('appArmorProfile'),
        annotated('container.apparmor.security.beta.kubernetes.io/', '^($|runtime/default$|localhost/)'),
      ),
    capabilities_baseline: () => adds(BASELINE_CAPABILITIES),
    hostNamespaces: () => or(...['hostNetwork', 'hostPID', 'hostIPC'].map((key) => isTruthy(field(spec, key)))),
    hostPathVolumes: () => some(volumes, (volume) => isSet(field(volume, 'hostPath'))),
    hostPorts: () =>
      someContainer(spec, (container) => some(field(container, 'ports'), (port) => isTruthy(field(port, 'hostPort')))),
    hostProbesAndHostLifecycle: () =>
      someContainer(spec, (container) =>
        or(
          ...hooks.flatMap((hook) =>
            ['httpGet', 'tcpSocket'].map((action) => isSet(path(container, `${hook}.${action}.host`))),
          ),
        ),
      ),
    privileged: () => inContainers((context) => isTruthy(field(context, 'privileged'))),
    procMount: () => inContainers((context) => isOther(field(context, 'procMount'), ['Default'])),
    seLinuxOptions: () =>
      inScopes((context) =>
        or(
          isOther(path(context, 'seLinuxOptions.type'), [
            '',
            ...SE_LINUX_TYPES,
            ...(minor >= 31 ? ['container_engine_t'] : []),
          ]),
          ...['user', 'role'].map((key) => isTruthy(path(context, `seLinuxOptions.${key}`))),
        ),
      ),
    seccompProfile_baseline: () =>
      minor >= 19
        ? unconfined('seccompProfile')
        : or(...seccompAnnotations.map((prefix) => annotated(prefix, '^((runtime|docker)/default$|localhost/)'))),
    sysctls: () => {
      const safe = Object.entries(SAFE_SINCE).flatMap(([name, since]) => (minor >= since ? name : []));
      return some(field(shared, 'sysctls'), (sysctl) => not(oneOf(field(sysctl, 'name'), safe)));
    },
    windowsHostProcess: () => inScopes((context) => isTruthy(path(context, 'windowsOptions.hostProcess'))),
    allowPrivilegeEscalation: () =>
      inContainers((context) => not(equals(field(context, 'allowPrivilegeEscalation'), false))),
    capabilities_restricted: () =>
      or(
        adds(['NET_BIND_SERVICE']),
        inContainers((context) => not(some(path(context, 'capabilities.drop'), (dropped) => equals(dropped, 'ALL')))),
      ),
    restrictedVolumes: () =>
      some(volumes, (volume) => not(or(...VOLUME_TYPES.map((type) => isSet(field(volume, type)))))),
    runAsNonRoot: () =>
      or(
        inScopes((context) => equals(field(context, 'runAsNonRoot'), false)),
        inherits('runAsNonRoot'),
      ),
    runAsUser: () => inScopes((context) => equals(field(context, 'runAsUser'), 0)),
    seccompProfile_restricted: () => or(unconfined('seccompProfile'), inherits('seccompProfile')),
  };
}

export function mayBreach(pod: Term, checks: readonly Pick<Check, 'id'>[], minor: number): Predicate {
  if (!field(pod, 'spec').shape) return unknown('Pod Security of another kind than a Pod or a workload');
  const doubts = doubtsOf(pod, minor);
  return or(...checks.map(({ id }) => doubts[id]?.() ?? unknown(`the check ${id}`)));
}
