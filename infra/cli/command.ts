import { Command as BaseCommand, CommanderError, InvalidArgumentError, Option } from 'commander';
import type { LoadOptions } from '../project/catalog/policy-folder.ts';
import type { Project } from '../project/project.ts';
import { printDiagnostics, printError } from '../terminal/output.ts';

/** A command sets `process.exitCode` to `denied`, and throws a UserError for `unevaluated`. */
export const EXIT = { fine: 0, denied: 1, unevaluated: 2 } as const;

export class Command extends BaseCommand {
  override createCommand(name?: string): Command {
    return new Command(name);
  }

  /** Adds `--output`. The first format is the default. */
  outputs(...formats: string[]): this {
    const option = new Option('-o, --output <format>', 'the form of the result');
    return this.addOption(option.choices(formats).default(formats[0]));
  }

  examples(...lines: string[]): this {
    return this.addHelpText('after', `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`);
  }
}

/** What each command's file exports. */
export interface CommandModule {
  register(program: Command): void;
}

/** Runs a whole program, and prints what it throws. */
export async function exitStatusOf(run: () => Promise<unknown>): Promise<number> {
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    // A reader such as `head` may leave early.
    if (error.code === 'EPIPE') process.exit();
    printDiagnostics([{ severity: 'error', message: `cannot write the output: ${error.message}` }]);
    process.exit(EXIT.unevaluated);
  });
  try {
    await run();
    return Number(process.exitCode ?? EXIT.fine);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.fine : EXIT.unevaluated;
    printError(error);
    return EXIT.unevaluated;
  }
}

export function projectDirOf(command: Command): string {
  return command.optsWithGlobals<{ project: string }>().project;
}

/** Loads the project that `--project` names, and prints its warnings. */
export async function projectOf(command: Command, options?: LoadOptions): Promise<Project> {
  // Every command imports this file, and `serve` must not hold the compilers.
  const { loadProject } = await import('../project/load.ts');
  const project = await loadProject(projectDirOf(command), options);
  printDiagnostics(project.warnings);
  return project;
}

/** For an option that may be given several times. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

/** Such as `90s` or `10m`, in milliseconds. */
export function duration(text: string): number {
  const [, amount, unit = ''] = /^(\d{1,5})([smh])$/.exec(text) ?? [];
  if (!amount) throw new InvalidArgumentError('Write it as 30s, 10m or 1h.');
  return Number(amount) * 1000 * 60 ** 'smh'.indexOf(unit);
}
