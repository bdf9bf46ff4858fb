import assert from 'node:assert/strict';
import { test } from 'node:test';
import { findClusterOrFirst } from '../../../infra/project/find-cluster.ts';
import { instantiate } from '../../../infra/project/instantiate.ts';
import { loadProject } from '../../../infra/project/load.ts';
import { runPhases } from '../../../lib/background/offline/phases.ts';
import { registryOf } from '../../../lib/kubernetes/registry/index.ts';
import { PROBE_DEFINITION } from '../../e2e/twins.ts';
import { checks, nativePolicy, patching, rule } from '../../support/native.ts';
import { projectFolder } from '../../support/pratique.ts';
import { pod } from '../../support/reviews.ts';

const matchConstraints = { resourceRules: [rule('*')] };
const validating = (...expressions) => nativePolicy('check', { matchConstraints, validations: checks(...expressions) });
const mutating = (name, operation) => nativePolicy(name, { matchConstraints, mutations: [patching(operation)] });
const LABELLING = mutating('label', "op: 'add', path: '/metadata/labels', value: {'a': 'b'}");
const PODS = { group: '', version: 'v1', resource: 'pods' };

async function outcomes(documents, object, settings = {}, resource = PODS) {
  const project = await loadProject(projectFolder({}, { 'p.yaml': documents }));
  const { fleet } = await instantiate(project);
  const cluster = findClusterOrFirst(project.fleet, undefined);
  const { allowed, results } = await runPhases(
    { operation: 'CREATE', resource, object },
    { fleet, cluster, now: new Date(), registry: registryOf(project.crds), ...settings },
  );
  return [allowed, ...results.map(({ policy, violations }) => `${policy} ${violations.length}`)];
}

test('a mutated stored object keeps its uid, its status and the fields of a newer cluster', async () => {
  const stored = {
    ...pod('web', { metadata: { uid: 'u' }, spec: { newer: true, containers: [{ name: 'app', image: 'a:1' }] } }),
    status: { phase: 'Running' },
  };
  const policies = [
    ...LABELLING,
    ...validating("object.metadata.uid == 'u' && object.status.phase == 'Running' && has(object.spec.newer)"),
  ];
  assert.deepEqual(await outcomes(policies, stored, { isStored: true }), [true, 'label 0', 'check 0']);
  assert.deepEqual(await outcomes(policies, stored), [false, 'label 0', 'check 1']);
});

test('what a mutator adds to a custom resource is defaulted and pruned by its CRD', async () => {
  const part = { type: 'object', properties: { size: { type: 'integer', default: 3 } } };
  const versions = [{ name: 'v1', schema: { openAPIV3Schema: { type: 'object', properties: { part } } } }];
  const crd = { ...PROBE_DEFINITION, spec: { ...PROBE_DEFINITION.spec, versions } };
  const policies = [
    crd,
    ...mutating('add', "op: 'add', path: '/part', value: {'stray': 1}"),
    ...validating("object.part == {'size': 3} && object.newer"),
  ];
  const probe = { apiVersion: 'example.com/v1', kind: 'Probe', metadata: { name: 'a', namespace: 'a' }, newer: true };
  const probes = { group: 'example.com', version: 'v1', resource: 'probes' };
  assert.deepEqual(await outcomes(policies, probe, { isStored: true }, probes), [true, 'add 0', 'check 0']);
});

test('validation follows a refusing mutator only when asked to', async () => {
  const policies = [...mutating('broken', "op: 'remove', path: '/nothing/here'"), ...validating('true')];
  assert.deepEqual(await outcomes(policies, pod()), [false, 'broken 1']);
  assert.deepEqual(await outcomes(policies, pod(), { validateAfterRefusal: true }), [false, 'broken 1', 'check 0']);
});
