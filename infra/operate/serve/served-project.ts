import type { Handler } from '../../../functions/edge.ts';
import { importCode } from '../../codegen/import-code.ts';
import { UserError } from '../../input/diagnostics.ts';
import { ProjectWatcher } from '../../project/watch.ts';
import { printDiagnostics } from '../../terminal/output.ts';
import { attemptBuild, type Build, type BuildSettings } from './build.ts';

/** Holds the handlers of a project's last good build. */
export class ServedProject {
  readonly handlers = new Map<string, Handler>();
  readonly #settings: BuildSettings;
  readonly #filesRead = new Set<string>();
  readonly #watcher: ProjectWatcher;

  constructor(settings: BuildSettings) {
    this.#settings = settings;
    this.#watcher = new ProjectWatcher(settings.projectDir, this.#filesRead);
  }

  /** Replaces all the handlers at once, and only when all have loaded. */
  async build(): Promise<Build> {
    const { build, diagnostics, filesRead } = await attemptBuild(this.#settings);
    for (const path of filesRead) this.#filesRead.add(path);
    if (!build) throw new UserError(diagnostics);
    printDiagnostics(diagnostics);
    const { code, ...facts } = build;
    const loaded = new Map<string, Handler>();
    for (const [name, text] of Object.entries(code))
      loaded.set(name, (await importCode<{ handler: Handler }>(name, text)).handler);
    for (const [name, handler] of loaded) this.handlers.set(name, handler);
    return facts;
  }

  nextEdit(): Promise<void> {
    return this.#watcher.nextEdit();
  }
}
