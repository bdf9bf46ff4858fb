import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { SourceMap, type SourceMapping } from 'node:module';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Position } from '../input/diagnostics.ts';

/** By the name of the bundle's temporary folder. A map is parsed only when something has thrown. */
const sourceMaps = new Map<string, string | SourceMap>();

/** The innermost frame of an error that lies in the user's own code. */
export function positionInPolicies(error: unknown): Position | undefined {
  if (!(error instanceof Error)) return undefined;
  for (const [, folder = '', line, column] of String(error.stack).matchAll(/\/(pratique-\w+)\/\w+\.mjs:(\d+):(\d+)/g)) {
    const known = sourceMaps.get(folder);
    if (!known) continue;
    const map = typeof known === 'string' ? new SourceMap(JSON.parse(known)) : known;
    sourceMaps.set(folder, map);
    const entry = map.findEntry(Number(line) - 1, Number(column) - 1) as Partial<SourceMapping>;
    const { originalSource: file, originalLine = 0, originalColumn = 0 } = entry;
    if (file?.startsWith('policies/')) return { file, line: originalLine + 1, column: originalColumn + 1 };
  }
  return undefined;
}

/** Loads a bundle into this process. Stack traces show it as `<name>.mjs`, and its source map leads back from there. */
export async function importCode<T>(name: string, code: string, sourceMap?: string): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'pratique-'));
  try {
    const file = join(folder, `${name}.mjs`);
    writeFileSync(file, code);
    if (sourceMap) sourceMaps.set(basename(folder), sourceMap);
    return await import(pathToFileURL(file).href);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
