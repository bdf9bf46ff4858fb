import type { Cluster } from '../../../lib/fleet/definition.ts';
import { MANAGED_BY, ownNamespaceIn, READER, WRITER } from '../../../lib/installation/names.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { rightsFor } from '../../../lib/policy/needs.ts';
import { isScanned, isWritten } from '../../project/background.ts';
import { needsIn } from '../../project/needs.ts';
import type { Project } from '../../project/project.ts';
import { scannerRights, writerRights } from './background-roles.ts';

const RBAC = 'rbac.authorization.k8s.io';

export function identityObjects(
  name: string,
  rules: readonly object[],
  signsInByIam: boolean,
  namespace: string,
): object[] {
  const labels = { ...MANAGED_BY, 'app.kubernetes.io/component': name };
  return [
    {
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name, namespace, labels },
      automountServiceAccountToken: false,
    },
    { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name, labels }, rules },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name, labels },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
      // An EKS access entry puts the functions' role into the group.
      subjects: [
        { kind: 'ServiceAccount', name, namespace },
        ...(signsInByIam ? [{ apiGroup: RBAC, kind: 'Group', name }] : []),
      ],
    },
  ];
}

/** The reader and, where the reconcile function generates, the writer. None for a cluster without live state. */
export function readerObjectsFor(project: Project, cluster: Cluster): KubernetesObject[] {
  const state = project.states.get(cluster.name);
  if (!state?.live) return [];
  const namespace = ownNamespaceIn(cluster);
  const rights = [
    ...rightsFor(needsIn(project, cluster).reads),
    ...(isScanned(project, cluster) ? scannerRights(project, cluster) : []),
  ];
  return [
    ...(rights.length > 0 ? identityObjects(READER, rights, state.eks !== undefined, namespace) : []),
    ...(isWritten(project, cluster)
      ? identityObjects(WRITER, writerRights(project, cluster), state.writer?.eks !== undefined, namespace)
      : []),
  ] as KubernetesObject[];
}
