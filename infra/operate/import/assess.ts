// Decides what becomes of each object that was found, by loading it as the build would.

import { relative } from 'node:path';
import { cloneJson, equalJson, isRecord } from '../../../lib/json/json.ts';
import type { Unstructured } from '../../../lib/kubernetes/types.ts';
import { type Needs, takesLiveState } from '../../../lib/policy/needs.ts';
import { digest } from '../../../lib/support/digest.ts';
import { Diagnostics } from '../../input/diagnostics.ts';
import { isManifestFile, readText } from '../../input/files.ts';
import { type Source, sourceOf } from '../../input/source.ts';
import { parseObjects } from '../../input/yaml.ts';
import type { CatalogPolicy } from '../../languages/language.ts';
import { clustersOf } from '../../languages/migration.ts';
import { loadSources, policySourceFiles } from '../../project/catalog/policy-folder.ts';
import type { Project } from '../../project/project.ts';
import { asWritten, CRD, type Found, identityOf } from './gather.ts';

export interface Item extends Found {
  /** From the project's folder. */
  file: string;
  status: 'runs' | 'needs-state' | 'cannot-run' | 'not-trusted';
  /** Why it cannot run, or what it needs state for. */
  reason?: string;
  /** The policy that it defines, where it defines one. */
  policy?: CatalogPolicy;
  needsLiveState?: boolean;
}

export interface Assessment {
  items: Item[];
  /** What to write, by file. It has nothing that the project already holds. */
  files: Map<string, Unstructured>;
}

/** A name comes from the cluster, so one that is not plainly a file name gets a stand-in. */
export function fileOf(object: Unstructured, cluster: string): string {
  const safe = (text: string): string =>
    /^[a-z\d][-a-z\d]{0,99}$/.test(text)
      ? text
      : `${text
          .toLowerCase()
          .replace(/[^a-z\d]+/g, '-')
          .slice(0, 100)}x${digest(text, 6)}`;
  const { kind, metadata } = object;
  const steps = [kind.toLowerCase(), metadata.namespace, metadata.name].flatMap((step) =>
    step ? safe(String(step)) : [],
  );
  return `policies/${safe(cluster)}/${steps.join('/')}.yaml`;
}

function heldBy({ dir }: Project): Map<string, Source<Unstructured>> {
  const sources = policySourceFiles(dir)
    .filter(isManifestFile)
    .flatMap((path) => parseObjects(readText(path), relative(dir, path), new Diagnostics()));
  const objects = sources.filter(
    (source): source is Source<Unstructured> =>
      isRecord(source.value) && isRecord(source.value.metadata) && typeof source.value.apiVersion === 'string',
  );
  return new Map(objects.map((source) => [keyOf(source.value), source]));
}

/** Each cluster has its own copy of an exception. */
const keyOf = (object: Unstructured): string => `${identityOf(object)} ${clustersOf(object) ?? ''}`;

export async function assess(
  found: readonly Found[],
  project: Project,
  cluster: string,
  trusted: readonly string[],
): Promise<Assessment> {
  const held = heldBy(project);
  const items = found.map((each): Item => {
    const item = { ...each, file: held.get(keyOf(each.object))?.at().file ?? fileOf(each.object, cluster) };
    const { namespace = '' } = each.object.metadata;
    if (each.role === 'exception' && !trusted.includes(namespace)) {
      return {
        ...item,
        status: 'not-trusted',
        reason: `add --exceptions-from ${namespace} if only trusted people can write there`,
      };
    }
    const reason = [each.object, ...each.companions].map((object) => clashOf(object, held)).find(Boolean);
    return { ...item, status: reason ? 'cannot-run' : 'runs', reason };
  });
  // What fails can take others with it, as a template takes its constraints.
  while (await loadOnce(items.filter(isTaken), project, held));
  const files = new Map<string, Unstructured>();
  for (const object of items.filter(isTaken).flatMap((item) => [item.object, ...item.companions])) {
    if (!held.has(keyOf(object))) files.set(fileOf(object, cluster), object);
  }
  return { items, files };
}

