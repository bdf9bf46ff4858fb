// Between a deploy and its apply: what both plans refuse is refused, and what both allow is allowed.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { listingsOf } from '../../infra/deploy/edits/layout.ts';
import { unsafeEdits } from '../../infra/deploy/edits/unsafe-edits.ts';
import { webhookConfigurations } from '../../infra/deploy/manifests/webhooks.ts';
import { SnapshotState } from '../../lib/cluster/snapshot.ts';
import { Fleet } from '../../lib/fleet/fleet.ts';
import { defineValidation, matchesSelector } from '../../lib/index.ts';
import { CLUSTER, decide } from '../support/plans.ts';
import { pod, reviewOf } from '../support/reviews.ts';
import { fuzzSettings } from './settings.ts';

/** Each refuses a Pod whose label of that name is above the limit in its params. */
const POLICIES = Object.fromEntries(
  ['a', 'b'].map((name) => [
    name,
    defineValidation<any, any>({
      name,
      match: { apiGroups: [''], resources: ['pods'] },
      validate: ({ object }, { params }) =>
        object.metadata.labels[name] > params.limit ? [{ message: 'too high' }] : [],
    }),
  ]),
);

const requirement = (key, operator, ...values) => ({ key, operator, ...(values.length > 0 && { values }) });
const SELECTORS = [
  [],
  [requirement('tier', 'In', 'x')],
  [requirement('tier', 'In', 'y')],
  [requirement('tier', 'In', 'x', 'y')],
  [requirement('tier', 'NotIn', 'x')],
  [requirement('tier', 'DoesNotExist')],
  [requirement('team', 'Exists')],
  [requirement('team', 'Exists'), requirement('tier', 'In', 'x')],
  [requirement('kubernetes.io/metadata.name', 'In', 'n1', 'n2')],
];
const NAMESPACES = [{}, { tier: 'x' }, { tier: 'y' }, { tier: 'z' }]
  .flatMap((labels) => [labels, { ...labels, team: 't' }])
  .map((labels, index) => ({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: `n${index}`, labels: { ...labels, 'kubernetes.io/metadata.name': `n${index}` } },
  }));
const HEIGHTS = [0, 1, 2, 3].flatMap((a) => [0, 1, 3].map((b) => ({ a, b })));

const parts = {
  name: fc.constantFrom('a', 'a', 'b'),
  limit: fc.nat(2),
  selector: fc.oneof(fc.constant([]), fc.constantFrom(...SELECTORS), fc.constantFrom(...SELECTORS)),
  enforcement: fc.constantFrom('deny', 'deny', 'deny', 'warn', 'audit'),
};
const listing = fc.record(parts);

const EDITS = {
  add: (entries, at, other) => entries.toSpliced(at, 0, other),
  remove: (entries, at) => entries.toSpliced(at, 1),
  reorder: (entries, at) => [...entries.slice(at + 1), ...entries.slice(0, at + 1)],
  split: (entries, at, { limit, enforcement }) =>
    entries.toSpliced(
      at,
      1,
      { ...entries[at], selector: SELECTORS[1], limit, enforcement },
      { ...entries[at], selector: SELECTORS[4] },
    ),
  merge: (entries, at, { selector }) => [
    ...entries.filter(({ name }) => name !== entries[at].name),
    { ...entries[at], selector },
  ],
  ...Object.fromEntries(
    ['selector', 'limit', 'enforcement'].map((key) => [
      key,
      (entries, at, other) => entries.with(at, { ...entries[at], [key]: other[key] }),
    ]),
  ),
};

const pair = fc
  .tuple(
    fc.array(listing, { minLength: 1, maxLength: 4 }),
    fc.array(fc.tuple(fc.constantFrom(...Object.keys(EDITS)), fc.nat(), listing), { minLength: 1, maxLength: 3 }),
  )
  .map(([before, edits]) => ({
    before,
    after: edits.reduce(
      (entries, [edit, at, other]) => (entries.length > 0 ? EDITS[edit](entries, at % entries.length, other) : [other]),
      before,
    ),
  }));

function fleetOf(entries, hasLiveState = false) {
  const configured = entries.map(({ name, limit, selector, enforcement }) => ({
    policy: POLICIES[name],
    settings: { params: { limit }, namespaceSelector: { matchExpressions: selector }, enforcement },
  }));
  const states = new Map([['test', () => new SnapshotState(NAMESPACES)]]);
  return new Fleet({
    buildId: '',
    clusters: [{ ...CLUSTER, hasLiveState }],
    policies: configured,
    exceptions: [],
    states,
  });
}

/** The plan's own verdict, worked out apart from the engine. */
const allows = (entries, labels, heights) =>
  !entries.some(
    ({ name, limit, selector, enforcement }) =>
      enforcement === 'deny' && heights[name] > limit && matchesSelector({ matchExpressions: selector }, labels),
  );

/** Calls the deployed plan through the entries that were generated for the applied one, as an API server would. */
async function holdRule({ before, after }, hasLiveState) {
  const [applied, deployed] = [fleetOf(before, hasLiveState), fleetOf(after, hasLiveState)];
  const [, { webhooks }]: any = webhookConfigurations(
    applied,
    applied.cluster('test'),
    { baseUrl: 'https://e' },
    undefined,
  );
  for (const { metadata } of NAMESPACES) {
    for (const heights of HEIGHTS) {
      const wanted = allows(before, metadata.labels, heights);
      if (wanted !== allows(after, metadata.labels, heights)) continue;
      const { request } = reviewOf(pod('web', { metadata: { namespace: metadata.name, labels: heights } }));
      let allowed = true;
      for (const { clientConfig, namespaceSelector } of webhooks) {
        if (!matchesSelector(namespaceSelector, metadata.labels)) continue;
        const scope = clientConfig.url.replace('https://e/validate/test/', '');
        allowed &&= (await decide(deployed, 'validate', request, { scope })).allowed;
      }
      assert.equal(allowed, wanted, JSON.stringify({ labels: metadata.labels, heights }));
    }
  }
}

test('the rule holds for every edit that the deploy does not warn of, and most edits are such', async () => {
  const counts = { safe: 0, unsafe: 0 };
  await fc.assert(
    fc.asyncProperty(pair, async (edit) => {
      const [before, after] = [edit.before, edit.after].map((entries) => ({
        listings: listingsOf(fleetOf(entries), CLUSTER),
      }));
      const isSafe = unsafeEdits(before, after).length === 0;
      counts[isSafe ? 'safe' : 'unsafe']++;
      if (isSafe) await holdRule(edit, false);
    }),
    fuzzSettings(600),
  );
  assert.ok(counts.safe > 4 * counts.unsafe && counts.unsafe > 0, JSON.stringify(counts));
});

test('with live state, the rule holds for every edit', () =>
  fc.assert(
    fc.asyncProperty(pair, (edit) => holdRule(edit, true)),
    fuzzSettings(200),
  ));

test('the two steps that the deploy names are each safe', () => {
  const layoutOf = (...entries) => ({
    listings: listingsOf(
      fleetOf(entries.map(([limit, selector]) => ({ name: 'a', limit, selector, enforcement: 'deny' }))),
      CLUSTER,
    ),
  });
  const [first, middle, last] = [layoutOf([2, []]), layoutOf([2, SELECTORS[1]]), layoutOf([1, SELECTORS[1]])];
  assert.deepEqual(
    unsafeEdits(first, last).map(({ isGrave }) => isGrave),
    [true],
  );
  assert.deepEqual([...unsafeEdits(first, middle), ...unsafeEdits(middle, last)], []);
});
