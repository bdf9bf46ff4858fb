import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cutEntries } from '../../../infra/deploy/manifests/entries.ts';
import { encodeScopes } from '../../../infra/deploy/manifests/scopes.ts';
import { Fleet } from '../../../lib/fleet/fleet.ts';
import { defineMutation, defineValidation } from '../../../lib/index.ts';
import { CLUSTER, decide } from '../../support/plans.ts';
import { pod, reviewOf } from '../../support/reviews.ts';

const { request } = reviewOf(pod()) as any;

/**
 * A fleet from listings written `name`, `name@tier` or `name=value@tier`, with `!` after one that only audits. Names that
 * start with x match no Pod. A validation refuses a Pod whose label `breaks` holds its value, or else its name.
 */
function fleetOf(listings, phase: any = 'validate', more = {}) {
  const configured = listings.split(' ').map((listing) => {
    const [, name, value, tier, audits] = /^(\w+)(?:=(\w+))?(?:@(\w+))?(!)?$/.exec(listing);
    const definition = {
      name,
      match: { resources: [name.startsWith('x') ? 'services' : 'pods'] },
      validate: ({ object }) =>
        object.metadata.labels?.breaks.split(' ').includes(value ?? name) ? [{ message: 'no' }] : [],
      mutate() {},
      ...more,
    };
    const policy = (phase === 'validate' ? defineValidation : defineMutation)(definition);
    const settings = {
      params: value && { value },
      namespaceSelector: tier && { matchLabels: { tier } },
      enforcement: audits && 'audit',
    };
    return { policy, settings };
  });
  return new Fleet({ buildId: '', clusters: [CLUSTER], policies: configured, exceptions: [], states: new Map() });
}

function scopesOf(fleet, phase: any = 'validate') {
  const plan = fleet.plan(CLUSTER, phase);
  return encodeScopes(plan, fleet.plan(CLUSTER, 'mutate'), cutEntries(plan));
}

const shown = ({ policy, params }: any) => policy.name + (params.value ? `=${params.value}` : '');
const selected = (listings, scope, phase: any = 'validate') =>
  fleetOf(listings, phase).plan(CLUSTER, phase).select(request, scope);

async function refuses(listings, scope, breaks) {
  const review = reviewOf(pod('web', { metadata: { labels: { breaks } } }));
  return !(await decide(fleetOf(listings), 'validate', review.request, { scope })).allowed;
}

test('each entry runs its own policies, and an edit of params or enforcement is no drift', () => {
  const selections = scopesOf(fleetOf('a=1 b=1@s c')).map((scope) => selected('a=2 b=2@s! c', scope));
  assert.deepEqual(
    selections.map(({ policies, drift }) => [policies.map(shown).join(' '), drift]),
    [
      ['a=2 c', false],
      ['b=2', false],
    ],
  );
});

for (const [title, before, after, runs] of [
  ['nothing changed', 'm=1 b@s m=2', 'm=1 b@s m=2', ['m=1', 'b', 'm=2']],
  ['params changed', 'm=1 b@s m=2', 'm=3 b@s m=4', ['m=3', 'b', 'm=4']],
  ['a new one', 'a b@s c', 'a b@s c n', ['a n', 'b', 'c']],
  ['a new one, and params changed', 'm=1 b@s m=2', 'm=1 b@s m=4 n', ['m=1 n', 'b', 'm=4']],
  ['a new one with a selector', 'a', 'a n@s', ['a']],
  ['a selector added', 'a b', 'a@s b', ['a b']],
  ['a selector removed', 'a b@s', 'a b', ['a', 'b']],
  ['one removed', 'a b@s', 'a', ['a', '']],
  ['one split', 'm=1', 'm=2@s m=1@t', ['m=1']],
  ['one of two listings removed', 'm=1@s m=1@t', 'm=1@t', ['', 'm=1']],
] as const) {
  test(`mutating entries keep the order, and run nothing twice: ${title}`, () => {
    const selections = scopesOf(fleetOf(before, 'mutate'), 'mutate').map((scope) => selected(after, scope, 'mutate'));
    assert.deepEqual(
      selections.map(({ policies }) => policies.map(shown).join(' ')),
      runs,
    );
  });
}

test('a listing goes on under its applied selector until the new one is applied', async () => {
  const [scope] = scopesOf(fleetOf('p=low@s'));
  assert.equal(await refuses('p=low@t', scope, 'low'), true);
  assert.equal(await refuses('p=low@t!', scope, 'low'), false);
});

test('a listing that begins to deny under a new selector does not deny everywhere', async () => {
  assert.equal(await refuses('p=low! p=low@s', scopesOf(fleetOf('p=low!'))[0], 'low'), false);
});

