// The program in a pack. `pratique check --pack` calls it, and Node can run it with nothing installed.

import { existsSync, realpathSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Option } from 'commander';
import type { Fleet } from '../../lib/fleet/fleet.ts';
import { VERSION } from '../codegen/own-files.ts';
import { sourceOf } from '../input/source.ts';
import { type CheckOptions, runCheck } from '../offline/check/run.ts';
import type { Pack } from '../offline/pack/format.ts';
import type { FleetFile } from '../project/fleet-schema.ts';
import { withCheckOptions } from './check-options.ts';
import { Command, EXIT, exitStatusOf } from './command.ts';

export function packProgram(
  fleet: Fleet,
  { stages, crds }: Pick<FleetFile, 'stages'> & { crds: unknown[] },
): Pack['main'] {
  const { buildId, clusters } = fleet.definition;
  const main: Pack['main'] = (args) => {
    const fleetFile = sourceOf<FleetFile>({ stages, clusters: [...clusters] }, () => ({ file: 'the pack' }));
    const program = withCheckOptions(new Command('pack.mjs'))
      .version(`build ${buildId}, made by pratique ${VERSION}`)
      .addOption(new Option('--pack <file>').hideHelp())
      .exitOverride()
      .action(async (options: CheckOptions) => {
        process.exitCode = EXIT[await runCheck({ fleet, fleetFile, crds, isPack: true }, options)];
      });
    return exitStatusOf(() => program.parseAsync(args, { from: 'user' }));
  };
  const [, script = '', ...args] = process.argv;
  if (existsSync(script) && realpathSync(script) === fileURLToPath(import.meta.url)) {
    // The rest of the module has yet to run.
    setImmediate(async () => {
      process.exitCode = await main(args);
    });
  }
  return main;
}
