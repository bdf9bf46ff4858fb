import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { formatDiagnostic } from '../../../../infra/input/diagnostics.ts';
import { loadProject } from '../../../../infra/project/load.ts';
import { loadHandlers, readableBundles } from '../../../support/handlers.ts';
import { applying, checks, kyvernoPolicy, nativePolicy, rule, workload } from '../../../support/native.ts';
import { projectFolder } from '../../../support/pratique.ts';
import { reviewOf } from '../../../support/reviews.ts';

const load = (documents, sections = {}) => loadProject(projectFolder(sections, { 'p.yaml': documents }));
const object = (apiVersion, kind) => ({ apiVersion, kind, metadata: { name: 'a' }, spec: {} });
const checking = (expression, more = {}, binding = {}) =>
  nativePolicy('a', { validations: checks(expression), ...more }, binding);
const CONFIGURED = { paramKind: { apiVersion: 'v1', kind: 'ConfigMap' } };
const [POLICY, BINDING] = checking('true');
const mutations = [applying('Object{}')];

const REFUSED: [string, any, RegExp][] = [
  [
    "a library of Kyverno's",
    kyvernoPolicy('a', { validations: checks("http.Get('https://example.com') != null") }),
    /"http".*Kyverno's own CEL libraries.*TypeScript/s,
  ],
  ['a misspelt kind', { ...POLICY, kind: 'ValidatingAdmisionPolicy' }, /did you mean "ValidatingAdmissionPolicy"/],
  [
    'a misspelt group',
    { ...POLICY, apiVersion: 'admission.k8s.io/v1' },
    /did you mean "admissionregistration.k8s.io\/v1"/,
  ],
  ['a policy with no apiVersion', { ...POLICY, apiVersion: undefined }, /error: .* lacks an apiVersion/],
  ['a misspelt key', checking('true', { matchCondition: [] }), /unknown key "matchCondition"\n.*"matchConditions"\?$/],
  [
    'a binding with no policy',
    [POLICY, { ...BINDING, spec: { ...BINDING.spec, policyName: 'b' } }],
    /no ValidatingAdmissionPolicy named "b"/,
  ],
  ['two bindings of one name', [POLICY, BINDING, BINDING], /another binding is named "a"/],
  ['params with no paramKind', checking('params.a == 1'), /unknown variable "params".*no paramKind/s],
  [
    'a variable ahead of its place',
    checking('true', {
      variables: [
        { name: 'a', expression: 'variables.b' },
        { name: 'b', expression: '1' },
      ],
    }),
    /variables has no field "b"/,
  ],
  [
    'a variable in a condition',
    checking('true', { matchConditions: [{ name: 'a', expression: 'variables.a' }] }),
    /match condition cannot use them/,
  ],
  [
    'namespaceObject with no state',
    checking('namespaceObject == null'),
    /state for namespaceObject, and cluster "test" has no "state"/,
  ],
  [
    'authorizer with no state',
    checking("authorizer.path('/').check('get').allowed()"),
    /state for authorizer, .* no live "state"/,
  ],
  [
    'params in the cluster with no state',
    checking('true', CONFIGURED, { paramRef: { name: 'b' } }),
    /params \(policies\/ has no ConfigMap "b"\)/,
  ],
  ['a paramRef that names nothing', checking('true', CONFIGURED, { paramRef: {} }), /needs a name or a selector/],
];

for (const [name, documents, message] of REFUSED)
  test(`the build refuses ${name}`, () => assert.rejects(load(documents), message));

test('what has no effect is a warning', async () => {
  const warningsOf = async (documents) => (await load(documents)).warnings.map(formatDiagnostic).join('\n');
  assert.equal(await warningsOf([POLICY, BINDING]), '');
  assert.match(await warningsOf([POLICY]), /"a" is in force nowhere/);
  assert.match(await warningsOf([object('apps/v1', 'Deployment')]), /this Deployment is not used/);
  assert.match(
    await warningsOf(checking('true', {}, { matchResources: { resourceRules: [rule('services')] } })),
    /matches nothing/,
  );
  assert.match(await warningsOf(nativePolicy('a', { on: 'widgets', mutations })), /schema of "widgets" is not known/);
  assert.match(
    await warningsOf(kyvernoPolicy('a', { mutations, evaluation: { admission: { enabled: false } } })),
    /in force nowhere/,
  );
});

