// Templates, mutators and suites as users really write them.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import jsonPatch from 'fast-json-patch';
import { suites } from '../../../../infra/languages/gatekeeper/suite.ts';
import { testBench } from '../../../../infra/offline/testing/bench.ts';
import { loadProject } from '../../../../infra/project/load.ts';
import {
  assign,
  config,
  constraint,
  expansion,
  mutator,
  PODS,
  ruleFor,
  template,
} from '../../../support/gatekeeper.ts';
import { loadHandlers } from '../../../support/handlers.ts';
import { workload } from '../../../support/native.ts';
import { projectFolder } from '../../../support/pratique.ts';
import { useOpa } from '../../../support/rego.ts';
import { pod, reviewOf } from '../../../support/reviews.ts';
import { needs } from '../../../support/tools.ts';

useOpa();

const load = (documents, sections = {}, files = {}) =>
  loadHandlers(projectFolder(sections, { 'p.yaml': documents }, files));
const deniersOf = ({ response }) => [...new Set(response.status?.message.match(/(?<=^\[)[-\w]+/gm))].sort();
const updating = (oldObject) => ({ operation: 'UPDATE', oldObject });

describe('a template', needs('opa'), () => {
  test('sees a namespace in the inventory that holds only other kinds, and a false key is no violation', async () => {
    const held = 'msg := "none"; held := data.inventory.namespace[input.review.namespace]';
    const policies = 'held["networking.k8s.io/v1"].NetworkPolicy';
    const syncOnly = [
      { version: 'v1', kind: 'Service' },
      { group: 'networking.k8s.io', version: 'v1', kind: 'NetworkPolicy' },
    ];
    const state = [
      { apiVersion: 'v1', kind: 'Service', metadata: { name: 'a', namespace: 'open' } },
      { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: { name: 'a', namespace: 'closed' } },
    ];
    const handlers = await load(
      [
        config({ sync: { syncOnly } }),
        ...ruleFor('negated', `${held}; not ${policies}`, { match: PODS, enforcementAction: '' }),
        ...ruleFor('counted', `${held}; count([1 | ${policies}[_]]) == 0`),
        template('Keyed', 'violation[{"msg": "no"}] = holds { holds := input.review.namespace == "open" }'),
        constraint('Keyed', 'keyed'),
      ],
      { clusters: [{ name: 'test', enforcement: 'deny', state: { file: 'state.yaml' } }] },
      { 'state.yaml': state },
    );
    const deniers = async (namespace) =>
      deniersOf(await handlers.validate(reviewOf(pod('a', { metadata: { namespace } }))));
    assert.deepEqual(await deniers('open'), ['counted', 'keyed', 'negated']);
    assert.deepEqual(await deniers('closed'), []);
  });

  test('judges a generated Pod as all its mutators leave it, whatever made it', async () => {
    const pulls = ruleFor('pulls', 'c := input.review.object.spec.containers[_]; not c.imagePullPolicy; msg := c.name');
    const always = assign('always', 'spec.containers[name: *].imagePullPolicy', 'Always');
    const deployments = expansion('deployments', ['apps', 'Deployment'], 'spec.template', ['', 'Pod']);
    const rollouts = expansion('rollouts', ['argoproj.io', 'Rollout'], 'spec.template', ['', 'Pod']);
    const mesh = assign('mesh', 'spec.containers[name: mesh].image', 'mesh', undefined, {
      match: { source: 'Generated' },
    });
    const deployment = workload('Deployment', pod().spec);
    const rollout = { ...deployment, apiVersion: 'argoproj.io/v1', kind: 'Rollout' };
    const plain = await load([...pulls, always, deployments, rollouts]);
    assert.deepEqual(deniersOf(await plain.validate(reviewOf(rollout))), []);
    assert.deepEqual(deniersOf(await plain.validate(reviewOf(deployment, updating(deployment)))), []);
    const meshed = await load([...pulls, always, deployments, mesh]);
    assert.deepEqual(deniersOf(await meshed.validate(reviewOf(deployment))), []);
    const unmutated = await load([...pulls, rollouts]);
    assert.deepEqual(deniersOf(await unmutated.validate(reviewOf(rollout))), ['pulls']);
  });
});

test('a mutator changes only what an update of a Pod or Job changes itself', async () => {
  const handlers = await load([
    assign('token', 'spec.automountServiceAccountToken', false),
    assign('pull', 'spec.containers[name: *].imagePullPolicy', 'Always'),
    assign('sidecar', 'spec.containers[name: mesh].image', 'mirror.example.com/mesh'),
    mutator('AssignImage', 'mirror', 'spec.containers[name: *].image', { assignDomain: 'mirror.example.com' }),
    assign('label', 'metadata.labels.seen', 'yes'),
    assign('job', 'spec.template.spec.hostname', 'a', undefined, {
      applyTo: [{ groups: ['batch'], versions: ['v1'], kinds: ['Job'] }],
    }),
  ]);
  const mutated = async (object, request = {}) =>
    jsonPatch.applyPatch(structuredClone(object), (await handlers.mutate(reviewOf(object, request))).patch ?? [])
      .newDocument;
  const labelled = await mutated(pod(), updating(pod()));
  assert.deepEqual([labelled.spec, labelled.metadata.labels], [pod().spec, { seen: 'yes' }]);
  const upgraded = await mutated(
    pod('web', { spec: { containers: [{ name: 'app', image: 'new' }] } }),
    updating(pod()),
  );
  assert.deepEqual(upgraded.spec, { containers: [{ name: 'app', image: 'mirror.example.com/new' }] });
  const stored = await mutated(pod());
  assert.equal(stored.spec.automountServiceAccountToken, false);
  assert.deepEqual(await mutated(pod(), updating(stored)), stored);
  const job = workload('Job', pod().spec);
  assert.deepEqual((await mutated(job, updating(job))).spec, job.spec);
});

test('path tests that can never both hold fail the build, in either order', async () => {
  const tests = [
    { subPath: 'spec.a', condition: 'MustNotExist' },
    { subPath: 'spec.a.b', condition: 'MustExist' },
  ];
  for (const pathTests of [tests, tests.toReversed()])
    await assert.rejects(
      loadProject(projectFolder({}, { 'p.yaml': assign('a', 'spec.a.b', 1, pathTests) })),
      /can never act/,
    );
});

test("a suite's sample may have the name of the real constraint, and its objects need no apiVersion", async () => {
  const source = {
    validations: [{ expression: 'variables.anyObject.data.zone == variables.params.zone', message: 'no' }],
  };
  const zone = (name) =>
    constraint('Zone', 'zone', {
      match: { kinds: [{ apiGroups: [''], kinds: ['ConfigMap'] }] },
      parameters: { zone: name },
    });
  const map = (name) => ({ kind: 'ConfigMap', metadata: { name }, data: { zone: name } });
  const cases = [
    ['west', 'no'],
    ['east', 'yes'],
  ].map(([name, violations]) => ({ name, object: `samples/${name}.yaml`, assertions: [{ violations }] }));
  const folder = projectFolder(
    {},
    {
      'real.yaml': zone('east'),
      'zone/template.yaml': template('Zone', '', { code: [{ engine: 'K8sNativeValidation', source }] }),
      'zone/samples/constraint.yaml': zone('west'),
      'zone/samples/west.yaml': map('west'),
      'zone/samples/east.yaml': map('east'),
      'zone/suite.yaml': {
        apiVersion: 'test.gatekeeper.sh/v1alpha1',
        kind: 'Suite',
        tests: [{ template: 'template.yaml', constraint: 'samples/constraint.yaml', cases }],
      },
    },
  );
  const handlers = await loadHandlers(folder);
  const deniers = async (name) =>
    deniersOf(await handlers.validate(reviewOf({ apiVersion: 'v1', ...map(name) }, { namespace: 'a' })));
  assert.deepEqual([await deniers('east'), await deniers('west')], [[], ['zone']]);
  const results = await suites.run(`${folder}/policies/zone/suite.yaml`, testBench(folder));
  assert.deepEqual(
    results.map(({ status }) => status),
    ['passed', 'passed'],
  );
});
