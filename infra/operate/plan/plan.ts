import { describeObject, nameOf, type ObjectName } from '../../../lib/background/offline/object-name.ts';
import { typesJudgedBy } from '../../../lib/background/scan/judged-types.ts';
import { listNamespaces } from '../../../lib/background/scan/namespaces.ts';
import { controllerOf, Owners } from '../../../lib/background/scan/owners.ts';
import { neverComesBack } from '../../../lib/background/scan/scan.ts';
import { scanState } from '../../../lib/background/scan/state.ts';
import { withoutManagedFields } from '../../../lib/cluster/answers.ts';
import type { KubernetesClient } from '../../../lib/cluster/client.ts';
import { SnapshotState } from '../../../lib/cluster/snapshot.ts';
import type { StateSource } from '../../../lib/cluster/state.ts';
import { inForceIn, policiesOf } from '../../../lib/fleet/exceptions.ts';
import { isExcludedResource } from '../../../lib/fleet/exclusions.ts';
import { PHASES } from '../../../lib/fleet/plan.ts';
import { equalJson } from '../../../lib/json/json.ts';
import type { KubernetesObject, Namespace } from '../../../lib/kubernetes/types.ts';
import { matchesPodCreation, workloadRules } from '../../../lib/policy/workloads.ts';
import { messageOf } from '../../../lib/support/errors.ts';
import { layoutOf } from '../../deploy/edits/layout.ts';
import { describeEdit, unsafeEdits } from '../../deploy/edits/unsafe-edits.ts';
import { clusterObjects } from '../../deploy/manifests/cluster-objects.ts';
import type { Source } from '../../input/source.ts';
import { NAMESPACES } from '../../kubernetes/special-kinds.ts';
import { destinationOf } from '../../offline/admit.ts';
import type { ClusterEntry } from '../../project/fleet-schema.ts';
import { endpointOf, lastStage, stageOf } from '../../project/stages.ts';
import {
  type ChangeKind,
  differencesBetween,
  judgeManifests,
  judgeStored,
  type ObjectChange,
  type Side,
  type StoredObject,
  untouched,
  type Version,
} from './verdicts.ts';

export interface ClusterPlan extends Record<ChangeKind, ObjectChange[]> {
  name: string;
  /** The earlier project does not have it. */
  added: boolean;
  configurationChanged: boolean;
  /** How many objects were compared. */
  judged: number;
  endingExceptions: EndingException[];
  unsafeEdits: string[];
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
    unsafeEdits: old ? unsafeEditsBetween(old, now) : [],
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

// What a change means for a cluster itself, whatever objects it holds.
interface EndingException {
  name: string;
  policies: readonly string[];
  owner?: string;
  /** When it now ends, if it is only shortened. */
  expires?: string;
}

/** Whether `manifests` would write something else. It needs no token, and no address that only a deploy knows. */
function isConfigurationChanged(before: Side, after: Side): boolean {
  const [old, now] = [before, after].map(({ project, fleet, cluster }) => {
    const stage = stageOf(project.fleet.value, cluster);
    const { url, domain, caFile, mutualTls } = endpointOf(project.fleet.value, stage);
    // The last stage keeps its stack, whatever it is called.
    const stack = [stage === lastStage(project.fleet.value) || stage.name, stage.region];
    const own = cluster.credentials?.at(-1)?.clientCertificate && mutualTls?.domain;
    const token = cluster.credentials?.findLast((credential) => credential.url)?.url?.toLowerCase();
    return [url ?? (own || domain) ?? stack, caFile, clusterObjects(project, fleet, cluster, { baseUrl: '' }, token)];
  });
  return !equalJson(old, now);
}

/** Those in force before that are removed, no longer name this cluster or a policy, or expire sooner. */
export function endingExceptions(before: Side, after: Side): EndingException[] {
  const [old = [], current = []] = [before, after].map(({ project, cluster, now }) =>
    inForceIn(project.fleet.value.exceptions, cluster, now),
  );
  return old.flatMap((exception): EndingException | [] => {
    const { name, owner } = exception;
    const kept = current.find((each) => each.name === name);
    const lost = policiesOf(exception).filter((policy) => !kept || !policiesOf(kept).includes(policy));
    if (!kept || lost.length > 0) return { name, policies: lost, owner };
    const isShortened = Date.parse(kept.expires) < Date.parse(exception.expires);
    return isShortened ? { name, policies: policiesOf(kept), owner, expires: kept.expires } : [];
  });
}

function unsafeEditsBetween(before: Side, after: Side): string[] {
  const layout = ({ project, fleet, cluster }: Side): ReturnType<typeof layoutOf> => layoutOf(project, fleet, cluster);
  return unsafeEdits(layout(before), layout(after)).map(describeEdit);
}

// The objects that a cluster holds, from its API server or from its snapshot.
export interface Found extends StoredObject {
  /** What a person would edit to change the object. */
  workload(): Promise<ObjectName>;
}

/** Each object of a kind that either side judges. What cannot be listed goes into `gaps`. */
async function* liveObjects(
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

async function* snapshotObjects(objects: readonly KubernetesObject[], crds: readonly unknown[]): AsyncGenerator<Found> {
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
