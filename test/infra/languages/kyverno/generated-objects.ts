// Seeded choices, and the objects that the differential test judges.

import { workload } from '../../../support/native.ts';

export function dice(seed: number) {
  let state = Math.imul(seed, 2654435761) || 1;
  // xorshift32
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const below = (limit: number) => Math.floor(next() * limit);
  const chance = (odds: number) => next() < odds;
  return {
    chance,
    pick: (list: readonly any[]) => structuredClone(list[below(list.length)]),
    /** The result of one of these functions. */
    either: (...makers: (() => any)[]) => makers[below(makers.length)](),
    /** From `least` to `most` values. */
    times: (least: number, most: number, make: (index: number) => any) =>
      Array.from({ length: least + below(most - least + 1) }, (_, i) => make(i)),
    some: (list: readonly any[], odds = 0.5) => structuredClone(list.filter(() => chance(odds))),
    /** Each field, with these odds. */
    fields: (all: object, odds = 0.5): any => Object.fromEntries(Object.entries(all).filter(() => chance(odds))),
  };
}

export type Dice = ReturnType<typeof dice>;

export const TEXTS = [
  ...'a b ab abc A a* 0 1 3 03 3.0 1.5 -1 10 1e3 true false null 1Gi 1024Mi 500m 2k 1h 60m 90s 0s 1.2.3 1.10.0 nginx:latest é'.split(
    ' ',
  ),
  ...['', 'a b', '["a","b"]'],
];
export const SCALARS = [...TEXTS, 0, 1, 3, 10, -1, 60, 3600, 1.5, 0.5, true, false];
export const KEYS = ['a', 'b', 'c'];

export function anyValue(d: Dice, depth = 2) {
  if (depth === 0 || d.chance(0.45)) return d.pick(SCALARS);
  return d.either(
    () => anyMap(d, depth - 1),
    () => d.times(0, 3, () => d.pick(SCALARS)),
    () => d.times(0, 3, () => anyMap(d, depth - 1)),
  );
}

export const anyMap = (d: Dice, depth: number) =>
  Object.fromEntries(d.some(KEYS, 0.75).map((key) => [key, anyValue(d, depth)]));

const labels = (d: Dice) => d.fields({ app: d.pick(['web', 'db']), tier: d.pick(['1', 'gold', '']) }, 0.7);
const metadataOf = (d: Dice, name: string) => ({
  name,
  namespace: d.pick(['default', 'shop', 'shop-test']),
  ...d.fields({ labels: { team: 'a', ...labels(d) }, annotations: { note: d.pick(['x', 'yes']) } }, 0.7),
});

/** A custom resource, whose fields have the same types in each, but for `any`. */
export function widget(d: Dice, name: string) {
  const item = () =>
    d.fields({ name: d.pick(KEYS), a: d.pick(SCALARS), b: d.pick([1, 3, '3', 'a', true]), c: anyValue(d, 1) }, 0.8);
  const spec = {
    scalar: d.pick(SCALARS),
    text: d.pick(TEXTS),
    number: d.pick([0, 1, 3, -2, 10, 1.5, 2.25]),
    texts: d.times(0, 3, () => d.pick(TEXTS)),
    numbers: d.times(0, 4, () => d.pick([0, 1, 2, 3, 10, 1.5])),
    items: d.times(0, 3, item),
    map: item(),
    any: anyValue(d),
  };
  return { apiVersion: 'example.com/v1', kind: 'Widget', metadata: metadataOf(d, name), spec: d.fields(spec, 0.9) };
}

export const IMAGES = ['nginx', 'nginx:latest', 'quay.io/acme/app:1', 'quay.io/tools/verify:2', 'localhost:5000/a/b:c'];

export const port = (d: Dice, containerPort) => ({
  containerPort,
  protocol: 'TCP',
  ...d.fields({ name: 'http' }, 0.3),
});

function container(d: Dice, name: string) {
  const optional = {
    imagePullPolicy: d.pick(['Always', 'IfNotPresent']),
    args: ['--one', '--two'],
    env: [
      { name: 'A', value: '1' },
      ...d.some([
        { name: 'B', value: 'b' },
        { name: 'C', value: '' },
      ]),
    ],
    ports: [port(d, 53), ...d.some([{ containerPort: 53, protocol: 'UDP' }, port(d, 80)])],
    volumeMounts: [{ name: 'data', mountPath: '/data' }, ...d.some([{ name: 'tmp', mountPath: '/tmp' }])],
    resources: { limits: { memory: d.pick(['1Gi', '256Mi']), ...d.fields({ cpu: d.pick(['500m', '2']) }) } },
    securityContext: { runAsUser: d.pick([0, 1000]), ...d.fields({ privileged: d.chance(0.5) }) },
  };
  return { name, image: d.pick(IMAGES), ...d.fields(optional) };
}