export function isTaken({ status }: Pick<Item, 'status'>): boolean {
  return status === 'runs' || status === 'needs-state';
}

/** A file may serve other clusters by now, so an import never changes one. */
function clashOf(object: Unstructured, held: ReadonlyMap<string, Source<Unstructured>>): string | undefined {
  const other = held.get(keyOf(object));
  const content = (each: Unstructured): object => ({ ...asWritten(each), apiVersion: '', metadata: {} });
  if (!other || object.kind === CRD || equalJson(content(object), content(other.value))) return undefined;
  return `${other.at().file} has a different ${object.kind} "${object.metadata.name}": delete it to take this one`;
}

/** True when it found an item that cannot run. */
async function loadOnce(
  items: readonly Item[],
  project: Project,
  held: ReadonlyMap<string, Source<Unstructured>>,
): Promise<boolean> {
  const diagnostics = new Diagnostics();
  const objects = new Map(
    [...items.flatMap(({ companions }) => companions), ...items.map(({ object }) => object)].map((object) => [
      keyOf(object),
      object,
    ]),
  );
  const crds = [...held].flatMap(([key, { value }]) =>
    value.kind === CRD && !objects.has(key) ? [[key, value] as const] : [],
  );
  // A language may tidy what it is given.
  const sources = [...objects, ...crds].map(([key, object]) => sourceOf(cloneJson(object), () => ({ file: key })));
  const { loaded } = await loadSources(sources, { projectDir: project.dir, diagnostics });
  const policies = loaded.flatMap((each) => each.policies);
  const errors = diagnostics.all.filter(({ severity }) => severity === 'error');
  for (const item of items) {
    const keys = [item.object, ...item.companions].map(keyOf);
    const error = errors.find(({ at }) => keys.includes(at?.file ?? ''));
    const policy =
      policies.find(({ at }) => at?.file === keys[0]) ??
      policies.find(({ name }) => item.role === 'policy' && name === item.object.metadata.name);
    const rival = policy && rivalOf(policy, project, policies, held.has(keyOf(item.object)));
    const reads: Needs['reads'] = policy?.instances.flatMap(({ traits }) => (traits.writes ? [] : traits.reads)) ?? [];
    const purposes = [...new Set(reads.map(({ kind, purpose }) => (purpose ? `${kind} for ${purpose}` : kind)))];
    const reason = error ? [error.message, error.help].filter(Boolean).join(': ') : (rival ?? lackOf(policy, project));
    Object.assign(item, {
      policy,
      needsLiveState: reads.some(takesLiveState),
      status: reason ? 'cannot-run' : reads.length > 0 ? 'needs-state' : 'runs',
      reason: reason ?? (reads.length > 0 ? `reads ${purposes.join(', ')}` : undefined),
    });
  }
  if (items.some(({ status }) => status === 'cannot-run')) return true;
  diagnostics.throwIfErrors();
  return false;
}

/** The hosts that the endpoint may call are the team's to choose, so an import lists none. */
function lackOf(policy: CatalogPolicy | undefined, { fleet }: Project): string | undefined {
  if (fleet.value.registries?.length || !policy?.instances.some(({ traits }) => traits.calls?.length)) return undefined;
  return 'it asks registries about images: list their hosts under "registries" in fleet.yaml, and import again';
}

/** A policy of the project's own would hide a built-in of the same name, so that counts too. */
function rivalOf(
  policy: CatalogPolicy,
  { catalog }: Project,
  imported: readonly CatalogPolicy[],
  isHeld: boolean,
): string | undefined {
  const other = isHeld ? undefined : catalog.get(policy.name);
  if (other) return `${other.at?.file ?? 'a built-in'} has that name already: rename one of them`;
  return imported.find(({ name }) => name === policy.name) === policy
    ? undefined
    : 'another imported policy has that name';
}
