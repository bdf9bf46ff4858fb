// What another engine's test names is in force only where it is clearly meant for clusters.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadProject } from '../../../infra/project/load.ts';
import { loadHandlers } from '../../support/handlers.ts';
import { clusterPolicy, PODS, ruleException } from '../../support/kyverno.ts';
import { projectFolder } from '../../support/pratique.ts';
import { pod, reviewOf } from '../../support/reviews.ts';

const POLICY = clusterPolicy('no-host-pid', { validate: { pattern: { spec: { '=(hostPID)': false } } } });
const EXCEPTION = ruleException('spared', 'no-host-pid', ['*'], { match: PODS });
const BAD = pod('bad', { spec: { hostPID: true } });

const kyvernoTest = (policy, exception, more = {}) => ({
  apiVersion: 'cli.kyverno.io/v1alpha1',
  kind: 'Test',
  policies: [policy],
  exceptions: [exception],
  resources: ['pod.yaml'],
  results: [{ policy: 'no-host-pid', rule: 'rule', result: 'skip' }],
  ...more,
});

const layout = (testFolder, exceptionPath, test) =>
  projectFolder(
    {},
    {
      'a/policy.yaml': POLICY,
      [exceptionPath]: EXCEPTION,
      [`${testFolder}/pod.yaml`]: BAD,
      [`${testFolder}/kyverno-test.yaml`]: test,
    },
  );

const admits = async (folder) => (await (await loadHandlers(folder)).validate(reviewOf(BAD))).response.allowed;

test("an exception in a test's folder is not in force, even when the test has a mistake", async () => {
  const path = 'a/tests/exception.yaml';
  assert.equal(await admits(layout('a/tests', path, kyvernoTest('../policy.yaml', 'exception.yaml'))), false);
  assert.equal(await admits(layout('a/tests/one', path, kyvernoTest('../../policy.yaml', '../exception.yaml'))), false);
  const mistaken = kyvernoTest('../policy.yaml', 'exception.yaml', { results: 'none' });
  assert.equal(await admits(layout('a/tests', path, mistaken)), false);
  await assert.rejects(loadProject(layout('a/tests', path, 'policies: [')), /this test cannot be read/);
});

test('an exception that is kept apart from the test is in force', async () => {
  const test = kyvernoTest('../policy.yaml', '../../exceptions/spared.yaml');
  assert.equal(await admits(layout('a/tests', 'exceptions/spared.yaml', test)), true);
});

test('the build asks about an exception beside the test, and about a policy that is only in a test folder', async () => {
  const beside = layout('a', 'a/exception.yaml', kyvernoTest('policy.yaml', 'exception.yaml'));
  await assert.rejects(
    loadProject(beside),
    /a\/exception\.yaml: error: is this file only for policies\/a\/kyverno-test/,
  );
  const { warnings } = await loadProject(beside, { isForTests: true });
  assert.match(warnings[0].message, /is this file only for/);
  const inside = { 'tests/p.yaml': POLICY, 'tests/kyverno-test.yaml': kyvernoTest('p.yaml', 'none.yaml') };
  await assert.rejects(loadProject(projectFolder({}, inside)), /tests\/p\.yaml: error: is this file only for/);
});
