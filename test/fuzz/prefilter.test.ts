// No call that has something to say is skipped, and no condition fails, for generated policies and objects.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { prefilterNotes } from '../../infra/deploy/manifests/prefilter-notes.ts';
import { WIDGETS } from '../support/custom-resources.ts';
import { clusterPolicy } from '../support/kyverno.ts';
import { applying, nativePolicy } from '../support/native.ts';
import { projectFolder } from '../support/pratique.ts';
import { loadPrefiltered } from '../support/prefilter.ts';
import { BUILT_INS, samplePolicies, writes } from '../support/prefilter-cases.ts';
import { useOpa } from '../support/rego.ts';
import { pod, reviewOf } from '../support/reviews.ts';
import { needs } from '../support/tools.ts';
import { fuzzSettings } from './settings.ts';

const { numRuns, seed } = fuzzSettings(120);
const reviews = fc.sample(writes, { numRuns, seed }).map(({ manifest, ...request }) => reviewOf(manifest, request));

/** Each list of entries is in force alone, in a cluster of its own. Gives the share of empty answers that need no call. */
async function holdPrefilters(lists, documents = {}, { enforcement = 'deny', exceptions = [] } = {}) {
  const clusters = lists.map((_, index) => ({ name: `c${index}`, enforcement, labels: { index: `i${index}` } }));
  const policies = lists.flatMap((entries, index) =>
    entries.map((entry) => ({ ...entry, clusterSelector: { matchLabels: { index: `i${index}` } } })),
  );
  const files = Object.fromEntries(
    Object.entries(documents).map(([name, content]) => [typeof content === 'string' ? name : `${name}.yaml`, content]),
  );
  const { pair } = await loadPrefiltered(
    projectFolder({ clusters, policies, exceptions }, { ...files, 'crd.yaml': WIDGETS }),
  );
  const counts = { speaks: 0, called: 0, spared: 0 };
  for (const [index, entries] of lists.entries()) {
    const { compare } = await pair(index);
    for (const review of reviews) {
      for (const { isCalled, speaks, response } of await compare(review)) {
        const policy = entries.map((entry) => documents[entry.name] ?? entry);
        if (speaks && !isCalled) assert.fail(JSON.stringify({ policy, request: review.request, response }));
        counts[speaks ? 'speaks' : isCalled ? 'called' : 'spared']++;
      }
    }
  }
  assert.ok(counts.speaks > 0);
  return counts.spared / (counts.spared + counts.called);
}

test('each built-in is called whenever it has something to say', async () => {
  assert.ok((await holdPrefilters(BUILT_INS.map((entry) => [entry]))) > 0.7);
});

for (const [language, count] of [
  ['cel', 60],
  ['kyverno', 80],
  ['mutation', 60],
  ['rego', 16],
] as const) {
  test(`so are generated policies: ${language}`, language === 'rego' ? needs('opa') : {}, async () => {
    if (language === 'rego') useOpa();
    const documents = samplePolicies(language, Math.ceil((count * numRuns) / 120), seed);
    assert.ok(
      (await holdPrefilters(
        Object.keys(documents).map((name) => [{ name }]),
        documents,
      )) > 0.3,
    );
  });
}

for (const enforcement of ['deny', 'audit']) {
  test(`several policies share a condition, and a validation sees what mutations would do, under ${enforcement}`, async () => {
    const documents = Object.assign(
      {},
      ...['cel', 'kyverno', 'mutation'].map((language) => samplePolicies(language, 16, seed + 1)),
    );
    const lists = BUILT_INS.map((entry, index) => [
      entry,
      ...['mutation', index % 2 ? 'cel' : 'kyverno'].map((language) => ({ name: `${language}${index}` })),
    ]);
    const used = Object.fromEntries(
      lists.flat().flatMap(({ name }) => (documents[name] ? [[name, documents[name]]] : [])),
    );
    assert.ok((await holdPrefilters(lists, used, { enforcement })) > 0.1);
  });
}

