// What a project needs so that nothing is left to Kyverno: global entries, exceptions in reports, and passes that run.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadProject } from '../../../../infra/project/load.ts';
import { loadHandlers } from '../../../support/handlers.ts';
import { clusterPolicy, denyIf, NEEDS_TEAM, resources, ruleException } from '../../../support/kyverno.ts';
import { pratique, pratiqueOk, projectFolder } from '../../../support/pratique.ts';
import { pod, reviewOf } from '../../../support/reviews.ts';
import { writeFiles } from '../../../support/scratch.ts';

const validating = (name, expression) => ({
  apiVersion: 'policies.kyverno.io/v1',
  kind: 'ValidatingPolicy',
  metadata: { name },
  spec: {
    matchConstraints: {
      resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] }],
    },
    validations: [{ expression }],
  },
});

test('a GlobalContextEntry reads state, for rules and for CEL', async () => {
  const entry = (name, spec) => ({ apiVersion: 'kyverno.io/v2', kind: 'GlobalContextEntry', metadata: { name }, spec });
  const reading = (name, globalReference) =>
    clusterPolicy(name, {
      context: [{ name: 'taken', globalReference }],
      validate: denyIf('{{ request.name }}', 'AnyIn', '{{ taken }}'),
    });
  const documents = [
    entry('maps', {
      kubernetesResource: { version: 'v1', resource: 'configmaps', namespace: 'ops' },
      projections: [{ name: 'names', jmesPath: '[].metadata.name' }],
    }),
    entry('called', { apiCall: { urlPath: '/api/v1/namespaces/ops/configmaps', refreshInterval: '10s' } }),
    reading('whole', { name: 'maps', jmesPath: '[].metadata.name' }),
    reading('projected', { name: 'maps.names' }),
    reading('call', { name: 'called', jmesPath: 'items[].metadata.name' }),
    validating('cel', "!(object.metadata.name in globalContext.Get('maps', 'names'))"),
  ];
  const state = [
    ['ops', 'taken'],
    ['other', 'free'],
  ].map(([namespace, name]) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace } }));
  const clusters = [{ name: 'test', enforcement: 'deny', state: { file: 'state.yaml' } }];
  const { validate } = await loadHandlers(
    projectFolder({ clusters }, { 'all.yaml': documents }, { 'state.yaml': state }),
  );
  const outcomes = async (name) => (await validate(reviewOf(pod(name)))).log.policies.map(({ outcome }) => outcome);
  assert.deepEqual(await outcomes('taken'), Array(4).fill('violation'));
  assert.deepEqual(await outcomes('free'), Array(4).fill('pass'));
  await assert.rejects(
    loadProject(projectFolder({}, { 'all.yaml': documents })),
    /state for the GlobalContextEntry maps/,
  );
  await assert.rejects(loadProject(projectFolder({}, { 'all.yaml': documents.slice(2) })), /no GlobalContextEntry/);
});

test('a PolicyException is logged with what it excused, and reported whether it is used or not', async () => {
  const inLab = { match: resources({ namespaces: ['lab'] }) };
  const folder = projectFolder(
    {},
    {
      'all.yaml': [
        clusterPolicy('team', NEEDS_TEAM),
        clusterPolicy('mark', { mutate: { patchStrategicMerge: { metadata: { annotations: { a: 'b' } } } } }),
        validating('never', "object.metadata.namespace != 'lab'"),
        ruleException('lab', 'team', ['*'], inLab, { labels: { 'cleanup.kyverno.io/ttl': '2999-01-01' } }),
        ruleException('unmarked', 'mark', ['*'], inLab),
        ruleException('idle', 'team', ['*'], { match: resources({ namespaces: ['gone'] }) }),
        {
          apiVersion: 'policies.kyverno.io/v1',
          kind: 'PolicyException',
          metadata: { name: 'cel', namespace: 'kyverno' },
          spec: {
            policyRefs: [{ name: 'never', kind: 'ValidatingPolicy' }],
            matchConditions: [{ name: 'a', expression: "request.namespace == 'lab'" }],
          },
        },
      ],
    },
  );
  const { validate, mutate } = await loadHandlers(folder);
  const review = reviewOf(pod('web', { metadata: { namespace: 'lab' } }));
  const [mutated, validated] = [await mutate(review), await validate(review)];
  assert.deepEqual(
    [validated.response.allowed, validated.response.warnings, mutated.patch],
    [true, undefined, undefined],
  );
  assert.deepEqual(
    [...mutated.log.policies, ...validated.log.policies].map(
      ({ name, outcome, exception }) => `${name} ${outcome} ${exception}`,
    ),
    ['mark mutated unmarked', 'never violation cel', 'team violation lab'],
  );
  assert.equal((await validate(reviewOf(pod()))).response.allowed, false);

  writeFiles(folder, { 'log.jsonl': mutated.logText + validated.logText });
  const { exceptions } = JSON.parse(
    await pratiqueOk(['report', '--project', folder, '-f', join(folder, 'log.jsonl'), '-o', 'json']),
  );
  assert.deepEqual(exceptions.map(({ name, uses, expires }) => [name, uses, expires]).sort(), [
    ['cel', 1, undefined],
    ['idle', 0, undefined],
    ['lab', 1, '2999-01-01'],
    ['unmarked', 1, undefined],
  ]);
});

test('the build names each cluster where nothing runs the passes', async () => {
  const generate = { apiVersion: 'v1', kind: 'ConfigMap', name: 'a', namespace: 'default', data: {} };
  const clusters = ['idle', 'by-ci'].map((name) => ({ name, enforcement: 'deny' }));
  const folder = projectFolder(
    { clusters, background: { runElsewhere: ['by-ci'] } },
    { 'a.yaml': clusterPolicy('maps', { generate }) },
  );
  const { code, stderr } = await pratique(['build', '--project', folder]);
  assert.equal(code, 0);
  assert.match(stderr, /nothing is generated or cleaned up in "idle" until "pratique reconcile" runs \(maps\)/);
});
