import assert from 'node:assert/strict';
import { test } from 'node:test';
import { carry } from '../../../../infra/deploy/builds/carry.ts';
import { deploy, MAX_KEPT_BUILDS, rollBack } from '../../../../infra/deploy/builds/deployment.ts';
import {
  accessOf,
  filesOf,
  packDeployment,
  routingOf,
  unpackDeployment,
} from '../../../../infra/deploy/builds/files.ts';
import { waitingNotes } from '../../../../infra/deploy/builds/notes.ts';
import { demandsOf, layoutOf } from '../../../../infra/deploy/manifests/layout.ts';
import { defineMutation, defineValidation } from '../../../../lib/index.ts';
import { buildOf, endpointOf, fleetOf, webhooksOf } from '../../../support/plans.ts';
import { pod, reviewOf } from '../../../support/reviews.ts';

const PODS = { apiGroups: [''], apiVersions: ['v1'], resources: ['pods'] };
const validating = (match: any = PODS, settings = {}, more = {}) => ({
  policy: defineValidation({ name: 'v', match, validate: () => [{ message: 'no' }], ...more }),
  settings,
});
const mutating = (match: any = PODS, more = {}) => ({
  policy: defineMutation({ name: 'm', match, mutate() {}, ...more }),
  settings: {},
});
const withRule = (configured, more) => ({
  ...configured,
  policy: { ...configured.policy, match: { ...configured.policy.match, ...more } },
});
const tiered = (id, tier = id, more = {}) =>
  fleetOf(id, [validating(PODS, { namespaceSelector: { matchLabels: { tier } } })], more);
const deployAll = (fleets, facts = {}) =>
  fleets.reduce((before, fleet) => deploy(before, buildOf(fleet), facts), undefined);
const digestOf = (fleet) => layoutOf(fleet, fleet.cluster('test')).digest;
const keptIn = ({ kept }) => kept.map(([id]) => id);

const scalers = (...apiVersions) => ({
  apiGroups: ['autoscaling'],
  apiVersions,
  resources: ['horizontalpodautoscalers'],
});
const EVERYTHING = { apiGroups: ['*'], resources: ['*'] };
const ACCOUNTS = { apiGroups: [''], resources: ['serviceaccounts'] };
const status = (metadataOnly) =>
  withRule(validating(), { rules: [{ ...PODS, resources: ['pods/status'], operations: ['UPDATE'], metadataOnly }] });
const READS = { reads: [{ apiVersion: 'v1', kind: 'Service' }] };
const forDeployment = {
  exceptions: [{ name: 'e', policy: 'v', workloads: [{ kind: 'Deployment', name: 'a' }], expires: '2999-01-01' }],
};

for (const [title, before, after, obstacle] of [
  ['a narrower match', [[validating(EVERYTHING)]], [[validating()]]],
  ['a wider match', [[validating()]], [[validating(EVERYTHING)]], /sends all the requests of "v"/],
  [
    'a version that would come unconverted',
    [[validating(scalers('v1', 'v2'))]],
    [[validating(scalers('v2'))]],
    /sends all/,
  ],
  ['two versions, as before', [[validating(scalers('v1', 'v2')), validating()]], [[validating(scalers('v1', 'v2'))]]],
  ['v1 of a kind that has no other', [[validating({ resources: ['pods'], apiGroups: [''] })]], [[validating()]]],
  ['other versions, after Exact', [[withRule(validating(), { matchPolicy: 'Exact' })]], [[validating()]], /sends all/],
  ['every write to status', [[status(true)]], [[status(false)]], /sends all/],
  ['fewer writes to status', [[status(false)]], [[status(true)]]],
  ['the default ServiceAccount', [[mutating(EVERYTHING)]], [[mutating(ACCOUNTS)]], /sends all/],
  [
    'a mutation that must not run twice',
    [[mutating(PODS, { reinvocation: 'IfNeeded' })]],
    [[mutating(PODS, { reinvocation: 'Never' })]],
    /sends all/,
  ],
  [
    'Secrets',
    [[validating(EVERYTHING)]],
    [[validating(EVERYTHING)], { cluster: { sendSecrets: true } }],
    /does not send secrets/,
  ],
  [
    'a namespace that was excluded',
    [[validating()], { cluster: { excludeNamespaces: ['a'] } }],
    [[validating()]],
    /namespace a/,
  ],
  [
    'a read of live state',
    [[validating(PODS, {}, READS)]],
    [[validating(PODS, {}, READS)], { cluster: { hasLiveState: true } }],
    /may not get services/,
  ],
  ['the cluster at audit', [[validating()]], [[validating()], { cluster: { enforcement: 'audit' } }]],
  ['an exception for a Deployment', [[validating()]], [[validating()], forDeployment]],
  ['the end of that exception', [[validating()], forDeployment], [[validating()]]],
] as any) {
  test(`a layout ${obstacle ? 'cannot' : 'can'} carry ${title}`, () => {
    const [old, now] = [before, after].map(([policies, more]) => fleetOf('b', policies, more));
    const carriage = carry(layoutOf(old, old.cluster('test')).layout, demandsOf(now, now.cluster('test')));
    assert.match(carriage.obstacle ?? '', obstacle ?? /^$/);
  });
}

