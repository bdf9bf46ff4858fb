import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { replaceFile } from './replace-file.ts';

/** A path in the project's folder for secrets and build output. */
export function privatePath(projectDir: string, ...steps: string[]): string {
  return join(projectDir, '.pratique', ...steps);
}

/** Makes that folder, which ignores itself, whatever the project's own .gitignore says. */
export function preparePrivateFolder(projectDir: string): void {
  mkdirSync(privatePath(projectDir), { recursive: true });
  replaceFile(privatePath(projectDir, '.gitignore'), '*\n');
}

export function writeSecretFile(path: string, content: string): void {
  mkdirSync(dirname(path), { recursive: true });
  replaceFile(path, content, 0o600);
}
