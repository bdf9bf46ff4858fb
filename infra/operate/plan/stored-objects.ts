// The objects that a cluster holds, from its API server or from its snapshot.

import { describeObject, nameOf, type ObjectName } from '../../../lib/background/offline/object-name.ts';
import { typesJudgedBy } from '../../../lib/background/scan/judged-types.ts';
import { listNamespaces } from '../../../lib/background/scan/namespaces.ts';
import { controllerOf, Owners } from '../../../lib/background/scan/owners.ts';
import { withoutManagedFields } from '../../../lib/cluster/answers.ts';
import type { KubernetesClient } from '../../../lib/cluster/client.ts';
import { SnapshotState } from '../../../lib/cluster/snapshot.ts';
import { isExcludedResource } from '../../../lib/fleet/exclusions.ts';
import { PHASES } from '../../../lib/fleet/plan.ts';
import type { KubernetesObject, Namespace } from '../../../lib/kubernetes/types.ts';
import { matchesPodCreation, workloadRules } from '../../../lib/policy/workloads.ts';
import { messageOf } from '../../../lib/support/errors.ts';
import { NAMESPACES } from '../../kubernetes/special-kinds.ts';
import { destinationOf } from '../../offline/destination.ts';
import type { Side, StoredObject } from './verdicts.ts';

export interface Found extends StoredObject {
  /** What a person would edit to change the object. */
  workload(): Promise<ObjectName>;
}

/** Each object of a kind that either side judges. What cannot be listed goes into `gaps`. */
export async function* liveObjects(
  client: KubernetesClient,
  sides: readonly Side[],
  gaps: Set<string>,
): AsyncGenerator<Found> {
  const policies = sides.flatMap(({ fleet, cluster }) =>
    PHASES.flatMap((phase) => fleet.plan(cluster, phase).policies),
  );
  const rules = policies.flatMap(({ policy }) => policy.match.rules);
  const forPods = matchesPodCreation({ rules }) ? workloadRules(['CREATE']) : [];
  const namespaces = await listNamespaces(client);
  const owners = new Owners(client, undefined);
  for (const type of await typesJudgedBy(client, [...rules, ...forPods], gaps)) {
    const { group, version, resource } = type;
    if (sides.every(({ cluster }) => isExcludedResource(group, resource, cluster.sendSecrets))) continue;
    try {
      for await (const { objects } of client.pages(type)) {
        for (const object of objects.map(withoutManagedFields)) {
          const home = namespaces.get(homeOf(object));
          yield { object, resource: { group, version, resource }, home, workload: () => owners.workloadOf(object) };
        }
      }
    } catch (error) {
      gaps.add(messageOf(error));
    }
  }
}

export async function* snapshotObjects(
  objects: readonly KubernetesObject[],
  crds: readonly unknown[],
): AsyncGenerator<Found> {
  const state = new SnapshotState(objects);
  const byName = new Map(objects.map((object) => [describeObject(nameOf(object)), object]));
  for (const object of objects) {
    const owner = controllerOf(object);
    const between = owner && byName.get(describeObject(owner));
    const workload = (between && controllerOf(between)) ?? owner ?? nameOf(object);
    const home = (await state.get({ ...NAMESPACES, name: homeOf(object) })) as Namespace | undefined;
    yield { object, resource: destinationOf(object, undefined, crds).resource, home, workload: async () => workload };
  }
}

function homeOf({ kind, metadata }: KubernetesObject): string {
  return (kind === NAMESPACES.kind ? metadata.name : metadata.namespace) ?? '';
}
