import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildHandlers } from '../deploy/builds/files.ts';
import { preparePrivateFolder, privatePath } from '../input/private-files.ts';
import { plural } from '../terminal/words.ts';
import { type Command, projectOf } from './command.ts';

export function register(program: Command): void {
  program
    .command('build')
    .description('check the project and bundle the handlers')
    .option('--out <dir>', 'where the bundles go (default: .pratique/build in the project)')
    .examples('pratique build', 'pratique build --project policy --out bundles')
    .action(build);
}

async function build(options: { out?: string }, command: Command): Promise<void> {
  const project = await projectOf(command);
  const { buildId, code, reconcile } = await buildHandlers(project);
  if (!options.out) preparePrivateFolder(project.dir);
  const out = options.out ?? privatePath(project.dir, 'build');
  mkdirSync(out, { recursive: true });
  for (const [name, text] of Object.entries({ ...code, ...(reconcile && { reconcile }) })) {
    const file = join(out, `${name}.mjs`);
    writeFileSync(file, text);
    console.log(`${file}  ${Math.ceil(Buffer.byteLength(text) / 1024)} KB`);
  }
  const policies = new Set([...project.policies, ...project.generations].map(({ policy }) => policy.name)).size;
  console.log(
    `build ${buildId}: ${plural(policies, 'policy', 'policies')} for ${plural(project.fleet.value.clusters.length, 'cluster')}`,
  );
}
