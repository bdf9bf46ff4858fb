// What has no twin in the API server to compare with.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadHandlers } from '../../../support/handlers.ts';
import { applying, checks, kyvernoPolicy, nativePolicy, patching, rule } from '../../../support/native.ts';
import { projectFolder } from '../../../support/pratique.ts';
import { capturedReview, pod, reviewOf } from '../../../support/reviews.ts';

const ALL_PODS = { matchConstraints: { resourceRules: [rule('pods', { operations: ['*'] })] } };
const handlersFor = (documents, sections = {}) => loadHandlers(projectFolder(sections, { 'p.yaml': documents }));
const labelling = (entries) => applying(`Object{metadata: Object.metadata{labels: {${entries}}}}`);
const caseOf = (name, spec) => reviewOf(pod('web', { metadata: { labels: { case: name } }, spec }));

test('hostile input ends in a verdict', async (t) => {
  const numbers = (length) => Array.from({ length }, (_, i) => i);
  const doubled = numbers(40).map((i) => ({
    name: `v${i}`,
    expression: i ? `variables.v${i - 1} + variables.v${i - 1}` : 'object.spec.l',
  }));
  const CASES: Record<string, [object, object, RegExp]> = {
    backtracking: [
      { validations: checks("object.spec.s.matches('^(a+)+$')") },
      { s: `${'a'.repeat(1_000_000)}!` },
      /failed expression/,
    ],
    searching: [
      { validations: checks("object.spec.s.findAll('a*b|a').size() == 0") },
      { s: 'a'.repeat(1_000_000) },
      /limit exceeded/,
    ],
    'long-pattern': [
      { validations: checks(`object.spec.s.matches('^(\\\\s*a?)*${'b?'.repeat(20)}$')`) },
      { s: ' '.repeat(1_000_000) },
      /cost limit exceeded/,
    ],
    nested: [
      { validations: checks('object.spec.l.all(a, object.spec.l.all(b, object.spec.l.all(c, a + b + c >= 0)))') },
      { l: numbers(10_000) },
      /cost limit exceeded/,
    ],
    absorbed: [
      { validations: checks('object.spec.l.all(a, object.spec.l.all(b, true)) || true') },
      { l: numbers(10_000) },
      /cost limit exceeded/,
    ],
    unpriced: [
      { validations: checks('object.spec.l.all(a, a in object.spec.l)') },
      { l: numbers(100_000).map(String) },
      /step limit exceeded/,
    ],
    doubling: [
      { variables: doubled, validations: checks('size(variables.v39) > 0') },
      { l: [1] },
      /step limit exceeded/,
    ],
    exponent: [{ validations: checks('sign(quantity(object.spec.s).add(1)) == 1') }, { s: '1e999999999' }, /too large/],
  };
  const { validate } = await handlersFor(Object.entries(CASES).flatMap(([name, [spec]]) => nativePolicy(name, spec)));
  for (const [name, [, spec, message]] of Object.entries(CASES)) {
    await t.test(name, async () => {
      const { status, response } = await validate(caseOf(name, spec));
      assert.equal(status, 200);
      assert.match(response.status.message, message);
    });
  }
});

test('an error reaches the requester whole, and the log without data', async () => {
  const spec = { validations: checks('object.spec[object.spec.key] == 1') };
  const { validate } = await handlersFor([
    ...nativePolicy('fail', spec),
    ...nativePolicy('ignore', { ...spec, failurePolicy: 'Ignore' }),
  ]);
  for (const name of ['fail', 'ignore']) {
    const { response, logText } = await validate(caseOf(name, { key: 'hunter2' }));
    assert.equal(response.status?.message.includes('no such key: hunter2'), name === 'fail' || undefined);
    assert.ok(logText.includes('validations[0]: no such key') && !logText.includes('hunter2'), logText);
  }
});

test('fault: Null object: below deny nothing is denied, even where the API server would', async () => {
  const { validate, mutate } = await handlersFor([
    ...nativePolicy(
      'a',
      {
        ...ALL_PODS,
        validations: checks('object.a == 1'),
        auditAnnotations: [{ key: 'k', valueExpression: "'' + object.a" }],
      },
      { validationActions: ['Warn'] },
    ),
    ...nativePolicy('b', { ...ALL_PODS, mutations: [labelling("'a': 'b'")] }),
  ]);
  const { response } = await validate(capturedReview('pod-delete.validating'));
  assert.deepEqual([response.allowed, response.warnings.length], [true, 2]);
  assert.deepEqual((await mutate(capturedReview('pod-delete.mutating'))).patch, undefined);
});

