// ClusterPolicies on a real API server with its controllers, from their import to their verdicts.

import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { startControlPlane } from '../support/control-plane.ts';
import { clusterPolicy, denyIf, NEEDS_TEAM, resources, ruleException } from '../support/kyverno.ts';
import { workload } from '../support/native.ts';
import { pratiqueOk, projectFolder, startServe } from '../support/pratique.ts';
import { eventually } from '../support/processes.ts';
import { pod } from '../support/reviews.ts';
import { needsCluster } from '../support/tools.ts';
import { create, warningsIn } from './twins.ts';

const running = (image) => ({ containers: [{ name: 'app', image, imagePullPolicy: 'IfNotPresent' }] });
const namespace = (name, labels = {}) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
const MERGE = { headers: { 'content-type': 'application/merge-patch+json' } };

function definition(kind, plural, scope, version) {
  const versions = [
    {
      name: version,
      served: true,
      storage: true,
      schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
    },
  ];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.kyverno.io` },
    spec: { group: 'kyverno.io', scope, names: { kind, plural }, versions },
  };
}

const DOCUMENTS = [
  {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'banned', namespace: 'default' },
    data: { images: '["evil:1"]' },
  },
  clusterPolicy('tags', {
    validate: { message: 'Pin the image', pattern: { spec: { containers: [{ image: '!*:latest' }] } } },
  }),
  clusterPolicy('banned', {
    context: [{ name: 'banned', configMap: { name: 'banned', namespace: 'default' } }],
    validate: {
      message: 'That image is banned',
      ...denyIf('{{ request.object.spec.containers[].image }}', 'AnyIn', '{{ banned.data.images }}'),
    },
  }),
  clusterPolicy(
    'team',
    { ...NEEDS_TEAM, exclude: resources({ namespaceSelector: { matchLabels: { env: 'lab' } } }) },
    {
      validationFailureAction: 'Audit',
      emitWarning: true,
      validationFailureActionOverrides: [{ action: 'Enforce', namespaceSelector: { matchLabels: { env: 'prod' } } }],
    },
  ),
  clusterPolicy('pull', {
    mutate: { patchStrategicMerge: { spec: { containers: [{ '(name)': '*', imagePullPolicy: 'Always' }] } } },
  }),
  ruleException('lab', 'tags', ['*'], { match: resources({ namespaces: ['lab'] }) }, { namespace: 'default' }),
];

describe('ClusterPolicies on a real API server', needsCluster(), () => {
  let plane, served, table;
  const trial = (object) => create(plane, object, '?dryRun=All');
  const podIn = (name, image = 'web:1') => pod('web', { metadata: { namespace: name }, spec: running(image) });

  before(async () => {
    plane = await startControlPlane({ controllers: true });
    await plane.apply([
      definition('ClusterPolicy', 'clusterpolicies', 'Cluster', 'v1'),
      definition('PolicyException', 'policyexceptions', 'Namespaced', 'v2'),
      ...['prod', 'lab', 'old'].map((name) => namespace(name, { env: name })),
      workload('Job', running('web:1'), { name: 'older' }),
    ]);
    await eventually(() => plane.apply(DOCUMENTS));
    await eventually(() =>
      plane.apply(
        ['web:latest', 'evil:1'].map((image, i) =>
          pod(`old-${i}`, { metadata: { namespace: 'old' }, spec: running(image) }),
        ),
      ),
    );
    const folder = projectFolder();
    table = await pratiqueOk([
      'import',
      '--project',
      folder,
      '--kubeconfig',
      plane.kubeconfig,
      '--exceptions-from',
      'default',
    ]);
    served = await startServe(folder);
    await plane.apply(await served.manifests('test'));
    await eventually(async () => {
      assert.match((await trial(podIn('default', 'web:latest'))).text, /Pin the image/);
      assert.equal((await trial(podIn('lab'))).body.spec?.containers[0].imagePullPolicy, 'Always');
    });
  });
  after(() => Promise.all([served?.stop(), plane?.stop()]));

  test('they are imported from the cluster, and run as they are', () =>
    assert.deepEqual(
      [table.match(/runs as it is/g).length, table.match(/banned +runs on a copy/g).length],
      [4, 1],
      table,
    ));

  test('they refuse and warn by the labels of the namespace, with no state', async () => {
    const warned = await trial(podIn('default'));
    assert.equal(warned.status, 201);
    assert.deepEqual(warningsIn(warned), [
      '[team] validation error: A team is needed. rule rule failed at path /metadata/labels/',
    ]);
    assert.match((await trial(podIn('prod'))).body.message, /denied the request: \[team\]/);
    const spared = await trial(podIn('lab', 'web:latest'));
    assert.deepEqual([spared.status, warningsIn(spared)], [201, []]);
    assert.match(
      (await trial(workload('Deployment', running('evil:1')))).body.message,
      /That image is banned \(rule autogen-rule\)/,
    );
  });

  test('a mutated Deployment gets one ReplicaSet, and its Pod', async () => {
    await plane.apply([workload('Deployment', running('web:1'), { namespace: 'lab' })]);
    await eventually(async () => {
      const { items } = (await plane.api('GET', '/api/v1/namespaces/lab/pods')).body;
      assert.deepEqual(
        items.map(({ spec }) => spec.containers[0].imagePullPolicy),
        ['Always'],
      );
    });
    assert.equal((await plane.api('GET', '/apis/apps/v1/namespaces/lab/replicasets')).body.items.length, 1);
  });

  test('a mutated Job can be applied twice, and one older than the policy can be updated', async () => {
    const job = workload('Job', running('web:1'), { name: 'twice' });
    await plane.apply([job]);
    await plane.apply([job]);
    for (const [name, pulls] of [
      ['twice', 'Always'],
      ['older', 'IfNotPresent'],
    ]) {
      const { status, body, text } = await plane.api(
        'PATCH',
        `/apis/batch/v1/namespaces/default/jobs/${name}`,
        { spec: { suspend: true } },
        MERGE,
      );
      assert.equal(status, 200, text);
      assert.equal(body.spec.template.spec.containers[0].imagePullPolicy, pulls);
    }
  });

  test('an old violating Pod can be labelled, and its namespace deleted', async () => {
    const labelled = await plane.api(
      'PATCH',
      '/api/v1/namespaces/old/pods/old-0',
      { metadata: { labels: { a: 'b' } } },
      MERGE,
    );
    assert.equal(labelled.status, 200, labelled.text);
    assert.equal((await plane.api('DELETE', '/api/v1/namespaces/old')).status, 200);
    await eventually(async () => assert.equal((await plane.api('GET', '/api/v1/namespaces/old')).status, 404), 120);
  });
});
