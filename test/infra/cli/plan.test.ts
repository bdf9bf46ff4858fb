import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { fleetFile, pratique, projectFolder } from '../../support/pratique.ts';
import { pod } from '../../support/reviews.ts';
import { refuser, validation } from '../../support/sample-policies.ts';
import { scratch, writeFiles } from '../../support/scratch.ts';

const deployment = (name, replicas, namespace = 'default') => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name, namespace },
  spec: { replicas, template: { spec: { containers: [{ name: 'a', image: 'nginx:latest' }] } } },
});
const cluster = (name, more = {}) => ({ name, enforcement: 'deny', ...more });
const maxReplicas = (max) => ({ name: 'max-replicas', params: { max } });
const names = (changes) => changes.map(({ name }) => name);

async function planOf(before, after, args, files = {}) {
  const cwd = projectFolder(after, {}, files);
  const { code, stdout, stderr } = await pratique(['plan', '--against', projectFolder(before, {}, files), ...args], {
    cwd,
  });
  return { code, stdout, stderr, json: () => JSON.parse(stdout) };
}

test('it shows only what changes, once for the clusters that share it', async () => {
  const clusters = [cluster('a'), cluster('b'), cluster('quiet', { enforcement: 'audit' })];
  const exceptions = [
    { name: 'big', policy: 'max-replicas', namespaces: ['old'], owner: 'ops', expires: '2999-01-01' },
  ];
  const before = {
    clusters: [...clusters, cluster('gone')],
    policies: [maxReplicas(10), { name: 'not-own-name' }],
    exceptions,
  };
  const after = { clusters, policies: [maxReplicas(5), { name: 'created-by' }] };
  const manifests = [
    deployment('small', 5),
    deployment('medium', 8),
    deployment('huge', 50),
    deployment('excused', 50, 'old'),
    deployment('system', 8, 'kube-system'),
    pod('pratique-user'),
  ];
  const files = { 'apps.yaml': manifests };

  const { code, json } = await planOf(before, after, ['-f', 'apps.yaml', '-o', 'json'], files);
  const {
    clusters: [a, , quiet],
    removedClusters,
  } = json();
  assert.deepEqual([code, a.configurationChanged, removedClusters], [1, true, ['gone']]);
  assert.deepEqual(
    [names(a.newlyDenied), names(a.newlyAllowed), names(quiet.newlyDenied)],
    [['medium', 'excused'], ['pratique-user'], []],
  );
  assert.deepEqual([a.newlyDenied[0].kind, a.newlyDenied[0].namespace], ['Deployment', 'default']);
  assert.deepEqual(a.endingExceptions, [{ name: 'big', policies: ['max-replicas'], owner: 'ops' }]);

  const { stdout } = await planOf(before, after, ['-f', 'apps.yaml'], files);
  assert.match(
    stdout,
    /^Newly refused, in a, b:\n {2}deployment.apps\/medium \(namespace default\) at apps.yaml:\d+\n {4}\[max-replicas\]/,
  );
  assert.match(stdout, /No longer in the fleet: gone.*\nConfigurations to apply: a, b, quiet\./);
  assert.doesNotMatch(stdout, /huge/);
});

test("on a snapshot it groups by workload, and finds other mutations and a workload's refused Pods", async () => {
  const owned = (object, kind, name) => ({
    ...object,
    metadata: {
      ...object.metadata,
      ownerReferences: [{ apiVersion: 'apps/v1', kind, name, uid: '1', controller: true }],
    },
  });
  const spec = { containers: [{ name: 'a', image: 'nginx:latest' }] };
  const objects = [
    deployment('web', 2),
    owned({ ...deployment('web-1', 2), kind: 'ReplicaSet' }, 'Deployment', 'web'),
    ...['web-1-a', 'web-1-b'].map((name) => owned(pod(name, { spec }), 'ReplicaSet', 'web-1')),
    pod('alone', { spec: { containers: [{ name: 'a', image: 'nginx:1' }] } }),
  ];
  const clusters = [cluster('a', { state: { file: 'state.yaml' } })];
  const after = { clusters, policies: [{ name: 'pinned-images', workloads: false }, { name: 'created-by' }] };
  const { code, stdout } = await planOf({ clusters }, after, [], { 'state.yaml': objects });
  assert.equal(code, 1);
  assert.match(
    stdout,
    /^Newly refused, in a:\n {2}deployment.apps\/web .*\n {4}\[pinned-images\].*\n\nAllowed, but their Pods are newly refused, in a:\n {2}deployment.apps\/web /,
  );
  assert.match(stdout, /Mutated differently, in a:[\s\S]*pod\/alone .*\n {4}add \/metadata\/labels/);
});

test('it names an edit that waits for the apply, and what it could not evaluate', async () => {
  const entry = (level, more = {}) => ({ name: 'pod-security', params: { level }, ...more });
  const after = { policies: [entry('restricted', { namespaceSelector: { matchLabels: { tier: 'apps' } } })] };
  const { code, stdout } = await planOf({ policies: [entry('baseline')] }, after, ['-f', 'pod.yaml'], {
    'pod.yaml': pod(),
  });
  assert.equal(code, 2);
  assert.match(
    stdout,
    /In force only after the apply[\s\S]*has the namespace selector of "pod-security"[\s\S]*Not evaluated[\s\S]*needs the labels/,
  );
});

test('against a git ref it leaves the repository alone, and its Markdown keeps text as text', async () => {
  const root = scratch({
    '.gitignore': 'node_modules/\n',
    'node_modules/word/index.js': "export default '`` <img> @all';",
    'policy/fleet.yaml': fleetFile(),
    'policy/policies/a.ts': `import word from 'word';\n${validation('a', "*validate({ name }) { if (name === 'old') yield { message: word }; }")}`,
    'pods.yaml': [pod('old'), pod('new', { metadata: { labels: { bad: 'a' } } })],
  });
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], {
      cwd: root,
      encoding: 'utf8',
    });
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    ['commit', '-qm', 'Start'],
  ])
    git(...args);
  const plan = (ref) =>
    pratique(['plan', '--against', ref, '-f', '../pods.yaml', '-o', 'markdown'], { cwd: join(root, 'policy') });
  const same = await plan('HEAD');
  assert.deepEqual(
    [same.code, /No configuration needs.*\n.*none newly refused\.\n$/.test(same.stdout)],
    [0, true],
    same.output,
  );

  writeFiles(root, { 'policy/policies/a.ts': refuser('a') });
  const { code, stdout } = await plan('HEAD');
  assert.equal(code, 1);
  assert.match(stdout, /### Newly refused\n\nIn test:\n\n- `pod\/new .*\n {2}- `\[a\] is bad`/);
  assert.ok(stdout.includes('  - ``` [a] `` <img> @all ```'));
  assert.equal(git('status', '--porcelain'), ' M policy/policies/a.ts\n');
  assert.match((await plan('nowhere')).stderr, /neither a folder nor a git ref/);
});
