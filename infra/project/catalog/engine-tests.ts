// Finds the test files that are in another engine's own form.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isManifestFile } from '../../input/files.ts';
import type { TestFormat } from '../../languages/migration.ts';
import { LANGUAGES } from './languages.ts';

const NEVER_SEARCHED = ['node_modules', '.git', '.pratique', '.serverless'];

/** Under a folder, and in its hidden folders too, where Kyverno's users keep them. */
export function findEngineTests(folder: string): { path: string; format: TestFormat }[] {
  const formats = LANGUAGES.flatMap((language) => ('tests' in language && language.tests) || []);
  const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return NEVER_SEARCHED.includes(entry.name) ? [] : findEngineTests(path);
    const format = isManifestFile(path) && formats.find(({ claims }) => claims(path));
    return format ? [{ path, format }] : [];
  });
}
