import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { exportPolicies } from '../../infra/deploy/export/index.ts';
import { loadProject } from '../../infra/project/load.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { applying, checks, kyvernoPolicy, nativePolicy, rule, workload } from '../support/native.ts';
import { pratique, projectFolder, startServe } from '../support/pratique.ts';
import { eventually } from '../support/processes.ts';
import { pod } from '../support/reviews.ts';
import { needsCluster } from '../support/tools.ts';
import { create, createAll, warningsIn } from './twins.ts';

const matching = (resources, more = {}) => ({ matchConstraints: { resourceRules: [rule(resources)], ...more } });
const limits = (namespace, max) => ({
  apiVersion: 'example.com/v1',
  kind: 'Limits',
  metadata: { name: 'limits', namespace },
  spec: { max, note: `it's "${max}"\n\\ é😀`, mixed: [1, 0.5, null, { a: true }] },
});

const POLICIES = {
  'all.yaml': [
    ...nativePolicy('no-privileged', {
      ...matching('pods'),
      validations: checks(
        'object.spec.containers.all(c,\n !c.?securityContext.?privileged.orValue(false)) // any of them',
      ),
    }),
    ...nativePolicy(
      'few-keys',
      {
        ...matching(['configmaps', 'secrets']),
        paramKind: { apiVersion: 'example.com/v1', kind: 'Limits' },
        matchConditions: [{ name: 'on', expression: 'params.spec.max > 0' }],
        variables: [{ name: 'max', expression: 'params.spec.max' }],
        validations: [{ expression: 'size(object.data) <= variables.max', reason: 'Forbidden' }],
      },
      { paramRef: { name: 'limits', parameterNotFoundAction: 'Deny' } },
    ),
    limits('default', 1),
    limits('shop', 2),
    ...nativePolicy('tiered', {
      ...matching('pods', { objectSelector: { matchLabels: { app: 'web' } } }),
      validations: checks("request.kind.kind + object.kind == 'PodPod' && !has(object.spec.hostPID)"),
    }),
    ...nativePolicy(
      'advice',
      { ...matching('pods'), validations: [{ expression: 'has(object.metadata.labels)', message: 'add labels' }] },
      { validationActions: ['Warn'] },
    ),
    kyvernoPolicy('no-latest', { validations: checks("object.spec.containers.all(c, !c.image.endsWith(':latest'))") }),
    kyvernoPolicy('bound', { validations: checks('cel.bind(x, true, x)') }),
    ...nativePolicy('sorted', { validations: checks('[2, 1].sort() == [1, 2]') }),
    ...nativePolicy('mark', { ...matching('services'), mutations: [applying('Object{}')] }),
  ],
};

const excepting = (name, scope, expires = '2999-01-01') => ({
  name,
  policy: 'no-privileged',
  owner: 'a',
  reason: 'b',
  expires,
  ...scope,
});
const FLEET = {
  clusters: [
    { name: 'test', enforcement: 'deny', failurePolicy: 'Ignore', excludeNamespaces: ['cni'] },
    { name: 'trial', enforcement: 'warn' },
  ],
  policies: [
    { name: 'no-privileged', workloads: true },
    { name: 'tiered', workloads: true, namespaceSelector: { matchLabels: { tier: 'apps' } } },
    { name: 'restrict-services' },
  ],
  exceptions: [
    excepting('legacy', { namespaces: ['shop'], names: ['old'] }),
    excepting('on-call', { users: ["o'brien"] }),
    excepting('over', { namespaces: ['default'] }, '2020-01-01'),
  ],
};

const PRIVILEGED = { containers: [{ name: 'app', image: 'web:1', securityContext: { privileged: true } }] };
const HOST_PID = { containers: [{ name: 'app', image: 'web:1' }], hostPID: true };
const privileged = (namespace, name = 'web') => pod(name, { metadata: { namespace }, spec: PRIVILEGED });
const holding = (kind, namespace, data) => ({ apiVersion: 'v1', kind, metadata: { name: 'a', namespace }, data });
const TWO = { a: 'YQ==', b: 'Yg==' };

