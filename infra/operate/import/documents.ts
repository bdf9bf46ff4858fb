// The documents that a project has for each cluster, and which of them `import` may rewrite.

import { relative, sep } from 'node:path';
import type { Cluster } from '../../../lib/fleet/definition.ts';
import { holdsIn } from '../../../lib/fleet/exceptions.ts';
import { isRecord } from '../../../lib/json/json.ts';
import type { Unstructured } from '../../../lib/kubernetes/types.ts';
import { Diagnostics } from '../../input/diagnostics.ts';
import { isManifestFile, readText } from '../../input/files.ts';
import type { Source } from '../../input/source.ts';
import { parseObjects } from '../../input/yaml.ts';
import { identityOf } from '../../languages/migration.ts';
import { policySourceFiles } from '../../project/catalog/policy-folder.ts';
import { documentsIn } from '../../project/catalog/variants.ts';
import type { PolicyEntry } from '../../project/fleet-schema.ts';
import type { Project } from '../../project/project.ts';
import { asWritten, importerOf } from './gather.ts';
import { digestOf, digestOfText, ImportRecord } from './record.ts';

interface Document extends Source<Unstructured> {
  file: string;
  /** Its file is as `import` wrote it. */
  isImported: boolean;
}

/** A document as it holds in one cluster. */
export interface Held {
  file: string;
  /** With the action and params that the cluster's entry gives it. */
  object: Unstructured;
  /** What a new layout must keep of it, if `import` wrote it. */
  imported?: Unstructured;
  /** The user has edited neither it nor its entries. */
  isUntouched: boolean;
  /** The policy's entries leave this cluster out. */
  isLeftOut: boolean;
  /** Those that select this cluster. */
  entries: PolicyEntry[];
}

/** The build gives an entry empty params. */
export function digestOfEntries(entries: readonly PolicyEntry[]): string {
  return digestOf(entries.map((entry) => ({ ...entry, params: entry.params ?? {} })));
}

export class ProjectDocuments {
  readonly project: Project;
  readonly record: ImportRecord;
  readonly all: readonly Document[];

  constructor(project: Project) {
    this.project = project;
    this.record = new ImportRecord(project.dir);
    this.all = policySourceFiles(project.dir)
      .filter(isManifestFile)
      .flatMap((path) => {
        const file = relative(project.dir, path).split(sep).join('/');
        const text = readText(path);
        const isImported = this.record.files.get(file) === digestOfText(text);
        return parseObjects(text, file, new Diagnostics())
          .filter(({ value }) => isRecord(value) && isRecord(value.metadata) && typeof value.apiVersion === 'string')
          .map((source) => ({ ...(source as Source<Unstructured>), file, isImported }));
      });
  }

  entriesOf(name: string): PolicyEntry[] {
    return (this.project.fleet.value.policies ?? []).filter((entry) => entry.name === name);
  }

  /** Whether `import` may write the entries for this name anew. They are part of a file that the user has edited. */
  ownsEntries(name: string): boolean {
    const entries = this.entriesOf(name);
    const namesakes = this.all.filter(
      ({ value }) => value.metadata.name === name && importerOf(value)?.roleOf(value) === 'policy',
    );
    const written = this.record.entries.get(name);
    if (namesakes.some(({ isImported }) => !isImported)) return false;
    return entries.length > 0 ? written === digestOfEntries(entries) : !written || namesakes.length === 0;
  }

  /** By identity. */
  in(cluster: Cluster): Map<string, Held> {
    return new Map(
      documentsIn(this.all, cluster.name).map((each) => [identityOf(each.value), this.#held(each, cluster)]),
    );
  }

  #held({ value, file, isImported }: Document, cluster: Cluster): Held {
    const written = asWritten(value);
    const name = written.metadata.name ?? '';
    const importer = importerOf(written);
    const isPolicy = importer?.roleOf(written) === 'policy';
    const listed = isPolicy ? this.entriesOf(name) : [];
    const entries = listed.filter((entry) => holdsIn(entry, cluster));
    const isLeftOut = listed.length > 0 && entries.length === 0;
    const setting = entries.find(({ enforcement, params = {} }) => enforcement || Object.keys(params as object).length);
    const own = setting && importer?.entries?.read(written);
    const params = Object.keys(setting?.params ?? {}).length > 0 ? (setting?.params as object) : undefined;
    const enforcement = setting?.enforcement;
    const object =
      (own && importer?.entries?.write(written, { enforcement: enforcement ?? own.enforcement, params })) ?? written;
    const ownsEntries = !isPolicy || this.ownsEntries(name);
    const imported = ownsEntries ? (isLeftOut ? undefined : object) : written;
    const isUntouched = isImported && (ownsEntries || (!setting && !this.record.entries.has(name)));
    return { file, object, imported: isImported ? imported : undefined, isUntouched, isLeftOut, entries };
  }
}
