import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Option } from 'commander';
import { likenessOf } from '../deploy/builds/build.ts';
import { buildHandlers } from '../deploy/builds/files.ts';
import { prefilterNotes } from '../deploy/manifests/prefilter-notes.ts';
import { preparePrivateFolder, privatePath } from '../input/private-files.ts';
import { buildPack } from '../offline/pack/build.ts';
import { RUN_PASSES, unattendedNote } from '../project/background.ts';
import { instantiate } from '../project/instantiate.ts';
import type { Project } from '../project/project.ts';
import { printWarning } from '../terminal/output.ts';
import { plural } from '../terminal/words.ts';
import { type Command, projectOf } from './command.ts';

export function register(program: Command): void {
  program
    .command('build')
    .description('check the project and bundle the handlers')
    .option('--out <dir>', 'where the bundles go (default: .pratique/build in the project)')
    .addOption(
      new Option('--pack <file>', 'in their place, write the one file that "check --pack" needs').conflicts('out'),
    )
    .examples('pratique build', 'pratique build --pack pack.mjs', 'pratique build --project policy --out bundles')
    .action(build);
}

async function build({ out, pack }: { out?: string; pack?: string }, command: Command): Promise<void> {
  const project = await projectOf(command);
  const unattended = unattendedNote(project);
  if (unattended) printWarning(unattended, RUN_PASSES);
  const buildId = await (pack === undefined ? writeHandlers(project, out) : writePack(project, pack));
  if (pack === undefined) await printPrefilterNotes(project);
  const built = [...project.policies, ...(pack === undefined ? [...project.generations, ...project.cleanups] : [])];
  const policies = new Set(built.map(({ policy }) => policy.name)).size;
  console.log(
    `build ${buildId}: ${plural(policies, 'policy', 'policies')} for ${plural(project.fleet.value.clusters.length, 'cluster')}`,
  );
}

async function writeHandlers(project: Project, folder: string | undefined): Promise<string> {
  const { buildId, code, reconcile } = await buildHandlers(project);
  if (!folder) preparePrivateFolder(project.dir);
  const out = folder ?? privatePath(project.dir, 'build');
  for (const [name, text] of Object.entries({ ...code, ...(reconcile && { reconcile }) }))
    write(join(out, `${name}.mjs`), text);
  return buildId;
}

async function writePack(project: Project, file: string): Promise<string> {
  const { buildId, code } = await buildPack(project);
  write(file, code);
  return buildId;
}

function write(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
  console.log(`${file}  ${Math.ceil(Buffer.byteLength(text) / 1024)} KB`);
}

async function printPrefilterNotes(project: Project): Promise<void> {
  if (!project.fleet.value.clusters.some(({ prefilter }) => prefilter)) return;
  const { fleet } = await instantiate(project);
  const unlike = new Map(fleet.definition.clusters.map((cluster) => [likenessOf(fleet, cluster), cluster]));
  const notes = new Set([...unlike.values()].flatMap((cluster) => prefilterNotes(fleet, cluster)));
  for (const note of notes) console.log(`prefilter: ${note}`);
}