/** An object, the status that it gets, and who sends it. */
const REQUESTS: [any, number, string?][] = [
  [pod(), 201],
  [privileged('default'), 422],
  [privileged('kube-system'), 201],
  [privileged('cni'), 201],
  [privileged('shop', 'old'), 201],
  [privileged('shop', 'new'), 422],
  [privileged('default'), 201, "o'brien"],
  [privileged('default'), 201, 'kubelet'],
  [workload('Deployment', PRIVILEGED), 422],
  [workload('CronJob', PRIVILEGED), 422],
  [workload('Deployment', PRIVILEGED, { namespace: 'shop', name: 'old' }), 201],
  [workload('Job', HOST_PID), 201],
  [workload('Job', HOST_PID, { namespace: 'shop' }), 422],
  [workload('Job', { ...HOST_PID, hostPID: false }, { namespace: 'shop' }), 201],
  [pod('web', { metadata: { namespace: 'shop' }, spec: HOST_PID }), 201],
  [workload('StatefulSet', { containers: [{ name: 'app', image: 'web:latest' }] }), 422],
  [holding('ConfigMap', 'default', TWO), 403],
  [holding('ConfigMap', 'shop', TWO), 201],
  [holding('ConfigMap', 'kube-public', TWO), 422],
  [holding('Secret', 'default', TWO), 201],
];

const exportOf = (project, cluster, ...more) =>
  pratique(['export', '--project', project, '--cluster', cluster, ...more]);

