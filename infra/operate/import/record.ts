// What earlier imports saw and wrote. It tells a change in a cluster from an edit in the project.

import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { getOwn, stringifyJson, withSortedKeys } from '../../../lib/json/json.ts';
import type { Unstructured } from '../../../lib/kubernetes/types.ts';
import { Diagnostics, UserError } from '../../input/diagnostics.ts';
import { readText } from '../../input/files.ts';
import { checkSchema } from '../../input/schema.ts';
import { anyMapping, exactly, textMap, texts } from '../../input/schema-parts.ts';
import { sourceOf } from '../../input/source.ts';
import { asWritten, importerOf } from './gather.ts';

export const RECORD_FILE = 'imported.json';

interface Stored {
  clusters: string[];
  /** By an object's identity and then by its digest: the clusters that had it so, with commas between. */
  objects: Record<string, Record<string, string>>;
  /** Digests of what `import` wrote: by path, and by the name of the policy that the entries are for. */
  files: Record<string, string>;
  entries: Record<string, string>;
}

const SCHEMA = exactly({
  clusters: texts,
  objects: { ...anyMapping, additionalProperties: textMap },
  files: textMap,
  entries: textMap,
});

export function digestOf(value: unknown): string {
  return createHash('sha256')
    .update(stringifyJson(withSortedKeys(value)))
    .digest('hex')
    .slice(0, 16);
}

/** Git may change the ends of lines. */
export function digestOfText(text: string): string {
  return digestOf(text.replaceAll('\r\n', '\n'));
}

/** Equal for two objects that give the same verdicts, however each writes its action. */
export function digestOfObject(given: Unstructured): string {
  const object = asWritten(given);
  const importer = importerOf(object);
  const settings = importer?.entries?.read(object);
  return digestOf(importer?.essenceOf((settings && importer.entries?.write(object, settings)) ?? object) ?? object);
}

export class ImportRecord {
  /** By cluster, the digest of each object that it had when that was last taken. */
  readonly seen = new Map<string, Map<string, string>>();
  readonly files: Map<string, string>;
  readonly entries: Map<string, string>;

  constructor(projectDir: string) {
    const { clusters, objects, files, entries } = read(projectDir);
    this.files = new Map(Object.entries(files));
    this.entries = new Map(Object.entries(entries));
    for (const cluster of clusters) this.seen.set(cluster, new Map());
    for (const [identity, versions] of Object.entries(objects)) {
      for (const [digest, names] of Object.entries(versions))
        for (const cluster of names.split(', ')) this.seen.get(cluster)?.set(identity, digest);
    }
  }

  toText(): string {
    const clusters = [...this.seen.keys()].sort();
    const objects: Stored['objects'] = {};
    for (const cluster of clusters) {
      for (const [identity, digest] of this.seen.get(cluster) ?? []) {
        const versions = getOwn(objects, identity) ?? {};
        objects[identity] = { ...versions, [digest]: [versions[digest], cluster].filter(Boolean).join(', ') };
      }
    }
    const written = { files: Object.fromEntries(this.files), entries: Object.fromEntries(this.entries) };
    return `${JSON.stringify(withSortedKeys({ clusters, objects, ...written }), null, 2)}\n`;
  }
}

function read(projectDir: string): Stored {
  const path = join(projectDir, RECORD_FILE);
  if (!existsSync(path)) return { clusters: [], objects: {}, files: {}, entries: {} };
  const at = { file: RECORD_FILE };
  const text = readText(path, RECORD_FILE);
  try {
    const source = sourceOf(JSON.parse(text), () => at);
    if (checkSchema<Stored>(source, SCHEMA, new Diagnostics())) return source.value;
  } catch {
    // Reported below.
  }
  throw new UserError('this is no record of an import', 'restore it, or delete it to keep every file as your own', at);
}
