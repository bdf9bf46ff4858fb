import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { UserError } from './diagnostics.ts';

/** Every file that this process has tried to read, so that `--watch` follows whatever a project names. */
export const filesRead = new Set<string>();

/**
 * Reads UTF-8, or like kubectl the UTF-16 that a byte order mark announces, unless `encoding` is given.
 * `shownAs` is the name that errors use. A `path` of 0 is standard input.
 */
export function readText(path: string | 0, shownAs: string = String(path), encoding?: 'utf-8'): string {
  if (path !== 0) filesRead.add(path);
  try {
    const bytes = readFileSync(path);
    const text = new TextDecoder(encoding ?? getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
    // YAML ends a line at a lone CR, but our parser does not: a first comment would swallow the whole file.
    return text.replace(/\r(?!\n)/g, '\n');
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    const causes: Record<string, string> = {
      ENOENT: 'no such file',
      EISDIR: 'is a folder, not a file',
      ERR_ENCODING_INVALID_ENCODED_DATA: 'is not UTF-8 text: save it as UTF-8',
    };
    throw new UserError(causes[code] ?? message, undefined, { file: shownAs });
  }
}

/** The files under a folder, in a stable order, without hidden ones and node_modules. A file lists itself. */
export function listFiles(path: string): string[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  return readdirSync(path)
    .filter((name) => !name.startsWith('.') && name !== 'node_modules')
    .sort()
    .flatMap((name) => listFiles(join(path, name)));
}

export function isManifestFile(path: string): boolean {
  return /\.(ya?ml|json)$/i.test(path);
}
