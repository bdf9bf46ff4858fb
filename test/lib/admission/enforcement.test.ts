import assert from 'node:assert/strict';
import { describe, mock, test } from 'node:test';
import { loadHandlers } from '../../support/handlers.ts';
import { clusterPolicy } from '../../support/kyverno.ts';
import { checks, kyvernoPolicy } from '../../support/native.ts';
import { projectFolder } from '../../support/pratique.ts';
import { capturedReview, pod, reviewOf } from '../../support/reviews.ts';
import { EVERYTHING, mutation, refuser, stamper, validation } from '../../support/sample-policies.ts';

const LEVELS = ['audit', 'warn', 'deny'];
const clusters = LEVELS.map((name) => ({ name, enforcement: name }));
const bad = (name, metadata = {}) => pod('web', { metadata: { labels: { bad: name }, ...metadata } });
const effectOf = ({ response }) => (!response.allowed ? 'deny' : response.warnings ? 'warn' : 'audit');

test("the cluster's enforcement caps the entry's, for violations and errors alike", async () => {
  const thrower = validation('throws', "validate({ name }) { if (name === 'boom') throw new Error('boom'); }");
  const policies = { ...Object.fromEntries(LEVELS.map((name) => [`${name}.ts`, refuser(name)])), 'throws.ts': thrower };
  const { post } = await loadHandlers(
    projectFolder({ clusters, policies: LEVELS.map((name) => ({ name, enforcement: name })) }, policies),
  );
  for (const [cap, cluster] of LEVELS.entries()) {
    for (const [own, entry] of LEVELS.entries()) {
      const answer = await post(`/validate/${cluster}`, reviewOf(bad(entry)));
      assert.equal(effectOf(answer), LEVELS[Math.min(cap, own)]);
      assert.equal(answer.log.policies.find(({ name }) => name === entry).outcome, 'violation');
    }
    assert.equal(effectOf(await post(`/validate/${cluster}`, reviewOf(pod('boom')))), cluster);
  }
});

test('a mutation is applied under warn and deny, and only logged under audit', async () => {
  const { post } = await loadHandlers(projectFolder({ clusters }, { 'a.ts': stamper('a') }));
  for (const cluster of LEVELS) {
    const { response, log } = await post(`/mutate/${cluster}`, reviewOf(pod()));
    assert.deepEqual(['patch' in response, 'patchType' in response], [cluster !== 'audit', cluster !== 'audit']);
    assert.deepEqual(log.policies, [
      { name: 'a', outcome: 'mutated', action: cluster, paths: ['/metadata/annotations'] },
    ]);
  }
});

test('a denial lists every violation with its policy, and the id', async () => {
  const two = validation('two', "validate: async () => [{ field: 'spec.a', message: 'first' }, { message: 'second' }]");
  const { validate } = await loadHandlers(projectFolder({}, { 'one.ts': refuser('one'), 'two.ts': two }));
  assert.deepEqual((await validate(reviewOf(bad('one')))).response.status, {
    status: 'Failure',
    code: 403,
    reason: 'Forbidden',
    message: '3 violations (id: uid-1)\n[one] is bad\n[two] spec.a: first\n[two] second',
  });
});

test('fault: null object: a DELETE under a warn-only policy that reads the object is allowed, with no patch', async () => {
  const settings = { match: EVERYTHING };
  const policies = {
    'v.ts': validation('v', 'validate({ object }) { object.metadata.name; }', settings),
    'm.ts': stamper('m', settings),
  };
  const { post } = await loadHandlers(projectFolder({ clusters }, policies));
  for (const route of ['validate', 'mutate']) {
    const { response } = await post(`/${route}/warn`, capturedReview('pod-delete.mutating'));
    assert.deepEqual([response.allowed, response.patch], [true, undefined]);
  }
});

test("warnings and annotations stay inside the API server's limits, and every policy is heard", async () => {
  const noisy = (name) =>
    validation(
      name,
      `*validate(_, { annotate }) { annotate('a/b ' + 'k'.repeat(80), 'v'.repeat(20000)); for (let i = 0; ; i++) yield { message: i + '\\n\\t' + 'x'.repeat(900) }; }`,
    );
  const { post } = await loadHandlers(projectFolder({ clusters }, { 'a.ts': noisy('a'), 'b.ts': noisy('b') }));
  const { response, logText } = await post('/validate/warn', reviewOf(pod()));
  assert.ok(response.warnings.join('').length <= 4096);
  assert.ok(response.warnings.every((warning) => warning.length <= 256 && !/[\n\t]/.test(warning)));
  assert.deepEqual(
    response.warnings.slice(0, 2).map((warning) => warning.slice(0, 5)),
    ['[a] 0', '[b] 0'],
  );
  assert.match(response.warnings.at(-1), /^and \d+ more$/);
  assert.equal(Object.keys(response.auditAnnotations).length, 3);
  for (const [key, value] of Object.entries<string>(response.auditAnnotations)) {
    assert.match(key, /^[A-Za-z0-9][-\w.]{0,61}[A-Za-z0-9]$/);
    assert.ok(value.length <= 10240);
  }
  assert.ok(logText.length < 20_000);
  assert.ok((await post('/validate/deny', reviewOf(pod()))).response.status.message.length < 300_000);
});

