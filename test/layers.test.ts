// The shape of the source: which folder may import which, and who may know of a policy language.

import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { test } from 'node:test';
import { RUN_TIME_PACKAGES } from '../infra/codegen/bundle.ts';
import { listFiles } from '../infra/input/files.ts';
import { ROOT } from './support/pratique.ts';

/** Each imports only from those before it. lib/index.ts, the public API, stands where the built-ins can use it. */
const ORDER = [
  ...'support json kubernetes http cluster images policy index.ts languages policies fleet installation admission authorization background'
    .split(' ')
    .map((name) => `lib/${name}`),
  'functions',
  ...'input terminal kubernetes codegen images languages project deploy offline operate cli'
    .split(' ')
    .map((name) => `infra/${name}`),
];

const RUN_TIME = ['node:crypto', 'node:events', 'node:https', 'node:http', ...RUN_TIME_PACKAGES];

const IMPORT = /(?:^(?:import|export|\}).*\bfrom |^import |\bimport\(|\brequire\(|getBuiltinModule\()'([-\w./:@]+)'/gm;

const SOURCES = ['lib', 'functions', 'infra']
  .flatMap((folder) => listFiles(join(ROOT, folder)))
  .map((path) => relative(ROOT, path))
  .filter((file) => /\.c?ts$/.test(file) && !file.startsWith('infra/starter/'));
const IMPORTS = SOURCES.flatMap((file) =>
  [...readFileSync(join(ROOT, file), 'utf8').matchAll(IMPORT)].map(([, specifier]) => {
    const isOwn = specifier.startsWith('.');
    return { file, isOwn, target: isOwn ? join(dirname(file), specifier) : specifier };
  }),
);
const OWN = IMPORTS.filter(({ isOwn }) => isOwn);

function rankOf(file) {
  const rank = ORDER.findIndex((layer) => file === layer || file.startsWith(`${layer}/`));
  assert.ok(rank >= 0, `${file} is in no layer`);
  return rank;
}

test('each layer imports only from those before it', () => {
  assert.ok(OWN.length > 1000);
  assert.deepEqual(
    OWN.filter(({ file, target }) => rankOf(target) > rankOf(file)),
    [],
  );
});

test('no two folders import each other, directly or through others', () => {
  const edges = new Map();
  for (const [from, to] of OWN.map(({ file, target }) => [dirname(file), dirname(target)])) {
    if (from !== to) edges.set(from, (edges.get(from) ?? new Set()).add(to));
  }
  const cleared = new Set();
  const visit = (folder, path) => {
    assert.ok(!path.includes(folder), `a cycle: ${[...path.slice(path.indexOf(folder)), folder].join(' > ')}`);
    if (cleared.has(folder)) return;
    for (const next of edges.get(folder) ?? []) visit(next, [...path, folder]);
    cleared.add(folder);
  };
  for (const folder of edges.keys()) visit(folder, []);
});

test('run-time code knows no file, environment or package of the build', () => {
  const allowed = { lib: RUN_TIME, functions: [...RUN_TIME, 'node:', 'pratique:', 'aws-lambda'] };
  const strays = IMPORTS.filter(({ file, isOwn, target }) => {
    const prefixes = allowed[file.split('/')[0]];
    return !isOwn && prefixes && !prefixes.some((prefix) => target.startsWith(prefix));
  });
  assert.deepEqual(strays, []);
});

test("only the list of languages reaches into another engine's folders", () => {
  // CEL and the native form are Kubernetes' own, which authorizers and `export` speak too.
  const shared = ['cel', 'native', 'built-in', 'language.ts', 'migration.ts'];
  const engines = readdirSync(join(ROOT, 'infra/languages')).filter((name) => !shared.includes(name));
  const languageOf = (path) => /^(?:lib|infra)\/languages\/([^/]+)/.exec(path)?.[1];
  const reaching = OWN.filter(
    ({ file, target }) => engines.includes(languageOf(target)) && !engines.includes(languageOf(file)),
  );
  assert.deepEqual([...new Set(reaching.map(({ file }) => file))], ['infra/project/catalog/languages.ts']);
});

test('the page on architecture maps every folder, and no other', () => {
  const page = readFileSync(join(ROOT, 'docs/internals/architecture.md'), 'utf8');
  const mapped = [...page.matchAll(/^\| `([-\w/]+)` /gm)].map(([, folder]) => folder);
  const folders = new Set([...SOURCES.map(dirname).filter((folder) => folder !== 'lib'), 'infra/starter']);
  assert.deepEqual(mapped.sort(), [...folders].sort());
});
