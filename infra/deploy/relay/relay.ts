// A stock proxy in the cluster. The API server calls its Service, and it calls the endpoint with the cluster's bearer token.

import { createHash } from 'node:crypto';
import { hashCredential } from '../../../lib/fleet/credentials.ts';
import { timeoutSecondsOf } from '../../../lib/fleet/definition.ts';
import { RELAY_NAMESPACE } from '../../../lib/fleet/exclusions.ts';
import { MANAGED_BY, RELAY } from '../../../lib/installation/names.ts';
import type { Target } from '../../../lib/installation/url.ts';
import { NAMESPACE_NAME_LABEL } from '../../../lib/kubernetes/selector.ts';
import type { KubernetesObject, Unstructured } from '../../../lib/kubernetes/types.ts';
import { UserError } from '../../input/diagnostics.ts';
import type { ClusterEntry, RelaySettings } from '../../project/fleet-schema.ts';
import type { Project } from '../../project/project.ts';
import { addressesOf, findRegion } from '../../project/regions.ts';
import { routeKeyOf } from '../../project/route-key.ts';
import { endpointOf, stageOf } from '../../project/stages.ts';
import { findToken, missingToken } from '../../project/tokens.ts';
import { CONFIG_DIR, nginxConfiguration, nginxSecrets, PORT, SECRET_DIR } from './nginx.ts';

export interface Relay {
  /** In the order to apply them. */
  objects: KubernetesObject[];
  target: Target;
  /** Stands where a URL token would. */
  pathSecret: string;
}

export const RELAY_TARGET = {
  baseUrl: `https://${RELAY}.${RELAY_NAMESPACE}.svc:${PORT}`,
  service: { namespace: RELAY_NAMESPACE, name: RELAY, port: PORT },
};

const DEFAULTS = {
  image:
    'docker.io/library/nginx:1.28.0-alpine@sha256:30f1c0d78e0ad60901648be663a710bdadf19e4c10ac6782c235200619158284',
  resolver: 'kube-dns.kube-system',
  certificateExpires: '2036-01-01',
};

/** Of the Pods' template. They are replaced when it changes, since nginx reads its files only once. */
const CONTENT = 'pratique.internal/content';
const POD_LABELS = { 'app.kubernetes.io/name': RELAY };
const METADATA = {
  name: RELAY,
  namespace: RELAY_NAMESPACE,
  labels: { ...MANAGED_BY, 'app.kubernetes.io/component': RELAY },
};

export function relaySettingsOf({ relay }: Pick<ClusterEntry, 'relay'>): RelaySettings & typeof DEFAULTS {
  return { ...DEFAULTS, ...(relay as RelaySettings) };
}

/** `endpoint` is what the cluster would call without it. */
export async function relayFor(project: Project, cluster: ClusterEntry, endpoint: Target): Promise<Relay> {
  const { image, allowFrom, certificateExpires } = relaySettingsOf(cluster);
  const token = findToken(project.dir, cluster, 'bearer');
  if (!token) throw missingToken(project.dir, cluster, 'bearer');
  const { relayCredentials } = await import('./credentials.ts');
  const derive = (each: string): ReturnType<typeof relayCredentials> =>
    relayCredentials(each, new URL(RELAY_TARGET.baseUrl).hostname, new Date(certificateExpires));
  const newest = await derive(token);
  // In a rotation, old and new Pods run side by side. So the webhooks trust both, and keep the secret that both know.
  const tokens = (cluster.credentials ?? []).flatMap(
    (each) => findToken(project.dir, { ...cluster, credentials: [each] }, 'bearer') ?? [],
  );
  const all = await Promise.all(tokens.map(derive));
  const pathSecrets = all.map(({ pathSecret }) => pathSecret);
  const pathSecret = pathSecrets[0] as string;
  const secrets = {
    'tls.crt': newest.cert,
    'tls.key': newest.key,
    'secrets.conf': nginxSecrets(cluster.name, pathSecrets, token, routeKeyOf({ bearer: hashCredential(token) })),
    'path-secret': pathSecret,
  };
  const data = Object.fromEntries(
    Object.entries(secrets).map(([key, text]) => [key, Buffer.from(text).toString('base64')]),
  );
  const configMap = relayConfigMap(project, cluster, endpoint);
  const content = createHash('sha256')
    .update(JSON.stringify([configMap.data, secrets]))
    .digest('hex')
    .slice(0, 16);
  const selector = { matchLabels: POD_LABELS };
  const objects: Unstructured[] = [
    {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: {
        name: RELAY_NAMESPACE,
        labels: { ...METADATA.labels, 'pod-security.kubernetes.io/enforce': 'restricted' },
      },
    },
    { apiVersion: 'v1', kind: 'Secret', metadata: METADATA, type: 'Opaque', data },
    configMap,
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: METADATA,
      spec: { selector: POD_LABELS, ports: [{ name: 'https', port: PORT, targetPort: PORT }] },
    },
    {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: METADATA,
      spec: { selector, maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' },
    },
    ...(allowFrom ? [networkPolicy(allowFrom)] : []),
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: METADATA,
      spec: {
        replicas: 2,
        selector,
        strategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: 2 } },
        template: { metadata: { labels: POD_LABELS, annotations: { [CONTENT]: content } }, spec: podSpec(image) },
      },
    },
  ];
  return { objects, target: { ...RELAY_TARGET, ca: all.map(({ ca }) => ca).join('') }, pathSecret };
}

