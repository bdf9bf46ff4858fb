import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { BIN, fleetFile, pratique, projectFolder, startServe } from '../../support/pratique.ts';
import { eventually, start } from '../../support/processes.ts';
import { pod, reviewOf } from '../../support/reviews.ts';
import { refuser } from '../../support/sample-policies.ts';
import { scratch, writeFiles } from '../../support/scratch.ts';

const bad = pod('web', { metadata: { labels: { bad: 'a' } } });

async function serveWatching(t, folder) {
  const served = await startServe(folder, ['--watch']);
  t.after(() => served.stop());
  const allowed = async () => (await served.post('/validate/test', reviewOf(bad))).body.response.allowed;
  return { served, allowed };
}

test('serve --watch takes up a new policy, and keeps the last good build through a mistake', async (t) => {
  const folder = projectFolder();
  const { served, allowed } = await serveWatching(t, folder);
  assert.equal(await allowed(), true);
  writeFiles(folder, { 'policies/a.ts': refuser('a') });
  await eventually(async () => assert.equal(await allowed(), false));
  writeFiles(folder, { 'fleet.yaml': 'clusters: broken' });
  await eventually(() => assert.match(served.process.stderr, /clusters must be a list[\s\S]*last good build/));
  assert.equal(await allowed(), false);
  writeFiles(folder, { 'fleet.yaml': fleetFile({ clusters: [{ name: 'test', enforcement: 'audit' }] }) });
  await eventually(async () => assert.equal(await allowed(), true));
});

test('serve --watch answers reviews while a build is busy', { timeout: 120_000 }, async (t) => {
  const [folder, signals] = [projectFolder(), scratch()];
  const { allowed } = await serveWatching(t, folder);
  t.after(() => writeFiles(signals, { finish: '' }));
  const busy = `const fs = process.getBuiltinModule('node:fs');
fs.writeFileSync(${JSON.stringify(join(signals, 'began'))}, '');
while (!fs.existsSync(${JSON.stringify(join(signals, 'finish'))}));`;
  writeFiles(folder, { 'policies/a.ts': `${busy}\n${refuser('a')}` });
  await eventually(() => assert.ok(existsSync(join(signals, 'began'))));
  assert.equal(await allowed(), true);
  writeFiles(signals, { finish: '' });
  await eventually(async () => assert.equal(await allowed(), false));
});

test('serve --watch outlives a policy file that ends its build', async (t) => {
  const folder = projectFolder();
  const { served, allowed } = await serveWatching(t, folder);
  for (const [topLevel, status] of [
    ['process.exit(7);', 7],
    ['await new Promise(() => {});', 13],
    ["await new Promise(() => setTimeout(() => { throw new Error('late'); }));", 1],
  ]) {
    writeFiles(folder, { 'policies/a.ts': `${topLevel}\n${refuser('a')}` });
    const report = new RegExp(`ended early, with status ${status}\\n.*top level.*\\nThe last good build`);
    await eventually(() => assert.match(served.process.stderr, report));
    assert.equal(await allowed(), true);
  }
  writeFiles(folder, { 'policies/a.ts': `setInterval(() => {}, 1000);\n${refuser('a')}` });
  await eventually(async () => assert.equal(await allowed(), false));
});

test('serve --watch follows a file that a policy imports, and not its own CA', async (t) => {
  const policy = `import { label } from '../label.ts';\n${refuser('a').replace("=== 'a'", '=== label')}`;
  const folder = projectFolder({}, { 'a.ts': policy }, { 'label.ts': "export const label = 'other';" });
  const { served, allowed } = await serveWatching(t, folder);
  assert.equal(await allowed(), true);
  // A second server takes a whole build to start, which gives the first one time to begin a needless build.
  await (await startServe(folder)).stop();
  await (await startServe(folder)).stop();
  assert.doesNotMatch(served.process.stderr, /Now serving/);
  writeFiles(folder, { 'label.ts': "export const label = 'a';" });
  await eventually(async () => assert.equal(await allowed(), false));
});

test('serve --watch exits 2 when its first build fails', async () => {
  const folder = projectFolder({ clusters: 'broken' });
  const { code, stdout, stderr } = await pratique(['serve', '--watch', '--port', '0', '--project', folder]);
  assert.deepEqual([code, stdout], [2, '']);
  assert.match(stderr, /^fleet\.yaml:\d+:\d+: error: clusters must be a list/);
});

test('test --watch runs again once after an edit', async (t) => {
  const cases = [{ object: bad, expect: { allowed: false } }];
  const folder = projectFolder({}, { 'a.ts': refuser('other'), 'a.test.yaml': { cases } });
  const watching = start(process.execPath, [BIN, 'test', '--watch', '--project', folder]);
  t.after(() => watching.stop());
  await eventually(() => assert.match(watching.stderr, /Waiting/));
  writeFiles(folder, { 'policies/a.ts': refuser('a') });
  await eventually(() => assert.deepEqual(watching.stdout.match(/\d passed/g), ['0 passed', '1 passed']));
});
