import { spawnSync } from 'node:child_process';
import { UserError } from '../../input/diagnostics.ts';

/** What the first of these commands that is installed prints. `file` is what an error is about. */
export function outputOf(commands: readonly (readonly string[])[], file: string): string {
  for (const [program = '', ...args] of commands) {
    const { error, status, stdout, stderr } = spawnSync(program, args, { encoding: 'utf8', maxBuffer: 2 ** 28 });
    if ((error as NodeJS.ErrnoException | undefined)?.code === 'ENOENT') continue;
    if (status === 0) return stdout;
    const cause = error?.message ?? stderr.trim().replace(/\s*\n\s*/g, ' ');
    throw new UserError(`${program} cannot render it: ${cause}`, undefined, { file });
  }
  const programs = commands.map(([program]) => program).join(' or ');
  throw new UserError(`rendering it needs ${programs} on PATH`, undefined, { file });
}
