// The identities of the reconcile function in a cluster: the writer, and the reader's further right to scan.

import { recordNameOf } from '../../../lib/background/cleanup/schedule.ts';
import { makesObjects } from '../../../lib/background/generation/in-force.ts';
import { inventoryNames } from '../../../lib/background/generation/inventory.ts';
import { emptyLedger, needsLedger } from '../../../lib/background/generation/ledger.ts';
import { keyOf } from '../../../lib/background/generation/marks.ts';
import type { Cluster } from '../../../lib/fleet/definition.ts';
import { cappedEnforcement } from '../../../lib/fleet/definition.ts';
import { isExcludedResource } from '../../../lib/fleet/exclusions.ts';
import { applySettings } from '../../../lib/fleet/settings.ts';
import { CONFIGURATION_TYPES } from '../../../lib/installation/names.ts';
import { kindsDefinedBy } from '../../../lib/kubernetes/registry/crds.ts';
import { builtInKinds } from '../../../lib/kubernetes/registry/kinds.ts';
import { groupOf, pluralOf } from '../../../lib/kubernetes/resources.ts';
import { listed, type Rule } from '../../../lib/kubernetes/rule.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import type { Generation } from '../../../lib/policy/generation.ts';
import { type Right, rightsFor } from '../../../lib/policy/needs.ts';
import { matchesPodCreation, workloadRules } from '../../../lib/policy/workloads.ts';
import { NAMESPACES } from '../../kubernetes/special-kinds.ts';
import { cleanupsIn, generationsIn } from '../../project/background.ts';
import { appliesTo } from '../../project/configured-policies.ts';
import type { Project } from '../../project/project.ts';

/** Server-side apply is a patch, which needs `create` too where there is no object yet. */
const VERBS = {
  own: ['get', 'list', 'create', 'patch', 'delete'],
  create: ['get', 'list', 'create', 'patch'],
  patch: ['get', 'list', 'patch'],
  delete: ['list', 'delete'],
};

function traitsIn(project: Project, cluster: Cluster): Generation[] {
  return generationsIn(project, cluster).map(
    ({ policy, instance }) => ({ ...instance.traits, name: policy.name }) as Generation,
  );
}

/** One for each generation that must remember something. Applied with the manifests, they say since when it holds. */
export function ledgersFor(project: Project, cluster: Cluster): KubernetesObject[] {
  const ledgers = traitsIn(project, cluster)
    .filter(needsLedger)
    .map((generation) => emptyLedger(generation, cluster));
  return [...new Map(ledgers.map((ledger) => [ledger.metadata.name, ledger])).values()];
}

/** Under audit it can only read, and a cleanup gives it the right to delete only at deny. */
export function writerRights(project: Project, cluster: Cluster): object[] {
  const generations = generationsIn(project, cluster);
  const cleanups = cleanupsIn(project, cluster);
  const enforced = cleanups.filter(({ settings }) => cappedEnforcement(settings, cluster) === 'deny');
  const writes = [...generations, ...enforced].flatMap(({ instance }) => instance.traits.writes ?? []);
  const cleanupReads = cleanups.flatMap(({ instance: { traits } }) => [
    ...traits.reads,
    ...(traits.writes ?? []).map((need) => ({ ...need, verbs: ['list' as const] })),
  ]);
  const records = cleanups
    .filter(({ instance }) => instance.traits.schedule)
    .map(({ policy, instance }) => recordNameOf({ ...instance.traits, name: policy.name }));
  const inventories = traitsIn(project, cluster).filter(makesObjects).map(keyOf).flatMap(inventoryNames);
  const resourceNames = [
    ...ledgersFor(project, cluster).map(({ metadata }) => metadata.name),
    ...new Set([...inventories, ...records]),
  ];
  const rights = merged([
    ...rightsFor([{ ...NAMESPACES, verbs: ['get'] }, ...generations.flatMap(({ instance }) => instance.traits.reads)]),
    ...rightsFor(cleanupReads),
    ...rightsOn(
      project,
      generations.flatMap(({ match }) => match.rules),
      ['get', 'list'],
      true,
    ),
    ...writes.map((need) => ({
      apiGroups: [groupOf(need.apiVersion)],
      resources: [resourceOf(project, need)],
      verbs: VERBS[need.effect],
    })),
  ]);
  const ledgers = { apiGroups: [''], resources: ['configmaps'], resourceNames, verbs: ['get', 'create', 'patch'] };
  const mayDo = (verb: string, { apiGroups }: Right): boolean =>
    cluster.enforcement !== 'audit' || verb === 'get' || verb === 'list' || apiGroups[0] === 'authorization.k8s.io';
  return [...rights, ...(resourceNames.length > 0 ? [ledgers] : [])].map((right) => ({
    ...right,
    verbs: right.verbs.filter((verb) => mayDo(verb, right)),
  }));
}

/** To list what the cluster's policies judge, what owns it, and the webhook configurations. */
export function scannerRights(project: Project, cluster: Cluster): Right[] {
  const rules = project.policies
    .filter((configured) => appliesTo(configured, cluster))
    .flatMap(({ instance, settings }) => applySettings(instance.traits as never, settings).match.rules)
    .filter(({ operations }) => listed(operations, 'CREATE'));
  const owners = matchesPodCreation({ rules }) ? workloadRules(['CREATE']) : [];
  const always = [NAMESPACES, ...Object.values(CONFIGURATION_TYPES)].map((type) => ({
    ...type,
    verbs: ['list' as const],
  }));
  return merged([...rightsFor(always), ...rightsOn(project, [...rules, ...owners], ['list'], cluster.sendSecrets)]);
}

function knownKinds({ crds }: Project): { apiVersion: string; kind: string; group: string; resource: string }[] {
  return [...builtInKinds().kinds, ...crds.flatMap(kindsDefinedBy)].filter(({ resource }) => !resource.includes('/'));
}

function resourceOf(project: Project, type: Parameters<typeof pluralOf>[0] & { apiVersion: string }): string {
  const known = knownKinds(project).find(
    ({ apiVersion, kind }) => apiVersion === type.apiVersion && kind === type.kind,
  );
  return type.resource ?? known?.resource ?? pluralOf(type);
}

/** A wildcard that could reach Secrets is spelled out as the kinds that are known. */
function rightsOn(
  project: Project,
  rules: readonly Rule[],
  verbs: string[],
  withSecrets: boolean | undefined,
): Right[] {
  return rules.flatMap(({ apiGroups, resources }) =>
    apiGroups.flatMap((group) =>
      resources
        .map((pattern) => pattern.replace(/\/\*$/, ''))
        .flatMap((resource) => {
          const isWide = resource === '*' && listed([group], '');
          const kinds = isWide
            ? knownKinds(project).filter((kind) => listed([group], kind.group))
            : [{ group, resource }];
          const isAllowed = (kind: { group: string; resource: string }): boolean =>
            !kind.resource.includes('/') &&
            !isExcludedResource(kind.group.replace('*', ''), kind.resource, withSecrets);
          return kinds
            .filter(isAllowed)
            .map((kind) => ({ apiGroups: [kind.group], resources: [kind.resource], verbs }));
        }),
    ),
  );
}

/** One rule for each resource, in a stable order. */
function merged(rights: readonly Right[]): Right[] {
  const byResource = new Map<string, Right>();
  for (const right of rights) {
    const key = `${right.apiGroups} ${right.resources}`;
    byResource.set(key, {
      ...right,
      verbs: [...new Set([...(byResource.get(key)?.verbs ?? []), ...right.verbs])].sort(),
    });
  }
  return [...byResource].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, right]) => right);
}
