// Writes a layout into the project, whole or not at all.

import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UserError } from '../../input/diagnostics.ts';
import { replaceFile } from '../../input/replace-file.ts';
import { toYaml } from '../../input/to-yaml.ts';
import { FleetEditor } from '../../project/edit-fleet.ts';
import { fleetFileName } from '../../project/fleet-file.ts';
import { loadProject } from '../../project/load.ts';
import { digestOfEntries, type ProjectDocuments } from './documents.ts';
import type { Layout } from './layout.ts';
import { digestOfText, RECORD_FILE } from './record.ts';

/** By path: the new text of each file that changes, or undefined for one that goes. */
export function editsFor({ files }: Layout, { all, record }: ProjectDocuments): Map<string, string | undefined> {
  const edits = new Map<string, string | undefined>();
  const imported = new Set(all.flatMap(({ file, isImported }) => (isImported ? file : [])));
  for (const [file, object] of files) {
    const text = toYaml([object]);
    if (!imported.has(file) || record.files.get(file) !== digestOfText(text)) edits.set(file, text);
  }
  for (const file of imported) if (!files.has(file)) edits.set(file, undefined);
  return edits;
}

export async function writeImport(layout: Layout, documents: ProjectDocuments): Promise<void> {
  const { project, record } = documents;
  const edits = editsFor(layout, documents);
  const editor = new FleetEditor(project.dir);
  const rewritten = [...layout.entries].filter(
    ([name, entries]) => digestOfEntries(entries) !== digestOfEntries(documents.entriesOf(name)),
  );
  for (const [name] of rewritten) editor.removePolicy(name);
  for (const entry of [...rewritten.flatMap(([, entries]) => entries), ...layout.additions]) editor.addPolicy(entry);
  for (const [name, entries] of layout.entries) {
    if (entries.length > 0) record.entries.set(name, digestOfEntries(entries));
    else record.entries.delete(name);
  }
  for (const [file, text] of edits) {
    if (text === undefined) record.files.delete(file);
    else record.files.set(file, digestOfText(text));
  }
  edits.set(RECORD_FILE, record.toText());

  const put = (file: string, text: string | undefined): void => {
    const path = join(project.dir, file);
    mkdirSync(dirname(path), { recursive: true });
    if (text === undefined) rmSync(path, { force: true });
    else replaceFile(path, text);
  };
  const before = [...edits.keys(), fleetFileName(project.dir)].map((file) => {
    const path = join(project.dir, file);
    return { file, text: existsSync(path) ? readFileSync(path, 'utf8') : undefined };
  });
  try {
    for (const [file, text] of edits) put(file, text);
    if (rewritten.length + layout.additions.length > 0) editor.save();
    await loadProject(project.dir);
  } catch (error) {
    for (const { file, text } of before) put(file, text);
    if (!(error instanceof UserError)) throw error;
    const errors = error.diagnostics.filter(({ severity }) => severity === 'error');
    throw new UserError([
      ...errors,
      { severity: 'error', message: 'nothing was imported, since the project would not build' },
    ]);
  }
}
