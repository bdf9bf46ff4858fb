// The project that a plan compares with: another folder, or this one at a git ref.

import { execFileSync } from 'node:child_process';
import { lstatSync, mkdirSync, mkdtempSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { UserError } from '../../input/diagnostics.ts';
import { hasFleetFile } from '../../project/fleet-file.ts';

/** Gives `use` the earlier project's folder. A checkout of a ref lasts only as long as that. */
export async function withEarlierProject<T>(
  against: string,
  projectDir: string,
  use: (dir: string) => Promise<T>,
): Promise<T> {
  if (hasFleetFile(against)) return use(against);
  const commit = resolveRef(against, projectDir);
  const scratch = mkdtempSync(join(tmpdir(), 'pratique-plan-'));
  try {
    const dir = checkOut(commit, projectDir, scratch);
    if (!hasFleetFile(dir))
      throw new UserError(`this folder has no fleet.yaml at ${against}`, 'there is nothing to compare with');
    return await use(dir);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function git(cwd: string, args: readonly string[], env: NodeJS.ProcessEnv = {}): string {
  const options = {
    cwd,
    env: { ...process.env, ...env },
    encoding: 'utf8',
    stdio: 'pipe',
    maxBuffer: 2 ** 28,
  } as const;
  return execFileSync('git', args, options).replace(/\n$/, '');
}

function resolveRef(ref: string, projectDir: string): string {
  try {
    return git(projectDir, ['rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`]);
  } catch {
    if (statSync(ref, { throwIfNoEntry: false })?.isDirectory()) throw new UserError(`no fleet.yaml in ${ref}`);
    throw new UserError(
      `${JSON.stringify(ref)} is neither a folder nor a git ref of this project`,
      'in CI, fetch that branch first, as with "fetch-depth: 0"',
    );
  }
}

/** The whole repository, since a policy may import from anywhere in it. The user's index and files stay as they are. */
function checkOut(commit: string, projectDir: string, scratch: string): string {
  const root = git(projectDir, ['rev-parse', '--show-toplevel']);
  const tree = join(scratch, 'tree');
  const ownIndex = { GIT_INDEX_FILE: join(scratch, 'index') };
  git(root, ['read-tree', commit], ownIndex);
  git(root, ['checkout-index', '--all', `--prefix=${tree}/`], ownIndex);
  // What git ignores, such as node_modules or a snapshot, is taken to have been as it is now.
  const ignored = git(root, ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']);
  for (const path of ignored
    .split('\0')
    .map((each) => each.replace(/\/$/, ''))
    .filter(Boolean)) {
    const link = join(tree, path);
    if (lstatSync(link, { throwIfNoEntry: false })) continue;
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(root, path), link, 'junction');
  }
  return join(tree, git(projectDir, ['rev-parse', '--show-prefix']));
}