/** It needs no token. `endpoint` and `ca.pem` also tell later commands where the relay leads. */
export function relayConfigMap(
  project: Project,
  cluster: ClusterEntry,
  endpoint: Target,
): Unstructured & { data: Record<string, string> } {
  if (endpoint.service) throw new UserError('a relay leads to a URL, and not to a Service', 'leave out --service');
  const { resolver, region } = relaySettingsOf(cluster);
  const { value: file } = project.fleet;
  const stage = stageOf(file, cluster);
  const { url, domain } = endpointOf(file, stage);
  const regional = addressesOf(file, stage);
  const preferred = regional.find((each) => each.region === (region && findRegion(stage, region).name))?.url;
  // The shared name leads to one of the regions, which are tried by their own.
  const isShared =
    regional.length > 0 && endpoint.baseUrl === (url ?? (domain ? `https://${domain}` : regional[0]?.url));
  const urls = [...new Set([isShared ? preferred : endpoint.baseUrl, ...regional.map((each) => each.url)])].filter(
    (each) => each !== undefined,
  );
  const conf = nginxConfiguration({
    urls,
    hasCa: endpoint.ca !== undefined,
    resolver,
    timeoutSeconds: timeoutSecondsOf(cluster),
  });
  const data = { 'nginx.conf': conf, endpoint: endpoint.baseUrl, ...(endpoint.ca && { 'ca.pem': endpoint.ca }) };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: METADATA, data };
}

function podSpec(image: string): object {
  const spread = (topologyKey: string): object => ({
    maxSkew: 1,
    topologyKey,
    whenUnsatisfiable: 'ScheduleAnyway',
    labelSelector: { matchLabels: POD_LABELS },
  });
  return {
    automountServiceAccountToken: false,
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    topologySpreadConstraints: [spread('kubernetes.io/hostname'), spread('topology.kubernetes.io/zone')],
    securityContext: {
      runAsNonRoot: true,
      runAsUser: 101,
      runAsGroup: 101,
      fsGroup: 101,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    containers: [
      {
        name: 'nginx',
        image,
        command: ['nginx', '-e', 'stderr', '-c', `${CONFIG_DIR}/nginx.conf`, '-g', 'daemon off;'],
        ports: [{ name: 'https', containerPort: PORT }],
        readinessProbe: { tcpSocket: { port: PORT }, periodSeconds: 2 },
        // Until the Service has stopped sending it calls.
        lifecycle: { preStop: { exec: { command: ['sleep', '5'] } } },
        resources: { requests: { cpu: '50m', memory: '64Mi' }, limits: { memory: '256Mi' } },
        securityContext: {
          allowPrivilegeEscalation: false,
          readOnlyRootFilesystem: true,
          capabilities: { drop: ['ALL'] },
        },
        volumeMounts: [
          { name: 'config', mountPath: CONFIG_DIR, readOnly: true },
          { name: 'secret', mountPath: SECRET_DIR, readOnly: true },
          { name: 'tmp', mountPath: '/tmp' },
        ],
      },
    ],
    volumes: [
      { name: 'config', configMap: { name: RELAY } },
      { name: 'secret', secret: { secretName: RELAY, defaultMode: 0o440 } },
      { name: 'tmp', emptyDir: {} },
    ],
  };
}

/** A managed control plane comes through an agent in kube-system, or from addresses of its own. */
function networkPolicy(ranges: readonly string[]): Unstructured {
  const system = { namespaceSelector: { matchLabels: { [NAMESPACE_NAME_LABEL]: 'kube-system' } } };
  const ingress = [{ from: [system, ...ranges.map((cidr) => ({ ipBlock: { cidr } }))], ports: [{ port: PORT }] }];
  return {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: METADATA,
    spec: { podSelector: {}, policyTypes: ['Ingress'], ingress },
  };
}
