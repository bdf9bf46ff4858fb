import assert from 'node:assert/strict';
import { test } from 'node:test';
import { buildHandlers } from '../../../infra/deploy/builds/files.ts';
import { loadProject } from '../../../infra/project/load.ts';
import { readableBundles } from '../../support/handlers.ts';
import { clusterPolicy, NEEDS_TEAM } from '../../support/kyverno.ts';
import { projectFolder } from '../../support/pratique.ts';

const FEATURES = [
  'lib/languages/kyverno/',
  'lib/languages/jmespath/',
  'lib/languages/rego/',
  'lib/languages/gatekeeper/',
  'lib/images/',
  'lib/background/',
  'lib/policy/generation',
  'functions/reconcile',
];

const load = (policies = {}) => loadProject(projectFolder({ policies: [{ name: 'pod-security' }] }, policies));

test('a project has the code of no language or feature that it does not use', async () => {
  const featuresWith = async (policies = {}) => {
    const text = Object.values(await readableBundles(await load(policies))).join();
    return FEATURES.filter((path) => text.includes(path));
  };
  assert.deepEqual(await featuresWith(), []);
  assert.deepEqual(await featuresWith({ 'p.yaml': clusterPolicy('a', NEEDS_TEAM) }), FEATURES.slice(0, 2));
});

test("only a bundle that has the project's own code stays readable, and a plain one needs no node:crypto", async () => {
  const own = `import { defineMutation } from 'pratique';
export default defineMutation({ name: 'own', match: { resources: ['configmaps'] }, mutate() { const tellingName = 1; throw tellingName; } });`;
  const { code } = await buildHandlers(await load({ 'own.ts': own }));
  assert.match(code.mutate, /^\/\/ policies\/own\.ts$[\s\S]*tellingName/m);
  assert.doesNotMatch(code.authorize, /^\/\/ /m);
  assert.doesNotMatch((await buildHandlers(await load())).code.validate, /^\/\/ |node:crypto/m);
});
