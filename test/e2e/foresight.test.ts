// What is admitted today must not turn into a surprise later: an object that is stuck, or a refusal that audit hid.

import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { clusterPolicy, NEEDS_TEAM } from '../support/kyverno.ts';
import { startLiveCluster } from '../support/live-cluster.ts';
import { applying, checks, nativePolicy, rule, workload } from '../support/native.ts';
import { pratiqueOk } from '../support/pratique.ts';
import { eventually } from '../support/processes.ts';
import { pod } from '../support/reviews.ts';
import { needsCluster } from '../support/tools.ts';

const on = (resource, more = {}) => ({
  matchConstraints: { resourceRules: [rule(resource, { apiGroups: [''], apiVersions: ['v1'], ...more })] },
});

describe('on a real API server', needsCluster(), () => {
  let live;
  before(async () => {
    live = await startLiveCluster();
  });
  after(() => live?.stop());

  test('no object can be made that is too large to remove, and an ordinary one of 1 MB works', async () => {
    const holding = (name, text, more = {}) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name, namespace: 'default', finalizers: ['example.com/hold'] },
      data: { text },
      ...more,
    });
    const older = holding('older', '<'.repeat(600_000));
    await live.make(older);
    const everything = on('configmaps', { operations: ['*'] });
    await live.use({}, { 'p.yaml': nativePolicy('any', { ...everything, validations: checks('true') }) });

    for (const text of [
      '<'.repeat(600_000),
      '"'.repeat(800_000),
      '\u0001'.repeat(450_000),
      '\u2028<'.repeat(225_000),
    ]) {
      const { status, body } = await live.create(holding('stuck', text, { immutable: true }));
      assert.equal(status, 403);
      assert.match(body.message, /\[pratique\/object-size\]/);
    }
    const ordinary = '{"name": "<b>web</b>", "port": 8080}\n'.repeat(28_000);
    for (const text of [ordinary, '<'.repeat(439_000)]) {
      const object = holding('fine', text, { immutable: true });
      await live.make(object);
      assert.equal((await live.patch(object, { metadata: { labels: { a: 'b' } } })).status, 200);
      assert.equal((await live.remove(object)).status, 200);
      assert.equal((await live.patch(object, { metadata: { finalizers: null } })).status, 200);
      await live.gone(object);
    }

    const loose = holding('loose', older.data.text, { metadata: { name: 'loose', namespace: 'default' } });
    await live.make(loose);
    assert.equal((await live.patch(loose, { metadata: { finalizers: ['example.com/hold'] } })).status >= 400, true);
    assert.equal((await live.remove(loose)).status, 200);
    await live.gone(loose);

    const small = await live.make(holding('small', ''));
    assert.equal((await live.patch(small, { data: older.data })).status, 403);
    // As on Lambda, the review does not arrive. The way out is to shrink the object.
    assert.match((await live.patch(older, { metadata: { labels: { a: 'b' } } })).text, /failed calling webhook/);
    assert.equal((await live.patch(older, { data: { text: '' } })).status, 200);
  });

  test("a message that says DELETE does not stop the namespace controller's work", async () => {
    await live.use(
      {},
      {
        'p.yaml': clusterPolicy('worded', {
          preconditions: {
            all: [{ key: '{{ request.oldObject.metadata.name || `""` }}', operator: 'Equals', value: 'kept' }],
          },
          validate: { message: 'Do not DELETE Pods', deny: {} },
        }),
      },
    );
    await live.make(pod('kept'));
    assert.match((await live.remove(pod('kept'))).text, /Do not DELETE Pods/);
    const headers = {
      'impersonate-user': 'system:serviceaccount:kube-system:namespace-controller',
      'impersonate-group': 'system:masters',
    };
    const { status, text } = await live.plane.api('DELETE', '/api/v1/namespaces/default/pods', undefined, { headers });
    assert.equal(status, 200, text);
    await live.gone(pod('kept'));
  });

  test('report calls a cluster at audit ready only when deny would admit the same writes', async () => {
    const policies = {
      'p.yaml': [
        ...nativePolicy('sidecar', {
          ...on('pods'),
          matchConditions: [{ name: 'meshed', expression: "object.metadata.name == 'meshed'" }],
          mutations: [
            applying(
              "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'proxy', image: 'proxy:latest'}]}}",
            ),
          ],
        }),
        ...nativePolicy('team', {
          ...on('pods'),
          mutations: [applying("Object{metadata: Object.metadata{labels: {'team': 'a'}}}")],
        }),
        ...nativePolicy('tags', {
          ...on('pods'),
          validations: checks("object.spec.containers.all(c, !c.image.endsWith(':latest'))"),
        }),
        clusterPolicy('teams', NEEDS_TEAM),
      ],
    };
    const at = (enforcement) => live.use({ clusters: [{ name: 'test', enforcement }] }, policies);
    const statusOf = async (object) => (await live.create(object, { dryRun: true })).status;
    const readinessAfter = async (object) => {
      const count = () => live.served.log().filter(({ phase }) => phase === 'validate').length;
      const before = count();
      const { status, body } = await live.create(object, { dryRun: true });
      assert.deepEqual([status, body.metadata.labels?.team], [201, undefined]);
      await eventually(() => assert.ok(count() > before));
      const report = await pratiqueOk(['report', '-o', 'json'], { input: live.served.process.stdout });
      const [{ readiness, blockers }] = JSON.parse(report).clusters;
      return [readiness, ...blockers];
    };
    const deployment = workload('Deployment', pod().spec);

    await at('audit');
    assert.deepEqual(await readinessAfter(pod('plain')), ['ready']);
    assert.deepEqual(await readinessAfter(deployment), ['ready']);
    assert.deepEqual(await readinessAfter(pod('meshed')), ['not ready', 'tags']);
    await at('deny');
    assert.deepEqual(
      [await statusOf(pod('plain')), await statusOf(deployment), await statusOf(pod('meshed'))],
      [201, 201, 422],
    );
  });
});
