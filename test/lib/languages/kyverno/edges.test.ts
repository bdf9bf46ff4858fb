// Policies as users really write them, and the places where Kyverno's own result would do harm.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import reference from 'fast-json-patch';
import { loadProject } from '../../../../infra/project/load.ts';
import { loadHandlers } from '../../../support/handlers.ts';
import { clusterPolicy, denyIf, NEEDS_TEAM, resources } from '../../../support/kyverno.ts';
import { applying, checks, kyvernoPolicy, workload } from '../../../support/native.ts';
import { projectFolder } from '../../../support/pratique.ts';
import { pod, reviewOf } from '../../../support/reviews.ts';

const object = (kind, more = {}, metadata = {}, apiVersion = 'v1') => ({
  apiVersion,
  kind,
  metadata: { name: 'a', namespace: 'default', ...metadata },
  ...more,
});
const of = (kind, more = {}) => ({ match: resources({ kinds: [kind], ...more }) });
const WITH_STATE = { clusters: [{ name: 'test', enforcement: 'deny', state: { file: 'state.yaml' } }] };

/** Each rule becomes a policy with its key for a name. */
async function engine(rules, documents = [], state = []) {
  const policies = Object.entries(rules).map(([name, rule]) => clusterPolicy(name, rule));
  const handlers = await loadHandlers(
    projectFolder(WITH_STATE, { 'p.yaml': [...policies, ...documents] }, { 'state.yaml': state }),
  );
  return {
    /** The names of the policies that deny it. */
    async deniers(manifest, request = {}) {
      const { status } = (await handlers.validate(reviewOf(manifest, request))).response;
      return [...new Set(status?.message.match(/(?<=^\[)[-\w]+/gm))].sort();
    },
    async mutated(manifest, request = {}) {
      const { response, patch = [] } = await handlers.mutate(reviewOf(manifest, request));
      assert.ok(response.allowed, response.status?.message);
      return reference.applyPatch(structuredClone(manifest), patch).newDocument;
    },
  };
}

test("under autogen a rule reads the workload's namespace, whatever its template claims", async () => {
  const { deniers, mutated } = await engine({
    cel: { validate: { cel: { expressions: checks("object.metadata.namespace != 'sandbox'") } } },
    condition: { validate: { pattern: { metadata: { '(namespace)': 'sandbox', '=(labels)': { app: 'toy' } } } } },
    pattern: { validate: { pattern: { metadata: { namespace: '!sandbox', labels: { app: 'web' } } } } },
    variable: { validate: denyIf('{{ request.object.metadata.namespace }}', 'Equals', 'sandbox') },
    patch: { mutate: { patchStrategicMerge: { metadata: { '(namespace)': 'sand*', labels: { toy: 'yes' } } } } },
  });
  for (const [namespace, claimed, expected, toy] of [
    ['shop', 'sandbox', [], undefined],
    ['sandbox', 'shop', ['cel', 'condition', 'pattern', 'variable'], 'yes'],
  ] as const) {
    const deployment: any = workload('Deployment', pod().spec, { namespace });
    deployment.spec.template.metadata.namespace = claimed;
    assert.deepEqual(await deniers(deployment), expected);
    assert.deepEqual(await deniers(workload('CronJob', pod().spec, { namespace })), expected);
    const { metadata, spec } = await mutated(deployment);
    assert.deepEqual([metadata, spec.template.metadata.labels.toy], [deployment.metadata, toy]);
  }
});

test('a CEL rule that is about the new object stops no deletion, and one about the old object does', async () => {
  const cel = (expression, more = {}) => ({
    ...of('Service'),
    validate: { cel: { expressions: checks(expression), ...more } },
  });
  const { deniers } = await engine({
    field: cel("object.spec.type != 'NodePort'"),
    optional: cel("object.?spec.?type.orValue('') == 'ClusterIP'"),
    variable: cel("variables.type != 'NodePort'", { variables: [{ name: 'type', expression: 'object.spec.type' }] }),
    fixed: cel("request.operation == 'CREATE' || object.spec.type == oldObject.spec.type"),
    guarded: { ...cel('false'), celPreconditions: [{ name: 'a', expression: "object.spec.type == 'NodePort'" }] },
    kept: cel("object != null || oldObject.spec.type != 'NodePort'"),
  });
  const [good, bad] = ['ClusterIP', 'NodePort'].map((type) => object('Service', { spec: { type } }));
  const deleting = (oldObject) => deniers(oldObject, { operation: 'DELETE', object: null, oldObject });
  assert.deepEqual(await deniers(bad), ['field', 'guarded', 'optional', 'variable']);
  assert.deepEqual(await deleting(good), []);
  assert.deepEqual(await deleting(bad), ['kept']);
});

test('a merge keeps the order of init containers, both ports of one number, and merges only what has a key', async () => {
  const merging = (kind, patchStrategicMerge) => ({ ...of(kind), mutate: { patchStrategicMerge } });
  const { mutated } = await engine({
    init: merging('Pod', {
      spec: { initContainers: [{ name: 'first' }, { name: 'verify', tty: true }, { name: 'last' }] },
    }),
    port: merging('Pod', { spec: { containers: [{ name: 'app', ports: [{ containerPort: 53, name: 'dns' }] }] } }),
    account: merging('ServiceAccount', { imagePullSecrets: [{ name: 'new' }], secrets: [{ name: 'new' }] }),
  });
  const ports = ['TCP', 'UDP'].map((protocol) => ({ containerPort: 53, protocol }));
  const initContainers = [{ name: 'fetch' }, { name: 'unpack' }, { name: 'verify' }];
  const { spec } = await mutated(pod('a', { spec: { initContainers, containers: [{ name: 'app', ports }] } }));
  assert.deepEqual(spec.initContainers, [
    { name: 'first' },
    ...initContainers.with(2, { name: 'verify', tty: true } as any),
    { name: 'last' },
  ]);
  assert.deepEqual(spec.containers[0].ports, ports);
  const account = await mutated(
    object('ServiceAccount', { imagePullSecrets: [{ name: 'own' }], secrets: [{ name: 'own' }] }),
  );
  assert.deepEqual(
    [account.imagePullSecrets, account.secrets],
    [[{ name: 'new' }], [{ name: 'new' }, { name: 'own' }]],
  );
});

test('a waiver covers neither a container that inherits root, nor an escalation that is left unset', async () => {
  const restricted = (waiver) => ({ validate: { podSecurity: { level: 'restricted', exclude: [waiver] } } });
  const { deniers } = await engine({
    root: restricted({
      controlName: 'Running as Non-root',
      restrictedField: 'spec.securityContext.runAsNonRoot',
      values: ['false'],
    }),
    escalation: restricted({
      controlName: 'Privilege Escalation',
      images: ['*'],
      restrictedField: 'spec.containers[*].securityContext.allowPrivilegeEscalation',
      values: ['true'],
    }),
  });
  const secured = (own, securityContext = {}) => {
    const rest = { seccompProfile: { type: 'RuntimeDefault' }, capabilities: { drop: ['ALL'] } };
    return deniers(
      pod('a', {
        spec: { securityContext, containers: [{ name: 'a', image: 'a', securityContext: { ...rest, ...own } }] },
      }),
    );
  };
  assert.deepEqual(await secured({ allowPrivilegeEscalation: false }, { runAsNonRoot: false }), ['escalation', 'root']);
  assert.deepEqual(await secured({ allowPrivilegeEscalation: false, runAsNonRoot: true }, { runAsNonRoot: false }), [
    'escalation',
  ]);
  assert.deepEqual(await secured({ runAsNonRoot: true }), ['escalation', 'root']);
  assert.deepEqual(await secured({ runAsNonRoot: true, allowPrivilegeEscalation: true }), ['root']);
});

test('whole numbers, a bare [], empty blocks, computed patches, loose YAML and request.object mean what they do in Kyverno', async () => {
  const maps = of('ConfigMap');
  const computed = "{{ [{op: 'add', path: '/data/tier', value: element}] | to_string(@) }}\n";
  const { deniers, mutated } = await engine(
    {
      shards: { ...maps, validate: { pattern: { data: { shards: 3 } } } },
      bare: { ...maps, validate: denyIf('{{ request.object.metadata.finalizers[] || [] }}', 'AnyIn', ['a/b']) },
      yaml: { ...maps, validate: denyIf("{{ parse_yaml(request.object.data.app || 'a: []').a }}", 'AnyIn', ['b']) },
      blocks: { ...NEEDS_TEAM, exclude: { resources: {} }, generate: { clone: {} }, mutate: {} },
      computed: {
        ...maps,
        validate: {},
        mutate: { foreach: [{ list: '[request.object.data.shards]', patchesJson6902: computed }] },
      },
    },
    [
      kyvernoPolicy('named', {
        variables: [{ name: 'name', expression: 'request.object.metadata.name' }],
        mutations: [applying('Object{spec: Object.spec{hostname: string(variables.name)}}')],
      }),
    ],
  );
  assert.deepEqual(await deniers(object('ConfigMap', { data: { shards: '3' } })), []);
  const bad = object('ConfigMap', { data: { shards: '3.0', app: 'a: [\nb\n]' } }, { finalizers: ['a/b'] });
  assert.deepEqual(await deniers(bad), ['bare', 'shards', 'yaml']);
  assert.deepEqual(await deniers(workload('Deployment', pod().spec)), ['blocks']);
  assert.equal((await mutated(bad)).data.tier, '3.0');
  assert.equal((await mutated(pod('web'))).spec.hostname, 'web');
  assert.deepEqual(await mutated(pod(), { operation: 'UPDATE', oldObject: pod() }), pod());
});

test('a custom resource is read with no CRD, and the functions of resource have lower-case names too', async () => {
  const budget = object('Budget', {}, { namespace: 'shop' }, 'acme.example/v1');
  const apiCall = {
    urlPath: '/apis/acme.example/v1/namespaces/{{ request.namespace }}/budgets',
    jmesPath: 'length(items)',
  };
  const rules = { call: { context: [{ name: 'found', apiCall }], validate: denyIf('{{ found }}', 'Equals', 0) } };
  const reading = (name, expression) => kyvernoPolicy(name, { validations: checks(expression) });
  const documents = [
    reading('get', "resource.get('acme.example/v1', 'budgets', request.namespace, 'a').kind == 'Budget'"),
    reading('list', "size(resource.list(resource.toGVR('acme.example/v1', 'Budget'), request.namespace).items) > 0"),
  ];
  const { deniers } = await engine(rules, documents, [budget]);
  assert.deepEqual(await deniers(pod('a', { metadata: { namespace: 'shop' } })), []);
  assert.deepEqual(await deniers(pod()), ['call', 'get', 'list']);
  await assert.rejects(
    engine(rules, [], [{ ...budget, kind: 'Allowance' }]),
    /cannot tell whether Allowance is served as "budgets"/,
  );
});

test('a kind that only a subresource is sent fails the build, which names that subresource', async () => {
  const documents = ['PodExecOptions', 'Eviction'].map((kind) =>
    clusterPolicy(kind.toLowerCase(), { ...of(kind), validate: { deny: {} } }),
  );
  await assert.rejects(
    loadProject(projectFolder({}, { 'p.yaml': documents })),
    /as in "Pod\/exec".*as in "Pod\/eviction"/s,
  );
});
