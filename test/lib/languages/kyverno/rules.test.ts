import assert from 'node:assert/strict';
import { test } from 'node:test';
import reference from 'fast-json-patch';
import { formatDiagnostic } from '../../../../infra/input/diagnostics.ts';
import { loadProject } from '../../../../infra/project/load.ts';
import { loadHandlers } from '../../../support/handlers.ts';
import { clusterPolicy, denyIf, NEEDS_TEAM, resources, ruleException } from '../../../support/kyverno.ts';
import { applying, checks, kyvernoPolicy, patching, rule, workload } from '../../../support/native.ts';
import { projectFolder } from '../../../support/pratique.ts';
import { pod, reviewOf } from '../../../support/reviews.ts';

const object = (kind, metadata, more = {}, apiVersion = 'v1') => ({ apiVersion, kind, metadata, ...more });
const inNamespace = (namespace, name = 'web') => pod(name, { metadata: { namespace } });
const running = (...images) => ({ containers: images.map((image, i) => ({ name: `c${i}`, image })) });
const updating = (oldObject) => ({ operation: 'UPDATE', oldObject });
const NO_LATEST = { validate: { message: 'Pin it', pattern: { spec: { containers: [{ image: '!*:latest' }] } } } };

async function engine(documents, { state = undefined, ...sections }: any = {}) {
  const clusters = [{ name: 'test', enforcement: 'deny', ...(state && { state: { file: 'state.yaml' } }) }];
  const handlers = await loadHandlers(
    projectFolder({ clusters, ...sections }, { 'p.yaml': documents }, state && { 'state.yaml': state }),
  );
  return {
    project: handlers.project,
    /** The denial's message, or else undefined. */
    denial: async (manifest, request = {}) =>
      (await handlers.validate(reviewOf(manifest, request))).response.status?.message,
    async mutated(manifest, request = {}) {
      const { response, patch = [] } = await handlers.mutate(reviewOf(manifest, request));
      assert.ok(response.allowed, response.status?.message);
      return reference.applyPatch(structuredClone(manifest), patch).newDocument;
    },
  };
}

test('autogen names its rule and path, and an update may keep a violation but not bring one', async () => {
  const { denial } = await engine([clusterPolicy('tags', NO_LATEST)]);
  const [bad, good] = ['a:latest', 'a:1'].map((image) => workload('CronJob', running(image)));
  assert.match(
    await denial(bad),
    /Pin it\. rule autogen-cronjob-rule failed at path \/spec\/jobTemplate\/spec\/template\/spec\/containers\/0\/image\//,
  );
  assert.equal(await denial(bad, updating(bad)), undefined);
  assert.ok(await denial(bad, updating(good)));
  const off = await engine([clusterPolicy('tags', NO_LATEST)], { policies: [{ name: 'tags', workloads: false }] });
  assert.equal(await off.denial(bad), undefined);
  assert.ok(await off.denial(pod('a', { spec: running('a:latest') })));
});

test('fault: Debug containers: a rule for Pods judges them', async () => {
  const validate = { pattern: { spec: { '=(ephemeralContainers)': [{ image: 'tools:*' }] } } };
  const { denial } = await engine([clusterPolicy('debug', { validate })]);
  const debugged = pod('web', { spec: { ephemeralContainers: [{ name: 'd', image: 'evil' }] } });
  assert.ok(await denial(debugged, { ...updating(pod()), subResource: 'ephemeralcontainers' }));
  assert.equal(await denial(debugged, { ...updating(pod()), subResource: 'status' }), undefined);
});

test("an exception for one container's image does not hide the next container", async () => {
  const exceptions = [
    {
      name: 'e',
      policy: 'tags',
      namespaces: ['default'],
      checks: ['rule'],
      images: ['quay.io/ok/*'],
      expires: '2099-01-01',
    },
  ];
  const { denial } = await engine([clusterPolicy('tags', NO_LATEST)], { exceptions });
  assert.equal(await denial(pod('a', { spec: running('quay.io/ok/a:latest', 'b:1') })), undefined);
  assert.match(await denial(pod('a', { spec: running('quay.io/ok/a:latest', 'b:latest') })), /containers\/1\/image/);
});

