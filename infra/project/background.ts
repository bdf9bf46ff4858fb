// Work between requests: which clusters have any, what it needs, and its part of the project module.

import type { Cluster } from '../../lib/fleet/definition.ts';
import { policiesOf } from '../../lib/fleet/exceptions.ts';
import { listed } from '../../lib/kubernetes/rule.ts';
import type { ModuleWriter } from '../codegen/module-writer.ts';
import { emitList, emitRecord, emitShared } from '../codegen/module-writer.ts';
import type { Diagnostics } from '../input/diagnostics.ts';
import type { PolicyInstance } from '../languages/language.ts';
import { firstFew } from '../terminal/words.ts';
import { BACKGROUND_DEFAULTS } from './background-schema.ts';
import { appliesTo, type ConfiguredPolicy } from './configured-policies.ts';
import type { ClusterEntry } from './fleet-schema.ts';
import type { Project } from './project.ts';
import type { LoadedState } from './state/index.ts';

export function generationsIn({ generations }: Project, cluster: Cluster): ConfiguredPolicy[] {
  return generations.filter((configured) => appliesTo(configured, cluster));
}

export function cleanupsIn({ cleanups }: Project, cluster: Cluster): ConfiguredPolicy[] {
  return cleanups.filter((configured) => appliesTo(configured, cluster));
}

/** All that a pass runs there. */
function passWorkIn(project: Project, cluster: Cluster): ConfiguredPolicy[] {
  return [...generationsIn(project, cluster), ...cleanupsIn(project, cluster)];
}

/** Whether the reconcile function generates or cleans up there. `pratique reconcile` needs no writer. */
export function isWritten(project: Project, cluster: Cluster): boolean {
  return project.states.get(cluster.name)?.writer !== undefined && passWorkIn(project, cluster).length > 0;
}

export const KNOW_CREATORS =
  'give the cluster state.writer, and a bearer token or a client certificate in place of any URL token';

/** Only the reconcile function hears who creates a trigger, and believes it only from a strong credential. */
export function knowsCreators({ states }: Project, { name, credentials = [] }: Cluster): boolean {
  return states.get(name)?.writer !== undefined && credentials.length > 0 && !credentials.some(({ url }) => url);
}

/** Why a generation that reads the user could never run, if so. */
export function obstacleToCreator({
  needsCreator,
  repeats,
  deletions,
  match,
}: PolicyInstance['traits']): string | undefined {
  const isForCreations =
    repeats !== 'onChange' && !deletions && match.rules.some(({ operations }) => listed(operations, 'CREATE'));
  return needsCreator && !isForCreations
    ? 'only the user who creates a trigger can be known: match its CREATE alone'
    : undefined;
}

export function isScanned({ fleet, states }: Project, cluster: Cluster): boolean {
  return fleet.value.background?.scanHours !== undefined && states.get(cluster.name)?.live === true;
}

/** The clusters of the reconcile function. With none, there is no such function. */
export function backgroundClusters(project: Project): Record<'written' | 'scanned', ClusterEntry[]> & { any: boolean } {
  const { clusters } = project.fleet.value;
  const written = clusters.filter((cluster) => isWritten(project, cluster));
  const scanned = clusters.filter((cluster) => isScanned(project, cluster));
  return { written, scanned, any: written.length + scanned.length > 0 };
}

export const RUN_PASSES =
  'add state.writer, or run "pratique reconcile" on a schedule and list the cluster under background.runElsewhere';

/** The policies that act between requests in a cluster where nothing runs its passes. */
export function unattendedIn(project: Project, cluster: Cluster): string[] {
  if (isWritten(project, cluster) || project.fleet.value.background?.runElsewhere?.includes(cluster.name)) return [];
  return [...new Set(passWorkIn(project, cluster).map(({ policy }) => policy.name))];
}

/** Undefined where all is attended to. */
export function unattendedNote(
  project: Project,
  clusters: readonly Cluster[] = project.fleet.value.clusters,
): string | undefined {
  const left = clusters.filter((cluster) => unattendedIn(project, cluster).length > 0);
  const policies = [...new Set(left.flatMap((cluster) => unattendedIn(project, cluster)))];
  const names = left.map(({ name }) => `"${name}"`).join(', ');
  return left.length > 0
    ? `nothing is generated or cleaned up in ${names} until "pratique reconcile" runs (${firstFew(policies)})`
    : undefined;
}