describe('exceptions', () => {
  const load = (scope) => {
    const exceptions = ['a', 'm'].map((policy) => ({ name: `for-${policy}`, policy, expires: '2999-03-01', ...scope }));
    return loadHandlers(
      projectFolder(
        { clusters: ['test', 'other'].map((name) => ({ name, enforcement: 'deny' })), exceptions },
        { 'a.ts': refuser('a'), 'm.ts': stamper('m') },
      ),
    );
  };

  test('cover a request only when every part of the scope does, and the policy still runs', async () => {
    const { validate, mutate, post } = await load({
      clusters: ['test'],
      namespaces: ['default'],
      names: ['web'],
      users: ['dev'],
    });
    const covered = await validate(reviewOf(bad('a')));
    assert.deepEqual([covered.response.allowed, covered.response.warnings], [true, undefined]);
    assert.deepEqual(covered.log.policies, [
      { name: 'a', outcome: 'violation', action: 'deny', exception: 'for-a', violations: [{ message: 'is bad' }] },
    ]);
    assert.equal((await mutate(reviewOf(pod()))).patch, undefined);
    for (const change of [
      { namespace: 'other' },
      { namespace: undefined },
      { name: 'db' },
      { userInfo: { username: 'ops' } },
    ]) {
      assert.equal((await validate(reviewOf(bad('a'), change))).response.allowed, false);
    }
    assert.equal((await post('/validate/other', reviewOf(bad('a')))).response.allowed, false);
  });

  test('end at the first moment of their date in UTC, with no new build', async (t) => {
    const { validate } = await load({ namespaces: ['default'] });
    t.after(() => mock.timers.reset());
    mock.timers.enable({ apis: ['Date'], now: Date.parse('2999-02-28T23:59:59.999Z') });
    assert.equal((await validate(reviewOf(bad('a')))).response.allowed, true);
    mock.timers.tick(1);
    assert.equal((await validate(reviewOf(bad('a')))).response.allowed, false);
  });
});

test('one policy may be listed with other params for other clusters', async () => {
  const fleet = {
    clusters: ['prod', 'dev', 'lab'].map((name) => ({ name, enforcement: 'deny', labels: { env: name } })),
    policies: ['prod', 'dev'].map((env) => ({ name: 'a', params: { env }, clusterSelector: { matchLabels: { env } } })),
  };
  const echo = mutation(
    'a',
    'mutate({ object }, { params, cluster }) { object.spec.seen = params.env + cluster.name; }',
  );
  const { post } = await loadHandlers(projectFolder(fleet, { 'a.ts': echo }));
  const seen = async (cluster) => (await post(`/mutate/${cluster}`, reviewOf(pod()))).patch?.[0].value;
  assert.deepEqual([await seen('prod'), await seen('dev'), await seen('lab')], ['prodprod', 'devdev', undefined]);
});

test('the bare route runs what needs no namespace labels, and logs the rest as skipped', async () => {
  const policies = [
    { name: 'a', namespaceSelector: { matchLabels: { tier: 'apps' } } },
    { name: 'b', namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'default' } } },
  ];
  const { validate } = await loadHandlers(
    projectFolder({ policies }, { 'a.ts': refuser('a', { match: EVERYTHING }), 'b.ts': refuser('b') }),
  );
  const skipped = await validate(reviewOf(bad('a')));
  assert.deepEqual([skipped.response.allowed, skipped.log.policies[0].outcome], [true, 'skipped']);
  assert.equal((await validate(reviewOf(bad('b')))).response.allowed, false);
  assert.equal((await validate(reviewOf(bad('b', { namespace: 'other' })))).response.allowed, true);
  const namespace = (labels) =>
    reviewOf({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'n', labels } }, { namespace: 'n' });
  assert.equal((await validate(namespace({ bad: 'a', tier: 'apps' }))).response.allowed, false);
  assert.equal((await validate(namespace({ bad: 'a' }))).response.allowed, true);
});

test('under audit, a validation sees an added container with the defaults that the API server would give it', async () => {
  const sidecar = { name: 'proxy', image: 'proxy:1', resources: { limits: { cpu: '1' } } };
  const expression =
    "object.spec.containers[1].imagePullPolicy + object.spec.containers[1].resources.requests.cpu == 'IfNotPresent1'";
  const policies = [
    clusterPolicy('sidecar', {
      mutate: { patchesJson6902: JSON.stringify([{ op: 'add', path: '/spec/containers/-', value: sidecar }]) },
    }),
    kyvernoPolicy('defaulted', { validations: checks(expression) }),
  ];
  const clusters = [{ name: 'test', enforcement: 'audit' }];
  const { validate } = await loadHandlers(projectFolder({ clusters }, { 'p.yaml': policies }));
  assert.deepEqual((await validate(reviewOf(pod()))).log.policies, [{ name: 'defaulted', outcome: 'pass' }]);
});
