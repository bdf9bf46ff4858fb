import { basename } from 'node:path';
import type { ImportKept } from '../../../functions/builds.ts';
import type { Handler } from '../../../functions/edge.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { importCode } from '../../codegen/import-code.ts';
import { UserError } from '../../input/diagnostics.ts';
import { FUNCTIONS } from '../../project/project.ts';
import { ProjectWatcher } from '../../project/watch.ts';
import { printDiagnostics } from '../../terminal/output.ts';
import { attemptBuild, type BuildSettings, type ServedBuild } from './build.ts';

/** Holds the handlers of a project's last good build. */
export class ServedProject {
  readonly handlers = new Map<string, Handler>();
  readonly #settings: BuildSettings;
  readonly #filesRead = new Set<string>();
  readonly #watcher: ProjectWatcher;
  #importKept: ImportKept | undefined;

  constructor(settings: BuildSettings) {
    this.#settings = settings;
    this.#watcher = new ProjectWatcher(settings.projectDir, this.#filesRead);
  }

  /** Replaces all the handlers at once, and only when all have loaded. */
  async build(): Promise<ServedBuild> {
    const { build, diagnostics, filesRead } = await attemptBuild(this.#settings);
    for (const path of filesRead) this.#filesRead.add(path);
    if (!build) throw new UserError(diagnostics);
    printDiagnostics(diagnostics);
    const { files, ...facts } = build;
    const loaded = new Map<string, Handler>();
    for (const name of FUNCTIONS)
      loaded.set(name, (await importCode<{ handler: Handler }>(name, files[`${name}.mjs`] as string)).handler);
    for (const [name, handler] of loaded) this.handlers.set(name, handler);
    // Only the kept builds' text stays in memory.
    const kept = new Map(Object.entries(files).filter(([path]) => path.includes('/')));
    const imported = new Map<string, ReturnType<ImportKept>>();
    this.#importKept = (path) =>
      remembered(imported, path, () => importCode(basename(path, '.mjs'), kept.get(path) as string));
    return facts;
  }

  readonly importKept: ImportKept = (path) => (this.#importKept as ImportKept)(path);

  nextEdit(): Promise<void> {
    return this.#watcher.nextEdit();
  }
}
