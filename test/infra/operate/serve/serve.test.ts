import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MAX_EVENT_BYTES } from '../../../../lib/kubernetes/limits.ts';
import { call } from '../../../support/https.ts';
import { BIN, pratique, projectFolder, startServe } from '../../../support/pratique.ts';
import { eventually, start } from '../../../support/processes.ts';
import { pod, reviewOf } from '../../../support/reviews.ts';
import { validation } from '../../../support/sample-policies.ts';

const SLOW = validation(
  'slow',
  "async *validate() { console.error('arrived'); await new Promise((done) => process.once('SIGTERM', () => setTimeout(done, 200))); yield { message: 'late' }; }",
);

test('serve routes as the gateway does, and answers what has arrived before it exits on SIGTERM', async (t) => {
  const folder = projectFolder({}, { 'slow.ts': SLOW });
  const served = await startServe(folder);
  t.after(() => served.stop());
  const get = (path) => call(served.url + path, { ca: served.ca });
  assert.match((await get('/healthz')).body.build, /^[0-9a-f]{12}$/);
  assert.deepEqual(
    [(await get('/')).status, (await get('/validate')).status, (await get('/validate/test')).status],
    [404, 404, 405],
  );
  // A quote takes two bytes in the review, and four in Lambda's event.
  const huge = await served.post('/validate/test', reviewOf({ ...pod(), spec: '"'.repeat(MAX_EVENT_BYTES / 4) }));
  assert.equal(huge.status, 413);
  assert.match((await pratique(['serve', '--project', folder, '--port', served.port])).stderr, /port \d+ is in use/);

  const pending = served.post('/validate/test', reviewOf(pod()));
  await eventually(() => assert.match(served.process.stderr, /arrived/));
  const exited = served.stop('SIGTERM');
  assert.match((await pending).body.response.status.message, /late/);
  assert.equal(await exited, 0);
  assert.equal(served.log().length, 1);
});

test('serve says that it cannot write its log, and goes on answering', async (t) => {
  const served = await startServe(projectFolder());
  t.after(() => served.stop());
  served.process.child.stdout.destroy();
  const post = async () => assert.equal((await served.post('/validate/test', reviewOf(pod()))).status, 200);
  await post();
  await eventually(() => assert.match(served.process.stderr, /cannot write the decision log \(EPIPE\)/));
  await post();
  assert.equal(await served.stop('SIGTERM'), 0);
});

for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
  test(`${signal} for serve also ends a build that hangs`, async (t) => {
    const hanging =
      "process.on('SIGTERM', () => {}); console.error('builder', process.pid); for (;;); export default {};";
    const served = start(process.execPath, [BIN, 'serve', '--project', projectFolder({}, { 'hangs.ts': hanging })]);
    const [, builder] = await eventually(() => /builder (\d+)/.exec(served.stderr) ?? assert.fail(served.stderr));
    let hasEnded = false;
    t.after(() => hasEnded || process.kill(Number(builder), 'SIGKILL'));
    // The builder shares the standard error of serve, which therefore closes only when both have ended.
    void served.stop(signal).then(() => {
      hasEnded = true;
    });
    await eventually(() => assert.ok(hasEnded), 30);
  });
}