export function podSpec(d: Dice) {
  const optional = {
    initContainers: d.times(1, 3, (i) => container(d, `init${i}`)),
    volumes: [
      { name: 'data', emptyDir: { medium: 'Memory' } },
      ...d.some([{ name: 'tmp', hostPath: { path: '/tmp' } }]),
    ],
    imagePullSecrets: [{ name: 'own' }],
    tolerations: [{ key: 'a', operator: 'Exists' }],
    topologySpreadConstraints: [{ topologyKey: 'zone', whenUnsatisfiable: 'DoNotSchedule', maxSkew: 1 }],
    hostNetwork: d.chance(0.5),
    nodeSelector: { disk: 'ssd' },
  };
  return { containers: d.times(1, 3, (i) => container(d, `c${i}`)), ...d.fields(optional, 0.4) };
}

const CONTROLLERS = ['Deployment', 'StatefulSet', 'DaemonSet', 'Job', 'CronJob'];

/** A Pod, or with these odds a workload that makes it. */
export function podOrWorkload(d: Dice, name: string, odds: number, spec: object = podSpec(d)) {
  const metadata = metadataOf(d, name);
  return d.chance(odds)
    ? workload(d.pick(CONTROLLERS), spec, metadata)
    : { apiVersion: 'v1', kind: 'Pod', metadata, spec };
}

/** One that meets the restricted standard, but for a few fields. */
export function securedPodSpec(d: Dice) {
  const profile = () => ({ type: d.pick(['RuntimeDefault', 'Unconfined']) });
  const shared = () => ({
    runAsNonRoot: d.pick([false, undefined]),
    runAsUser: 0,
    seccompProfile: d.pick([profile(), undefined]),
    appArmorProfile: profile(),
    seLinuxOptions: d.pick([{ type: 'spc_t' }, { user: 'root' }, { type: 'container_engine_t' }]),
    windowsOptions: { hostProcess: true },
  });
  const isOnPod = d.chance(0.5);
  const safe = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
  const secured = (name) => {
    const unsafe = {
      ...shared(),
      allowPrivilegeEscalation: d.pick([true, undefined]),
      privileged: true,
      procMount: 'Unmasked',
      capabilities: d.pick([
        { drop: ['ALL'], add: ['CHOWN'] },
        { drop: ['ALL'], add: ['SYS_ADMIN', 'KILL'] },
        { drop: ['KILL'] },
        undefined,
      ]),
    };
    const securityContext = {
      ...(!isOnPod && safe),
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
      ...d.fields(unsafe, 0.05),
    };
    const more = {
      ports: [{ containerPort: 80, hostPort: d.pick([80, 8080]) }],
      livenessProbe: { tcpSocket: { host: 'a', port: 80 } },
    };
    return { name, image: d.pick(IMAGES), ...(d.chance(0.95) && { securityContext }), ...d.fields(more, 0.04) };
  };
  const unsafe = {
    hostNetwork: true,
    hostPID: true,
    volumes: [{ name: 'a', ...d.pick([{ hostPath: { path: '/var/log' } }, { nfs: { server: 'a', path: '/' } }]) }],
  };
  return JSON.parse(
    JSON.stringify({
      containers: d.times(1, 2, (i) => secured(`c${i}`)),
      ...d.fields({ initContainers: [secured('init')] }, 0.2),
      securityContext: {
        ...(isOnPod && safe),
        ...d.fields({ ...shared(), sysctls: [{ name: 'kernel.msgmax', value: '1' }] }, 0.06),
      },
      ...d.fields(unsafe, 0.05),
    }),
  );
}

/** Of kinds whose lists merge in other ways than a Pod's. */
export function otherObject(d: Dice, name: string) {
  const metadata = { ...metadataOf(d, name), finalizers: ['example.com/own'] };
  return d.pick([
    {
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata,
      secrets: [{ name: 'own' }],
      imagePullSecrets: [{ name: 'own' }],
    },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      spec: {
        ports: [
          { port: 53, protocol: 'TCP' },
          { port: 53, protocol: 'UDP' },
          { port: 80, protocol: 'TCP' },
        ],
      },
    },
    { apiVersion: 'v1', kind: 'Service', metadata, spec: { ports: [{ port: 53 }, { port: 80 }] } },
    { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', metadata, spec: { maxReplicas: 2 } },
    { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata, spec: { policyTypes: ['Ingress'] } },
    {
      apiVersion: 'example.com/v1',
      kind: 'Widget',
      metadata,
      spec: { ports: [{ port: 80 }], containers: [{ name: 'own' }] },
    },
  ]);
}
