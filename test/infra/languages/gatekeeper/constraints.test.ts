import assert from 'node:assert/strict';
import { before, describe, test } from 'node:test';
import { assign, config, constraint, expansion, PODS, ruleFor, template } from '../../../support/gatekeeper.ts';
import { loadHandlers, readableBundles } from '../../../support/handlers.ts';
import { workload } from '../../../support/native.ts';
import { projectFolder } from '../../../support/pratique.ts';
import { useOpa } from '../../../support/rego.ts';
import { pod, reviewOf } from '../../../support/reviews.ts';
import { needs } from '../../../support/tools.ts';

useOpa();

const load = (documents, sections = {}, files = {}) =>
  loadHandlers(projectFolder(sections, { 'p.yaml': documents }, files));
const linesOf = ({ response }) =>
  (response.status?.message ?? '')
    .split('\n')
    .filter((line) => line.startsWith('['))
    .map((line) => line.replace(/ \(id: .*\)$/, ''));
const named = (kind, name, more = {}, apiVersion = 'v1') => ({ apiVersion, kind, metadata: { name, ...more } });
const STATE = { clusters: [{ name: 'test', enforcement: 'deny', state: { file: 'state.yaml' } }] };
const ALWAYS = template('Always', 'violation[{"msg": "no"}] { true }');

describe('match', needs('opa'), () => {
  const MATCHES = {
    all: undefined,
    pods: PODS,
    'any-group': { kinds: [{ apiGroups: ['*'], kinds: ['Deployment', 'Namespace'] }] },
    'any-kind': { kinds: [{ apiGroups: ['apps'] }] },
    'wrong-group': { kinds: [{ apiGroups: [''], kinds: ['Deployment'] }] },
    custom: { kinds: [{ apiGroups: ['example.com'], kinds: ['Mouse'] }] },
    scale: { kinds: [{ apiGroups: ['autoscaling'], kinds: ['Scale'] }] },
    cluster: { scope: 'Cluster' },
    namespaced: { scope: 'Namespaced' },
    team: { namespaces: ['team-*'] },
    'not-prod': { excludedNamespaces: ['*-prod'] },
    labelled: { labelSelector: { matchLabels: { a: 'b' } }, name: 'web*' },
    'namespace-labels': { kinds: [{ kinds: ['Namespace', 'Node'] }], namespaceSelector: { matchLabels: { a: 'b' } } },
  };
  let handlers;
  before(async () => {
    const excluded = config({
      match: [
        { excludedNamespaces: ['skip-*'], processes: ['webhook'] },
        { excludedNamespaces: ['default'], processes: ['audit'] },
      ],
    });
    handlers = await load([
      ALWAYS,
      excluded,
      ...Object.entries(MATCHES).map(([name, match]) => constraint('Always', name, { match })),
    ]);
  });
  const labels = { a: 'b' };
  const update = (oldObject) => ({ operation: 'UPDATE', oldObject });
  const CASES: [string, any, any, string][] = [
    ['a Pod', pod(), {}, 'all namespaced not-prod pods'],
    [
      'a Pod in a listed and excluded namespace',
      pod('a', { metadata: { namespace: 'team-prod' } }),
      {},
      'all namespaced pods team',
    ],
    ["a Pod in the Config's namespaces", pod('a', { metadata: { namespace: 'skip-me' } }), {}, ''],
    [
      'a generated name',
      pod('', { metadata: { generateName: 'web-', labels } }),
      {},
      'all labelled namespaced not-prod pods',
    ],
    [
      'an old object that matched',
      pod(),
      update(pod('web', { metadata: { labels } })),
      'all labelled namespaced not-prod pods',
    ],
    [
      'ephemeral containers',
      pod(),
      { ...update(pod()), subResource: 'ephemeralcontainers' },
      'all namespaced not-prod pods',
    ],
    ['a status', pod(), { ...update(pod()), subResource: 'status' }, ''],
    ['a deletion', pod(), { operation: 'DELETE', object: null, oldObject: pod() }, ''],
    [
      'a Deployment',
      named('Deployment', 'a', { namespace: 'x' }, 'apps/v1'),
      {},
      'all any-group any-kind namespaced not-prod',
    ],
    [
      'a scale',
      named('Scale', 'a', { namespace: 'x' }, 'autoscaling/v1'),
      { resource: { group: 'apps', version: 'v1', resource: 'deployments' }, subResource: 'scale' },
      'all namespaced not-prod scale',
    ],
    [
      'an irregular plural',
      named('Mouse', 'a', {}, 'example.com/v1'),
      { resource: { group: 'example.com', version: 'v1', resource: 'mice' } },
      'all cluster custom not-prod team',
    ],
    ['a Node', named('Node', 'a'), {}, 'all cluster namespace-labels not-prod team'],
    ['a Namespace', named('Namespace', 'a-prod'), { namespace: 'a-prod' }, 'all any-group cluster'],
    [
      'a Namespace that loses its label',
      named('Namespace', 'team-a'),
      { namespace: 'team-a', ...update(named('Namespace', 'team-a', { labels })) },
      'all any-group cluster namespace-labels not-prod team',
    ],
  ];
  for (const [title, object, request, expected] of CASES) {
    test(title, async () => {
      const lines = linesOf(await handlers.validate(reviewOf(object, request)));
      assert.equal(
        lines
          .map((line) => /^\[(.*)\] no$/.exec(line)[1])
          .sort()
          .join(' '),
        expected,
      );
    });
  }
});