test('a ReplicaSet that is named after an excepted Deployment is still judged', async () => {
  const exceptions = [
    {
      name: 'e',
      policy: 'pinned-images',
      namespaces: ['default'],
      workloads: [{ kind: 'Deployment', name: 'web' }],
      expires: '2999-01-01',
    },
  ];
  const { pair } = await loadPrefiltered(
    projectFolder({ policies: [{ name: 'pinned-images', workloads: false }], exceptions }),
  );
  const { compare } = await pair();
  const judged = async (image) => {
    const template = { metadata: {}, spec: { containers: [{ name: 'a', image }] } };
    const forged = {
      apiVersion: 'apps/v1',
      kind: 'ReplicaSet',
      metadata: { name: 'web-abc', namespace: 'default' },
      spec: { template },
    };
    return (await compare(reviewOf(forged))).map(({ isCalled, speaks }) => [isCalled, speaks]);
  };
  assert.deepEqual(await judged('nginx'), [[true, true]]);
  assert.deepEqual(await judged('nginx:1'), [[false, false]]);
});

test("what is past one of the endpoint's limits is sent, although it complies", async () => {
  const common = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'costly' } };
  const rule = { apiGroups: ['example.com'], apiVersions: ['v1'], resources: ['widgets'], operations: ['CREATE'] };
  const expression = '!has(object.spec.items) || object.spec.items.all(a, object.spec.items.all(b, true))';
  const documents = [
    {
      ...common,
      kind: 'ValidatingAdmissionPolicy',
      spec: { matchConstraints: { resourceRules: [rule] }, validations: [{ expression }] },
    },
    {
      ...common,
      kind: 'ValidatingAdmissionPolicyBinding',
      spec: { policyName: 'costly', validationActions: ['Deny'] },
    },
  ];
  const { compare } = await (await loadPrefiltered(projectFolder({}, { 'costly.yaml': documents }))).pair();
  const judged = async (spec) => {
    const [{ isCalled, speaks }] = await compare(
      reviewOf({ apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'a' }, spec }),
    );
    return [isCalled, speaks];
  };
  assert.deepEqual(await judged({ items: [1, 2] }), [false, false]);
  assert.deepEqual(await judged({ items: Array(1000).fill(1) }), [true, true]);
  assert.deepEqual(await judged({ a: JSON.parse('['.repeat(520) + ']'.repeat(520)) }), [true, true]);
  assert.deepEqual(await judged({ a: '<'.repeat(1_000_000) }), [true, true]);
});

test('a native merge that changes nothing is skipped, unless duplicate keys could make it fail', async () => {
  const mutations = [applying("Object{metadata: Object.metadata{labels: {'app': 'a'}}}")];
  const { compare } = await (
    await loadPrefiltered(projectFolder({}, { 'label.yaml': nativePolicy('label', { mutations }) }))
  ).pair();
  const judged = async (app, env) => {
    const containers = [{ name: 'c', image: 'i', env: env.map((name) => ({ name })) }];
    const [{ isCalled, speaks }] = await compare(
      reviewOf(pod('web', { metadata: { labels: { app, case: 'label' } }, spec: { containers } })),
    );
    return [isCalled, speaks];
  };
  assert.deepEqual(await judged('a', ['A']), [false, false]);
  assert.deepEqual(await judged('b', ['A']), [true, true]);
  assert.deepEqual(await judged('a', ['A', 'A']), [true, true]);
});

