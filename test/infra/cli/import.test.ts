import assert from 'node:assert/strict';
import { appendFileSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { test } from 'node:test';
import { parse } from 'yaml';
import { listFiles } from '../../../infra/input/files.ts';
import { compare } from '../../../infra/operate/import/changes.ts';
import { ProjectDocuments } from '../../../infra/operate/import/documents.ts';
import { gather } from '../../../infra/operate/import/gather.ts';
import { layOut } from '../../../infra/operate/import/layout.ts';
import { dumpOrigin } from '../../../infra/operate/import/origin.ts';
import { rowsOf } from '../../../infra/operate/import/rows.ts';
import { writeImport } from '../../../infra/operate/import/write.ts';
import { findCluster } from '../../../infra/project/find-cluster.ts';
import { instantiate } from '../../../infra/project/instantiate.ts';
import { loadProject } from '../../../infra/project/load.ts';
import { needsIn } from '../../../infra/project/needs.ts';
import { judge } from '../../../lib/background/offline/judge.ts';
import { PODS, ruleFor } from '../../support/gatekeeper.ts';
import { clusterPolicy, denyIf, NEEDS_TEAM, resources, ruleException } from '../../support/kyverno.ts';
import { pratique, pratiqueOk, projectFolder } from '../../support/pratique.ts';
import { useOpa } from '../../support/rego.ts';
import { pod, reviewOf } from '../../support/reviews.ts';
import { validation } from '../../support/sample-policies.ts';
import { toYaml, writeFiles } from '../../support/scratch.ts';
import { needs } from '../../support/tools.ts';

const object = (kind, name, data) => ({ apiVersion: 'v1', kind, metadata: { name, namespace: 'ops', uid: 'u' }, data });
const stored = (policy) => ({
  ...policy,
  metadata: { ...policy.metadata, resourceVersion: '7' },
  status: { ready: true },
});
const TEAM = clusterPolicy('team', NEEDS_TEAM);
const fromSecret = {
  paramKind: { apiVersion: 'v1', kind: 'Secret' },
  paramRef: { name: 'key', namespace: 'ops' },
  expressions: [{ expression: 'params != null' }],
};

const DUMP = [
  stored(TEAM),
  clusterPolicy('banned', {
    context: [{ name: 'list', configMap: { name: 'banned', namespace: 'ops' } }],
    validate: denyIf('{{ request.name }}', 'Equals', '{{ list.data.name }}'),
  }),
  clusterPolicy('secretive', { validate: { cel: fromSecret } }),
  clusterPolicy('remote', {
    context: [{ name: 'a', apiCall: { service: { url: 'https://example.com' } } }],
    validate: { deny: {} },
  }),
  { ...clusterPolicy('pod-security', NEEDS_TEAM, {}, { namespace: 'tenant' }), kind: 'Policy' },
  ruleException('lab', 'team', ['*'], { match: resources({ namespaces: ['lab'] }) }),
  ruleException('mine', 'team', ['*'], { match: resources({ namespaces: ['default'] }) }, { namespace: 'tenant' }),
  object('ConfigMap', 'banned', { name: 'evil' }),
  object('ConfigMap', 'unrelated', {}),
  object('Secret', 'key', { key: 'c2VjcmV0' }),
];

const LIVE = { server: 'https://127.0.0.1:1', token: { env: 'TOKEN' } };
const AUDITED = clusterPolicy('team', NEEDS_TEAM, { validationFailureAction: 'Audit' });
const BANNED = DUMP[1];
const labelled = (name = 'web', metadata = {}) => pod(name, { metadata: { labels: { team: 'x' }, ...metadata } });
const needing = (label) => ({ validate: { pattern: { metadata: { labels: { [label]: '?*' } } } } });

/** A project with these clusters, which takes dumps in this process. */
function fleetOf(names, sections = {}, policies = {}) {
  const clusters = names.map((each) => ({ enforcement: 'deny', ...(each.name ? each : { name: each }) }));
  const folder = projectFolder({ clusters, ...sections }, policies);
  const files = () => listFiles(join(folder, 'policies')).map((path) => relative(join(folder, 'policies'), path));
  return {
    folder,
    files,
    fleet: () => parse(readFileSync(join(folder, 'fleet.yaml'), 'utf8')),
    texts: () => files().map((file) => readFileSync(join(folder, 'policies', file), 'utf8')),
    /** Gives the rows of the last cluster, by name. */
    async take(dumps, updates = false) {
      const documents = new ProjectDocuments(await loadProject(folder));
      const comparisons = [];
      for (const [name, dump] of Object.entries<any[]>(dumps)) {
        const found = await gather(dumpOrigin(JSON.parse(JSON.stringify(dump))));
        comparisons.push(await compare(found, documents, findCluster(documents.project.fleet, name), () => true));
      }
      const layout = layOut(documents, comparisons, updates);
      await writeImport(layout, documents);
      return Object.fromEntries(rowsOf(comparisons.at(-1), layout, updates).map((row) => [row.name, row]));
    },
    /** Gives a function that names the clusters which refuse an object. */
    async judge() {
      const project = await loadProject(folder);
      const { fleet } = await instantiate(project);
      return async (object, userInfo = undefined, namespaceLabels = {}) => {
        const request = { ...reviewOf(object).request, ...(userInfo && { userInfo }) };
        const refusing = [];
        for (const cluster of project.fleet.value.clusters) {
          const { allowed } = await judge('validate', request, { fleet, cluster, now: new Date(), namespaceLabels });
          if (!allowed) refusing.push(cluster.name);
        }
        return refusing.join();
      };
    },
  };
}

test('import takes a dump into one cluster, says what it leaves out, and exits with 1', async () => {
  const { folder, files, texts, judge } = fleetOf(['a', 'b', 'c']);
  writeFiles(folder, {
    'a.yaml': { apiVersion: 'v1', kind: 'List', items: DUMP },
    'b.yaml': [TEAM, clusterPolicy('banned', NEEDS_TEAM)],
  });
  const run = (cluster, ...more) =>
    pratique(['import', '--project', folder, '--cluster', cluster, '-f', join(folder, `${cluster}.yaml`), ...more]);

  const { code, stdout: table } = await run('a', '--exceptions-from', 'kyverno');
  assert.equal(code, 1);
  assert.match(table, /ClusterPolicy +team +runs as it is\n/);
  assert.match(table, /ClusterPolicy +banned +runs on a copy +it will not see a change to ConfigMap ops\/banned/);
  assert.match(table, /ClusterPolicy +secretive +needs state +reads Secret/);
  assert.match(table, /ClusterPolicy +remote +cannot run +cannot run a call to a service/);
  assert.match(table, /Policy +tenant\/pod-security +runs as it is/);
  assert.match(table, /PolicyException +tenant\/mine +not trusted/);
  assert.deepEqual(files(), [
    'imported/clusterpolicy/banned.yaml',
    'imported/clusterpolicy/team.yaml',
    'imported/configmap/ops/banned.yaml',
    'imported/policy/tenant/pod-security.yaml',
    'imported/policyexception/kyverno/lab.yaml',
  ]);
  assert.doesNotMatch(texts().join(), /resourceVersion|status|uid/);

  const second = await run('b', '-o', 'json');
  assert.deepEqual([second.code, JSON.parse(second.stdout).objects.map(({ status }) => status)], [0, ['runs', 'runs']]);
  const refusing = await judge();
  assert.equal(await refusing(pod()), 'a,b');
  assert.equal(await refusing(pod('web', { metadata: { namespace: 'lab' } })), 'b');
  assert.equal(await refusing(labelled('evil')), 'a');
});

test('each cluster keeps its own action, rules and ConfigMap, in any order of import', async () => {
  const dumps = {
    dev: [
      AUDITED,
      BANNED,
      object('ConfigMap', 'banned', { name: 'evil' }),
      clusterPolicy('own', needing('team'), { validationFailureAction: 'Audit' }),
    ],
    test: [TEAM, BANNED, object('ConfigMap', 'banned', { name: 'worse' }), clusterPolicy('own', needing('cost'))],
    prod: [TEAM, BANNED, object('ConfigMap', 'banned', { name: 'evil' })],
  };
  const projects = [];
  for (const order of [
    ['dev', 'test', 'prod'],
    ['prod', 'test', 'dev'],
    ['test', 'dev', 'prod'],
  ]) {
    const project = fleetOf(Object.keys(dumps));
    for (const name of order) await project.take({ [name]: dumps[name] });
    const refusing = await project.judge();
    const paid = { labels: { team: 'x', cost: 'y' } };
    const objects = [pod(), labelled(), labelled('evil', paid), labelled('worse', paid), labelled('web', paid)];
    const verdicts = [];
    for (const each of objects) verdicts.push(await refusing(each));
    assert.deepEqual(verdicts, ['test,prod', 'test', 'dev,prod', 'test', ''], String(order));
    projects.push([project.files(), project.fleet().policies]);
  }
  const entries = [
    { name: 'team', clusters: ['prod', 'test'] },
    { name: 'team', clusters: ['dev'], enforcement: 'audit' },
  ];
  assert.deepEqual([projects[0][0].length, projects[0][1]], [6, entries]);
  assert.deepEqual(projects.slice(1), [projects[0], projects[0]]);
});

test('thirty equal clusters get one file for each policy and no entry, and a newcomer gets its own', async () => {
  const names = Array.from({ length: 30 }, (_, i) => `c${i}`);
  const { folder, take, files, texts, fleet, judge } = fleetOf(names);
  const tracked = (name) => ({
    ...TEAM,
    metadata: { name: 'team', annotations: { 'argocd.argoproj.io/tracking-id': name } },
  });
  await take(Object.fromEntries(names.map((name) => [name, [tracked(name)]])));
  assert.deepEqual([files().length, fleet().policies], [1, undefined]);
  assert.doesNotMatch(texts()[0], /pratique\/clusters/);

  writeFiles(folder, {
    'fleet.yaml': { ...fleet(), clusters: [...fleet().clusters, { name: 'new', enforcement: 'deny' }] },
  });
  await take({ new: [clusterPolicy('cost', needing('cost'))] });
  const refusing = await judge();
  assert.equal(await refusing(labelled()), 'new');
  assert.equal(await refusing(pod('web', { metadata: { labels: { cost: 'y' } } })), names.join());
  writeFiles(folder, { 'fleet.yaml': { ...fleet(), clusters: fleet().clusters.slice(1) } });
  await assert.rejects(loadProject(folder), /error: no cluster named "c0"/);
});

test('a ConfigMap is read live where the cluster has live state, and no other cluster lends it a copy', async () => {
  const { folder, take, fleet, files } = fleetOf(['staging', { name: 'prod', state: LIVE }]);
  const dump = [BANNED, object('ConfigMap', 'banned', { name: 'evil' })];
  assert.equal((await take({ staging: dump })).banned.status, 'frozen');
  assert.equal((await take({ prod: dump })).banned.status, 'runs');
  const readers = async () => {
    const project = await loadProject(folder);
    return project.fleet.value.clusters.map((cluster) =>
      needsIn(project, cluster).reads.some(({ kind }) => kind === 'ConfigMap'),
    );
  };
  assert.deepEqual(await readers(), [false, true]);
  writeFiles(folder, {
    'fleet.yaml': { ...fleet(), clusters: fleet().clusters.map((each) => ({ ...each, state: LIVE })) },
  });
  await take({ staging: dump });
  assert.deepEqual([await readers(), files().length], [[true, true], 1]);
});

test('namesakes are all taken, and a built-in stays where it is in use', async () => {
  const validating = {
    apiVersion: 'policies.kyverno.io/v1',
    kind: 'ValidatingPolicy',
    metadata: { name: 'team' },
    spec: {
      matchConstraints: {
        resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] }],
      },
      validations: [{ expression: "object.metadata.name != 'evil'" }],
    },
  };
  const reading = { context: [{ name: 'a', apiCall: { urlPath: '/api/v1/namespaces/tenant/pods' } }], ...NEEDS_TEAM };
  const tenants = { ...clusterPolicy('team', reading, {}, { namespace: 'tenant' }), kind: 'Policy' };
  const own = clusterPolicy('required-labels', needing('cost'));
  const policies = [
    { name: 'required-labels', clusters: ['b'], params: { labels: ['owner'] }, match: { resources: ['pods'] } },
  ];
  const { take, judge } = fleetOf(['a', 'b'], { policies });
  await take({ a: [tenants, TEAM, validating, own] });
  const refused = (await take({ b: [own] }))['required-labels'];
  assert.deepEqual([refused.status, refused.leftOut], ['cannot-run', true]);
  const refusing = await judge();
  const having = (name, ...keys) =>
    pod(name, { metadata: { labels: Object.fromEntries(keys.map((key) => [key, 'x'])) } });
  assert.equal(await refusing(having('web', 'team', 'cost')), 'b');
  assert.equal(await refusing(having('evil', 'team', 'cost', 'owner')), 'a');
  assert.equal(await refusing(having('web', 'cost', 'owner')), 'a');
  assert.equal(await refusing(having('web', 'team', 'owner')), 'a');
});

