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
  ...'input terminal kubernetes codegen images prefilter languages project deploy offline operate cli'
    .split(' ')
    .map((name) => `infra/${name}`),
];

const RUN_TIME = [
  'node:crypto',
  'node:events',
  'node:https',
  'node:http',
  'node:dns',
  'node:net',
  ...RUN_TIME_PACKAGES,
];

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

function refuseCircles(imports) {
  const edges = new Map();
  for (const [from, to] of imports) edges.set(from, (edges.get(from) ?? new Set()).add(to));
  const cleared = new Set();
  const visit = (node, path) => {
    assert.ok(!path.includes(node), `a circle: ${[...path.slice(path.indexOf(node)), node].join(' > ')}`);
    if (cleared.has(node)) return;
    for (const next of edges.get(node) ?? []) visit(next, [...path, node]);
    cleared.add(node);
  };
  for (const node of edges.keys()) visit(node, []);
}

test('no two folders import each other, directly or through others', () => {
  refuseCircles(OWN.map(({ file, target }) => [dirname(file), dirname(target)]).filter(([from, to]) => from !== to));
});

test('no two files import each other, directly or through others, and not even for types', () => {
  refuseCircles(OWN.map(({ file, target }) => [file, target]));
});

test('no folder holds more than 30 files', () => {
  const filesIn = (folder) => readdirSync(join(ROOT, folder), { withFileTypes: true }).filter((each) => each.isFile());
  assert.deepEqual(
    [...new Set(SOURCES.map(dirname))].filter((folder) => filesIn(folder).length > 30),
    [],
  );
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
