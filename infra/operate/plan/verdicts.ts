// What one version of the project says of each object, in the terms that a plan compares.

import { isAllowed, type PolicyResult } from '../../../lib/admission/decision.ts';
import { podRefusals, runPhases } from '../../../lib/background/offline/phases.ts';
import { outagesIn, withoutOutages } from '../../../lib/background/offline/registry-outages.ts';
import { ORDINARY_USER, type RequestParts, requestFor } from '../../../lib/background/offline/request.ts';
import { makerOf } from '../../../lib/background/scan/scan.ts';
import type { StateSource } from '../../../lib/cluster/state.ts';
import { exclusionOf } from '../../../lib/fleet/exclusions.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import type { Registry } from '../../../lib/kubernetes/registry/index.ts';
import type { GroupVersionResource } from '../../../lib/kubernetes/request.ts';
import type { KubernetesObject, Namespace } from '../../../lib/kubernetes/types.ts';
import { Diagnostics } from '../../input/diagnostics.ts';
import type { Source } from '../../input/source.ts';
import { isCrd } from '../../kubernetes/special-kinds.ts';
import { checkObjects } from '../../offline/check/check.ts';
import { OfflineCluster } from '../../offline/offline-cluster.ts';
import type { ClusterEntry } from '../../project/fleet-schema.ts';
import type { Project } from '../../project/project.ts';

/** One version of the project. */
export interface Version {
  project: Project;
  fleet: Fleet;
  registry: Registry;
  now: Date;
}

/** A cluster in one version. */
export interface Side extends Version {
  cluster: ClusterEntry;
}

export interface Verdict {
  /** Undefined when it could not be evaluated, for the reasons in `gaps`. */
  allowed: boolean | undefined;
  results: readonly PolicyResult[];
  /** What would refuse the Pods of a workload that is itself allowed. */
  podRefusals: readonly PolicyResult[];
  /** As it would be stored. */
  object: KubernetesObject;
  gaps: string[];
}

export interface StoredObject {
  object: KubernetesObject;
  resource: GroupVersionResource;
  home: Namespace | undefined;
}

/** What a cluster does that does not call us, or that does not send this object. */
export function untouched(object: KubernetesObject): Verdict {
  return { allowed: true, results: [], podRefusals: [], object, gaps: [] };
}

/** In the order of the manifests. `asWritten` is each as the first mutator gets it. */
export async function judgeManifests(
  { project, fleet, cluster, now }: Side,
  sources: readonly Source<KubernetesObject>[],
  namespace: string,
  liveState: StateSource | undefined,
): Promise<(Verdict & { asWritten: KubernetesObject })[]> {
  const crds = [...sources.map(({ value }) => value).filter(isCrd), ...project.crds];
  const offline = new OfflineCluster({ fleet, cluster, now, crds, state: liveState ?? fleet.state(cluster) });
  const checked = await checkObjects(
    sources,
    { offline, userInfo: ORDINARY_USER, namespace, old: [] },
    new Diagnostics(),
  );
  return checked.map(({ verdict, results, before, after, gaps, isExcluded, podRefusals = [] }) => ({
    asWritten: before,
    ...(isExcluded
      ? untouched(before)
      : {
          allowed: verdict === 'unevaluated' ? undefined : verdict === 'allowed',
          results,
          podRefusals,
          object: after,
          gaps: gaps.map(({ message }) => message),
        }),
  }));
}

/** As if it were created again, at the cluster's own enforcement. `state.failures` fills as reads fail. */
export async function judgeStored(
  side: Side,
  { object, resource, home }: StoredObject,
  state: { source: StateSource | undefined; failures: Set<string> },
): Promise<Verdict> {
  const parts: RequestParts = { operation: 'CREATE', resource, object, userInfo: makerOf(object) };
  const request = requestFor(parts);
  if (exclusionOf(side.cluster, request)) return untouched(object);
  state.failures.clear();
  const inputs = {
    ...side,
    state: state.source,
    isStored: true,
    namespaceLabels: home && (home.metadata.labels ?? {}),
  };
  const { results: all, mutated } = await runPhases(parts, inputs);
  const results = withoutOutages(all);
  const gaps = [
    ...state.failures,
    ...outagesIn(all),
    ...results
      .filter(({ outcome }) => outcome === 'skipped')
      .map(({ policy }) => `${policy} needs the labels of namespace ${request.namespace}`),
  ];
  const isDenied = !isAllowed(results) && state.failures.size === 0;
  const allowed = isDenied ? false : gaps.length === 0 || undefined;
  const stored = mutated?.object ?? object;
  return {
    allowed,
    results,
    object: stored,
    gaps,
    podRefusals: allowed ? await podRefusals({ ...parts, object: stored }, inputs) : [],
  };
}
