// What a copy must not take from its source: whose the source is, and what the cluster gave to it alone.

import { getOwn } from '../../json/json.ts';
import type { KubernetesObject } from '../../kubernetes/types.ts';
import { MARK_PREFIX } from './marks.ts';

type Marks = Record<string, string>;

/** With the fields of a Service, a claim and a Job that the cluster fills in. */
interface Copy extends KubernetesObject {
  spec?: {
    clusterIP?: string;
    clusterIPs?: string[];
    healthCheckNodePort?: number;
    ports?: { nodePort?: number }[];
    volumeName?: string;
    manualSelector?: boolean;
    selector?: object;
    template?: { metadata?: { labels?: Marks } };
  };
}

/** By how they start. kubectl's annotation holds the source's whole body. */
const NEVER = [MARK_PREFIX, 'kubectl.kubernetes.io/last-applied-configuration', 'generate.kyverno.io/'];

/** With these a deployment tool would claim the copy and prune it, or a controller would take it for the source. */
const OF_THE_SOURCE = [
  'argocd.argoproj.io/tracking-id',
  'argocd.argoproj.io/installation-id',
  'argocd.argoproj.io/instance',
  'argocd.argoproj.io/hook',
  'app.kubernetes.io/instance',
  'app.kubernetes.io/managed-by',
  'kustomize.toolkit.fluxcd.io/name',
  'kustomize.toolkit.fluxcd.io/checksum',
  'helm.toolkit.fluxcd.io/name',
  'fluxcd.io/sync-',
  'meta.helm.sh/',
  'helm.sh/',
  'applyset.kubernetes.io/',
  'config.k8s.io/owning-inventory',
  'configmanagement.gke.io/',
  'configsync.gke.io/',
  'kapp.k14s.io/',
  'objectset.rio.cattle.io/',
  'deployment.kubernetes.io/',
  'deprecated.daemonset.template.generation',
  'kubernetes.io/metadata.name',
  'kubernetes.io/service-account.uid',
  'pv.kubernetes.io/',
  'volume.kubernetes.io/',
  'volume.beta.kubernetes.io/storage-provisioner',
];

const JOB_LABELS = ['controller-uid', 'job-name', 'batch.kubernetes.io/controller-uid', 'batch.kubernetes.io/job-name'];

/**
 * Changes `object`. `sources` are what the policy read. A value counts as copied when one of the same kind has it too,
 * so what a policy writes out by itself stays.
 */
export function detach(object: Copy, sources: readonly KubernetesObject[]): void {
  const { metadata } = object;
  const alike = sources.filter(({ kind }) => kind === object.kind);
  // What has a uid was read from the cluster.
  const isCopied = (pick: (each: Copy) => unknown): boolean =>
    pick(object) !== undefined && (Boolean(metadata.uid) || alike.some((source) => pick(source) === pick(object)));
  const own = (field: 'labels' | 'annotations'): Marks =>
    without(metadata[field], (key) => {
      const isListed = (starts: readonly string[]): boolean => starts.some((start) => key.startsWith(start));
      if (isListed(NEVER)) return true;
      const isTied = isListed(OF_THE_SOURCE) || (object.kind === 'Job' && JOB_LABELS.includes(key));
      return isTied && isCopied((each) => getOwn(each.metadata[field], key));
    });
  const labels = own('labels');
  const annotations = own('annotations');
  const { spec = {} } = object;
  const type = `${object.apiVersion} ${object.kind}`;
  if (type === 'v1 Service' && spec.clusterIP !== 'None' && isCopied((each) => each.spec?.clusterIP)) {
    delete spec.clusterIP;
    delete spec.clusterIPs;
    delete spec.healthCheckNodePort;
    for (const port of spec.ports ?? []) delete port.nodePort;
  }
  if (type === 'v1 PersistentVolumeClaim' && isCopied((each) => each.spec?.volumeName)) delete spec.volumeName;
  const jobUid = (each: Copy): unknown => each.spec?.template?.metadata?.labels?.['controller-uid'];
  if (type === 'batch/v1 Job' && spec.template?.metadata && !spec.manualSelector && isCopied(jobUid)) {
    delete spec.selector;
    spec.template.metadata.labels = without(spec.template.metadata.labels, (key) => JOB_LABELS.includes(key));
  }
  const { ownerReferences, finalizers } = metadata.uid ? ({} as typeof metadata) : metadata;
  object.metadata = { ...metadata, labels, annotations, ownerReferences, finalizers };
}

function without(entries: Readonly<Marks> | undefined, isDropped: (key: string) => boolean): Marks {
  return Object.fromEntries(Object.entries(entries ?? {}).filter(([key]) => !isDropped(key)));
}
