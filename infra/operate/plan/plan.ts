import { describeObject, nameOf } from '../../../lib/background/offline/object-name.ts';
import { neverComesBack } from '../../../lib/background/scan/scan.ts';
import { scanState } from '../../../lib/background/scan/state.ts';
import type { KubernetesClient } from '../../../lib/cluster/client.ts';
import type { StateSource } from '../../../lib/cluster/state.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import { prefilterNotes } from '../../deploy/manifests/prefilter-notes.ts';
import type { Source } from '../../input/source.ts';
import type { ClusterEntry } from '../../project/fleet-schema.ts';
import { type EndingException, endingExceptions, isConfigurationChanged, obstacleBetween } from './cluster-changes.ts';
import { type ChangeKind, differencesBetween, type ObjectChange } from './object-changes.ts';
import { liveObjects, snapshotObjects } from './stored-objects.ts';
import { judgeManifests, judgeStored, type Side, untouched, type Version } from './verdicts.ts';

export interface ClusterPlan extends Record<ChangeKind, ObjectChange[]> {
  name: string;
  /** The earlier project does not have it. */
  added: boolean;
  configurationChanged: boolean;
  /** How many objects were compared. */
  judged: number;
  endingExceptions: EndingException[];
  /** Why the deploy alone does not bring the change to the cluster. */
  waitsForApply?: string;
  /** With a prefilter: what makes every write of some kind call. */
  alwaysCalls?: string[];
  /** What could not be read. With any, the lists may be incomplete. */
  errors: string[];
}

export interface Plan {
  against: string;
  clusters: ClusterPlan[];
  /** Those that only the earlier project has. */
  removedClusters: string[];
}

export interface PlanInputs {
  before: Version;
  after: Version;
  manifests: readonly Source<KubernetesObject>[];
  /** For manifests that name none. */
  namespace: string;
}

/** All that needs no objects. */
export function outlinePlan({ before, after }: PlanInputs, cluster: ClusterEntry): ClusterPlan {
  const [old, now] = sidesOf(before, after, cluster);
  return {
    name: cluster.name,
    added: !old,
    configurationChanged: !old || isConfigurationChanged(old, now),
    judged: 0,
    newlyDenied: [],
    podsNewlyDenied: [],
    newlyAllowed: [],
    mutatedDifferently: [],
    unevaluated: [],
    endingExceptions: old ? endingExceptions(old, now) : [],
    waitsForApply: old && obstacleBetween(old, now),
    alwaysCalls: cluster.prefilter ? prefilterNotes(now.fleet, now.cluster) : undefined,
    errors: [],
  };
}

/** Compares the manifests and, with a `client`, the live objects. With neither, it takes the cluster's snapshot. */
export async function planCluster(
  inputs: PlanInputs,
  cluster: ClusterEntry,
  client?: KubernetesClient,
): Promise<ClusterPlan> {
  const { before, after, manifests, namespace } = inputs;
  const [old, now] = sidesOf(before, after, cluster);
  const plan = outlinePlan(inputs, cluster);
  const failures = new Set<string>();
  const live = client && scanState(client, failures);
  const seen = new Set<string>();

  const earlier = old && (await judgeManifests(old, manifests, namespace, live));
  for (const [index, verdict] of (await judgeManifests(now, manifests, namespace, live)).entries()) {
    const name = {
      ...nameOf(verdict.asWritten),
      name: verdict.asWritten.metadata.name ?? verdict.asWritten.metadata.generateName ?? '',
    };
    seen.add(describeObject(name));
    plan.judged++;
    for (const [kind, detail] of differencesBetween(earlier?.[index] ?? untouched(verdict.asWritten), verdict)) {
      const { file, line } = manifests[index]?.at() ?? {};
      plan[kind].push({ ...name, workload: name, file, line, ...detail });
    }
  }

  const gaps = new Set<string>();
  const snapshot = manifests.length > 0 ? [] : (after.project.states.get(cluster.name)?.snapshot?.() ?? []);
  const stored = client
    ? liveObjects(client, old ? [old, now] : [now], gaps)
    : snapshotObjects(snapshot, after.project.crds);
  const stateOf = (side: Side): { source: StateSource | undefined; failures: Set<string> } => ({
    source: live ?? side.fleet.state(side.cluster),
    failures,
  });
  for await (const found of stored) {
    const name = nameOf(found.object);
    // A manifest stands for its live object, and an object may be listed in two versions.
    if (neverComesBack(found.object, found.home) || seen.has(describeObject(name))) continue;
    seen.add(describeObject(name));
    plan.judged++;
    const earlierVerdict = old ? await judgeStored(old, found, stateOf(old)) : untouched(found.object);
    for (const [kind, detail] of differencesBetween(earlierVerdict, await judgeStored(now, found, stateOf(now)))) {
      plan[kind].push({ ...name, workload: await found.workload(), ...detail });
    }
  }
  return { ...plan, errors: [...gaps] };
}

function sidesOf(before: Version, after: Version, cluster: ClusterEntry): [Side | undefined, Side] {
  const earlier = before.project.fleet.value.clusters.find(({ name }) => name === cluster.name);
  return [earlier && { ...before, cluster: earlier }, { ...after, cluster }];
}