test('match and exclude go by names, labels, users, roles and subresources', async () => {
  const binding = object(
    'RoleBinding',
    { name: 'b', namespace: 'default' },
    { roleRef: { kind: 'ClusterRole', name: 'admin' }, subjects: [{ kind: 'User', name: 'root' }] },
    'rbac.authorization.k8s.io/v1',
  );
  const exclude = {
    any: [
      { clusterRoles: ['admin'] },
      { subjects: [{ kind: 'ServiceAccount', namespace: 'ci', name: '*' }] },
      { resources: { selector: { matchLabels: { 'trusted/*': '?*' } } } },
    ],
  };
  const { denial } = await engine(
    [
      clusterPolicy('a', {
        match: resources({ kinds: ['v1/Pod'], names: ['web-*'], operations: ['CREATE'] }),
        exclude,
        validate: { deny: {} },
      }),
      clusterPolicy('b', {
        match: resources({ kinds: ['Deployment/scale'] }),
        validate: { pattern: { spec: { replicas: '<5' } } },
      }),
    ],
    { state: [binding] },
  );
  const by = (username) => ({ userInfo: { username } });
  assert.ok(await denial(pod(null, { metadata: { generateName: 'web-' } })));
  assert.equal(await denial(pod('db')), undefined);
  assert.equal(await denial(pod('web-1', { metadata: { labels: { 'trusted/by': 'us' } } })), undefined);
  for (const user of ['root', 'system:serviceaccount:ci:deploy'])
    assert.equal(await denial(pod('web-1'), by(user)), undefined);
  assert.ok(await denial(inNamespace('other', 'web-1'), by('root')));
  const scale = (replicas) =>
    object('Scale', { name: 'web', namespace: 'default' }, { spec: { replicas } }, 'autoscaling/v1');
  const scaling = (resource) => ({
    ...updating(scale(1)),
    subResource: 'scale',
    resource: { group: 'apps', version: 'v1', resource },
  });
  assert.ok(await denial(scale(100), scaling('deployments')));
  assert.equal(await denial(scale(100), scaling('statefulsets')), undefined);
});

test('the first failure action that holds decides, and a mutation follows none', async () => {
  const spec = {
    validationFailureAction: 'Audit',
    validationFailureActionOverrides: [
      { action: 'Audit', namespaces: ['prod-lab'] },
      { action: 'Enforce', namespaces: ['prod-*'] },
    ],
  };
  const mutate = { patchStrategicMerge: { metadata: { labels: { seen: 'yes' } } } };
  const { denial, mutated } = await engine([clusterPolicy('a', [NEEDS_TEAM, { name: 'mark', mutate }], spec)]);
  const denied = [];
  for (const namespace of ['prod-eu', 'prod-lab', 'dev']) denied.push(Boolean(await denial(inNamespace(namespace))));
  assert.deepEqual(denied, [true, false, false]);
  assert.equal((await mutated(pod())).metadata.labels.seen, 'yes');
});

test('context entries read state, and text from the request stays text', async () => {
  const state = [
    object('ConfigMap', { name: 'limits', namespace: 'default' }, { data: { pods: '2' } }),
    ...['a', 'b'].map((name) => pod(name, { metadata: { labels: { app: 'web' } } })),
  ];
  const context = [
    { name: 'limits', configMap: { name: 'limits', namespace: '{{ request.namespace }}' } },
    { name: 'app', variable: { jmesPath: 'request.object.metadata.annotations.app', default: 'web' } },
    {
      name: 'count',
      apiCall: {
        urlPath: '/api/v1/namespaces/{{request.namespace}}/pods?labelSelector=app={{ app }}',
        jmesPath: "items[?metadata.labels.app == '{{ app }}'] | length(@)",
      },
    },
  ];
  const validate = {
    message: '{{ count }} of {{ app }}',
    ...denyIf('{{ count }}', 'GreaterThanOrEquals', '{{ limits.data.pods }}'),
  };
  const { denial } = await engine([clusterPolicy('a', { context, validate })], { state });
  assert.match(await denial(pod()), /2 of web \(rule rule\)/);
  for (const app of ["x' || 'a' == 'a", '{{ limits.data.pods }}', 'x,app'])
    assert.equal(await denial(pod('c', { metadata: { annotations: { app } } })), undefined);
  assert.match(await denial(inNamespace('bare')), /policy error/);
});

