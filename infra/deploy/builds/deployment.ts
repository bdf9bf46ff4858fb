// What an endpoint holds: the newest build, the layouts that its clusters may have, and the builds that are kept for those.
// A cluster is judged by one whole plan, the newest that its layout can carry.

import type { Credential } from '../../../lib/fleet/definition.ts';
import { equalJson, getOwn } from '../../../lib/json/json.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import type { Assignment, Layout } from '../manifests/layout.ts';
import type { Build, BuiltFunctions, ClusterPlan } from './build.ts';
import { type Carriage, carry } from './carry.ts';
import type { RolloutFacts } from './rollout-facts.ts';

/** Later releases read this, so it can only grow. */
export interface Deployment {
  apiVersion: 'pratique/v1';
  newest: Build;
  /** The build that was the newest before it. */
  previous?: string;
  /** By id, and those that were the newest most lately come first. */
  kept: [id: string, functions: BuiltFunctions][];
  layouts: Record<string, Layout>;
  clusters: Record<string, DeployedCluster>;
  /** The rollout that deployed it. */
  watch?: RolloutFacts['watch'];
}

export interface DeployedCluster {
  credentials: readonly Credential[];
  /** The first is the one that it should hold, and the others follow from new to old. */
  layouts: KnownLayout[];
  baseline?: string;
}

export interface KnownLayout {
  digest: string;
  /** The newest that it can carry. */
  build: string;
  assignment: Assignment;
  /** Why that is not the newest of all. */
  obstacle?: string;
}

export const MAX_KEPT_BUILDS = 10;
export const MAX_LAYOUTS = 30;

/** What the endpoint holds once `build` is deployed over `before`. */
export function deploy(before: Deployment | undefined, build: Build, facts: RolloutFacts = {}): Deployment {
  if (before && isDeployed(before, build, facts)) return before;
  const { applied, watch, credentials } = facts;
  const isResumed = watch !== undefined && watch.since === before?.watch?.since;
  const layouts = {
    ...before?.layouts,
    ...Object.fromEntries(build.plans.map(({ digest, layout }) => [digest, layout])),
  };
  const carriages = new Map<string, Carriage>();

  const clusterOf = (name: string): DeployedCluster | undefined => {
    const earlier = getOwn(before?.clusters, name);
    const own = getOwn(build.clusters, name);
    const newest = credentials ? getOwn(credentials, name) : own?.credentials;
    if (!newest) return undefined;
    // After a rollback, a cluster that was added since goes on with the builds that know it.
    if (!own) return earlier && { credentials: newest, layouts: earlier.layouts };

    const plan = build.plans[own.plan] as ClusterPlan;
    const held = getOwn(applied, name);
    const others = (earlier?.layouts ?? [])
      // The layout of the last deploy stays too, so that its objects can be applied again.
      .filter(({ digest }, index) => digest !== plan.digest && (!held || index === 0 || held.includes(digest)))
      .flatMap((known): KnownLayout | [] => {
        const { digest } = known;
        const { assignment, obstacle } = remembered(carriages, `${digest} ${own.plan}`, () =>
          carry(layouts[digest] as Layout, plan.demands),
        );
        if (assignment) return { digest, build: build.id, assignment };
        return known.build === build.id ? [] : { ...known, obstacle };
      });
    return {
      credentials: newest,
      layouts: [{ digest: plan.digest, build: build.id, assignment: plan.assignment }, ...others].slice(0, MAX_LAYOUTS),
      baseline: isResumed ? earlier?.baseline : watch && earlier && judgeOf(earlier, held),
    };
  };
  const names = new Set([...Object.keys(build.clusters), ...Object.keys(credentials ?? {})]);
  const clusters = [...names].flatMap((name) => {
    const cluster = clusterOf(name);
    return cluster ? [[name, cluster] as const] : [];
  });
  const candidates = before
    ? [[before.newest.id, before.newest.functions] as Deployment['kept'][0], ...before.kept]
    : [];
  const previous = before?.newest.id === build.id ? before.previous : before?.newest.id;
  const kept = candidates.filter(([id]) => id !== build.id);
  return pruned({
    apiVersion: 'pratique/v1',
    newest: build,
    previous,
    kept,
    layouts,
    clusters: Object.fromEntries(clusters),
    watch,
  });
}

/** Goes back to the plan of an earlier deployment. Credentials never go back. */
export function rollBack(present: Deployment, { newest }: Deployment): Deployment {
  const credentials = Object.entries(present.clusters).map(([name, cluster]) => [name, cluster.credentials]);
  return deploy(present, newest, { credentials: Object.fromEntries(credentials) });
}

/** The build that judges a cluster which holds the first of these layouts. With none, nothing does. */
function judgeOf({ layouts }: DeployedCluster, held: readonly string[] | undefined): string | undefined {
  if (held?.length === 0) return undefined;
  return (layouts.find(({ digest }) => digest === held?.[0]) ?? layouts[0])?.build;
}

/** A deploy of the same project again changes nothing, unless a rollout has a new verdict to watch. */
function isDeployed(before: Deployment, build: Build, { applied, watch, credentials }: RolloutFacts): boolean {
  const isAlike = ([name, cluster]: [string, DeployedCluster]): boolean =>
    equalJson(cluster.credentials, getOwn(build.clusters, name)?.credentials) &&
    (!watch || (judgeOf(cluster, getOwn(applied, name)) ?? build.id) === build.id);
  const isResumed = watch !== undefined && watch.since === before.watch?.since;
  return (
    !credentials &&
    !isResumed &&
    JSON.stringify(before.newest) === JSON.stringify(build) &&
    Object.keys(before.clusters).length === Object.keys(build.clusters).length &&
    Object.entries(before.clusters).every(isAlike)
  );
}

/** Without the builds that nothing needs, and those past the limit. Their layouts are forgotten with them. */
function pruned(deployment: Deployment): Deployment {
  const all = Object.entries(deployment.clusters);
  const essential = new Set(all.flatMap(([, { layouts, baseline }]) => [layouts[0]?.build, baseline]));
  const needed = new Set(all.flatMap(([, { layouts }]) => layouts.map(({ build }) => build)));
  const room = MAX_KEPT_BUILDS - deployment.kept.filter(([id]) => essential.has(id)).length;
  const further = deployment.kept.filter(([id]) => needed.has(id) && !essential.has(id)).slice(0, Math.max(room, 0));
  const kept = deployment.kept.filter((each) => essential.has(each[0]) || further.includes(each));
  const ids = new Set([deployment.newest.id, ...kept.map(([id]) => id)]);
  const clusters = all.map(([name, cluster]): [string, DeployedCluster] => [
    name,
    { ...cluster, layouts: cluster.layouts.filter(({ build }) => ids.has(build)) },
  ]);
  const digests = new Set(clusters.flatMap(([, { layouts }]) => layouts.map(({ digest }) => digest)));
  const layouts = Object.entries(deployment.layouts).filter(([digest]) => digests.has(digest));
  return { ...deployment, kept, clusters: Object.fromEntries(clusters), layouts: Object.fromEntries(layouts) };
}
