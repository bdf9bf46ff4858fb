// The package as a user gets it, outside the checkout. It installs from the npm registry, or from npm's cache.

import assert from 'node:assert/strict';
import { cpSync, existsSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { logOf, reviewLine } from '../support/decision-log.ts';
import { startMoto } from '../support/moto.ts';
import { packProject, podText } from '../support/pack-project.ts';
import { ROOT } from '../support/pratique.ts';
import { run } from '../support/processes.ts';
import { scratch, writeFiles } from '../support/scratch.ts';
import { serverlessOk } from '../support/serverless.ts';
import { envWith, needs } from '../support/tools.ts';

const SOURCES = 'bin docs functions infra lib .gitignore .npmrc LICENSE package.json package-lock.json tsconfig.json';
const INSTALL = ['install', '--prefer-offline', '--no-audit', '--no-fund'];

// `npm test` passes its own settings down, and they would point these installs at the checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local_prefix)/.test(name)),
);

async function ok(cwd, command, ...args) {
  const { code, stdout, output } = await run(command, args, { cwd, env });
  assert.equal(code, 0, output);
  return stdout;
}

describe('the installed package', needs('moto_server', 'git', 'opa'), () => {
  let moto, repository;
  before(async () => {
    moto = await startMoto();
    // A copy, since packing compiles, and other tests are running from dist/.
    repository = scratch();
    for (const path of SOURCES.split(' ')) cpSync(join(ROOT, path), join(repository, path), { recursive: true });
    await ok(repository, 'git', 'init', '-q');
    await ok(repository, 'git', 'add', '.');
    await ok(repository, 'git', '-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'Copy');
  });
  after(() => moto?.stop());

  const origins = {
    async 'npm pack'() {
      symlinkSync(join(ROOT, 'node_modules'), join(repository, 'node_modules'));
      writeFiles(repository, { 'infra/starter/.pratique/ca-key.pem': 'a key that npm start made' });
      const destination = scratch();
      const printed = await ok(repository, 'npm', 'pack', '--pack-destination', destination);
      return join(destination, printed.trim().split('\n').at(-1));
    },
    'a git URL': async () => `git+${pathToFileURL(repository)}`,
  };

  for (const [origin, locate] of Object.entries(origins)) {
    test(`from ${origin}: init, test, build and check a pack with no further install, then install and deploy`, async () => {
      const home = scratch({ 'package.json': '{}' });
      await ok(home, 'npm', ...INSTALL, await locate());
      assert.ok(!existsSync(join(home, 'node_modules/pratique/infra/starter/.pratique')));
      // Not under `home`, where the project would find the package by itself.
      const app = join(scratch(), 'app');
      const pratique = (...args) => ok(home, join(home, 'node_modules/.bin/pratique'), ...args);
      await pratique('init', app);
      await pratique('test', '--project', app);
      await pratique('build', '--project', app);

      const bin = join(home, 'node_modules/pratique/bin/pratique.js');
      const team = scratch({ 'bad.yaml': podText({}), 'good.yaml': podText({ owner: 'a' }) });
      const project = packProject();
      const built = await run(process.execPath, [bin, 'build', '--project', project, '--pack', 'pack.mjs'], {
        cwd: team,
        env: envWith('opa'),
      });
      assert.equal(built.code, 0, built.output);
      rmSync(project, { recursive: true });
      const verdictOn = async (file) =>
        (
          await run(process.execPath, [bin, 'check', '--pack', 'pack.mjs', '--cluster', 'prod', '-f', file], {
            cwd: team,
            env: {},
          })
        ).code;
      assert.deepEqual([await verdictOn('bad.yaml'), await verdictOn('good.yaml')], [1, 0]);
      // The page's script is published as source.
      const input = logOf([reviewLine('prod', 'shop', 'deny', { owned: {} })]);
      assert.match(
        (await run(process.execPath, [bin, 'report', '-o', 'html'], { cwd: team, input })).stdout,
        /can move to deny/,
      );

      rmSync(home, { recursive: true });
      const schema = readFileSync(join(app, 'fleet.schema.json'), 'utf8');
      writeFiles(app, { 'fleet.schema.json': 'of an older version' });
      await ok(app, 'npm', ...INSTALL);
      assert.equal(readFileSync(join(app, 'fleet.schema.json'), 'utf8'), schema);
      await ok(app, 'npm', 'run', 'typecheck');
      assert.match(await serverlessOk(moto, app, ['deploy'], app), /endpoint: https:/);
      await serverlessOk(moto, app, ['remove'], app);
    });
  }
});