describe('export on a real API server', needsCluster(), () => {
  let plane, served, project;

  async function answers() {
    const found = [];
    for (const [object, , user = 'admin'] of REQUESTS)
      found.push((await create(plane, object, '?dryRun=All', { user })).status);
    const patch = (spec) =>
      plane.api(
        'PATCH',
        '/apis/apps/v1/namespaces/default/deployments/running?dryRun=All',
        { spec },
        { headers: { 'content-type': 'application/merge-patch+json' } },
      );
    return [
      ...found,
      (await patch({ replicas: 0 })).status,
      (await patch({ template: { spec: { hostname: 'a' } } })).status,
    ];
  }
  const WANTED = [...REQUESTS.map(([, status]) => status), 200, 422];

  before(async () => {
    plane = await startControlPlane({
      users: { "o'brien": ['system:masters'], kubelet: ['system:masters', 'system:nodes'] },
    });
    const namespace = (name, labels = {}) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
    await createAll(plane, [
      namespace('cni'),
      namespace('shop', { tier: 'apps' }),
      workload('Deployment', PRIVILEGED, { name: 'running' }),
    ]);
    project = projectFolder(FLEET, POLICIES);
    served = await startServe(project);
    await plane.apply(await served.manifests('test'));
  });
  after(() => Promise.all([served?.stop(), plane?.stop()]));

  test('with the endpoint down under Ignore, the exported policies give the verdicts that the webhook gave', async () => {
    await eventually(async () => assert.deepEqual(await answers(), WANTED), 20);
    await served.stop();
    assert.deepEqual(
      (await answers()).filter((status) => status >= 400),
      [],
    );

    const { code, stdout, stderr } = await exportOf(project, 'test', '--ignore-expiry');
    assert.equal(code, 0, stderr);
    await plane.apply(stdout);
    await eventually(async () => assert.deepEqual(await answers(), WANTED), 20);
    assert.match(warningsIn(await create(plane, pod(), '?dryRun=All')).join(), /add labels/);

    assert.match(stderr, /"restrict-services" is not exported: it is a built-in/);
    assert.match(stderr, /"mark" is not exported: it is a mutation/);
    assert.match(stderr, /"bound" is not exported: the API server would refuse it: unknown function "cel.bind"/);
    assert.match(stderr, /"sorted" is not exported: .* sort\(\)/);
    assert.match(stderr, /exception "legacy" expires 2999-01-01, and holds here until you apply a new export/);
    assert.match(stderr, /5 policies exported for test/);
  });

  test('where Pods are mutated, the export judges Pods and leaves their workloads alone', async () => {
    const mirror = { name: 'registry-mirror', params: { mirrors: { 'docker.io': 'mirror.example.com' } } };
    const mutating = projectFolder({ ...FLEET, policies: [...FLEET.policies, mirror] }, POLICIES);
    const { stdout, stderr } = await exportOf(mutating, 'test', '--ignore-expiry');
    assert.match(stderr, /"no-privileged" is exported for Pods but not for workloads, whose Pods a mutation may/);

    const policies = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies';
    await plane.api('DELETE', policies);
    await eventually(async () => assert.equal((await create(plane, privileged('default'), '?dryRun=All')).status, 201));
    await plane.apply(stdout);
    await eventually(async () => assert.equal((await create(plane, privileged('default'), '?dryRun=All')).status, 422));
    assert.equal((await create(plane, workload('Deployment', PRIVILEGED), '?dryRun=All')).status, 201);
  });

  test('the export of a cluster below deny denies nothing', async () => {
    await plane.apply((await exportOf(project, 'trial', '--ignore-expiry')).stdout);
    await eventually(
      async () =>
        assert.deepEqual(
          (await answers()).filter((status) => status >= 400),
          [],
        ),
      20,
    );
    assert.match(warningsIn(await create(plane, privileged('default'), '?dryRun=All')).join(), /no-privileged/);
  });

  test('an exception is exported exactly, with its binding and its expiry, or its policy is left out', async () => {
    const creations = { resourceRules: [rule('configmaps', { operations: ['CREATE'] })] };
    const [policy, binding] = nativePolicy('closed', { matchConstraints: creations, validations: checks('false') });
    const bindingFor = (name) => ({
      ...binding,
      metadata: { name },
      spec: { ...binding.spec, matchResources: { objectSelector: { matchLabels: { by: name } } } },
    });
    const inexact = {
      'for-workloads': { namespaces: ['shop'], workloads: [{ kind: 'Deployment', name: 'old' }] },
      'for-images': { namespaces: ['shop'], images: ['old'] },
      'for-a-while': { namespaces: ['shop'] },
    };
    const folder = projectFolder(
      {
        exceptions: [
          excepting('one-binding', { policy: 'closed', clusters: ['test'], checks: ['spared'] }),
          ...Object.entries(inexact).map(([name, scope]) => excepting(name, { policy: name, ...scope })),
        ],
      },
      {
        'all.yaml': [
          policy,
          ...['spared', 'strict'].map(bindingFor),
          ...Object.keys(inexact).flatMap((name) => nativePolicy(name, { validations: checks('false') })),
        ],
      },
    );
    const { code, stdout, stderr } = await exportOf(folder, 'test');
    assert.equal(code, 1);
    for (const name of Object.keys(inexact)) assert.match(stderr, RegExp(`"${name}" is not exported: its exception`));
    assert.doesNotMatch(stdout, /pratique-for-/);

    const statusOf = async (by) => {
      // A requester's own time of creation must count for nothing.
      const metadata = { name: 'a', namespace: 'default', labels: { by }, creationTimestamp: '2000-01-01T00:00:00Z' };
      return (await create(plane, { apiVersion: 'v1', kind: 'ConfigMap', metadata }, '?dryRun=All')).status;
    };
    const applyAt = async (now, wanted) => {
      const project = await loadProject(folder);
      project.fleet.value.exceptions[0].expires = new Date(now + 3_600_000).toISOString();
      await plane.apply(exportPolicies(project, project.fleet.value.clusters[0], new Date(now)).objects);
      await eventually(async () => assert.deepEqual([await statusOf('spared'), await statusOf('strict')], wanted), 20);
    };
    await applyAt(Date.now(), [201, 422]);
    // As exported two hours ago, with an hour to go.
    await applyAt(Date.now() - 7_200_000, [422, 422]);
  });
});
