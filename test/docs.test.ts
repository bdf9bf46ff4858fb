import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { test } from 'node:test';
import { listFiles } from '../infra/input/files.ts';
import { fleetFile, pratique, pratiqueOk, ROOT } from './support/pratique.ts';
import { run } from './support/processes.ts';
import { scratch } from './support/scratch.ts';
import { envWith, needs } from './support/tools.ts';

const MANUAL = listFiles(join(ROOT, 'docs')).filter((file) => file.endsWith('.md'));
const PAGES = [...MANUAL, ...['README.md', 'CONTRIBUTING.md', 'CHANGELOG.md'].map((name) => join(ROOT, name))];

const read = (path) => readFileSync(path, 'utf8');

/** The code blocks of a page that have a file name as their title. */
function filesOf(page) {
  const blocks = read(join(ROOT, 'docs', page)).matchAll(/^```\w+ title="(.+)"\n([\s\S]*?)^```$/gm);
  return Object.fromEntries([...blocks].map(([, name, text]) => [name, text]));
}

for (const page of [
  '../README.md',
  'reference/fleet-file.md',
  'reference/exceptions.md',
  'guides/rollout.md',
  'guides/regions.md',
  'guides/enforcement.md',
]) {
  test(`the fleet file in ${page} builds`, async () => {
    assert.match(await pratiqueOk(['build', '--project', scratch(filesOf(page))]), /for 2 clusters/);
  });
}

test('the example of verifying images passes its tests', async () => {
  assert.match(await pratiqueOk(['test', '--project', scratch(filesOf('guides/images.md'))]), /2 passed, 0 failed/);
});

test('the example policies pass their example tests, and their types check', async () => {
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: 'nodenext',
    skipLibCheck: true,
    types: ['node'],
    typeRoots: [join(ROOT, 'node_modules/@types')],
  };
  const folder = scratch({
    'fleet.yaml': fleetFile(),
    'package.json': '{"type":"module"}',
    'tsconfig.json': JSON.stringify({ compilerOptions }),
    ...filesOf('guides/writing-policies.md'),
    ...filesOf('guides/testing.md'),
  });
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(ROOT, join(folder, 'node_modules/pratique'));
  assert.match(await pratiqueOk(['test', '--project', folder]), /2 passed, 0 failed/);
  const helped = await run(process.execPath, ['--test-reporter=tap', 'test/policies.test.js'], {
    cwd: folder,
    env: {},
  });
  assert.match(helped.stdout, /# pass 2\n# fail 0/);
  const checked = await run(join(ROOT, 'node_modules/.bin/tsc'), ['-p', folder]);
  assert.equal(checked.code, 0, checked.output);
});

test("the example in Gatekeeper's guide denies as the guide says", needs('opa'), async () => {
  const page = 'guides/migrating-from-gatekeeper.md';
  const folder = scratch({
    ...filesOf(page),
    'a.yaml': { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'a' } },
  });
  const { stdout } = await pratique(['check', '-f', 'a.yaml'], { cwd: folder, env: envWith('opa') });
  const [, promised] = /`(\[owned-namespaces\].*)`/.exec(read(join(ROOT, 'docs', page)));
  assert.ok(stdout.includes(promised), stdout);
});

test('every link between pages leads to a page and a heading', () => {
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  for (const page of PAGES) {
    for (const [link, path, anchor] of read(page)
      .replace(/^```[\s\S]*?^```|`[^`\n]*`/gm, '')
      .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)) {
      const target = path ? join(dirname(page), path) : page;
      assert.ok(existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)), `${page}: ${link}`);
    }
  }
});

test('the README lists every page', () => {
  const readme = read(join(ROOT, 'README.md'));
  const pages = MANUAL.map((page) => relative(ROOT, page));
  assert.deepEqual(
    pages.filter((page) => !readme.includes(`](${page}) `)),
    [],
  );
});

test('every source file or folder that a page names exists', () => {
  const named = PAGES.flatMap((page) => [
    ...read(page).matchAll(/`((?:lib|functions|infra|scripts|test|docs)\/[\w./-]*)`/g),
  ]);
  assert.ok(named.length > 0);
  assert.deepEqual(
    named.map(([, path]) => path).filter((path) => !existsSync(join(ROOT, path))),
    [],
  );
});