test("Kyverno's filters, users and selectors spare its policies in that cluster alone", async () => {
  const data = {
    resourceFilters: '[Event,*,*] [*/*,spared,*]\n[Pod,default,debug-*]',
    excludeGroups: 'system:nodes, ops',
    excludeUsernames: 'robot-*,!robot-evil',
    matchConditions: '[{"name":"a","expression":"request.name != \'unsent\'"}]',
    webhooks: '{"namespaceSelector":{"matchExpressions":[{"key":"policy","operator":"NotIn","values":["off"]}]}}',
  };
  const settings = (namespace, more) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'kyverno', namespace },
    data: more,
  });
  const forged = settings('tenant', { resourceFilters: '[*,*,*]' });
  const { take, judge } = fleetOf(
    ['a', 'b'],
    {},
    { 'own.ts': validation('own', "validate: ({ name }) => (name === 'debug-own' ? [{ message: 'no' }] : [])") },
  );
  await take({ a: [TEAM, forged, settings('kyverno', data)], b: [TEAM, forged] });
  const refusing = await judge();
  assert.equal(await refusing(pod()), 'a,b');
  for (const spared of [pod('web', { metadata: { namespace: 'spared' } }), pod('debug-1'), pod('unsent')])
    assert.equal(await refusing(spared), 'b');
  assert.equal(await refusing(pod(), { username: 'ana', groups: ['ops'] }), 'b');
  assert.equal(await refusing(pod(), { username: 'robot-1' }), 'b');
  assert.equal(await refusing(pod(), { username: 'robot-evil' }), 'a,b');
  assert.equal(await refusing(pod(), undefined, { policy: 'off' }), 'b');
  assert.equal(await refusing(pod('debug-own')), 'a,b');
});

