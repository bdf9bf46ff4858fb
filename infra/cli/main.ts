import { VERSION } from '../codegen/own-files.ts';
import { Command, type CommandModule, exitStatusOf } from './command.ts';

/** In the order of the help. Only the command that runs is loaded. */
const COMMANDS: Record<string, () => Promise<CommandModule>> = {
  init: () => import('./init.ts'),
  import: () => import('./import.ts'),
  check: () => import('./check.ts'),
  test: () => import('./test.ts'),
  verify: () => import('./verify.ts'),
  serve: () => import('./serve.ts'),
  build: () => import('./build.ts'),
  cluster: () => import('./cluster.ts'),
  plan: () => import('./plan.ts'),
  rollout: () => import('./rollout.ts'),
  apply: () => import('./apply.ts'),
  status: () => import('./status.ts'),
  manifests: () => import('./manifests.ts'),
  scan: () => import('./scan.ts'),
  reconcile: () => import('./reconcile.ts'),
  doctor: () => import('./doctor.ts'),
  cutover: () => import('./cutover.ts'),
  report: () => import('./report.ts'),
  explain: () => import('./explain.ts'),
  export: () => import('./export.ts'),
  'can-i': () => import('./can-i.ts'),
};

export async function createProgram(names: readonly string[] = Object.keys(COMMANDS)): Promise<Command> {
  const program = new Command('pratique')
    .description('One policy endpoint for a fleet of Kubernetes clusters')
    .version(VERSION)
    .option('--project <dir>', 'the folder with fleet.yaml', '.')
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('after', '\nExit status: 0 fine, 1 a denial or a failed test, 2 could not evaluate.')
    .examples('pratique init policy', 'pratique check -f deploy/ --project policy', 'pratique help manifests')
    .exitOverride();
  for (const name of names) (await COMMANDS[name]?.())?.register(program);
  return program;
}

export function main(argv: readonly string[]): Promise<number> {
  return exitStatusOf(async () => {
    const [, , first = ''] = argv;
    const program = await createProgram(Object.hasOwn(COMMANDS, first) ? [first] : undefined);
    await program.parseAsync(argv);
  });
}
