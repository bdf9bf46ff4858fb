import type { CheckOptions } from '../offline/check/run.ts';
import { openPack } from '../offline/pack/format.ts';
import { withCheckOptions } from './check-options.ts';
import { type Command, EXIT, projectDirOf, projectOf } from './command.ts';

export function register(program: Command): void {
  withCheckOptions(program.command('check'))
    .option('--pack <file>', 'judge with this file from "build --pack", which is code, in place of a project')
    .examples(
      'pratique check -f deploy/ --cluster prod-eu',
      'pratique check -f deploy/ -l env=prod --quiet',
      'pratique check --pack pack.mjs --cluster prod-eu -f deploy/ --render',
      'helm template ./chart | pratique check -f - --namespace shop -o sarif',
      'kubectl get deployment web -o yaml | pratique check -f web.yaml --old -',
    )
    .action(async (options: CheckOptions & { pack?: string }, command: Command) => {
      // The pack reads the arguments itself, so that an older one can say which of them it does not know.
      process.exitCode =
        options.pack === undefined
          ? await checkWithProject(options, command)
          : await (await openPack(options.pack)).main(program.args.slice(1));
    });
}

/** The compilers are loaded only here, since that takes longer than a whole check with a pack. */
async function checkWithProject(options: CheckOptions, command: Command): Promise<number> {
  const { loadProject } = await import('../project/load.ts');
  const { instantiate } = await import('../project/instantiate.ts');
  const { runCheck } = await import('../offline/check/run.ts');
  const project = await (options.quiet ? loadProject(projectDirOf(command)) : projectOf(command));
  const { fleet } = await instantiate(project);
  return EXIT[await runCheck({ fleet, fleetFile: project.fleet, crds: project.crds }, options)];
}