test('a namespace that is newly excluded is spared with the deploy alone', async () => {
  const fleets = [
    fleetOf('old', [validating()]),
    fleetOf('new', [validating()], { cluster: { excludeNamespaces: ['a'] } }),
  ];
  const call = endpointOf(deployAll(fleets), fleets);
  const [{ scope }] = webhooksOf(fleets[0], 'validate');
  const isDenied = async (namespace) =>
    (await call('validate', scope, reviewOf(pod('web', { metadata: { namespace } })))).summary.denied;
  assert.deepEqual([await isDenied('a'), await isDenied('b')], [false, true]);
});

test('the deploy says which clusters wait, and why', () => {
  const first = deployAll([tiered('one')]);
  const second = deploy(first, buildOf(tiered('two')));
  assert.deepEqual(waitingNotes(first, second), [
    'test must wait for an apply, since no webhook entry has the namespace selector of "v". Until then build one judges it, whole.',
  ]);
  assert.match(
    String(waitingNotes(second, deploy(second, buildOf(tiered('three', 'two'))))),
    /unless it has not been applied since build one/,
  );
  assert.deepEqual(waitingNotes(first, deploy(first, buildOf(tiered('same', 'one')))), []);
});

test('the same build again changes nothing, so that its deploy is skipped', () => {
  const before = unpackDeployment(packDeployment(deployAll([tiered('one'), tiered('two')])), 'a file');
  const facts = { applied: { test: [digestOf(tiered('two'))] }, watch: { since: 1, until: 2 } };
  for (const given of [{}, facts]) assert.equal(deploy(before, buildOf(tiered('two')), given), before);
});

test('builds are kept up to the limit, and the deploy says when one goes', () => {
  const fleets = Array.from({ length: MAX_KEPT_BUILDS + 2 }, (_, index) => tiered(`b${index}`));
  const full = deployAll(fleets.slice(0, -1));
  const past = deploy(full, buildOf(fleets.at(-1)));
  assert.deepEqual([keptIn(full).at(-1), keptIn(past).at(-1), past.kept.length], ['b0', 'b1', MAX_KEPT_BUILDS]);
  assert.match(String(waitingNotes(full, past)), /must not hold its oldest layout/);
  assert.equal(Object.keys(past.layouts).length, MAX_KEPT_BUILDS + 1);
});

test('a rollout that has seen the cluster keeps only the layout that it holds, and that of the last deploy', () => {
  const fleets = ['a', 'b', 'c', 'd'].map((id) => tiered(id));
  const facts = { applied: { test: [digestOf(fleets[1])] }, watch: { since: 1, until: 2 } };
  const after = deploy(deployAll(fleets), buildOf(tiered('e')), facts);
  assert.deepEqual([keptIn(after), after.clusters.test.baseline], [['d', 'b'], 'b']);
  assert.deepEqual(Object.keys(filesOf(after, 'mutate')), [
    'mutate.mjs',
    'kept/d/mutate.mjs',
    'kept/b/mutate.mjs',
    'kept/b/validate.mjs',
  ]);
  assert.deepEqual(Object.keys(filesOf(after, 'authorize')), ['authorize.mjs', 'kept/b/authorize.mjs']);
});

test('a failed try is never the baseline, whether it is resumed or was rolled back', () => {
  const [good, bad] = ['good', 'bad'].map((id) => tiered(id, 'same'));
  const rollout = (since) => ({ applied: { test: [digestOf(good)] }, watch: { since, until: since + 1 } });
  const first = deployAll([good]);
  const tried = deploy(first, buildOf(bad), rollout(1));
  const baselines = [
    tried,
    deploy(tried, buildOf(bad), rollout(1)),
    deploy(rollBack(tried, first), buildOf(bad), rollout(5)),
  ];
  assert.deepEqual(
    baselines.map(({ clusters }) => clusters.test.baseline),
    ['good', 'good', 'good'],
  );
});

test('a rollback keeps the newest credentials, and the build of a cluster that was added since', () => {
  const cluster = (name, url) => ({ name, enforcement: 'deny', credentials: [{ url }] });
  const first = deployAll([
    fleetOf('old', [validating()], { clusters: [cluster('test', 'retired'), cluster('gone', 'g')] }),
  ]);
  const later = buildOf(
    fleetOf('new', [validating()], { clusters: [cluster('test', 'fresh'), cluster('added', 'a')] }),
  );
  later.functions = { ...later.functions, validate: { code: '', iamStatements: ['secret'], callsPrivateHosts: true } };
  const back = rollBack(deploy(first, later), first);
  const { credentials, clusters, groups } = routingOf(back, 'validate');
  assert.deepEqual(credentials, { test: [{ url: 'fresh' }], added: [{ url: 'a' }] });
  assert.deepEqual(
    ['test', 'added'].map((name) => groups[clusters[name]].layouts[0].build),
    ['old', 'new'],
  );
  assert.deepEqual(accessOf(back, 'validate'), { iamStatements: ['secret'], callsPrivateHosts: true });
});

test('a record that is damaged, or from a later release, is named as such', () => {
  assert.throws(() => unpackDeployment(Buffer.from('x'), 'here'), /in here is damaged/);
  assert.throws(() => unpackDeployment(packDeployment({ apiVersion: 'pratique/v2' } as any), 'here'), /later release/);
});
