// Compilers name the run time in strings, and the type checker must see each of those.

import assert from 'node:assert/strict';
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { test } from 'node:test';
import { listFiles } from '../../../infra/input/files.ts';
import { BUILT_INS } from '../../../lib/policies/index.ts';
import { ROOT } from '../../support/pratique.ts';
import { run } from '../../support/processes.ts';
import { scratch } from '../../support/scratch.ts';

/** By file under infra/: a name that it has, and a misspelling. */
const MISTAKES = {
  'languages/cel/generate.ts': ["'meter', 'charge'", "'meter', 'charged'"],
  'languages/cel/library.ts': ['lowerAscii upperAscii', 'lowerAscii uperAscii'],
  'languages/gatekeeper/mutator.ts': ["gatekeeper/mutator',", "gatekeeper/mutators',"],
  'languages/jmespath/functions.ts': ['to_upper to_lower', 'to_upper to_lowr'],
  'languages/jmespath/generate.ts': ["'isFalse'", "'isFalsy'"],
  'languages/kyverno/cel/libraries.ts': ['= decodeCertificate', '= decodeCertificates'],
  'languages/kyverno/images/policy.ts': ["'images/policy': [", "'images/policies': ["],
  'languages/kyverno/rules/compiler.ts': ["'anyNotIn'", "'anyNotin'"],
  'languages/kyverno/rules/pod-security.ts': ["'hostPorts'", "'hostPort'"],
  'languages/kyverno/rules/validate.ts': ['checks.patternCheck', 'check.patternCheck'],
  'languages/native/logic.ts': ["'applyJsonPatch'", "'applyJSONPatch'"],
  'languages/rego/built-ins.ts': ['net.cidr_overlap', 'net.cidr_overlaps'],
  'languages/rego/generate.ts': ["'values', 'sizeOf'", "'statements', 'sizeOf'"],
  'project/authorization/node.ts': ["'nodeAuthorizer'", "'rbacAuthorizer'"],
  'project/project-module.ts': ["'withImages'", "'withImage'"],
};

test('a wrong name of a module or function of the run time fails the type check, in each compiler', async () => {
  const copy = scratch({});
  for (const name of ['lib', 'functions', 'infra', 'package.json', 'tsconfig.json'])
    cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  for (const [file, [right, wrong]] of Object.entries(MISTAKES)) {
    const path = join(copy, 'infra', file);
    const text = readFileSync(path, 'utf8');
    assert.ok(text.includes(right), `${file} no longer has ${right}`);
    writeFileSync(path, text.replace(right, wrong));
  }
  const { output } = await run(join(ROOT, 'node_modules/.bin/tsc'), ['--noEmit', '--pretty', 'false'], { cwd: copy });
  const refused = new Set([...output.matchAll(/^infra\/(\S+?)\(\d+,\d+\): error/gm)].map(([, file]) => file));
  assert.deepEqual([...refused].sort(), Object.keys(MISTAKES).sort(), output);
});

test('each module of the run time is listed under its own path', () => {
  const tables = listFiles(join(ROOT, 'infra')).filter((path) => path.endsWith('/run-time.generated.ts'));
  assert.ok(tables.length > 5);
  for (const table of tables) {
    for (const [, key, path] of readFileSync(table, 'utf8').matchAll(/'(.+)': typeof import\('(.+)'/g))
      assert.equal(relative(ROOT, join(dirname(table), path)), `${key}.ts`);
  }
});

test("a built-in's file has its name, which is how the build finds it", () => {
  for (const { name } of BUILT_INS) assert.ok(existsSync(join(ROOT, `lib/policies/${name}.ts`)), name);
});