test('a namespaced Policy matches and reads only its own namespace', async () => {
  const context = [{ name: 'map', configMap: { name: 'keys', namespace: '{{ request.name }}' } }];
  const policy = {
    ...clusterPolicy(
      'a',
      { context, validate: { message: '{{ map.data.key }}', ...denyIf('{{ map.data.key }}', 'Equals', '*') } },
      {},
      { namespace: 'shop' },
    ),
    kind: 'Policy',
  };
  const { denial } = await engine([policy], {
    state: ['shop', 'vault'].map((namespace) =>
      object('ConfigMap', { name: 'keys', namespace }, { data: { key: `of-${namespace}` } }),
    ),
  });
  assert.match(await denial(inNamespace('shop', 'shop')), /of-shop/);
  assert.match(await denial(inNamespace('shop', 'vault')), /can read only that namespace/);
  assert.equal(await denial(inNamespace('vault', 'shop')), undefined);
});

test('podSecurity, with a waiver in the rule and one in an exception', async () => {
  const exclude = [
    {
      controlName: 'Capabilities',
      images: ['net:*'],
      restrictedField: 'spec.containers[*].securityContext.capabilities.add',
      values: ['NET_*'],
    },
  ];
  const { denial } = await engine([
    clusterPolicy('pss', { validate: { podSecurity: { level: 'baseline', version: 'latest', exclude } } }),
    ruleException('hosts', 'pss', ['rule'], {
      match: resources({ namespaces: ['infra'] }),
      podSecurity: [{ controlName: 'Host Namespaces' }],
    }),
  ]);
  const adding = (image, add, more = {}) => ({
    containers: [{ name: 'c', image, securityContext: { capabilities: { add } } }],
    ...more,
  });
  assert.equal(await denial(pod('a', { spec: adding('net:1', ['NET_ADMIN', 'CHOWN']) })), undefined);
  assert.match(
    await denial(pod('a', { spec: adding('net:1', ['NET_ADMIN', 'SYS_ADMIN']) })),
    /SYS_ADMIN.*"baseline:latest": Capabilities/,
  );
  assert.match(
    await denial(workload('Job', adding('other:1', ['NET_ADMIN']))),
    /spec\.template\.spec\.containers\[0\]/,
  );
  const onHost = (add) =>
    pod('a', { metadata: { namespace: 'infra' }, spec: adding('x', add, { hostPID: true, hostIPC: true }) });
  assert.equal(await denial(onHost([])), undefined);
  assert.ok(await denial(onHost(['SYS_ADMIN'])));
});

test('a PolicyException covers the rules that it names, while its conditions hold and it lasts', async () => {
  const conditions = { all: [{ key: '{{ request.object.metadata.labels.old }}', operator: 'Equals', value: 'yes' }] };
  const lasting = (ttl) => ({ labels: { 'cleanup.kyverno.io/ttl': ttl } });
  const { denial, project } = await engine([
    clusterPolicy('team', NEEDS_TEAM),
    ruleException(
      'lab',
      'team',
      ['rule'],
      { match: resources({ namespaces: ['lab'] }), conditions },
      lasting('2099-01-01'),
    ),
    ruleException(
      'over',
      'team',
      ['*'],
      { match: resources({ namespaces: ['default'] }) },
      lasting('2020-01-01T120000Z'),
    ),
    ruleException('open', 'team', ['*'], { match: resources({ names: ['special'] }) }),
  ]);
  assert.equal(await denial(pod('a', { metadata: { namespace: 'lab', labels: { old: 'yes' } } })), undefined);
  for (const refused of [
    inNamespace('lab'),
    pod(),
    workload('Deployment', running('a'), { namespace: 'lab', labels: { old: 'yes' } }),
  ])
    assert.ok(await denial(refused));
  assert.deepEqual(
    project.warnings.map(({ message }) => message.slice(0, 28)),
    ['this exception is scoped by ', 'this exception never expires'],
  );
});

