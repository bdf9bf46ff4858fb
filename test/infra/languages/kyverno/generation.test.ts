import assert from 'node:assert/strict';
import { test } from 'node:test';
import { tests } from '../../../../infra/languages/kyverno/tests/index.ts';
import { testBench } from '../../../../infra/offline/testing/bench.ts';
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
