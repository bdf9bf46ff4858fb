import assert from 'node:assert/strict';
import { test } from 'node:test';
import { deploy } from '../../../infra/deploy/builds/deployment.ts';
import { defineMutation, defineValidation } from '../../../lib/index.ts';
import { buildOf, endpointOf, fleetOf, webhooksOf } from '../../support/plans.ts';
import { pod, reviewOf } from '../../support/reviews.ts';

/** From policies written `name` or `name@tier`. One whose name is in capitals fails open. */
function fleetFor(text, phase = 'validate') {
  const policies = text.split(' ').map((word) => {
    const [name, tier] = word.split('@');
    const failurePolicy = /[A-Z]/.test(name) ? ('Ignore' as const) : undefined;
    const definition = { name, failurePolicy, match: { resources: ['pods'] }, validate() {}, mutate() {} };
    const policy = (phase === 'validate' ? defineValidation : defineMutation)(definition);
    return { policy, settings: { namespaceSelector: tier && { matchLabels: { tier } } } };
  });
  return fleetOf('build', policies);
}

/** What runs for each scope at an endpoint with no past, and whether that is drift. */
async function runs(text, scopes, phase = 'validate') {
  const fleet = fleetFor(text, phase);
  const call = endpointOf(deploy(undefined, buildOf(fleet)), [fleet]);
  const replies = await Promise.all(scopes.map((scope) => call(phase, scope, reviewOf(pod()))));
  return replies.map(({ record }) => `${record.policies.map(({ name }) => name)}${record.drift ? ' (drift)' : ''}`);
}

const scopesOf = (text, phase = 'validate') => webhooksOf(fleetFor(text, phase), phase).map(({ scope }) => scope);

// As the releases that wrote these formats gave them, for `a p@s q@t` and for the mutations `m b@s n`.
const EARLIER = {
  s1: {
    validate: [0, 1, 2].map((index) => `s1.qjp4fun.${index}.0-zc4n7e4.n2t5ts-tcq9cz3-hqdcd/s1..89gtxn-tcq9cz3-77a7t`),
    mutate: [0, 1, 2].map((index) => `s1.blsdi4v.${index}.0-31jo3nc-fykv6.n2t5ts-cvoe0h1.0-31jo3nc-q04oh`),
  },
  s2: {
    validate: [
      's2.piai7v6h.dn7e4qo5',
      's2.piai7v6h.nn2t/s2.5ts.q0ratxllr72a.e5b0q7.d9cz33ba',
      's2.piai7v6h.n89gtxn.q0ratxlho8f7.em08jr.w9cz3ud6',
    ],
    mutate: [
      's2.p38kg45c.ao3nce0h19cmp.do3nccam',
      's2.p38kg45c.nn2t5ts.q0ratxllr72a.o1.de0h1ktt',
      's2.p38kg45c.o2.d9cmp5el',
    ],
  },
};

for (const [format, { validate, mutate }] of Object.entries(EARLIER)) {
  test(`${format} URLs run what they did for an unchanged project, as drift, and no mutation twice`, async () => {
    assert.deepEqual(await runs('a p@s q@t', validate), ['a (drift)', 'p (drift)', 'q (drift)']);
    assert.deepEqual(await runs('m b@s n', mutate, 'mutate'), ['m (drift)', 'b (drift)', 'n (drift)']);
  });
}

test('what fails open has entries of its own, and the one entry of an earlier release still runs it all', async () => {
  for (const phase of ['mutate', 'validate']) {
    const entries = webhooksOf(fleetFor('m B n', phase), phase);
    const expected = phase === 'mutate' ? ['Fail m', 'Ignore B', 'Fail n'] : ['Fail m,n', 'Ignore B'];
    const names = await runs('m B n', scopesOf('m B n', phase), phase);
    assert.deepEqual(
      entries.map(({ failurePolicy }, index) => `${failurePolicy} ${names[index]}`),
      expected,
    );
    for (const format of ['s1', 's2'])
      assert.deepEqual(await runs('m B n', [EARLIER[format][phase][0]], phase), ['m,B,n (drift)']);
  }
  assert.deepEqual(await runs('m B x@s n', EARLIER.s1.mutate, 'mutate'), ['m,B (drift)', 'x (drift)', 'n (drift)']);
});

test('each entry of the present layout runs its own policies', async () => {
  assert.deepEqual(await runs('a p@s c', scopesOf('a p@s c')), ['a,c', 'p']);
  assert.deepEqual(await runs('m b@s n', scopesOf('m b@s n', 'mutate'), 'mutate'), ['m', 'b', 'n']);
});

test('the URL of a layout that is not known runs the deployed policies that have its selector', async () => {
  assert.deepEqual(await runs('p@s q@u b r@s', scopesOf('a p@s q@t')), ['b (drift)', 'p,r (drift)', ' (drift)']);
});

test('a scope that cannot be read runs the whole plan, and one for hints runs nothing', async () => {
  const unreadable = ['s1.', 's1.abc.7.-x', 's1.abc.0.!', 's2.', 's2.pabc.q9-', 's3.abc', 's9.later-format'];
  assert.deepEqual(
    await runs('a b', unreadable),
    unreadable.map(() => 'a,b (drift)'),
  );
  assert.deepEqual(await runs('a b', ['s0.trigger']), [' (drift)']);
});

test('the scopes that clusters hold keep their form', () => {
  assert.match(String(scopesOf('a p@s')), /^s3\.([0-9a-f]{12})\.0\.0,s3\.\1\.1\.n2t5ts$/);
});

test('a scope does not grow with the policies, of which two thousand work', async () => {
  const text = Array.from({ length: 2000 }, (_, index) => `policy${index}${index % 50 ? '' : `@t${index}`}`).join(' ');
  const scopes = scopesOf(text);
  assert.ok(scopes.every(({ length }) => length <= 25));
  assert.deepEqual(
    (await runs(text, scopes.slice(0, 3))).map((names) => names.split(',').length),
    [1, 1960, 1],
  );
});