test('mutations: anchors, loops and JSON patches, each once and in order', async () => {
  const patchesJson6902 = `
    - { op: add, path: "/spec/tolerations/-", value: { key: "{{ request.object.metadata.annotations.note }}" } }
    - op: add
      path: /spec/priority
      value: {{ length(request.object.spec.containers) }}
    - { op: remove, path: /spec/gone }`;
  const { mutated } = await engine([
    clusterPolicy('a', { mutate: { patchesJson6902 } }),
    clusterPolicy('b', [
      {
        mutate: {
          patchStrategicMerge: {
            metadata: { labels: { '+(tier)': 'low', '+(team)': 'none' } },
            spec: { containers: [{ '(image)': '*:latest', imagePullPolicy: 'Always' }] },
          },
        },
      },
      {
        name: 'mirror',
        mutate: {
          foreach: [
            {
              list: 'request.object.spec.containers',
              patchStrategicMerge: {
                spec: {
                  containers: [
                    { name: '{{ element.name }}', image: 'mirror/{{ images.containers."{{ element.name }}".path }}' },
                  ],
                },
              },
            },
          ],
        },
      },
      {
        name: 'never',
        mutate: { patchStrategicMerge: { spec: { containers: [{ '<(image)': 'none*' }], hostname: 'x' } } },
      },
    ]),
  ]);
  const note = '" } }\n    - { op: remove, path: /spec';
  const { metadata, spec } = await mutated(
    pod('a', {
      metadata: { labels: { team: 'x' }, annotations: { note } },
      spec: running('a:latest', 'quay.io/b/c:1'),
    }),
  );
  assert.deepEqual(metadata.labels, { team: 'x', tier: 'low' });
  assert.deepEqual(spec, {
    containers: [
      { name: 'c0', image: 'mirror/a', imagePullPolicy: 'Always' },
      { name: 'c1', image: 'mirror/b/c' },
    ],
    tolerations: [{ key: note }],
    priority: 2,
  });
});

test('under applyRules: One, the first rule that applies is the last', async () => {
  const setting = (name, match) => ({
    name,
    match,
    mutate: { patchStrategicMerge: { metadata: { labels: { by: name } } } },
  });
  const { mutated } = await engine([
    clusterPolicy(
      'a',
      [
        setting('first', resources({ kinds: ['Pod'], names: ['web'] })),
        setting('second', resources({ kinds: ['Pod'] })),
      ],
      { applyRules: 'One' },
    ),
  ]);
  assert.equal((await mutated(pod('web'))).metadata.labels.by, 'first');
  assert.equal((await mutated(pod('db'))).metadata.labels.by, 'second');
});

const ALWAYS_PULL = {
  ClusterPolicy: clusterPolicy('a', {
    mutate: { patchStrategicMerge: { spec: { containers: [{ '(name)': '*', imagePullPolicy: 'Always' }] } } },
  }),
  MutatingPolicy: kyvernoPolicy('a', {
    mutations: [
      applying(
        "Object{spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{name: c.name, imagePullPolicy: 'Always'})}}",
      ),
    ],
  }),
};

for (const [kind, policy] of Object.entries(ALWAYS_PULL)) {
  test(`a ${kind} mutates a Job that is applied again, but not an older one or an owned ReplicaSet`, async () => {
    const { mutated } = await engine([policy]);
    const job = workload('Job', running('a'));
    const stored = await mutated(job);
    assert.equal(stored.spec.template.spec.containers[0].imagePullPolicy, 'Always');
    assert.deepEqual(await mutated(job, updating(stored)), stored);
    assert.deepEqual(await mutated(job, updating(job)), job);
    const owned = workload('ReplicaSet', running('a'), {
      ownerReferences: [{ kind: 'Deployment', name: 'web', controller: true }],
    });
    assert.deepEqual(await mutated(owned), owned);
  });
}

