// The fewest files and entries that give each cluster its own objects. The order of imports has no say in it.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ENFORCEMENTS } from '../../../lib/fleet/definition.ts';
import { holdsIn } from '../../../lib/fleet/exceptions.ts';
import { equalJson } from '../../../lib/json/json.ts';
import type { Unstructured } from '../../../lib/kubernetes/types.ts';
import { digest } from '../../../lib/support/digest.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { CLUSTERS_ANNOTATION, clustersOf, type EntrySettings, identityOf, loosens } from '../../languages/migration.ts';
import type { PolicyEntry } from '../../project/fleet-schema.ts';
import { type Comparison, isPending } from './changes.ts';
import type { ProjectDocuments } from './documents.ts';
import { CRD, importerOf } from './gather.ts';
import { digestOf, digestOfObject } from './record.ts';

export interface Layout {
  /** By path: all that `import` is then to have written. */
  files: Map<string, Unstructured>;
  /** By cluster and identity. */
  fileOf: Map<string, string>;
  /** By name: the entries that take the place of those that `import` wrote. */
  entries: Map<string, PolicyEntry[]>;
  /** For policies that the user has listed, and that would else leave a cluster out. */
  additions: PolicyEntry[];
}

/** One object, as each cluster has it. */
type Versions = Map<string, Unstructured>;

/** Also notes in the record what is taken. */
export function layOut(documents: ProjectDocuments, comparisons: readonly Comparison[], updates: boolean): Layout {
  const { clusters } = documents.project.fleet.value;
  const wanted = new Map<string, Versions>();
  const versionsOf = (identity: string): Versions => remembered(wanted, identity, (): Versions => new Map());
  for (const cluster of clusters) {
    for (const [identity, { imported }] of documents.in(cluster))
      if (imported && imported.kind !== CRD) versionsOf(identity).set(cluster.name, imported);
  }
  for (const { cluster, changes } of comparisons.filter((each) => each.changes.size > 0)) {
    const seen = remembered(documents.record.seen, cluster.name, () => new Map<string, string>());
    for (const [identity, change] of changes) {
      const { type, object, held } = change;
      if (type === 'edited' || isPending(change, updates)) continue;
      if (type === 'removed') {
        versionsOf(identity).delete(cluster.name);
        seen.delete(identity);
        continue;
      }
      seen.set(identity, digestOfObject(object));
      const lacksOnlyEntry = held && !held.isUntouched && digestOfObject(held.object) === digestOfObject(object);
      if (type !== 'unchanged' && !lacksOnlyEntry) versionsOf(identity).set(cluster.name, object);
    }
  }

  const layout: Layout = { files: new Map(), fileOf: new Map(), entries: new Map(), additions: [] };
  for (const name of documents.record.entries.keys()) if (documents.ownsEntries(name)) layout.entries.set(name, []);
  const objects = [...wanted.values()].map((versions) => [...versions.values()]);
  const everything = [...objects.flat(), ...documents.all.filter((each) => !each.isImported).map(({ value }) => value)];
  for (const [identity, versions] of [...wanted].sort(([a], [b]) => (a < b ? -1 : 1))) {
    if (versions.size > 0)
      place(identity, versions, mayShare(identity, versions, everything, documents), layout, documents);
  }
  addCrds(comparisons, layout, documents);
  addToListed(comparisons, layout, documents);
  return layout;
}

/** An entry is for all that have its name, so it can stand for the action of only one object. */
function mayShare(
  identity: string,
  versions: Versions,
  all: readonly Unstructured[],
  documents: ProjectDocuments,
): boolean {
  const [object] = [...versions.values()] as [Unstructured];
  const { name = '' } = object.metadata;
  const { entries } = importerOf(object) ?? {};
  const isRival = (other: Unstructured): boolean =>
    other.metadata.name === name && identityOf(other) !== identity && importerOf(other)?.roleOf(other) === 'policy';
  return (
    entries !== undefined &&
    documents.ownsEntries(name) &&
    [...versions.values()].every((each) => entries.read(each)) &&
    !all.some((other) => isRival(other) || entries.overrides?.(other))
  );
}

