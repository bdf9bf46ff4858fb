// Decides which of a cluster's objects can run, by loading them as the build would.

import { cloneJson } from '../../../lib/json/json.ts';
import type { Unstructured } from '../../../lib/kubernetes/types.ts';
import { takesLiveState } from '../../../lib/policy/needs.ts';
import { Diagnostics } from '../../input/diagnostics.ts';
import { sourceOf } from '../../input/source.ts';
import type { CatalogPolicy, PolicyInstance } from '../../languages/language.ts';
import { identityOf } from '../../languages/migration.ts';
import { KNOW_CREATORS, knowsCreators, obstacleToCreator } from '../../project/background.ts';
import { loadSources } from '../../project/catalog/policy-folder.ts';
import { appliesTo } from '../../project/configured-policies.ts';
import type { ClusterEntry } from '../../project/fleet-schema.ts';
import type { Project } from '../../project/project.ts';
import type { Held } from './documents.ts';
import type { Found } from './gather.ts';
import { digestOfObject } from './record.ts';

export interface Item extends Found {
  /** One that is `frozen` runs on copies of what its engine read from the cluster. */
  status: 'runs' | 'frozen' | 'needs-state' | 'cannot-run' | 'not-trusted';
  isTaken: boolean;
  /** Why it cannot run, or what it reads. */
  reason?: string;
  /** Those of its params that the project gets a copy of. */
  copies: Unstructured[];
  /** What it compiles to, if it is a policy that is in force. */
  instances: PolicyInstance[];
}

export interface Destination {
  project: Project;
  cluster: ClusterEntry;
  held: ReadonlyMap<string, Held>;
  /** Whether the exceptions in a namespace may be taken. */
  trusts(namespace: string): boolean;
}

export async function assess(found: readonly Found[], destination: Destination): Promise<Item[]> {
  const { project, cluster, held, trusts } = destination;
  const isLive = project.states.get(cluster.name)?.live;
  const items = found.map((each): Item => {
    // A file of the user's stands in for the cluster's object in any case.
    const copies = each.params.filter((object) => !isLive || held.get(identityOf(object))?.isUntouched === false);
    const item: Item = { ...each, status: 'runs', isTaken: true, copies, instances: [] };
    const { namespace = '' } = each.object.metadata;
    const known = held.get(identityOf(each.object))?.object;
    if (each.role !== 'exception' || trusts(namespace)) return item;
    if (known && digestOfObject(known) === digestOfObject(each.object)) return item;
    const reason = `add --exceptions-from ${namespace} if only trusted people can write there`;
    return { ...item, status: 'not-trusted', isTaken: false, reason };
  });
  // What fails can take others with it, as a template takes its constraints.
  while (
    await loadOnce(
      items.filter(({ isTaken }) => isTaken),
      destination,
    )
  );
  return items;
}

/** True when it found an item that cannot be taken. */
async function loadOnce(items: readonly Item[], destination: Destination): Promise<boolean> {
  const { project } = destination;
  const diagnostics = new Diagnostics();
  const all = [...(project.crds as Unstructured[]), ...items.flatMap(objectsOf)];
  const objects = new Map(all.map((object) => [identityOf(object), object]));
  // A language may tidy what it is given.
  const sources = [...objects].map(([file, object]) => sourceOf(cloneJson(object), () => ({ file })));
  const { loaded } = await loadSources(sources, { projectDir: project.dir, diagnostics });
  const policies = loaded.flatMap((each) => each.policies);
  const errors = diagnostics.all.filter(({ severity }) => severity === 'error');
  for (const item of items) {
    const keys = objectsOf(item).map(identityOf);
    const error = errors.find(({ at }) => keys.includes(at?.file ?? ''));
    const policy = policies.find(({ at, instances }) =>
      [at, ...instances.map((each) => each.at)].some((each) => each?.file === keys[0]),
    );
    const own = policy?.instances.filter(({ at }) => at?.file === keys[0]) ?? [];
    // The instances of a native policy are its bindings'.
    const instances = own.length > 0 ? own : (policy?.instances ?? []);
    const fault = error
      ? [error.message, error.help].filter(Boolean).join(': ')
      : policy && obstacleTo(policy, instances, destination);
    item.instances = policy?.inForceUnlisted ? instances : [];
    Object.assign(
      item,
      fault ? { status: 'cannot-run', isTaken: false, reason: fault } : standingOf(item, destination),
    );
  }
  if (items.some(({ isTaken }) => !isTaken)) return true;
  diagnostics.throwIfErrors();
  return false;
}

function objectsOf({ object, copies, crds }: Item): Unstructured[] {
  return [object, ...copies, ...crds];
}

function obstacleTo(
  { name }: CatalogPolicy,
  instances: readonly PolicyInstance[],
  { project, cluster }: Destination,
): string | undefined {
  // The hosts that the endpoint may call are the team's to choose, so an import lists none.
  if (!project.fleet.value.registries?.length && instances.some(({ traits }) => traits.calls?.length))
    return 'it asks registries about images: list their hosts under "registries" in fleet.yaml, and import again';
  for (const { traits } of instances.filter((each) => each.traits.needsCreator)) {
    const help = obstacleToCreator(traits) ?? (knowsCreators(project, cluster) ? undefined : KNOW_CREATORS);
    if (help) return `it cannot know who made the request: ${help}`;
  }
  const other = project.catalog.get(name);
  if (other?.at && other.instances.every(({ at }) => !at))
    return `${other.at.file} has that name already: rename one of them`;
  const hides = project.policies.some(
    (each) => each.policy.name === name && !each.instance.at && appliesTo(each, cluster),
  );
  return hides ? 'it would take the place of a built-in that this cluster uses: rename it' : undefined;
}

function standingOf({ instances, copies, omitted }: Item, { project, cluster }: Destination): Partial<Item> {
  const state = project.states.get(cluster.name);
  // What runs between requests reads with rights of its own.
  const admitting = instances.map(({ traits }) => traits).filter(({ writes }) => !writes);
  const reads = admitting.flatMap((traits) => traits.reads);
  const purposes = [...new Set(reads.map(({ kind, purpose }) => (purpose ? `${kind} for ${purpose}` : kind)))].join(
    ', ',
  );
  const wanted = reads.some(takesLiveState) ? 'live "state"' : '"state"';
  if (reads.length > 0 && !(reads.some(takesLiveState) ? state?.live : state))
    return {
      status: 'needs-state',
      isTaken: false,
      reason: `reads ${purposes}: give the cluster ${wanted}, and import again`,
    };

  const namesSecrets = admitting.some(({ match }) =>
    match.rules.some(({ resources }) => resources.includes('secrets')),
  );
  const unsent =
    namesSecrets && !cluster.sendSecrets
      ? 'it is sent no Secrets until the cluster has "sendSecrets: true"'
      : undefined;
  const taken = { omitted: omitted ?? unsent };
  const names = copies.map(
    ({ kind, metadata }) => `${kind} ${[metadata.namespace, metadata.name].filter(Boolean).join('/')}`,
  );
  if (copies.length > 0) {
    const cure = state?.live ? 'delete that file to read it live' : 'give the cluster live "state", and import again';
    return { ...taken, status: 'frozen', reason: `it will not see a change to ${names.join(', ')}: ${cure}` };
  }
  if (reads.length > 0 && !state?.live)
    return { ...taken, status: 'frozen', reason: `reads ${purposes} from the snapshot` };
  return { ...taken, status: 'runs', reason: undefined };
}
