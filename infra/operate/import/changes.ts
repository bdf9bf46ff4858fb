// Compares what a cluster has now, what it had at the last import, and what the project has for it.

import type { Unstructured } from '../../../lib/kubernetes/types.ts';
import { identityOf } from '../../languages/migration.ts';
import type { ClusterEntry } from '../../project/fleet-schema.ts';
import { assess, type Item } from './assess.ts';
import type { Held, ProjectDocuments } from './documents.ts';
import { type Found, importerOf } from './gather.ts';
import { digestOfObject } from './record.ts';

export interface Change {
  /** `edited` is an edit in the project alone, and `conflict` one there and in the cluster. */
  type: 'added' | 'unchanged' | 'changed' | 'removed' | 'edited' | 'conflict';
  /** As the cluster has it. For one that is removed, as the project has it. */
  object: Unstructured;
  held?: Held;
  /** It is taken only when the user asks, since the project has had it otherwise. */
  needsUpdate?: boolean;
}

export interface Comparison {
  cluster: ClusterEntry;
  items: Item[];
  /** By identity, for the items that can be taken, their copies, and what is gone. */
  changes: Map<string, Change>;
}

export async function compare(
  found: readonly Found[],
  documents: ProjectDocuments,
  cluster: ClusterEntry,
  trusts: (namespace: string) => boolean,
): Promise<Comparison> {
  const held = documents.in(cluster);
  const seen = documents.record.seen.get(cluster.name);
  const items = await assess(found, { project: documents.project, cluster, held, trusts });
  const changes = new Map<string, Change>();
  for (const object of items.flatMap((item) => (item.isTaken ? [item.object, ...item.copies] : []))) {
    const identity = identityOf(object);
    const own = held.get(identity);
    const type = typeOf(object, own, seen?.get(identity), cluster, documents);
    changes.set(identity, { type, object, held: own, needsUpdate: type === 'changed' });
  }

  const stillThere = new Set(items.flatMap(({ object, copies }) => [object, ...copies]).map(identityOf));
  const readLive = new Set(items.flatMap(({ params }) => params).map(identityOf));
  // A cluster whose engine has been removed must keep the policies that took its place.
  const isHandedOver = (object: Unstructured): boolean =>
    !found.some(({ importer }) => importer === importerOf(object));
  const hasHandedOver = [...held].some(
    ([identity, { object }]) => seen?.has(identity) && importerOf(object) && isHandedOver(object),
  );
  for (const [identity, own] of found.length > 0 ? held : []) {
    const { object, imported, isUntouched } = own;
    // A cluster that is new to the fleet has what all the others had, until its first import.
    const isInherited = !seen && imported !== undefined && object.kind !== 'CustomResourceDefinition';
    if (stillThere.has(identity) || !(isInherited || seen?.has(identity))) continue;
    if (!isInherited && (importerOf(object) ? isHandedOver(object) : hasHandedOver)) continue;
    const needsUpdate = !isInherited && !readLive.has(identity);
    changes.set(identity, {
      type: isUntouched ? 'removed' : 'edited',
      object,
      held: own,
      needsUpdate: isUntouched && needsUpdate,
    });
  }
  return { cluster, items, changes };
}

function typeOf(
  object: Unstructured,
  held: Held | undefined,
  before: string | undefined,
  cluster: ClusterEntry,
  { all, project }: ProjectDocuments,
): Change['type'] {
  const now = digestOfObject(object);
  const edited = now === before ? 'edited' : 'conflict';
  if (!held) {
    const isNarrowed = all.some(({ value, isImported }) => !isImported && identityOf(value) === identityOf(object));
    return before && isNarrowed ? edited : 'added';
  }
  if (held.isLeftOut) return before && !held.isUntouched ? edited : 'added';
  if (digestOfObject(held.object) === now) return 'unchanged';
  if (held.isUntouched) return before && before !== now ? 'changed' : 'added';
  // Earlier releases wrote each cluster's objects into a folder of its name, and for every cluster.
  const isOthers = project.fleet.value.clusters.some(
    ({ name }) => name !== cluster.name && held.file.startsWith(`policies/${name}/${object.kind.toLowerCase()}/`),
  );
  return isOthers && !before ? 'added' : edited;
}

/** Whether the project will differ from the cluster, other than by the user's own choice. */
export function isPending({ type, needsUpdate }: Change, updates: boolean): boolean {
  return type === 'conflict' || (needsUpdate === true && !updates);
}