test('fault: Immutable pod fields: a Pod older than a ClusterPolicy can be labelled', async () => {
  const labelled = pod('web', { metadata: { labels: { a: 'b' } } });
  assert.deepEqual(await (await engine([ALWAYS_PULL.ClusterPolicy])).mutated(labelled, updating(pod())), labelled);
});

test('a MutatingPolicy keeps plain JSON and duplicate keys, and namesakes keep to their namespaces', async () => {
  const team = (namespace) => ({
    ...kyvernoPolicy('team', {
      mutations: [applying(`Object{metadata: Object.metadata{labels: {'team': '${namespace}'}}}`)],
    }),
    kind: 'NamespacedMutatingPolicy',
    metadata: { name: 'team', namespace },
  });
  const steps = [
    patching("op: 'add', path: '/metadata/annotations', value: {}"),
    patching("op: 'add', path: '/metadata/annotations/a', value: 'b'"),
  ];
  const { mutated } = await engine([kyvernoPolicy('steps', { mutations: steps }), team('shop'), team('billing')]);
  const spec = {
    containers: [
      {
        name: 'c',
        image: 'a',
        env: [
          { name: 'A', value: '1' },
          { name: 'A', value: '2' },
        ],
      },
    ],
  };
  for (const namespace of ['shop', 'billing']) {
    assert.deepEqual(
      await mutated(pod('a', { metadata: { namespace }, spec })),
      pod('a', { metadata: { namespace, labels: { team: namespace }, annotations: { a: 'b' } }, spec }),
    );
  }
});

test("a ValidatingPolicy has Kyverno's libraries, its exceptions, and the workload's own kind", async () => {
  const facts = [
    "resource.Get('v1', 'configmaps', 'default', 'a').data.k == 'v'",
    "resource.List(resource.ToGVR('v1', 'ConfigMap'), '', {'x': 'y'}).items.size() == 0",
    "time.now() > timestamp('2020-01-01T00:00:00Z') && time.toCron(time.truncate(timestamp('2026-03-04T05:06:07Z'), duration('1h'))) == '0 5 4 3 3'",
    "yaml.parse('a: [1, b]').a == [1.0, 'b']",
    'math.greatest(1, 2.5, 2u) == 2.5 && math.least([3, 1]) == 1 && math.round(1.256, 2) == 1.26 && math.bitShiftRight(-1, 63) == 1',
    `json.unmarshal('{"a": 1}').a + 0.5 == 1.5 && json.marshal({'b': [1], 'a': null}) == '{"a":null,"b":[1]}'`,
    "hash.md5('') == 'd41d8cd98f00b204e9800998ecf8427e' && random().size() == 8 && listObjToMap([{'k': 'a'}], [{'v': 1}], 'k', 'v') == {'a': 1}",
    "regex.replace('a-b a-c', 'a-(.)', '\\\\1', 1) == 'b a-c' && regex.extractAll('a1 b2', '[a-z](.)') == ['1', '2'] && !regex.extract('a', 'b').hasValue()",
  ];
  const exception = (name, spec) =>
    object(
      'PolicyException',
      { name },
      {
        spec: {
          policyRefs: [{ name: 'images', kind: 'ValidatingPolicy' }],
          matchConditions: [{ name: 'in', expression: `request.namespace == '${name}'` }],
          ...spec,
        },
      },
      'policies.kyverno.io/v1',
    );
  const { denial } = await engine(
    [
      kyvernoPolicy('facts', { validations: checks(...facts) }),
      kyvernoPolicy('images', {
        validations: [
          {
            expression: 'object.spec.containers.all(c, c.image in exceptions.allowedImages)',
            messageExpression: "'no ' + object.kind + ' ' + object.metadata.name",
          },
        ],
      }),
      exception('all', {}),
      exception('some', { images: ['a'] }),
      exception('over', { expiresAt: '2020-01-01T00:00:00Z' }),
    ],
    { state: [object('ConfigMap', { name: 'a', namespace: 'default' }, { data: { k: 'v' } })] },
  );
  const deploying = (namespace, image) => denial(workload('Deployment', running(image), { namespace }));
  assert.deepEqual([await deploying('all', 'b'), await deploying('some', 'a')], [undefined, undefined]);
  for (const namespace of ['some', 'over'])
    assert.match(await deploying(namespace, 'b'), /^\[images\] spec\.template: no Deployment web /);
});

