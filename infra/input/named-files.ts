import { resolve } from 'node:path';
import { type Diagnostics, UserError } from './diagnostics.ts';
import { readText } from './files.ts';
import type { Source } from './source.ts';

/** The text of the file that `source` names. A failure is reported where the name stands. */
export function readNamedFile(
  source: Source,
  projectDir: string,
  diagnostics: Diagnostics,
  read: (path: string) => string = readText,
): string | undefined {
  const path = resolve(projectDir, String(source.value));
  try {
    return read(path);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const cause = error.diagnostics[0]?.message.replace(path, 'it');
    diagnostics.error(source.at(), `cannot read ${source.value}: ${cause}`);
    return undefined;
  }
}