describe('constraints', needs('opa'), () => {
  test('input.review and input.parameters are as Gatekeeper gives them', async () => {
    const schema = {
      size: { type: 'integer', default: 3 },
      inner: { type: 'object', properties: { a: { type: 'string', default: 'x' } } },
      list: { type: 'array', items: { type: 'string' } },
    };
    const body =
      'r := input.review; msg := sprintf("%v %v %v %v", [input.parameters, r.object.metadata.name, object.get(r, "namespace", "none"), r.oldObject == null])';
    const handlers = await load([
      ...ruleFor('show', body, {}, { schema, operations: ['CREATE', 'DELETE'] }),
      constraint('Show', 'given', { parameters: { list: ['a'], extra: 1 } }),
    ]);
    assert.match(handlers.project.warnings[0].message, /no parameter "extra", so it is dropped/);
    const ask = async (...args: [any, any]) => linesOf(await handlers.validate(reviewOf(...args)));
    assert.deepEqual(await ask(pod(), {}), [
      '[given] {"list": ["a"], "size": 3} web default true',
      '[show] {} web default true',
    ]);
    assert.equal(
      (await ask(pod(), { operation: 'DELETE', object: null, oldObject: pod('old') }))[1],
      '[show] {} old default false',
    );
    assert.equal((await ask(named('Namespace', 'a'), { namespace: 'a' }))[1], '[show] {} a none true');
    assert.deepEqual(await ask(pod(), { operation: 'UPDATE', oldObject: pod() }), []);
  });

  test('actions, scoped actions, entries and exceptions decide what a violation does', async () => {
    const scoped = (...pairs) => ({
      enforcementAction: 'scoped',
      scopedEnforcementActions: pairs.map(([action, name]) => ({ action, enforcementPoints: [{ name }] })),
    });
    const specs = {
      denies: {},
      warns: { enforcementAction: 'warn' },
      'dry-runs': { enforcementAction: 'dryrun' },
      'scoped-warns': scoped(['warn', 'validation.gatekeeper.sh'], ['deny', 'audit.gatekeeper.sh']),
      'scoped-denies': scoped(['warn', '*'], ['deny', '*']),
      'scoped-elsewhere': scoped(['deny', 'gator.gatekeeper.sh']),
      raised: { enforcementAction: 'dryrun' },
      excepted: {},
      'rego-is-not-native': scoped(['deny', 'vap.k8s.io']),
    };
    const inCel = (kind, generateVAP) => {
      const source = { generateVAP, validations: [{ expression: 'false', message: 'no' }] };
      const spec = scoped(['deny', 'vap.k8s.io'], ['dryrun', 'validation.gatekeeper.sh']);
      const code = [{ engine: 'K8sNativeValidation', source }];
      return [template(kind, undefined, { code }), constraint(kind, kind.toLowerCase(), spec)];
    };
    const handlers = await load(
      [
        ...inCel('Native', undefined),
        ...inCel('Webhook', false),
        ALWAYS,
        ...Object.entries(specs).map(([name, spec]) => constraint('Always', name, spec)),
      ],
      {
        policies: [{ name: 'raised', enforcement: 'deny' }],
        exceptions: [{ name: 'e', policy: 'excepted', namespaces: ['default'], expires: '2999-01-01' }],
      },
    );
    const answer = await handlers.validate(reviewOf(pod()));
    assert.deepEqual(linesOf(answer), ['[raised] no', '[denies] no', '[native] no', '[scoped-denies] no']);
    assert.equal(answer.response.status.code, 403);
    assert.deepEqual(answer.response.warnings, ['[scoped-warns] no', '[warns] no']);
    assert.match(answer.response.auditAnnotations.findings, /dry-runs=violation:audit/);
  });

  test('Rego v1, private libraries, and two kinds with one name', async () => {
    const source = (word) => ({
      version: 'v1',
      rego: 'package anything\nimport data.lib.words\nviolation contains {"msg": words.word} if true\nviolation contains {"details": 1} if true',
      libs: [`package lib.words\nword := "${word}"`],
    });
    const handlers = await load(
      ['One', 'Two'].flatMap((kind) => [
        template(kind, '', { code: [{ engine: 'Rego', source: source(kind) }] }),
        constraint(kind, 'same'),
      ]),
    );
    assert.deepEqual(linesOf(await handlers.validate(reviewOf(pod()))), ['[same] One', '[same] Two']);
  });

  test('the inventory holds the synced kinds that a template can reach, and the namespace comes on request', async () => {
    const annotations = {
      'metadata.gatekeeper.sh/requires-sync-data':
        '"[[{"groups": ["extensions", "networking.k8s.io"], "versions": ["v1beta1", "v1"], "kinds": ["Ingress"]}]]"\n',
    };
    const state = [
      named('Ingress', 'a', { namespace: 'x' }, 'networking.k8s.io/v1'),
      named('Ingress', 'b', { namespace: 'unsynced' }, 'networking.k8s.io/v1'),
      named('Service', 'c', { namespace: 'x' }),
      named('ConfigMap', 'd', { namespace: 'x' }),
      named('Namespace', 'default', { labels: { tier: 'gold' } }),
    ];
    const documents = [
      config({
        sync: { syncOnly: [{ group: '', version: 'v1', kind: 'Service' }] },
        match: [{ excludedNamespaces: ['unsynced'], processes: ['sync'] }],
      }),
      {
        ...named('SyncSet', 's', {}, 'syncset.gatekeeper.sh/v1alpha1'),
        spec: { gvks: [{ version: 'v1', kind: 'Namespace' }] },
      },
      ...ruleFor('ingresses', 'data.inventory.namespace[_][_].Ingress[msg]', undefined, { annotations }),
      ...ruleFor(
        'everything',
        'all := data.inventory; msg := concat(" ", {name | walk(all, [path, name]); path[count(path) - 1] == "name"})',
      ),
      ...ruleFor('tier', 'msg := input.review.namespaceObject.metadata.labels.tier'),
    ];
    const handlers = await load(documents, STATE, { 'state.yaml': state });
    assert.deepEqual(linesOf(await handlers.validate(reviewOf(pod()))), [
      '[everything] c default',
      '[ingresses] a',
      '[tier] gold',
    ]);
    const reads = handlers.project.policies.map(({ instance }) =>
      instance.traits.reads.map(({ kind, verbs }) => `${verbs} ${kind}`),
    );
    assert.deepEqual(reads, [['list Service', 'list Namespace'], ['list Ingress'], ['get Namespace']]);
  });

  test('an ExpansionTemplate has the Pod of a workload judged, as the mutators leave it', async () => {
    const body =
      'm := input.review.object.metadata; msg := sprintf("%v %v %v", [m.name, m.ownerReferences[0].kind, object.keys(m.annotations)])';
    const handlers = await load([
      expansion('deployments', ['apps', 'Deployment'], 'spec.template', ['', 'Pod']),
      expansion('cronjobs', ['batch', 'CronJob'], 'spec.jobTemplate', ['batch', 'Job']),
      expansion('jobs', ['batch', 'Job'], 'spec.template', ['', 'Pod'], { enforcementAction: 'warn' }),
      assign('generated', 'metadata.annotations.generated', 'x', undefined, {
        match: { ...PODS, source: 'Generated' },
      }),
      ...ruleFor('show', body),
      ALWAYS,
      constraint('Always', 'original', { match: { ...PODS, source: 'Original' } }),
      constraint('Always', 'only-generated', { match: { ...PODS, source: 'Generated' }, enforcementAction: 'dryrun' }),
    ]);
    const ask = (kind) =>
      handlers.validate(reviewOf(workload(kind, pod().spec, { name: 'web', namespace: 'default' })));
    assert.deepEqual(linesOf(await ask('Deployment')), [
      '[show] [Implied by deployments] web-pod Deployment {"generated"}',
    ]);
    assert.deepEqual((await ask('CronJob')).response.warnings, [
      '[only-generated] [Implied by jobs] no',
      '[show] [Implied by jobs] web-job-pod Job {"generated"}',
    ]);
    assert.deepEqual(linesOf(await handlers.validate(reviewOf(pod()))), ['[original] no']);
    assert.equal((await handlers.mutate(reviewOf(pod()))).patch, undefined);
  });

  test("a hostile object ends in that policy's error, and the next review is unharmed", async () => {
    const handlers = await load([
      ...ruleFor(
        'cubic',
        'args := input.review.object.spec.containers[0].args; args[a] == args[b]; args[c]; a + b + c < 0; msg := "never"',
      ),
      ...ruleFor(
        'doubling',
        'text := input.review.object.metadata.annotations.text; count(replace(text, "a", text)) == 0; msg := "never"',
      ),
      ...ruleFor('exponent', 'json.unmarshal(input.review.object.metadata.annotations.number) > 1; msg := "large"'),
      ...ruleFor(
        'linear',
        'args := input.review.object.spec.containers[0].args; seen := {[i, {"k": i}] | args[i]}; msg := sprintf("%v", [count([i | args[i]; seen[[i, {"k": i}]]])])',
      ),
    ]);
    const hostile = pod('a', {
      metadata: { annotations: { text: 'a'.repeat(100_000), number: '1e999999999' } },
      spec: { containers: [{ args: Array(50_000).fill('x') }] },
    });
    const limit = 'policy error: the Rego exceeded its limit of 50000000 steps';
    const event = { queryStringParameters: { timeout: '30s' } };
    const answer = await handlers.validate(reviewOf(hostile), event);
    assert.deepEqual(linesOf(answer), [
      `[cubic] ${limit}`,
      `[doubling] ${limit}`,
      `[exponent] ${limit}`,
      '[linear] 50000',
    ]);
    assert.match(answer.response.auditAnnotations.findings, /^cubic=error/);
    assert.deepEqual(
      linesOf(await handlers.validate(reviewOf(pod('a', { spec: { containers: [{ args: ['x'] }] } })))),
      ['[linear] 1'],
    );
  });

  test('a bundle holds only the built-ins that are called', async () => {
    const { project } = await load(ruleFor('digits', 'regex.match("^[0-9]+$", input.review.name); msg := "digits"'));
    const code = await readableBundles(project);
    for (const absent of ['re2js', 'node_modules/yaml', 'built-ins/sprintf', 'built-ins/time'])
      assert.ok(!code.validate.includes(absent), absent);
    assert.ok(code.validate.includes('languages/rego') && !code.mutate.includes('languages/rego'));
  });
});