test('the build names what it cannot run, and warns of a wildcard', async () => {
  const load = (...documents) => loadProject(projectFolder({}, { 'p.yaml': documents }));
  const refused: [any, RegExp][] = [
    [clusterPolicy('a', { validate: { manifests: {} } }), /cannot run validate\.manifests/],
    [clusterPolicy('a', { validate: { patern: {} } }), /did you mean "pattern"/],
    [
      clusterPolicy('a', { validate: denyIf('{{ {{ request.name }} }}', 'Equals', 1) }),
      /p\.yaml:\d+:\d+: error: a variable cannot stand for a part of an expression/,
    ],
    [
      clusterPolicy('a', {
        ...NEEDS_TEAM,
        context: [{ name: 'a', apiCall: { urlPath: '/api/v1/{{ request.name }}' } }],
      }),
      /cannot run an apiCall with this path/,
    ],
    [
      clusterPolicy('a', { ...NEEDS_TEAM, exclude: { clusterRoles: ['admin'] } }),
      /needs cluster state for the user's roles/,
    ],
    [
      kyvernoPolicy('a', { validations: checks("resource.Get('v1', object.kind, '', 'a') != null") }),
      /must be known at build time/,
    ],
  ];
  for (const [document, message] of refused) await assert.rejects(load(document), message);
  const wildcards = [
    clusterPolicy('a', { ...NEEDS_TEAM, match: resources({ kinds: ['*'] }) }),
    kyvernoPolicy('b', { matchConstraints: { resourceRules: [rule('*')] }, validations: checks('true') }),
  ];
  assert.equal(
    (await load(...wildcards)).warnings
      .map(formatDiagnostic)
      .filter((text) => /Nodes, ReplicaSets and the namespace kube-public/.test(text)).length,
    2,
  );
});

test('only a rule that is written for deletions holds up the namespace controller, whatever its message says', async () => {
  const message = "Do not DELETE Pods: request.operation is 'DELETE'";
  const everything = { resourceRules: [rule('pods', { operations: ['*'] })] };
  const inCel = (name, expression) =>
    kyvernoPolicy(name, {
      validationActions: ['Deny'],
      matchConstraints: everything,
      validations: [{ expression, message }],
    });
  const { denial } = await engine([
    clusterPolicy('worded', { validate: { message, deny: {} } }),
    clusterPolicy('valued', { validate: denyIf('{{ request.name }}', 'NotEquals', 'DELETE') }),
    inCel('cel-worded', "false // as when request.operation == 'DELETE'"),
    clusterPolicy('listed', { match: resources({ kinds: ['Pod'], operations: ['DELETE'] }), validate: { deny: {} } }),
    clusterPolicy('compared', { validate: denyIf('{{ request.operation }}', 'Equals', 'DELETE') }),
    inCel('cel-compared', "request.operation != 'DELETE'"),
  ]);
  const refusers = async (username) => {
    const request = { operation: 'DELETE', object: null, oldObject: pod(), userInfo: { username, groups: [] } };
    return (await denial(pod(), request)).match(/(?<=\[)[-a-z]+(?=[\]/])/g).sort();
  };
  const forDeletions = ['cel-compared', 'compared', 'listed'];
  assert.deepEqual(await refusers('system:serviceaccount:kube-system:namespace-controller'), forDeletions);
  assert.deepEqual(await refusers('dev'), [...forDeletions, 'cel-worded', 'valued', 'worded'].sort());
});
