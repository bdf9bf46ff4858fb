// A project as a deploy takes it: the bundles, and what must be known of them once the project has moved on.

import type { Cluster, Credential } from '../../../lib/fleet/definition.ts';
import { holdsIn } from '../../../lib/fleet/exceptions.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import { PHASES } from '../../../lib/fleet/plan.ts';
import { scopesDigest } from '../../../lib/installation/webhook-state.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { buildReconciler, bundleHandlers } from '../../project/handlers.ts';
import { instantiate } from '../../project/instantiate.ts';
import { callsPrivateHosts, iamStatementsFor } from '../../project/needs.ts';
import { FUNCTIONS, type FunctionName, type Project } from '../../project/project.ts';
import { buildIdOf } from '../../project/project-module.ts';
import { type Demands, demandsOf, layoutOf, type OwnLayout, writtenEntries } from '../manifests/layout.ts';

/** One function's part of a build. */
export interface BuiltFunction {
  /** A bundle, without its first line. */
  code: string;
  iamStatements: object[];
  callsPrivateHosts: boolean;
}

export type BuiltFunctions = Record<FunctionName, BuiltFunction>;

export interface ClusterPlan extends OwnLayout {
  demands: Demands;
}

export interface Build {
  id: string;
  functions: BuiltFunctions;
  plans: ClusterPlan[];
  /** `plan` is a place in `plans`. */
  clusters: Record<string, { plan: number; credentials: readonly Credential[] }>;
}

/** A project that is narrowed to a stage keeps the `id` of the whole. */
export async function buildProject(
  project: Project,
  id: string = buildIdOf(project),
): Promise<{ build: Build; reconcile?: string }> {
  const [code, { fleet }] = await Promise.all([bundleHandlers(project, id), instantiate(project)]);
  const functions = FUNCTIONS.map((name) => [
    name,
    {
      code: code[name],
      iamStatements: iamStatementsFor(project, name),
      callsPrivateHosts: callsPrivateHosts(project, name),
    },
  ]);
  const build: Build = { id, functions: Object.fromEntries(functions), ...plansOf(fleet) };
  const scopes = Object.entries(build.clusters).map(([name, { plan }]) => {
    const entries = PHASES.flatMap((phase) => writtenEntries(build.plans[plan] as ClusterPlan, phase));
    return [name, scopesDigest(entries.map(({ scope }) => scope))];
  });
  return { build, reconcile: await buildReconciler(project, id, Object.fromEntries(scopes)) };
}

export function plansOf(fleet: Fleet): Pick<Build, 'plans' | 'clusters'> {
  const plans: ClusterPlan[] = [];
  const places = new Map<string, number>();
  const clusters = fleet.definition.clusters.map((cluster) => {
    const plan = remembered(places, likenessOf(fleet, cluster), () => {
      return plans.push({ ...layoutOf(fleet, cluster), demands: demandsOf(fleet, cluster) }) - 1;
    });
    return [cluster.name, { plan, credentials: cluster.credentials ?? [] }];
  });
  return { plans, clusters: Object.fromEntries(clusters) };
}

/** Equal for clusters with the same plan, which a large fleet then works out once. */
export function likenessOf({ definition }: Fleet, cluster: Cluster): string {
  return JSON.stringify([
    { ...cluster, name: undefined, labels: undefined, credentials: undefined },
    definition.policies.map(({ settings }) => Number(holdsIn(settings, cluster))),
    definition.exceptions.map((exception) => Number(holdsIn(exception, cluster))),
  ]);
}
