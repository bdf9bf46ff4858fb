// A deployment as files: those that each function runs, and the one that the next deploy reads.

import { gunzipSync, gzipSync } from 'node:zlib';
import { keptFile } from '../../../functions/builds.ts';
import type { ClusterRouting, Routing } from '../../../lib/installation/routing.ts';
import { equalJson, getOwn } from '../../../lib/json/json.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { UserError } from '../../input/diagnostics.ts';
import { FUNCTIONS, type FunctionName, type Project } from '../../project/project.ts';
import { type BuiltFunction, buildProject } from './build.ts';
import { type Deployment, deploy } from './deployment.ts';

/** By path: the function's own bundle, and then those of the kept builds that it may call. */
export function partsOf(deployment: Deployment, name: FunctionName): [path: string, part: BuiltFunction][] {
  const clusters = Object.values(deployment.clusters);
  const kept = deployment.kept.flatMap(([id, functions]) => {
    const isBaseline = clusters.some(({ baseline }) => baseline === id);
    // An authorizer's URL names no layout.
    const answers = clusters.some(({ layouts }) =>
      layouts.slice(0, name === 'authorize' ? 1 : undefined).some(({ build }) => build === id),
    );
    const names: FunctionName[] =
      isBaseline && name === 'mutate' ? [name, 'validate'] : isBaseline || answers ? [name] : [];
    return names.map((each): [string, BuiltFunction] => [keptFile(id, each), functions[each]]);
  });
  return [[`${name}.mjs`, deployment.newest.functions[name]], ...kept];
}

/** The text of each file that the function runs. The first line always stands, so that line numbers are the same. */
export function filesOf(deployment: Deployment, name: FunctionName): Record<string, string> {
  const routing = `JSON.parse(${JSON.stringify(JSON.stringify(routingOf(deployment, name)))})`;
  return Object.fromEntries(
    partsOf(deployment, name).map(([path, { code }], index) => [
      path,
      `const PRATIQUE_ROUTING = ${index === 0 ? routing : 'undefined'};\n${code}`,
    ]),
  );
}

export function routingOf({ newest, clusters, watch }: Deployment, name: FunctionName): Routing {
  const groups: ClusterRouting[] = [];
  const places = new Map<string, number>();
  const all = Object.entries(clusters);
  const placed = all.map(([cluster, { layouts, baseline }]) => {
    const routes = layouts.slice(0, name === 'authorize' ? 1 : undefined).map(({ digest, build, assignment }) => ({
      digest,
      build,
      entries: name === 'authorize' ? [] : assignment[name],
    }));
    const plan = newest.plans[getOwn(newest.clusters, cluster)?.plan ?? -1];
    const group = {
      layouts: routes,
      baseline,
      earlierCut: name === 'mutate' ? plan?.earlierCut : undefined,
    } as ClusterRouting;
    return [cluster, remembered(places, JSON.stringify(group), () => groups.push(group) - 1)];
  });
  const areOwn =
    all.length === Object.keys(newest.clusters).length &&
    all.every(([cluster, { credentials }]) => equalJson(credentials, getOwn(newest.clusters, cluster)?.credentials));
  return {
    clusters: Object.fromEntries(placed),
    groups,
    credentials: areOwn ? undefined : Object.fromEntries(all.map(([cluster, each]) => [cluster, each.credentials])),
    watchUntil: watch?.until,
  };
}

/** The bundles of an endpoint that has no past. Each is a whole ES module that exports `handler`. */
export async function buildHandlers(
  project: Project,
): Promise<{ buildId: string; code: Record<FunctionName, string>; reconcile?: string }> {
  const { build, reconcile } = await buildProject(project);
  const deployment = deploy(undefined, build);
  const code = FUNCTIONS.map((name) => [name, filesOf(deployment, name)[`${name}.mjs`]]);
  return { buildId: build.id, code: Object.fromEntries(code), reconcile };
}

export function packDeployment(deployment: Deployment): Buffer {
  const packed = gzipSync(JSON.stringify(deployment));
  // The header names the operating system, and the same deployment must give the same bytes on each.
  packed[9] = 3;
  return packed;
}

export function unpackDeployment(bytes: Uint8Array, place: string): Deployment {
  let deployment: Deployment;
  try {
    deployment = JSON.parse(gunzipSync(bytes).toString());
  } catch {
    throw new UserError(`the record of earlier builds in ${place} is damaged`);
  }
  if (deployment?.apiVersion === 'pratique/v1') return deployment;
  throw new UserError(`the record of earlier builds in ${place} is from a later release`, 'upgrade Pratique');
}

/** What a function needs for all the builds that it holds. */
export function accessOf(deployment: Deployment, name: FunctionName): Omit<BuiltFunction, 'code'> {
  const parts = partsOf(deployment, name).map(([, part]) => part);
  return {
    iamStatements: parts.flatMap(({ iamStatements }) => iamStatements),
    callsPrivateHosts: parts.some(({ callsPrivateHosts }) => callsPrivateHosts),
  };
}
