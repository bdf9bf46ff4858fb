import { PROBE_NAME } from '../../../lib/admission/probe.ts';
import type { Unstructured } from '../../../lib/kubernetes/types.ts';

const labels = { 'app.kubernetes.io/name': PROBE_NAME };
const resources = { requests: { cpu: '100m', memory: '64Mi' }, limits: { cpu: '100m', memory: '64Mi' } };

/** It meets the restricted standard, since the PodSecurity plugin comes before the validating webhooks. */
const podSpec = {
  securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
  containers: [
    {
      name: 'probe',
      image: 'probe.invalid/never-pulled:1',
      resources,
      securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
    },
  ],
};
const workload = { spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec } } };
const job = { spec: { template: { metadata: { labels }, spec: { ...podSpec, restartPolicy: 'Never' } } } };

function probe(apiVersion: string, kind: string, content: object = {}): Unstructured {
  return { apiVersion, kind, metadata: { name: PROBE_NAME, labels }, ...content };
}

/** Valid objects of the kinds that policies usually judge, those least likely to meet another obstacle first. */
export const PROBE_OBJECTS: readonly Unstructured[] = [
  probe('v1', 'ConfigMap'),
  ...['Deployment', 'StatefulSet', 'DaemonSet'].map((kind) => probe('apps/v1', kind, workload)),
  probe('v1', 'Pod', { spec: podSpec }),
  probe('v1', 'Namespace'),
  probe('v1', 'Service', { spec: { clusterIP: 'None' } }),
  probe('v1', 'ServiceAccount'),
  probe('v1', 'Secret'),
  probe('v1', 'PersistentVolumeClaim', {
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  }),
  probe('batch/v1', 'Job', job),
  probe('batch/v1', 'CronJob', { spec: { schedule: '@daily', jobTemplate: job } }),
  probe('networking.k8s.io/v1', 'Ingress', { spec: { rules: [{ host: 'probe.invalid' }] } }),
  probe('networking.k8s.io/v1', 'NetworkPolicy', { spec: { podSelector: {} } }),
  probe('rbac.authorization.k8s.io/v1', 'Role'),
];
