import { existsSync, lstatSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UserError } from '../input/diagnostics.ts';
import { editorSchema } from '../operate/init/editor-schema.ts';
import { installedFrom, packSelf, TARBALL_NAME } from '../operate/init/own-package.ts';
import { scaffold, TOOLS } from '../operate/init/scaffold.ts';
import { paint } from '../terminal/output.ts';
import { shellLine } from '../terminal/shell.ts';
import { type Command, projectDirOf } from './command.ts';

interface Options {
  from?: string;
  schema?: boolean;
}

export function register(program: Command): void {
  program
    .command('init')
    .description('write a new project, and overwrite nothing')
    .argument('[dir]', 'where (default: the project folder)')
    .option('--from <spec>', 'what the project installs as pratique, such as a git URL (default: this very copy)')
    .option('--schema', "only print the fleet file's JSON Schema, for editors")
    .examples('pratique init policy', 'pratique init --schema > fleet.schema.json')
    .action((dir: string | undefined, options: Options, command: Command) => {
      if (options.schema) process.stdout.write(editorSchema());
      else init(dir ?? projectDirOf(command), options);
    });
}

function init(dir: string, { from = installedFrom() }: Options): void {
  if (statSync(dir, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new UserError(`${dir} is a file, not a folder`);
  const isTaken = (path: string): boolean => lstatSync(join(dir, path), { throwIfNoEntry: false }) !== undefined;
  const hasFleet = ['fleet.yaml', 'fleet.yml'].some(isTaken);
  const hasPackage = isTaken('package.json');
  const tarball = `vendor/${TARBALL_NAME}`;
  const files: Record<string, string | Buffer> = scaffold(from ?? `file:${tarball}`);
  if (!from && !hasPackage) files[tarball] = packSelf();

  for (const [path, content] of Object.entries(files)) {
    // Examples would come into force in the clusters of a project that is already there.
    if (hasFleet && /^(fleet\.yaml|policies\/|examples\/)/.test(path) && !isTaken(path)) continue;
    const isNew = !isTaken(path);
    if (isNew) {
      mkdirSync(dirname(join(dir, path)), { recursive: true });
      writeFileSync(join(dir, path), content, { flag: 'wx' });
    }
    console.log(`${isNew ? paint('green', 'created') : paint('yellow', 'kept   ')} ${join(dir, path)}`);
  }

  const install = ['npm', 'install', ...(hasPackage ? Object.entries(TOOLS).map((tool) => tool.join('@')) : [])];
  const steps = [
    ...(dir === '.' ? [] : [['cd', dir]]),
    install,
    ...(hasFleet ? [] : [['npx', 'pratique', 'check', '-f', 'examples']]),
    ['npx', 'pratique', 'test'],
  ];
  if (hasPackage && !existsSync(join(dir, 'node_modules', 'pratique'))) {
    console.log('\npackage.json was kept: unless it has pratique, install that from your tarball or git URL.');
  }
  console.log(`\nNext:\n${steps.map((words) => `  ${shellLine(words)}`).join('\n')}`);
}