test(
  "a constraint's action and params become entries, and only today's ignored namespaces are spared",
  needs('opa'),
  async () => {
    useOpa();
    const dump = (parameters, enforcementAction) =>
      ruleFor(
        'names',
        'input.review.object.metadata.name == input.parameters.name; msg := "no"',
        { match: PODS, parameters, enforcementAction },
        { schema: { name: { type: 'string' } } },
      );
    const ignore = { 'admission.gatekeeper.sh/ignore': 'yes' };
    const namespaceSelector = { matchExpressions: [{ key: Object.keys(ignore)[0], operator: 'DoesNotExist' }] };
    const configuration = {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'gatekeeper-validating-webhook-configuration' },
      webhooks: [{ name: 'validation.gatekeeper.sh', namespaceSelector }, { name: 'check-ignore-label.gatekeeper.sh' }],
    };
    const ignored = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'cni', labels: ignore } };
    const { take, judge, files, fleet } = fleetOf(['a', 'b', 'c']);
    assert.equal((await take({ a: [...dump({ name: 'no' }, 'deny'), configuration] })).gatekeeper.leftOut, true);
    const namesake = clusterPolicy('other', needing('cost'), { validationFailureAction: 'Audit' });
    await take(
      {
        a: [...dump({ name: 'no' }, 'deny'), configuration, ignored],
        b: dump({ name: 'off' }),
        c: [...dump({ name: 'no' }, 'warn'), namesake],
      },
      true,
    );
    assert.equal(files().length, 4);
    assert.deepEqual(fleet().policies, [
      { name: 'names', clusters: ['a'] },
      { name: 'names', clusters: ['b'], params: { name: 'off' } },
      { name: 'names', clusters: ['c'], enforcement: 'warn' },
    ]);
    const verdicts = async () => {
      const refusing = await judge();
      return [
        await refusing(pod('no')),
        await refusing(pod('off')),
        await refusing(pod('no', { metadata: { namespace: 'cni' } }), undefined, ignore),
        await refusing(pod('no'), undefined, ignore),
      ];
    };
    assert.deepEqual(await verdicts(), ['a', 'b', '', 'a']);
    // An entry would be for Kyverno's policy of that name too.
    await take({ c: [...dump({ name: 'no' }, 'warn'), namesake, { ...namesake, metadata: { name: 'names' } }] });
    assert.deepEqual([await verdicts(), fleet().policies], [['a', 'b', '', 'a'], []]);
  },
);

