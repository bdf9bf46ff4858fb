import assert from 'node:assert/strict';
import { test } from 'node:test';
import { tests } from '../../../../infra/languages/kyverno/tests/index.ts';
import { testBench } from '../../../../infra/offline/testing/bench.ts';
import { clusterPolicy, denyIf, resources } from '../../../support/kyverno.ts';
import { scratch } from '../../../support/scratch.ts';

const secret = (namespace, password) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'pull', namespace },
  data: { password },
});
const generate = {
  apiVersion: 'v1',
  kind: 'Secret',
  name: 'pull',
  namespace: '{{request.object.metadata.name}}',
  clone: { namespace: 'default', name: 'pull' },
};
const rules = [{ name: 'copy', match: { any: [{ resources: { kinds: ['Namespace'] } }] }, generate }];

test('a kyverno-test.yaml compares what a rule would generate', async () => {
  const expected = {
    policy: 'pull',
    rule: 'copy',
    resources: ['shop'],
    kind: 'Namespace',
    result: 'pass',
    cloneSourceResource: 'source.yaml',
  };
  const folder = scratch({
    'policy.yaml': { apiVersion: 'kyverno.io/v1', kind: 'ClusterPolicy', metadata: { name: 'pull' }, spec: { rules } },
    'trigger.yaml': { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } },
    'source.yaml': secret('default', 'YQ=='),
    'right.yaml': secret('shop', 'YQ=='),
    'wrong.yaml': secret('shop', 'Yg=='),
    'kyverno-test.yaml': {
      apiVersion: 'cli.kyverno.io/v1alpha1',
      kind: 'Test',
      policies: ['policy.yaml'],
      resources: ['trigger.yaml'],
      results: ['right.yaml', 'wrong.yaml'].map((generatedResource) => ({ ...expected, generatedResource })),
    },
  });
  const results = await tests.run(`${folder}/kyverno-test.yaml`, testBench(folder));
  assert.deepEqual(
    results.map(({ status, lines }) => [status, lines]),
    [
      ['passed', []],
      ['failed', ['/data/password should be "Yg=="']],
    ],
  );
});

const object = (kind, name, more = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, namespace: 'default', ...metadata },
  ...more,
});
const of = (kind) => ({ match: resources({ kinds: [kind] }) });

/** The status of each result, for one rule. `files` are beside the test. */
async function statusesOf(rule, objects, results, fields = {}, files = {}) {
  const folder = scratch({
    ...files,
    'p.yaml': clusterPolicy('p', rule),
    'objects.yaml': objects,
    'kyverno-test.yaml': {
      policies: ['p.yaml'],
      resources: ['objects.yaml'],
      ...fields,
      results: results.map((each) => ({ policy: 'p', rule: 'rule', ...each })),
    },
  });
  return (await tests.run(`${folder}/kyverno-test.yaml`, testBench(folder))).map(({ status }) => status);
}

test('a rule with neither data nor a clone makes an object that has only its name', async () => {
  const rule = {
    ...of('ConfigMap'),
    generate: { apiVersion: 'v1', kind: 'ServiceAccount', name: 'made', namespace: 'default' },
  };
  const results = [{ result: 'pass', generatedResources: ['made.yaml'] }];
  assert.deepEqual(
    await statusesOf(rule, [object('ConfigMap', 'a')], results, {}, { 'made.yaml': object('ServiceAccount', 'made') }),
    ['passed'],
  );
});

test('a result may name a target, and "fail" says that the patched object is another', async () => {
  const account = (name, seen = undefined) => object('ServiceAccount', name, {}, seen && { labels: { seen } });
  const mutate = {
    targets: [{ apiVersion: 'v1', kind: 'ServiceAccount', name: 't*' }],
    patchStrategicMerge: { metadata: { labels: { seen: 'yes' } } },
  };
  const files = {
    'targets.yaml': [account('t1'), account('t2'), account('other')],
    'right.yaml': [account('t1', 'yes'), account('t2', 'yes')],
    'wrong.yaml': account('t1', 'no'),
  };
  const results = [
    { resources: ['t1', 't2'], patchedResources: 'right.yaml', result: 'pass' },
    { resources: ['t1'], patchedResources: 'wrong.yaml', result: 'fail' },
    { resources: ['t1'], patchedResources: 'wrong.yaml', result: 'pass' },
    { resources: ['t1'], patchedResources: 'right.yaml', result: 'fail' },
    { resources: ['other'], result: 'pass' },
  ];
  assert.deepEqual(
    await statusesOf(
      { ...of('ConfigMap'), mutate },
      [object('ConfigMap', 'a')],
      results,
      { targetResources: ['targets.yaml'] },
      files,
    ),
    ['passed', 'passed', 'passed', 'failed', 'failed', 'failed'],
  );
});

test('a test may connect, name one object by the older key, and stand in for a read of a custom resource', async () => {
  const values = {
    globalValues: { 'request.operation': 'CONNECT', found: 0 },
    subresources: [
      { subresource: { name: 'pods/exec', kind: 'PodExecOptions' }, parentResource: { name: 'pods', kind: 'Pod' } },
    ],
  };
  const rule = {
    ...of('Pod/exec'),
    context: [{ name: 'found', apiCall: { urlPath: '/apis/acme.example/v1/budgets', jmesPath: 'length(items)' } }],
    validate: denyIf('{{ request.operation }} {{ request.object.command[0] }} {{ found }}', 'Equals', 'CONNECT sh 0'),
  };
  const objects = ['sh', 'ls'].map((name) => object('PodExecOptions', name, { command: [name] }));
  const results = [
    { resource: 'sh', result: 'fail' },
    { resource: 'ls', result: 'pass' },
  ];
  assert.deepEqual(await statusesOf(rule, objects, results, { values }), ['passed', 'passed']);
  await assert.rejects(statusesOf(rule, objects, [{ resourcs: ['sh'], result: 'fail' }]), /"resourcs"/);
});