function place(
  identity: string,
  versions: Versions,
  shares: boolean,
  layout: Layout,
  documents: ProjectDocuments,
): void {
  const objectIn = (cluster: string): Unstructured => versions.get(cluster) as Unstructured;
  const names = [...versions.keys()].sort();
  const importer = importerOf(objectIn(names[0] as string));
  const entries = shares ? importer?.entries : undefined;
  const settingsIn = (cluster: string): Partial<EntrySettings> => entries?.read(objectIn(cluster)) ?? {};
  const groups = groupBy(names, (cluster) => {
    const neutral = { enforcement: 'deny' as const, params: settingsIn(cluster).params && { any: true } };
    return digestOfObject(entries?.write(objectIn(cluster), neutral) ?? objectIn(cluster));
  });

  const own = new Map<string, Partial<EntrySettings>>();
  for (const [index, group] of groups.entries()) {
    // The file has the strictest action, so an entry that is lost weakens nothing.
    const strength = (cluster: string): number => ENFORCEMENTS.indexOf(settingsIn(cluster).enforcement ?? 'deny');
    const alike = groupBy(group, (cluster) => digestOf(settingsIn(cluster))).flat();
    const [model] = alike.sort((a, b) => strength(b) - strength(a)) as [string];
    const object = objectIn(model);
    const isDefault = index === 0 && isForAll(identity, versions, documents);
    const annotations = { ...object.metadata.annotations, [CLUSTERS_ANNOTATION]: group.join(', ') };
    const file = freePath(object, index > 0 ? group[0] : undefined, layout, documents);
    layout.files.set(file, isDefault ? object : { ...object, metadata: { ...object.metadata, annotations } });
    for (const cluster of group) {
      layout.fileOf.set(`${cluster} ${identity}`, file);
      const differences = Object.entries(settingsIn(cluster)).filter(
        ([key, value]) => !equalJson(value, settingsIn(model)[key as keyof EntrySettings]),
      );
      own.set(cluster, Object.fromEntries(differences));
    }
  }
  const sets = groupBy(names, (cluster) => digestOf(own.get(cluster)));
  const name = objectIn(names[0] as string).metadata.name as string;
  if (sets.length > 1)
    layout.entries.set(
      name,
      sets.map((clusters) => ({ name, clusters, ...own.get(clusters[0] as string) })),
    );
}

/** The largest group first. */
function groupBy(clusters: readonly string[], keyOf: (cluster: string) => string): string[][] {
  const groups = new Map<string, string[]>();
  for (const cluster of clusters) remembered(groups, keyOf(cluster), (): string[] => []).push(cluster);
  return [...groups.values()].sort((a, b) => b.length - a.length);
}

/** What every cluster of a fleet has needs no list of them. What lets more in always has one, and so never spreads. */
function isForAll(identity: string, versions: Versions, { project, all }: ProjectDocuments): boolean {
  const [object] = [...versions.values()] as [Unstructured];
  const isTaken = all.some(
    ({ value, isImported }) => !isImported && !clustersOf(value) && identityOf(value) === identity,
  );
  const role = importerOf(object)?.roleOf(object);
  return versions.size > 1 && versions.size === project.fleet.value.clusters.length && !loosens(role) && !isTaken;
}

/** A name comes from the cluster, so one that is not plainly a file name gets a stand-in. */
function safe(text: string): string {
  if (/^[a-z\d][-a-z\d]{0,99}$/.test(text)) return text;
  const plain = text.toLowerCase().replace(/[^a-z\d]+/g, '-');
  return `${plain.slice(0, 100)}x${digest(text, 6)}`;
}

function freePath(
  { kind, metadata }: Unstructured,
  cluster: string | undefined,
  layout: Layout,
  documents: ProjectDocuments,
): string {
  const steps = [kind.toLowerCase(), metadata.namespace, metadata.name].flatMap((step) =>
    step ? safe(String(step)) : [],
  );
  const base = `policies/imported/${steps.join('/')}${cluster ? `_${safe(cluster)}` : ''}`;
  for (let count = 1; ; count++) {
    const file = `${base}${count > 1 ? `_${count}` : ''}.yaml`;
    const isOurs = documents.all.some((each) => each.file === file && each.isImported);
    if (!layout.files.has(file) && (isOurs || !existsSync(join(documents.project.dir, file)))) return file;
  }
}

/** A definition only tells the build what a kind is, so the fleet has one of each. */
function addCrds(comparisons: readonly Comparison[], layout: Layout, documents: ProjectDocuments): void {
  const known = new Set(documents.all.map(({ value }) => identityOf(value)));
  for (const { file, value, isImported } of documents.all)
    if (isImported && value.kind === CRD) layout.files.set(file, value);
  for (const crd of comparisons.flatMap(({ items }) => items.flatMap(({ isTaken, crds }) => (isTaken ? crds : [])))) {
    if (!known.has(identityOf(crd))) layout.files.set(freePath(crd, undefined, layout, documents), crd);
    known.add(identityOf(crd));
  }
}

function addToListed(comparisons: readonly Comparison[], layout: Layout, documents: ProjectDocuments): void {
  const lacking = new Map<string, Set<string>>();
  for (const { cluster, items, changes } of comparisons) {
    for (const { object, instances } of items) {
      const { name = '' } = object.metadata;
      const listed = documents.entriesOf(name);
      if (changes.get(identityOf(object))?.type !== 'added' || instances.length === 0) continue;
      if (listed.length === 0 || documents.ownsEntries(name) || listed.some((entry) => holdsIn(entry, cluster)))
        continue;
      remembered(lacking, name, () => new Set<string>()).add(cluster.name);
    }
  }
  for (const [name, clusters] of lacking) layout.additions.push({ name, clusters: [...clusters] });
}