/** Writes the Generations. */
export function emitGenerations({ generations, fleet }: Project, module: ModuleWriter): string {
  const policies = generations.map(
    ({ instance, settings }) =>
      `{generation:${module.constant(instance.emit(module))},settings:${module.data(settings)}}`,
  );
  const exceptions = (fleet.value.exceptions ?? []).filter((exception) =>
    generations.some(({ policy }) => policiesOf(exception).includes(policy.name)),
  );
  return `{policies:[${policies}],exceptions:${module.data(exceptions)}}`;
}

/** Writes the Cleanups. */
export function emitCleanups({ cleanups, fleet }: Project, module: ModuleWriter): string {
  const { maxDeletions, repairMinutes } = { ...BACKGROUND_DEFAULTS, ...fleet.value.background };
  const policies = cleanups.map(({ instance, settings }) =>
    emitRecord({ cleanup: emitShared(instance.emit), settings }),
  );
  const exceptions = (fleet.value.exceptions ?? []).filter((exception) =>
    cleanups.some(({ policy }) => policiesOf(exception).includes(policy.name)),
  );
  return emitRecord({ policies: emitList(policies), exceptions, maxDeletions, repairMinutes })(module);
}

/** Writes the Background. It is the only code that names a writer's credential. */
export function emitBackground(project: Project, module: ModuleWriter): string {
  const { written, scanned } = backgroundClusters(project);
  const { repairMinutes } = { ...BACKGROUND_DEFAULTS, ...project.fleet.value.background };
  const byName = (
    clusters: readonly Cluster[],
    pick: (state: LoadedState) => Pick<LoadedState, 'client'> | undefined,
  ): string =>
    `new Map([${clusters.map(({ name }) => `[${module.data(name)},${pick(project.states.get(name) as LoadedState)?.client?.(module)}]`)}])`;
  const scans = (): string => {
    const registry = `${module.own('lib/kubernetes/registry/index', 'registryOf')}(${module.data(project.crds)})`;
    const run = module.own('lib/background/scheduled-scan', 'scanAndStore');
    return `{readers:${byName(scanned, (state) => state)},registry:${registry},run:${run}}`;
  };
  return `{
  generations: ${emitGenerations(written.length > 0 ? project : { ...project, generations: [] }, module)},
  cleanups: ${emitCleanups(written.length > 0 ? project : { ...project, cleanups: [] }, module)},
  writers: ${byName(written, ({ writer }) => writer)},
  repairMinutes: ${module.data(repairMinutes)},
  scans: ${scanned.length > 0 ? scans() : 'undefined'},
}`;
}

export function checkBackground(project: Project, diagnostics: Diagnostics): void {
  const { fleet, states, generations } = project;
  if (fleet.value.background?.scanHours && backgroundClusters(project).scanned.length === 0) {
    const help = 'give a cluster "state" with its server';
    diagnostics.warn(fleet.atKey('background', 'scanHours'), 'no cluster has live state, so none is scanned', help);
  }
  // The admission functions can read whatever a reader signs in with.
  const exposed = [...states.values()].flatMap(({ credentials }) => credentials ?? []);
  for (const [index, { name }] of fleet.value.clusters.entries()) {
    const shared = states.get(name)?.writer?.credentials?.find((place) => exposed.includes(place));
    if (!shared) continue;
    diagnostics.error(
      fleet.atKey('clusters', index, 'state', 'writer'),
      `the writer and a reader share ${shared}, so the admission functions could write`,
      'give the writer one of its own',
    );
  }
  for (const configured of generations.filter(({ instance }) => instance.traits.needsCreator)) {
    const { policy, instance, at } = configured;
    const blind = fleet.value.clusters.filter(
      (cluster) => appliesTo(configured, cluster) && !knowsCreators(project, cluster),
    );
    const where = blind.length > 0 ? ` in ${firstFew(blind.map(({ name }) => `"${name}"`))}` : '';
    const help = obstacleToCreator(instance.traits) ?? (blind.length > 0 ? KNOW_CREATORS : undefined);
    if (help) diagnostics.error(at, `"${policy.name}" cannot know who made the request${where}`, help);
  }
  for (const { policy, match, instance, at } of generations) {
    const isStored = match.rules.some(
      ({ operations, resources }) =>
        operations.some(
          (each) => ['CREATE', 'UPDATE', '*'].includes(each) || (each === 'DELETE' && instance.traits.deletions),
        ) && resources.some((resource) => !/\/[^*]/.test(resource)),
    );
    if (!isStored) {
      const help = 'a pass reads the stored trigger, so match its CREATE or UPDATE, and no subresource';
      diagnostics.error(at, `nothing that is stored can trigger "${policy.name}"`, help);
    }
    if (instance.traits.calls?.length) diagnostics.error(at, `"${policy.name}" cannot ask a registry between requests`);
  }
}