test('after an unsafe edit, what every enforcing candidate refuses is refused', async () => {
  const [scope] = scopesOf(fleetOf('p=old'));
  assert.equal(await refuses('p=low@s p=high@t', scope, 'low high'), true);
  assert.equal(await refuses('p=low@s p=high@t', scope, 'high'), false);
});

// As the release that wrote this format gave them.
const S1_THREE = [0, 1, 2].map((index) => `s1.qjp4fun.${index}.0-zc4n7e4.n2t5ts-tcq9cz3-hqdcd.89gtxn-tcq9cz3-77a7t`);
const S1_ONE = 's1.bx0vw9j.0.0-tcq9cz3';
const S1_MUTATING = [
  's1.blsdi4v.0.0-31jo3nc-fykv6.n2t5ts-cvoe0h1.0-31jo3nc-q04oh',
  's1.blsdi4v.1.0-31jo3nc-fykv6.n2t5ts-cvoe0h1.0-31jo3nc-q04oh',
  's1.blsdi4v.2.0-31jo3nc-fykv6.n2t5ts-cvoe0h1.0-31jo3nc-q04oh',
];

test('s1 scopes select as they did, with no drift', () => {
  const runs = (listings, scopes, phase) =>
    scopes
      .map((scope) => selected(listings, scope, phase))
      .map(({ policies, drift }) => `${policies.map(shown)} ${drift}`);
  assert.deepEqual(runs('a p=low@s p=high@t', S1_THREE, 'validate'), ['a false', 'p=low false', 'p=high false']);
  assert.deepEqual(runs('m=1 b@s m=2', S1_MUTATING, 'mutate'), ['m=1 false', 'b false', 'm=2 false']);
  assert.deepEqual(runs('m=1 b@t m=2 n', S1_MUTATING, 'mutate'), ['m=1,n true', 'b true', 'm=2 true']);
});

test('under an s1 scope, a split entry refuses what every enforcing candidate refuses', async () => {
  assert.equal(await refuses('p=high! p=low@s', S1_ONE, 'low high'), true);
  assert.equal(await refuses('p=high@s p=low@t', S1_ONE, 'high'), false);
  assert.equal(await refuses('p=high@s p=low@t', S1_ONE, 'low high'), true);
  assert.equal(await refuses('a p=low@u p=high@t', S1_THREE[1], 'low'), true);
  assert.equal(await refuses('a p=high@t', S1_THREE[1], 'high'), false);
});

test('the s2 scopes that clusters hold keep their form', () => {
  assert.deepEqual(scopesOf(fleetOf('a p=low@s p=high@t!')), [
    's2.piai7v6h.dn7e4qo5',
    's2.piai7v6h.nn2t5ts.q0ratxllr72a.e5b0q7.d9cz33ba',
    's2.piai7v6h.n89gtxn.q0ratxlho8f7.em08jr.w9cz3ud6',
  ]);
});

test('a segment that cannot be read runs the whole plan, as drift', () => {
  for (const segment of ['s1.', 's1.abc.7.-x', 's1.abc.0.!', 's2.', 's2.pabc.q9-', 's9.later-format']) {
    const { policies, namespaceSelected, drift } = selected('a b', segment);
    assert.deepEqual([policies.length, namespaceSelected, drift], [2, false, true]);
  }
});

test('a thousand policies fit in a URL, in segments that a Service reference allows', () => {
  const listings = Array.from({ length: 1000 }, (_, index) => `policy${index}${index % 50 ? '' : `@t${index}`}`).join(
    ' ',
  );
  const fleet = fleetOf(listings);
  const scopes = scopesOf(fleet);
  assert.ok(scopes[1].length < 7500);
  for (const segment of scopes.join('/').split('/')) assert.match(segment, /^(?=.{1,253}$)[a-z0-9]+([-.][a-z0-9]+)*$/);
  const counts = scopes
    .slice(0, 3)
    .map((scope) => fleet.plan(CLUSTER, 'validate').select(request, scope).policies.length);
  assert.deepEqual(counts, [1, 980, 1]);
});

test("an entry's scope does not grow with the number of entries", () => {
  const longest = (count) =>
    Math.max(
      ...scopesOf(fleetOf(Array.from({ length: count }, (_, index) => `p=v${index}@t${index}`).join(' '))).map(
        ({ length }) => length,
      ),
    );
  assert.equal(longest(400), longest(40));
});

test('a change to what a policy reads is drift, since the reader role follows from it', () => {
  const reading = (...kinds) => fleetOf('a', 'validate', { reads: kinds.map((kind) => ({ apiVersion: 'v1', kind })) });
  const [applied] = scopesOf(reading('ConfigMap', 'Service'));
  const drifts = (fleet) => fleet.plan(CLUSTER, 'validate').select(request, applied).drift;
  assert.equal(drifts(reading('Service', 'ConfigMap')), false);
  assert.equal(drifts(reading('ConfigMap', 'Service', 'Secret')), true);
});