test('a later import shows what changed, takes it when asked, and keeps every edit', async () => {
  const { folder, take, judge, texts, fleet } = fleetOf(['a', 'b']);
  const [cost, size] = ['cost', 'size'].map((name) => clusterPolicy(name, needing(name)));
  const changesIn = (rows) =>
    Object.values<any>(rows).map(({ name, change, leftOut }) => `${name} ${change}${leftOut ? '!' : ''}`);
  await take({ a: [TEAM, cost, size], b: [AUDITED] });
  const first = texts();
  const defaulted = { ...TEAM, spec: { ...TEAM.spec, admission: true, background: true } };
  assert.deepEqual(changesIn(await take({ a: [defaulted, cost, size] })), [
    'team unchanged',
    'cost unchanged',
    'size unchanged',
  ]);
  assert.deepEqual(changesIn(await take({ a: [AUDITED, size] })), ['team changed!', 'size unchanged', 'cost removed!']);
  assert.deepEqual(texts(), first);

  appendFileSync(join(folder, 'policies/imported/clusterpolicy/size.yaml'), '  failurePolicy: Ignore\n');
  assert.deepEqual(changesIn(await take({ a: [AUDITED, size] }, true)), [
    'team changed',
    'size edited',
    'cost removed',
  ]);
  assert.deepEqual(changesIn(await take({ a: [AUDITED, clusterPolicy('size', needing('other'))] }, true)), [
    'team unchanged',
    'size conflict!',
  ]);
  assert.match(texts().join(), /failurePolicy: Ignore/);
  assert.equal(await (await judge())(pod('web', { metadata: { labels: { size: 'x' } } })), '');

  await take({ b: [TEAM] }, true);
  const raised = fleet().policies.map((entry) => ({ ...entry, enforcement: 'deny' }));
  writeFiles(folder, { 'fleet.yaml': { ...fleet(), policies: raised } });
  assert.deepEqual(changesIn(await take({ b: [TEAM], a: [AUDITED, size] }, true)), ['team edited', 'size edited']);
  assert.deepEqual(fleet().policies, raised);
  // Once its engine is removed, a cluster has nothing to import, and loses nothing.
  await take({ b: [] }, true);
  assert.equal(await (await judge())(pod()), 'a,b');
});