test("an entry's params replace a constraint's parameters, in its CEL and in its prefilter alike", async () => {
  const validations = [{ expression: 'object.metadata.name != variables.params.banned' }];
  const schema = { type: 'object', properties: { banned: { type: 'string' } } };
  const documents = [
    {
      apiVersion: 'templates.gatekeeper.sh/v1',
      kind: 'ConstraintTemplate',
      metadata: { name: 'banned' },
      spec: {
        crd: { spec: { names: { kind: 'Banned' }, validation: { openAPIV3Schema: schema } } },
        targets: [
          { target: 'admission.k8s.gatekeeper.sh', code: [{ engine: 'K8sNativeValidation', source: { validations } }] },
        ],
      },
    },
    {
      apiVersion: 'constraints.gatekeeper.sh/v1beta1',
      kind: 'Banned',
      metadata: { name: 'names' },
      spec: { match: { kinds: [{ apiGroups: [''], kinds: ['Pod'] }] }, parameters: { banned: 'a' } },
    },
  ];
  const policies = [{ name: 'names', params: { banned: 'b' } }];
  const { compare } = await (await loadPrefiltered(projectFolder({ policies }, { 'names.yaml': documents }))).pair();
  const judged = async (name) => (await compare(reviewOf(pod(name)))).map(({ isCalled, speaks }) => [isCalled, speaks]);
  assert.deepEqual([await judged('a'), await judged('b')], [[[false, false]], [[true, true]]]);
});

test('a Pod is measured only where the endpoint would refuse it for its size', async () => {
  const clusters = ['Fail', 'Ignore'].map((failurePolicy) => ({
    name: failurePolicy.toLowerCase(),
    enforcement: 'deny',
    failurePolicy,
  }));
  const { pair } = await loadPrefiltered(projectFolder({ clusters, policies: [{ name: 'pinned-images' }] }));
  const judged = async (place, metadata) => {
    const containers = [{ name: 'c', image: 'i:1', args: ['<'.repeat(600_000)] }];
    const review = reviewOf(pod('web', { metadata, spec: { containers } }));
    const { isCalled, speaks } = (await (await pair(place)).compare(review))[0];
    return [isCalled, speaks];
  };
  assert.deepEqual(await judged(0, {}), [false, false]);
  assert.deepEqual(await judged(0, { finalizers: ['example.com/hold'] }), [true, true]);
  assert.deepEqual(await judged(1, {}), [true, true]);
});

test('an older Pod that fails the policies can be relabelled with no call, and not given another image', async () => {
  const files = {
    'pattern.yaml': clusterPolicy('pattern', {
      validate: { pattern: { spec: { containers: [{ image: 'ghcr.io/*' }] } } },
    }),
    'merge.yaml': clusterPolicy('merge', { mutate: { patchStrategicMerge: { spec: { nodeSelector: { a: 'b' } } } } }),
  };
  const policies = [{ name: 'pod-security', params: { level: 'restricted' } }];
  const { compare } = await (await loadPrefiltered(projectFolder({ policies }, files))).pair();
  const running = (image, labels) => pod('web', { metadata: { labels }, spec: { containers: [{ name: 'a', image }] } });
  const called = async (object) => {
    const results = await compare(reviewOf(object, { operation: 'UPDATE', oldObject: running('nginx:1', { a: '1' }) }));
    return results.map(({ isCalled, speaks }) => [isCalled, speaks]);
  };
  assert.deepEqual(await called(running('nginx:1', { a: '2' })), [
    [false, false],
    [false, false],
  ]);
  assert.deepEqual((await called(running('nginx:2', { a: '1' })))[1], [true, true]);
});

test('a merge that builds on its own result has no second entry, which would apply it twice', async () => {
  const layoutFor = async (app) => {
    const patchStrategicMerge = { metadata: { labels: { '(tier)': 'web', app } } };
    const documents = { 'merge.yaml': clusterPolicy('merge', { mutate: { patchStrategicMerge } }) };
    const { fleet, pair } = await loadPrefiltered(projectFolder({}, documents));
    const { layout, cluster } = await pair();
    const [{ prefilter, latePrefilter }] = layout.mutate;
    return [Boolean(prefilter), Boolean(latePrefilter), prefilterNotes(fleet, cluster).join()];
  };
  assert.deepEqual(await layoutFor('{{ request.namespace }}'), [true, true, '']);
  const [isSkipped, isRepeated, notes] = await layoutFor('team-{{ request.object.metadata.labels.app }}');
  assert.deepEqual([isSkipped, isRepeated], [false, false]);
  assert.match(String(notes), /^merge makes every .* call: its patch may read what it writes \(policies\/merge\.yaml/);
});
