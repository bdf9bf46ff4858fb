import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { listFiles } from '../input/files.ts';

const POLL_MS = 250;

/** Waits for edits of a project. It polls, since editors and git replace files unseen by fs.watch. */
export class ProjectWatcher {
  readonly #dir: string;
  readonly #filesRead: ReadonlySet<string>;
  #stamps: Map<string, string>;
  #loadedAt = Date.now();

  /** Make it just before the first load. It follows policies/, exceptions/, and whatever the loads add to `filesRead`. */
  constructor(dir: string, filesRead: ReadonlySet<string>) {
    this.#dir = dir;
    this.#filesRead = filesRead;
    this.#stamps = this.#look();
  }

  /** Resolves once something has changed since the last load began, and has then been still. The next load begins then. */
  async nextEdit(): Promise<void> {
    let last = this.#stamps;
    let isEdited = false;
    for (;;) {
      await sleep(POLL_MS);
      const now = this.#look();
      // A file that the load itself came upon is no edit, unless it is newer than the load.
      const isNew = (path: string): boolean => Number(now.get(path)?.split(' ')[0]) > this.#loadedAt;
      const differs = [...new Set([...last.keys(), ...now.keys()])].some((path) =>
        last.has(path) ? last.get(path) !== now.get(path) : isNew(path),
      );
      if (isEdited && !differs) break;
      last = now;
      isEdited ||= differs;
    }
    this.#stamps = last;
    this.#loadedAt = Date.now();
  }

  #look(): Map<string, string> {
    const paths = [
      ...['policies', 'exceptions'].flatMap((folder) => listFiles(join(this.#dir, folder))),
      ...this.#filesRead,
    ];
    return new Map(
      paths.map((path) => {
        const stats = statSync(path, { throwIfNoEntry: false });
        return [path, `${stats?.ctimeMs} ${stats?.size}`];
      }),
    );
  }
}
