import assert from 'node:assert/strict';
import { test } from 'node:test';
import { KubernetesClient } from '../../../lib/cluster/client.ts';
import { LiveState } from '../../../lib/cluster/live.ts';
import { bearer, JsonClient } from '../../../lib/http/client.ts';
import { startStandIn } from '../../support/stand-in.ts';

const waiting = () => new AbortController().signal;
const query = { apiVersion: 'v1', kind: 'Namespace', name: 'shop' };
const found = (labels = {}) => [200, { metadata: { name: 'shop', labels, managedFields: [] } }];
const missing = [404, { kind: 'Status', reason: 'NotFound', details: { name: 'shop' } }];

async function stateOf(t, answer, settings = {}) {
  const server = await startStandIn(answer);
  t.after(server.stop);
  const state = new LiveState(
    new KubernetesClient(new JsonClient({ url: server.url, ca: server.ca, ...settings })),
    300,
  );
  return {
    state,
    requests: server.requests,
    get: (extra = {}, signal = waiting()) => state.get({ ...query, ...extra }, signal),
  };
}

test('twenty askers cause one read, whose result is frozen and reused until a fresh one is asked for', async (t) => {
  const { get, requests } = await stateOf(t, () => found());
  const [first] = await Promise.all(Array.from({ length: 20 }, () => get()));
  assert.deepEqual(await get(), { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop', labels: {} } });
  assert.ok(Object.isFrozen(first.metadata.labels));
  assert.equal(requests.length, 1);
  await get({ fresh: true });
  assert.equal(requests.length, 2);
});

test('clusters never share an answer', async (t) => {
  for (const cluster of ['a', 'b']) {
    const { get } = await stateOf(t, () => found({ cluster }));
    assert.deepEqual((await get()).metadata.labels, { cluster });
  }
});

test('a miss is read again, even one that was under way when the question came', async (t) => {
  const answers = [missing, missing, found()];
  const { get, requests } = await stateOf(t, () => answers.shift());
  assert.deepEqual(await Promise.all([get(), get(), get()]), [undefined, undefined, undefined]);
  assert.equal(requests.length, 2);
  assert.ok(await get());
});

test('a failed read is an error, never "not found", and its summary quotes nothing', async (t) => {
  let answer;
  const { state, get, requests } = await stateOf(t, () => answer, { maxBytes: 1000 });
  for (answer of [
    [404, 'no route'],
    [404, { kind: 'Status', reason: 'NotFound', message: 'planted', details: {} }],
    [403, { kind: 'Status', message: 'planted' }],
    [302, '', { location: '/elsewhere' }],
    [200, '<html>planted'],
    [200, {}],
    [200, { metadata: { name: 'planted'.repeat(200) }, items: [] }],
  ]) {
    await assert.rejects(get(), { summary: /^cannot get namespaces: (HTTP \d+|no usable answer)$/ });
    await assert.rejects(state.list(query, waiting()), { summary: /^cannot list namespaces: / });
  }
  assert.ok(requests.every(({ url }) => url.startsWith('/api/v1/namespaces')));
});

test('a name that would change the path is not found, and is never sent', async (t) => {
  const { state, get, requests } = await stateOf(t, () => found());
  for (const name of ['..', '.', 'a/secrets', '%2e%2e', '\ud800']) {
    assert.deepEqual([await get({ name }), await get({ namespace: name })], [undefined, undefined]);
    assert.deepEqual(await state.list({ ...query, namespace: name }, waiting()), []);
  }
  await get({ name: 'a?watch=1' });
  assert.deepEqual(
    requests.map(({ url }) => url),
    ['/api/v1/namespaces/a%3Fwatch%3D1'],
  );
});

test('the token is read once, and again after a 401', async (t) => {
  let [stored, accepted, reads] = ['old\n', 'old', 0];
  const credential = bearer(async () => {
    reads++;
    return stored;
  });
  const { get } = await stateOf(
    t,
    ({ headers }) => (headers.authorization === `Bearer ${accepted}` ? found() : [401, {}]),
    { credential },
  );
  await Promise.all([get(), get({ name: 'other' })]);
  assert.equal(reads, 1);
  [stored, accepted] = ['new', 'new'];
  assert.ok(await get({ fresh: true }));
  accepted = 'newer';
  await assert.rejects(get({ fresh: true }), { summary: 'cannot get namespaces: HTTP 401' });
  assert.equal(reads, 3);
});

test("a read ends with the request's deadline or its own, and trusts only the cluster's CA", async (t) => {
  await assert.rejects((await stateOf(t, () => undefined)).get({}, AbortSignal.timeout(20)), /timeout/);
  await assert.rejects((await stateOf(t, () => undefined, { timeoutMs: 20 })).get(), /no answer in 20 ms/);
  await assert.rejects((await stateOf(t, () => found(), { ca: undefined })).get(), { summary: /UNABLE_TO_VERIFY/ });
});

test('a kept connection that was closed at the other end is replaced', async (t) => {
  const { get, requests } = await stateOf(t, ({ socket }) => (requests.length === 2 ? void socket.destroy() : found()));
  await get();
  assert.ok(await get({ fresh: true }));
  assert.equal(requests.length, 3);
});

test('a token whose store fails stays in use, but there must have been one', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
  const stored = [undefined, 'token', undefined];
  const credential = bearer(async () => stored.shift() ?? Promise.reject(new Error('planted')));
  const { get, requests } = await stateOf(t, () => found(), { credential });
  await assert.rejects(get(), { summary: 'cannot get namespaces: its credential could not be read' });
  await get();
  t.mock.timers.tick(5 * 60_000);
  await get({ fresh: true });
  assert.deepEqual(
    [stored, requests.map(({ headers }) => headers.authorization)],
    [[], ['Bearer token', 'Bearer token']],
  );
});
