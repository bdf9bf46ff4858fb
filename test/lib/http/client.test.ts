import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { test } from 'node:test';
import { JsonClient } from '../../../lib/http/client.ts';
import { withRetries } from '../../../lib/http/retry.ts';
import { scratch } from '../../support/scratch.ts';
import { startStandIn } from '../../support/stand-in.ts';
import { needs } from '../../support/tools.ts';

async function clientOf(t, answer) {
  const { url, ca, requests, stop } = await startStandIn(answer);
  t.after(stop);
  const client = new JsonClient({ url, ca });
  return { requests, get: () => client.call('GET', '/', undefined) };
}

test('a busy server and a broken connection are tried again, and a refusal is not', async (t) => {
  const answers = [undefined, [429, {}], [503, {}], [200, { ok: true }], [403, {}]];
  const { get, requests } = await clientOf(t, ({ socket }) => answers.shift() ?? void socket.destroy());
  assert.deepEqual((await get()).body, { ok: true });
  assert.equal((await get()).status, 403);
  assert.equal(requests.length, 5);
});

test('when the tries or the time run out, the last answer stands', async () => {
  let calls = 0;
  const busy = async () => ({ status: 429, calls: ++calls });
  assert.deepEqual(await withRetries(busy, undefined), { status: 429, calls: 4 });
  assert.deepEqual(await withRetries(busy, AbortSignal.abort()), { status: 429, calls: 5 });
});

test('in a review, Retry-After is honoured up to a second', async (t) => {
  const pauses = [];
  t.mock.method(globalThis, 'setTimeout', (end, ms) => void (pauses.push(ms) && queueMicrotask(end)));
  await withRetries(async () => ({ status: 429, retryAfter: '30' }), undefined);
  assert.deepEqual(
    pauses.map((ms) => ms >= 1000 && ms <= 1250),
    [true, true, true],
  );
});

test('outside a review, Retry-After is waited out in full, ten times', async (t) => {
  const pauses = [];
  t.mock.method(globalThis, 'setTimeout', (end, ms) => void (pauses.push(ms) && queueMicrotask(end)));
  const answer = await withRetries(async () => ({ status: 429, retryAfter: '8' }), undefined, { isPatient: true });
  assert.deepEqual([answer.status, pauses.map((ms) => ms >= 8000 && ms <= 10_000)], [429, Array(10).fill(true)]);
});

test('a connection is reused, unless it has been idle for a minute', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
  const { get, requests } = await clientOf(t, () => [200, {}]);
  for (const idleMs of [0, 59_000, 59_000, 60_000]) {
    t.mock.timers.tick(idleMs);
    await get();
  }
  assert.deepEqual(
    requests.map(({ socket }) => socket === requests[0].socket),
    [true, true, true, false],
  );
});

test('a CA that is an intermediate is trusted, and its sibling is not', needs('openssl'), async (t) => {
  const cwd = scratch();
  const read = (file) => readFileSync(join(cwd, file), 'utf8');
  const issue = (name, signer, extra = '') => {
    const signing = signer ? `-CA ${signer}.crt -CAkey ${signer}.key` : '';
    const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key`;
    const args = `req -x509 ${key} -subj /CN=${name} -out ${name}.crt ${signing} ${extra}`;
    assert.equal(spawnSync('openssl', args.trim().split(/ +/), { cwd }).status, 0);
    return read(`${name}.crt`);
  };
  issue('root', undefined);
  const [own, sibling] = [issue('own', 'root'), issue('sibling', 'root')];
  const cert = issue('server', 'own', '-addext subjectAltName=IP:127.0.0.1');
  const server = createServer({ cert, key: read('server.key') }, (_, response) => response.end('{}'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const get = (ca) => new JsonClient({ url: `https://127.0.0.1:${server.address().port}`, ca }).call('GET', '/');
  assert.equal((await get(own)).status, 200);
  await assert.rejects(get(sibling), { code: /UNABLE_TO/ });
});
