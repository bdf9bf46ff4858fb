// What programs are written against. Add to the snapshot freely; anything removed from it is a break.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { createProgram } from '../infra/cli/main.ts';
import { routesOf } from '../infra/deploy/aws/routes.ts';
import { builtInParams } from '../infra/languages/built-in/index.ts';
import { fleetSchema } from '../infra/project/fleet-schema.ts';
import { FUNCTIONS } from '../infra/project/project.ts';
import { loadHandlers } from './support/handlers.ts';
import { projectFolder, ROOT } from './support/pratique.ts';
import { capturedReview, pod, reviewOf } from './support/reviews.ts';
import { EVERYTHING, stamper, validation } from './support/sample-policies.ts';

const SNAPSHOT = join(ROOT, 'test/fixtures/contract.txt');
const read = (path) => readFileSync(join(ROOT, path), 'utf8');

/** Types too, which only the source shows. */
function exportsOf(path) {
  const text = read(path);
  const listed = [...text.matchAll(/^export (?:type )?\{([^}]+)\}/gm)].flatMap(([, names]) =>
    names.split(',').map((name) => name.trim().split(' ').at(-1)),
  );
  const declared = [...text.matchAll(/^export (?:async )?(?:function|interface|type|const|class) (\w+)/gm)].map(
    ([, name]) => name,
  );
  const passedOn = [...text.matchAll(/^export (?:type )?\* from '(.+)'/gm)].flatMap(([, other]) =>
    exportsOf(join(dirname(path), other)),
  );
  return [...listed, ...declared, ...passedOn].filter(Boolean);
}

function flagsOf(command, name = 'pratique') {
  return [
    name,
    ...command.options.map(({ flags }) => `${name} ${flags}`),
    ...command.commands.flatMap((sub) => flagsOf(sub, `${name} ${sub.name()}`)),
  ];
}

function keysOf(schema, path) {
  const parts = [schema.items, schema.then, schema.else, ...(schema.allOf ?? [])].filter(Boolean);
  return [
    ...Object.entries(schema.properties ?? {}).flatMap(([key, member]) => [
      `${path}.${key}`,
      ...(key.endsWith('Selector') ? [] : keysOf(member, `${path}.${key}`)),
    ]),
    ...parts.flatMap((part) => keysOf(part, path)),
  ];
}

function fieldsOf(value, path) {
  if (Array.isArray(value)) return value.flatMap((item) => fieldsOf(item, path));
  if (typeof value !== 'object') return `${path}: ${typeof value}`;
  return Object.entries(value).flatMap(([key, member]) => fieldsOf(member, `${path}.${key}`));
}

async function logFields() {
  const many = validation('many', "validate: () => Array(11).fill({ field: 'a', message: 'b' })", {
    match: EVERYTHING,
  });
  const broken = validation('broken', 'validate() { throw 1; }', { more: "failurePolicy: 'Ignore'," });
  const fleet = {
    exceptions: [{ name: 'e', policy: 'stamp', namespaces: ['default'], expires: '2999-01-01' }],
    authorizers: [{ type: 'Deny', expression: 'true', reason: 'no' }],
  };
  const { post } = await loadHandlers(
    projectFolder(fleet, { 'many.ts': many, 'broken.ts': broken, 'stamp.ts': stamper('stamp') }),
  );
  const calls = [
    ['/validate/test/s1.stale', reviewOf(pod())],
    ['/validate/test', capturedReview('pod-status.validating')],
    ['/mutate/test', reviewOf(pod())],
    ['/validate/test', ''],
    ...['exec-get', 'nonresource'].map((name) => [
      '/authorize/test',
      capturedReview(`sar-v1-${name}`).replace('system:masters', 'staff'),
    ]),
  ];
  const fields = [];
  for (const [path, body] of calls) {
    const { _aws, ...line } = (await post(path, body)).log;
    fields.push(...fieldsOf(line, `${line.event} ${line.phase === 'authorize' ? 'authorization' : 'admission'} `));
  }
  return fields;
}

test('the public exports, flags, routes, keys and log fields are those of the snapshot', async () => {
  const parts = {
    entry: Object.keys(JSON.parse(read('package.json')).exports),
    export: exportsOf('lib/index.ts'),
    'export testing': exportsOf('infra/offline/testing/index.ts'),
    command: flagsOf(await createProgram()),
    route: FUNCTIONS.flatMap(routesOf),
    key: keysOf(fleetSchema, 'fleet'),
    'built-in': builtInParams().flatMap(({ name, paramsSchema }) => [name, ...keysOf(paramsSchema, name)]),
    log: await logFields(),
  };
  const lines = Object.entries(parts).flatMap(([part, items]) =>
    [...new Set(items)].sort().map((item) => `${part} ${item}`),
  );
  if (process.env.UPDATE_CONTRACT) writeFileSync(SNAPSHOT, `${lines.join('\n')}\n`);
  assert.deepEqual(
    lines,
    readFileSync(SNAPSHOT, 'utf8').trim().split('\n'),
    'for additions, run again with UPDATE_CONTRACT=1',
  );
});
