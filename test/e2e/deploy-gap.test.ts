// Between a deploy and its apply, on a real API server. test/fuzz/deploy-gap.test.ts holds the promise in general.

import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { startLiveCluster } from '../support/live-cluster.ts';
import { pratique } from '../support/pratique.ts';
import { eventually } from '../support/processes.ts';
import { pod } from '../support/reviews.ts';
import { mutation, validation } from '../support/sample-policies.ts';
import { writeFiles } from '../support/scratch.ts';
import { needsCluster } from '../support/tools.ts';

const level = (name, more = {}) => ({ name: 'pod-security', params: { level: name }, ...more });
const tier = (operator, ...values) => ({
  namespaceSelector: { matchExpressions: [{ key: 'tier', operator, values }] },
});
const running = (namespace, container = {}, labels = {}) =>
  pod('web', {
    metadata: { namespace, labels },
    spec: { containers: [{ name: 'app', image: 'nginx:1.29', ...container }] },
  });
const privileged = (namespace) => running(namespace, { securityContext: { privileged: true } });

describe('between a deploy and its apply', needsCluster(), () => {
  let live;
  const statusOf = async (object) => (await live.create(object, { dryRun: true })).status;
  const lastLine = () => live.served.log().findLast(({ phase }) => phase === 'validate');
  const onCluster = (command) =>
    pratique([command, '--project', live.folder, '--kubeconfig', live.plane.kubeconfig, '--cluster', 'test']);
  const doctor = () => onCluster('doctor');

  before(async () => {
    live = await startLiveCluster({ users: { tenant: [] } });
    await live.namespace('apps', { tier: 'apps' });
    await live.namespace('legacy', { tier: 'legacy' });
  });
  after(() => live?.stop());

  const limit = (most) =>
    validation(
      'limit',
      `*validate({ object }) { if (object.metadata.labels?.height > ${most}) yield { message: 'is too high' }; }`,
    );
  const high = (namespace, height) => running(namespace, {}, { height });
  const statuses = (...objects) => Promise.all(objects.map(statusOf));

  test('an edit of code together with its selector waits for the apply, even three deploys later', async () => {
    await live.use({ policies: [{ name: 'limit' }] }, { 'limit.ts': limit(5) });
    const asked = () => statuses(high('legacy', '3'), high('legacy', '7'), high('apps', '3'));
    assert.deepEqual(await asked(), [201, 403, 201]);
    const { build } = lastLine();

    for (const names of [['apps'], ['apps', 'a'], ['apps', 'b']])
      await live.deploy({ policies: [{ name: 'limit', ...tier('In', ...names) }] }, { 'limit.ts': limit(1) });
    assert.match(live.served.process.stderr, /test must wait for an apply, since no webhook entry has the namespace/);
    assert.deepEqual(await asked(), [201, 403, 201]);
    await eventually(() => assert.deepEqual([lastLine().build, lastLine().drift], [build, true]));
    await live.apply();
    assert.deepEqual(await asked(), [201, 201, 403]);
  });

  test("a mutation's selector changes together with the validation that needs its result", async () => {
    const files = (value) => ({
      'mark.ts': mutation('mark', `mutate({ object }) { object.metadata.labels = { mark: '${value}' }; }`),
      'marked.ts': validation(
        'marked',
        `*validate({ object }) { if (object.metadata.labels?.mark !== '${value}') yield { message: 'no mark' }; }`,
      ),
    });
    const markOf = async () => (await live.create(running('legacy'), { dryRun: true })).body.metadata.labels?.mark;
    const objects = await live.use(
      {
        policies: [
          { name: 'mark', ...tier('In', 'legacy') },
          { name: 'marked', ...tier('In', 'legacy') },
        ],
      },
      files('old'),
    );
    await live.deploy(
      {
        policies: [
          { name: 'mark', ...tier('NotIn', 'apps') },
          { name: 'marked', ...tier('In', 'legacy') },
        ],
      },
      files('new'),
    );
    assert.equal(await markOf(), 'old');
    await live.apply();
    assert.equal(await markOf(), 'new');
    // Going back is an apply of the earlier objects.
    await live.plane.apply(objects);
    await eventually(async () => assert.equal(await markOf(), 'old'));
  });

  describe('with live state', () => {
    const reading = (...kinds) => ({
      'reader.ts': validation(
        'reader',
        `async *validate({ object }, { state }) {
          for (const kind of ${JSON.stringify(kinds)}) await state.list({ apiVersion: 'v1', kind, fresh: true });
          if (object.metadata.labels?.bad) yield { message: 'is bad' };
        }`,
        { more: `reads: ${JSON.stringify(kinds.map((kind) => ({ apiVersion: 'v1', kind })))},` },
      ),
    });
    const sections = (...policies) => {
      const state = { server: live.plane.url, caFile: live.plane.caFile, token: { file: 'reader-token' } };
      return { clusters: [{ name: 'test', enforcement: 'deny', state }], policies };
    };
    const makeToken = async () => {
      const { stdout: token } = await live.plane.kubectl(['create', 'token', 'pratique-reader', '-n', 'kube-system']);
      writeFiles(live.folder, { 'reader-token': token });
    };
    const asked = () => statuses(running('default'), running('default', {}, { bad: 'yes' }));
    const RBAC = 'rbac.authorization.k8s.io';
    const owned = {
      name: 'required-labels',
      params: { labels: ['owner'] },
      match: { apiGroups: [RBAC], resources: ['clusterroles', 'clusterrolebindings'] },
    };
    const role = (name) => ({ apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name } });

    test('a read of a new kind waits for the role that allows it, and lets nothing pass meanwhile', async () => {
      await live.use(sections(), reading('ConfigMap'));
      await makeToken();
      await live.deploy(sections(), reading('ConfigMap', 'Service'));
      assert.match(live.served.process.stderr, /its reader may not get services/);
      assert.deepEqual(await asked(), [201, 403]);

      // A right that was applied and then taken away is no way past the policy.
      await live.plane.kubectl(['delete', 'clusterrolebinding', 'pratique-reader']);
      await eventually(async () => assert.equal(await statusOf(running('default')), 403));
    });

    test('a policy on roles blocks neither our own nor its own removal, and our names help no tenant', async () => {
      // As an earlier release left it, with no exemption for our own objects.
      const objects = await live.use(sections(owned), reading('ConfigMap'));
      const { webhooks, ...configuration } = objects.at(-1);
      for (const each of webhooks)
        each.matchConditions = each.matchConditions.filter(({ name }) => name !== 'exclude-own-objects');
      await live.plane.apply([{ ...configuration, webhooks }]);
      await eventually(async () => assert.equal(await statusOf(role('pratique-writer')), 403));

      await live.deploy(sections(owned), reading('ConfigMap', 'Service'));
      assert.match((await onCluster('apply')).output, /test: applied, and the probe passed/);
      const writes = async () =>
        (await live.plane.api('GET', '/metrics')).text
          .match(/^apiserver_request_total.*verb="PUT".*$/gm)
          .filter((line) => /role|webhook/.test(line));
      const before = await writes();
      assert.match((await onCluster('apply')).output, /test: unchanged/);
      assert.deepEqual(await writes(), before);

      const rules = [{ apiGroups: [RBAC], resources: ['clusterroles'], verbs: ['create'] }];
      const metadata = { name: 'tenant', labels: { owner: 'a' } };
      await live.make({ ...role('tenant'), metadata, rules });
      const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name: 'tenant' };
      await live.make({
        ...role(''),
        kind: 'ClusterRoleBinding',
        metadata,
        roleRef,
        subjects: [{ kind: 'User', name: 'tenant' }],
      });
      await eventually(async () =>
        assert.match(
          (await live.create(role('pratique-writer'), { dryRun: true, user: 'tenant' })).text,
          /required-labels/,
        ),
      );
      assert.deepEqual(await statuses(role('pratique-writer'), role('pratique-other')), [201, 403]);
    });

    test('apply brings back a reader that was deleted, and leaves it there for its new token', async () => {
      const checking = sections({ name: 'namespace-exists' });
      await live.use(checking);
      const account = {
        apiVersion: 'v1',
        kind: 'ServiceAccount',
        metadata: { name: 'pratique-reader', namespace: 'kube-system' },
      };
      await live.remove(account);
      await live.deploy(checking, {}, { 'reader-token': 'of the one that is gone' });
      assert.match(
        (await onCluster('apply')).stdout,
        /created serviceaccount\/pratique-reader[\s\S]*needs a new token/,
      );
      await makeToken();
      assert.match((await onCluster('apply')).stdout, /test: unchanged, and the probe passed/);
    });
  });

  test('an edit of params, and the removal of a policy, are in force with the deploy alone', async () => {
    await live.use(
      { policies: [level('baseline'), { name: 'limit', ...tier('In', 'apps') }] },
      { 'limit.ts': limit(1) },
    );
    await live.deploy(
      { policies: [level('restricted'), { name: 'limit', ...tier('In', 'apps') }] },
      { 'limit.ts': limit(1) },
    );
    assert.equal(await statusOf(running('default')), 403);
    assert.match((await doctor()).stdout, /ok +configuration/);
    await live.deploy({ policies: [level('baseline')] });
    assert.deepEqual(await statuses(high('apps', '3'), privileged('apps')), [201, 403]);
  });

  test('three hundred selectors go through kubectl apply, and each is in force', async () => {
    const tiers = [...Array.from({ length: 299 }, (_, index) => `t${index}`), 'legacy'];
    const objects = await live.use({ policies: tiers.map((name) => level('baseline', tier('In', name))) });
    assert.ok(objects.length > 3);
    assert.deepEqual([await statusOf(privileged('legacy')), await statusOf(privileged('apps'))], [403, 201]);
    assert.match((await doctor()).stdout, /ok +configuration/);
    // kubectl removes no object, so doctor must notice the parts that are left.
    await live.use({ policies: [level('baseline')] });
    assert.match((await doctor()).stdout, /fail +configuration .* is no longer wanted/);
    assert.match((await onCluster('apply')).stdout, /test: applied, and the probe passed\n +removed \w+\/pratique-0/);
    assert.match((await onCluster('status')).stdout, /test +deny +current +up/);
  });
});
