import { groupsOf, ORDINARY_USER } from '../../../lib/background/offline/request.ts';
import { SnapshotState } from '../../../lib/cluster/snapshot.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { UserError } from '../../input/diagnostics.ts';
import { isCrd, NAMESPACES } from '../../kubernetes/special-kinds.ts';
import { findClusterOrFirst } from '../../project/find-cluster.ts';
import { withImageSource } from '../../project/image-source.ts';
import type { Project } from '../../project/project.ts';
import { type Admission, admit } from '../admit.ts';
import { OfflineCluster } from '../offline-cluster.ts';
import type { Trial } from './cases.ts';
import { wronglySkipped } from './skip-when.ts';
import { StatedImages } from './stated-images.ts';

export async function runTrial(trial: Trial, project: Project, built: Fleet): Promise<Admission> {
  const images = new StatedImages(trial.images ?? {}, project.dir);
  const fleet = withImageSource(built, () => images);
  const { operation, resource, user = ORDINARY_USER.username, groups, namespaceLabels } = trial;
  const manifest = trial.object as unknown as KubernetesObject;
  const oldManifest = trial.oldObject as unknown as KubernetesObject | undefined;
  if (operation === 'UPDATE' && !oldManifest) throw new UserError('an UPDATE needs an oldObject');
  const now = trial.now ? new Date(trial.now) : new Date();
  if (Number.isNaN(now.getTime())) throw new UserError(`${trial.now} is not a time`);

  const cluster = findClusterOrFirst(project.fleet, trial.cluster);
  const objects = (trial.state ?? []) as unknown as KubernetesObject[];
  const usesSnapshot = !trial.state && project.states.get(cluster.name)?.live === false;
  const state = usesSnapshot ? fleet.state(cluster) : new SnapshotState(objects);
  const offline = new OfflineCluster({ fleet, cluster, now, crds: [...objects.filter(isCrd), ...project.crds], state });
  const namespace = manifest.metadata?.namespace ?? 'default';
  if (namespaceLabels) offline.addNamespace({ ...NAMESPACES, metadata: { name: namespace, labels: namespaceLabels } });
  const admission = await admit(
    {
      manifest,
      oldManifest,
      operation,
      resource,
      namespace,
      userInfo: { username: user, groups: groupsOf(user, groups) },
    },
    offline,
  );
  return images.explain({ ...admission, wronglySkipped: await wronglySkipped(admission, fleet, cluster) });
}
