import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Ajv } from 'ajv';
import { parse } from 'yaml';
import { installedFrom } from '../../../infra/operate/init/own-package.ts';
import { fleetFile, pratique, pratiqueOk, projectFolder } from '../../support/pratique.ts';
import { run } from '../../support/processes.ts';
import { scratch } from '../../support/scratch.ts';
import { findTool, needs } from '../../support/tools.ts';

const FROM = ['--from', 'git+https://git.example.com/pratique.git'];
const read = (...steps) => readFileSync(join(...steps), 'utf8');

test('a new project builds without a warning, passes its tests and has a first finding', async () => {
  const app = join(scratch(), 'my app');
  assert.match(await pratiqueOk(['init', app, ...FROM]), /cd '.*my app'\n {2}npm install\n/);
  assert.equal(JSON.parse(read(app, 'package.json')).dependencies.pratique, FROM[1]);
  assert.deepEqual(Object.keys(parse(read(app, '.github/workflows/pratique.yml')).jobs), ['test', 'deploy', 'pack']);
  for (const command of ['build', 'test']) {
    const { code, stderr } = await pratique([command], { cwd: app });
    assert.deepEqual([code, stderr], [0, '']);
  }
  const { code, stdout } = await pratique(['check', '-f', 'examples'], { cwd: app });
  assert.equal(code, 1);
  for (const policy of ['require-owner', 'no-latest-tag', 'pod-security'])
    assert.ok(stdout.includes(`[${policy}]`), stdout);
});

test('its workflow passes actionlint, checks types and runs only scripts that exist', needs('actionlint'), async () => {
  const app = scratch();
  await pratiqueOk(['init', app, ...FROM]);
  const workflow = join(app, '.github/workflows/pratique.yml');
  // These two would be taken from PATH.
  const { code, output } = await run(findTool('actionlint'), ['-shellcheck=', '-pyflakes=', workflow]);
  assert.equal(code, 0, output);
  const { scripts, dependencies } = JSON.parse(read(app, 'package.json'));
  const called = [...read(workflow).matchAll(/npm run ([\w:-]+)/g)].map(([, name]) => name);
  assert.deepEqual(called, ['typecheck', 'build', 'deploy']);
  for (const name of called) assert.ok(scripts[name], name);
  assert.ok(dependencies.typescript);
});

test('it overwrites nothing, and adds no policy to a project that is already there', async () => {
  const mine = { 'package.json': '{}', '.gitignore': 'mine' };
  const folder = projectFolder({}, {}, mine);
  const before = read(folder, 'fleet.yaml');
  assert.match(await pratiqueOk(['init', '--project', folder]), /kept +.*package.json[\s\S]*serverless@npm:osls/);
  for (const [name, content] of Object.entries({ ...mine, 'fleet.yaml': before }))
    assert.equal(read(folder, name), content);
  assert.deepEqual(
    ['serverless.yml', 'policies', 'vendor'].map((name) => existsSync(join(folder, name))),
    [true, false, false],
  );
  assert.match((await pratique(['init', join(folder, 'fleet.yaml')])).stderr, /is a file, not a folder/);
});

test("the editors' schema is valid, and knows each built-in's params", async () => {
  const accepts = new Ajv({ strict: false }).compile(JSON.parse(await pratiqueOk(['init', '--schema'])));
  const withPolicy = (name, params) => accepts(fleetFile({ policies: [{ name, params }] }));
  assert.ok(withPolicy('pod-security', { level: 'baseline' }) && withPolicy('our-own', { anything: 1 }));
  assert.ok(!withPolicy('pod-security', { level: 'strict' }) && !accepts(fleetFile({ cluster: [] })));
});

test('a project refers to where pratique came from only if others can reach that, and it holds no secret', () => {
  const from = (resolved) => {
    const lockfile = JSON.stringify({ packages: { 'node_modules/pratique': { resolved } } });
    return installedFrom(join(scratch({ 'node_modules/.package-lock.json': lockfile }), 'node_modules/pratique'));
  };
  for (const url of ['git+ssh://git@example.com/a/b.git#abc', 'https://example.com/p.tgz'])
    assert.equal(from(url), url);
  const unfit = [
    undefined,
    'file:../p.tgz',
    'git+file:///a#abc',
    'git+https://token@example.com/a',
    'https://example.com/p?sig=1',
  ];
  for (const url of unfit) assert.equal(from(url), undefined);
});
