import { chmodSync, existsSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

/**
 * Leaves either the old content or the new, whatever fails. A link stays a link, and the file keeps its mode unless
 * one is given. write-file-atomic will not do, since it takes a short write for a success.
 */
export function replaceFile(path: string, content: string | Uint8Array, mode?: number): void {
  const target = existsSync(path) ? realpathSync(path) : path;
  const draft = join(dirname(target), `.${basename(target)}.${process.pid}.tmp`);
  const wanted = mode ?? statSync(target, { throwIfNoEntry: false })?.mode;
  try {
    writeFileSync(draft, content, { mode: wanted, flush: true });
    // The umask narrows the mode above.
    if (wanted !== undefined) chmodSync(draft, wanted);
    renameSync(draft, target);
  } finally {
    rmSync(draft, { force: true });
  }
}