test("a project that an earlier release imported takes a second cluster's own version", async () => {
  const labels = { 'pratique/cluster': 'dev' };
  const policies = ['team', 'banned'].map((name) => ({ name, clusterSelector: { matchLabels: labels } }));
  const { take, judge } = fleetOf(
    [{ name: 'dev', labels }, 'prod'],
    { policies },
    {
      'dev/clusterpolicy/team.yaml': AUDITED,
      'dev/clusterpolicy/banned.yaml': BANNED,
      'dev/configmap/ops/banned.yaml': object('ConfigMap', 'banned', { name: 'evil' }),
    },
  );
  await take({ prod: [TEAM, BANNED, object('ConfigMap', 'banned', { name: 'worse' })] });
  const refusing = await judge();
  assert.deepEqual(
    [await refusing(pod()), await refusing(labelled('evil')), await refusing(labelled('worse'))],
    ['prod', 'dev', 'prod'],
  );
});

test('a policy that asks registries is taken only once the fleet lists some, so the project still builds', async () => {
  const asking = clusterPolicy('asking', {
    context: [{ name: 'image', imageRegistry: { reference: '{{ request.object.spec.containers[0].image }}' } }],
    validate: denyIf('{{ image.configData.config.User }}', 'Equals', 'root'),
  });
  const statusWith = async (sections) => {
    const folder = projectFolder(sections, {}, { 'dump.yaml': toYaml([asking, TEAM]) });
    const args = ['--project', folder, '-f', join(folder, 'dump.yaml'), '-o', 'json'];
    const { objects } = JSON.parse((await pratique(['import', ...args])).stdout);
    await pratiqueOk(['build', '--project', folder]);
    return objects.map(({ status }) => status);
  };
  assert.deepEqual(await statusWith({}), ['cannot-run', 'runs']);
  assert.deepEqual(await statusWith({ registries: [{ host: '127.0.0.1:5000' }] }), ['runs', 'runs']);
});