test("auditAnnotations are sent, and an entry's params bind an unbound policy", async () => {
  const [policy] = nativePolicy('a', {
    paramKind: { apiVersion: 'v1', kind: 'ConfigMap' },
    auditAnnotations: [
      { key: 'seen', valueExpression: "params.data.prefix + ' ' + object.metadata.name" },
      { key: 'blank', valueExpression: 'null' },
    ],
  });
  const { validate } = await handlersFor([policy], { policies: [{ name: 'a', params: { data: { prefix: 'pod' } } }] });
  assert.deepEqual((await validate(caseOf('a', {}))).response.auditAnnotations, { 'a.seen': 'pod web' });
});

test('fault: Unknown fields: a mutation keeps them, and adds no default that the object came without', async () => {
  const { mutate } = await handlersFor(
    nativePolicy('a', {
      mutations: [
        applying("Object{spec: Object.spec{containers: [Object.spec.containers{name: 'app', tty: true}]}}"),
        patching("op: 'add', path: '/metadata/labels/__proto__', value: 'x'"),
      ],
    }),
  );
  const { patch } = await mutate(
    caseOf('a', { newer: {}, containers: [{ name: 'app', image: 'a', newer: 9007199254740993n }] }),
  );
  assert.deepEqual(patch, [
    { op: 'add', path: '/metadata/labels/__proto__', value: 'x' },
    { op: 'add', path: '/spec/containers/0/tty', value: true },
  ]);
});

test('IfNeeded sees what a later policy did, unless its conditions were not met at first', async () => {
  const copying = (name, more = {}) =>
    nativePolicy(name, {
      ...ALL_PODS,
      reinvocationPolicy: 'IfNeeded',
      mutations: [labelling(`?'${name}': object.metadata.labels.?late`)],
      ...more,
    });
  const { mutate } = await handlersFor([
    ...copying('a'),
    ...copying('b', { matchConditions: [{ name: 'late', expression: 'has(object.metadata.labels.late)' }] }),
    ...copying('c', { reinvocationPolicy: 'Never' }),
    ...nativePolicy('d', { ...ALL_PODS, mutations: [labelling("'late': 'yes'")] }),
  ]);
  assert.deepEqual(
    (await mutate(caseOf('none', {}))).patch.map(({ path }) => path.split('/').at(-1)),
    ['late', 'a'],
  );
});

test("Kyverno's dialect: its functions, variables in conditions, and server-side apply", async () => {
  const { validate, mutate } = await handlersFor([
    kyvernoPolicy('a', {
      variables: [{ name: 'account', expression: "parseServiceAccount('system:serviceaccount:ci:deploy')" }],
      matchConditions: [{ name: 'any name', expression: "variables.account.Namespace == 'ci'" }],
      validations: [
        {
          expression:
            "object.spec.containers.all(c, cel.bind(i, image(c.image), i.registry() == 'quay.io' && i.containsDigest()))",
          messageExpression: `cel.bind(i, image(object.spec.containers[0].image), [i.registry(), i.repository(), i.tag(), i.identifier()].join(' '))
            + '\\n' + string(base64.decode(base64.encode(b'hi'))) + object.kind.orValue('')`,
        },
      ],
    }),
    kyvernoPolicy('b', {
      evaluation: { useServerSideApply: true },
      mutations: [applying("Object{spec: Object.spec{nodeSelector: {'a': 'b'}}}")],
    }),
  ]);
  assert.match(
    (await validate(reviewOf(pod()))).response.status.message,
    /index\.docker\.io library\/nginx 1\.29 1\.29\shiPod/,
  );
  assert.deepEqual((await mutate(reviewOf(pod()))).patch, [
    { op: 'add', path: '/spec/nodeSelector', value: { a: 'b' } },
  ]);
});

test('a namespaced Kyverno policy is sent only its own namespace', async () => {
  const policy = {
    ...kyvernoPolicy('a', { validations: checks('false') }),
    kind: 'NamespacedValidatingPolicy',
    metadata: { name: 'a', namespace: 'shop' },
  };
  const { project } = await handlersFor([policy]);
  assert.deepEqual(project.policies[0].match.namespaceSelector.matchExpressions, [
    { key: 'kubernetes.io/metadata.name', operator: 'In', values: ['shop'] },
  ]);
});