test('a policy loads as `kubectl get` prints it, in every version, and with keys left empty', async () => {
  for (const version of ['v1', 'v1beta1', 'v1alpha1']) {
    const documents = nativePolicy(
      'a',
      { mutations, variables: null },
      { matchResources: { namespaceSelector: {}, objectSelector: null } },
    ).map((document) => ({
      ...document,
      apiVersion: `admissionregistration.k8s.io/${version}`,
      status: {},
      metadata: { name: 'a', uid: 'u', creationTimestamp: null },
    }));
    assert.equal((await load({ apiVersion: 'v1', kind: 'List', items: documents })).policies.length, 1);
  }
});

test('a bundle holds only the libraries and schemas that its policies need', async () => {
  const bundled = async (documents) => readableBundles(await load(documents));
  const MARKS = ['RE2JS', 'kubernetes.Quantity', 'kubernetes.Semver', 'kubernetes.NamedFormat', 'core.v1.PodSpec'];
  const marksIn = (code) => MARKS.filter((mark) => code.includes(mark));
  const simple = checking("object.a.all(x, x.startsWith('a'))");
  assert.deepEqual(marksIn((await bundled(simple)).validate), []);
  const plain = await bundled([...simple, ...nativePolicy('b', { mutations })]);
  assert.ok(
    plain.mutate.includes('v1 Pod') && !plain.mutate.includes('apps/v1 Deployment') && !plain.mutate.includes('RE2JS'),
  );
  const rich = await bundled(checking("object.a.matches('a') && isQuantity(object.b)"));
  assert.deepEqual(marksIn(rich.validate), ['RE2JS', 'kubernetes.Quantity']);
});

test("the manual's example does what it says, with any line ending", async () => {
  const page = readFileSync(new URL('../../../../docs/reference/native-policies.md', import.meta.url), 'utf8');
  const [policies, , refusal] = [...page.matchAll(/```(?:yaml|text)\n(.*?)\n```/gs)].map(([, text]) => text);
  const cronJob = workload('CronJob', { containers: ['a', 'b', 'c'].map((name) => ({ name })) });
  for (const text of [
    policies,
    `\ufeff${policies.replaceAll('\n', '\r\n')}`,
    `# ours\n${policies}`.replaceAll('\n', '\r'),
  ]) {
    const folder = projectFolder({ policies: [{ name: 'max-containers', workloads: true }] }, { 'p.yaml': text });
    const { response } = await (await loadHandlers(folder)).validate(reviewOf(cronJob));
    assert.equal(response.status.message, `${refusal} (id: uid-1)`);
  }
});

const ADDS_A_PORT = [applying("Object{spec: Object.spec{ports: [Object.spec.ports{name: 'metrics'}]}}")];
const ON_WIDGETS = { matchConstraints: { resourceRules: [rule('widgets')] }, mutations: ADDS_A_PORT };

for (const [dialect, policy] of Object.entries({
  native: nativePolicy('a', ON_WIDGETS),
  Kyverno: kyvernoPolicy('a', ON_WIDGETS),
  'server-side': kyvernoPolicy('a', { ...ON_WIDGETS, evaluation: { useServerSideApply: true } }),
})) {
  test(`a ${dialect} ApplyConfiguration drops no item from a list of a kind whose schema is not known`, async () => {
    const { mutate } = await loadHandlers(projectFolder({}, { 'a.yaml': policy }));
    const answerTo = async (spec) => (await mutate(reviewOf({ ...object('example.com/v1', 'Widget'), spec }))).response;
    const { allowed, status } = await answerTo({ ports: [{ name: 'http' }] });
    assert.equal(allowed, false);
    assert.match(
      status.message,
      /cannot be merged without the CustomResourceDefinition under policies\/: \.spec\.ports/,
    );
    const { patch } = await answerTo({ hosts: ['a'] });
    assert.deepEqual(JSON.parse(atob(patch)), [{ op: 'add', path: '/spec/ports', value: [{ name: 'metrics' }] }]);
  });
}