test('of two engines only the CEL runs, and it needs no opa', async () => {
  const source = {
    matchConditions: [{ name: 'named', expression: 'variables.name != "skip"' }],
    variables: [{ name: 'name', expression: 'variables.anyObject.metadata.name' }],
    validations: [
      { expression: 'variables.params != null', message: 'no parameters' },
      {
        expression: 'variables.params == null',
        messageExpression: 'variables.name + " " + variables.params.word',
        reason: 'Invalid',
      },
    ],
  };
  const code = [
    { engine: 'Rego', source: { rego: 'not even Rego' } },
    { engine: 'K8sNativeValidation', source },
  ];
  const schema = { word: { type: 'string', default: 'hello' } };
  const handlers = await load([
    template('Both', '', { code, schema, operations: ['*', 'DELETE'] }),
    constraint('Both', 'bare'),
    constraint('Both', 'given', { parameters: {} }),
  ]);
  for (const request of [{}, { operation: 'DELETE', object: null, oldObject: pod() }]) {
    const answer = await handlers.validate(reviewOf(pod(), request));
    assert.deepEqual(
      [linesOf(answer), answer.response.status.code],
      [['[bare] no parameters', '[given] web hello'], 403],
    );
  }
  assert.ok((await handlers.validate(reviewOf(pod('skip')))).response.allowed);
});
