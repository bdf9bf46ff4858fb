import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { parse } from 'yaml';
import { createAuthority, issueCertificate } from '../../infra/operate/serve/certificates.ts';
import { collectionPath } from '../../lib/kubernetes/resources.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { checks, nativePolicy, rule } from '../support/native.ts';
import { pratique, projectFolder } from '../support/pratique.ts';
import { scratch } from '../support/scratch.ts';
import { needsCluster } from '../support/tools.ts';

const FILLER = 5000;
const PLANTED = [7, 499, 500, 2718, 4999].map((index) => `map-${String(index).padStart(4, '0')}`);

const sections = {
  clusters: [{ name: 'test', enforcement: 'audit', state: { file: 'state.yaml' } }],
  policies: [
    { name: 'pod-security', namespaceSelector: { matchLabels: { tier: 'apps' } } },
    { name: 'required-labels', match: { resources: ['configmaps'] }, params: { labels: ['team'] } },
    { name: 'default-resources' },
    { name: 'required-resources', workloads: false, params: { limits: [] } },
    { name: 'pinned-images', enforcement: 'warn' },
    { name: 'unique-ingress-host' },
    { name: 'restrict-exec' },
  ],
};

describe('scan, on a real API server', needsCluster(), () => {
  let plane;
  let readOnly;

  const scan = (args, more = {}, policies = {}) => {
    const project = projectFolder(
      { ...sections, ...more },
      policies,
      args.includes('--write-state') ? {} : { 'state.yaml': '' },
    );
    return pratique(['scan', '--kubeconfig', readOnly, ...args], { cwd: project }).then((result) => ({
      ...result,
      project,
    }));
  };

  async function create(apiVersion, kind, namespace, name, rest: any = {}) {
    const owner = rest.owner && { ...rest.owner, ...rest.owner.metadata, controller: true };
    const metadata = { name, labels: rest.labels, ownerReferences: owner && [owner] };
    const { status, body } = await plane.api('POST', collectionPath({ apiVersion, kind }, namespace), {
      ...rest,
      metadata,
    });
    assert.equal(status, 201, body.message);
    return body;
  }

  before(async () => {
    // The scans use a client certificate that may only get and list.
    const authority = await createAuthority();
    const client = await issueCertificate(authority, ['scanner']);
    const folder = scratch({ 'ca.pem': authority.cert, 'cert.pem': client.cert, 'key.pem': client.key });
    plane = await startControlPlane({
      flags: { 'client-ca-file': join(folder, 'ca.pem') },
      users: { nobody: [], developer: [] },
    });
    const rbac = 'rbac.authorization.k8s.io/v1';
    await create(rbac, 'ClusterRole', '', 'read', {
      rules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }],
    });
    await create(rbac, 'ClusterRoleBinding', '', 'read', {
      roleRef: { kind: 'ClusterRole', name: 'read' },
      subjects: [{ kind: 'User', name: 'pratique' }],
    });
    const config = parse(readFileSync(plane.kubeconfig, 'utf8'));
    config.clusters[0].cluster['certificate-authority'] = plane.caFile;
    config.users[0].user = { 'client-certificate': join(folder, 'cert.pem'), 'client-key': join(folder, 'key.pem') };
    for (const user of ['nobody', 'developer'])
      config.contexts.push({ name: user, context: { cluster: 'test', user } });
    readOnly = join(scratch({ config }), 'config');

    for (const name of ['monitoring', 'shop']) await create('v1', 'Namespace', '', name, { labels: { tier: 'apps' } });
    const names = Array.from({ length: FILLER }, (_, index) => `map-${String(index).padStart(4, '0')}`).values();
    const fill = async () => {
      for (const name of names)
        await create('v1', 'ConfigMap', 'shop', name, { labels: PLANTED.includes(name) ? {} : { team: 'a' } });
    };
    await Promise.all(Array.from({ length: 16 }, fill));

    const labels = { app: 'agent' };
    const spec = { hostPID: true, containers: [{ name: 'agent', image: 'agent:1' }] };
    const workload = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } };
    const deployment = await create('apps/v1', 'Deployment', 'monitoring', 'agent', { spec: workload });
    const replicaSet = await create('apps/v1', 'ReplicaSet', 'monitoring', 'agent-2', {
      spec: workload,
      owner: deployment,
    });
    await create('apps/v1', 'ReplicaSet', 'monitoring', 'agent-1', {
      spec: { ...workload, replicas: 0 },
      owner: deployment,
    });
    await create('v1', 'Pod', 'monitoring', 'agent-2-x', { spec, owner: replicaSet });
    for (const namespace of ['default', 'kube-system']) await create('v1', 'Pod', namespace, 'unselected', { spec });
    await create('v1', 'Pod', 'shop', 'unpinned', { spec: { containers: [{ name: 'web', image: 'nginx' }] } });
    for (const [name, host] of [
      ['a', 'twice.example'],
      ['b', 'twice.example'],
      ['c', 'once.example'],
    ]) {
      await create('networking.k8s.io/v1', 'Ingress', 'shop', name, { spec: { rules: [{ host }] } });
    }
  });
  after(() => plane?.stop());

  test('finds exactly the planted violations among 5,000 objects, by policy and workload', async () => {
    const { code, stdout, stderr } = await scan(['-o', 'json']);
    assert.equal(code, 1, stderr);
    const { judged, refused, findings, unscanned } = JSON.parse(stdout);
    assert.deepEqual(
      findings.map(
        ({ policy, action, workload, objects }) =>
          `${policy} ${action} ${workload.kind}/${workload.name} ${objects.length}`,
      ),
      [
        'pinned-images warn Pod/unpinned 1',
        'pod-security deny Deployment/agent 3',
        ...PLANTED.map((name) => `required-labels deny ConfigMap/${name} 1`),
        'unique-ingress-host deny Ingress/a 1',
        'unique-ingress-host deny Ingress/b 1',
      ],
    );
    assert.deepEqual([judged, refused, unscanned], [FILLER + 8, 10, ['restrict-exec']]);
    assert.match(stderr, /configmaps: 1000 of 50\d\d\n/);
  });

  test('prints what the manual shows', async () => {
    const manual = readFileSync(new URL('../../docs/guides/findings.md', import.meta.url), 'utf8');
    const [, shown] = /\$ pratique scan .*\n([^`]*?)412 objects/.exec(manual);
    assert.equal(
      (await scan(['-n', 'monitoring'])).stdout,
      `${shown}3 objects scanned for test: 3 would be refused under deny\n`,
    );
  });

  test('with the exceptions that it proposes, nothing is refused', async () => {
    const { exceptions } = parse((await scan(['--propose-exceptions'])).stdout);
    assert.deepEqual(
      exceptions.map(({ policy, namespaces, names }) => [policy, namespaces, names]),
      [
        ['pod-security', ['monitoring'], undefined],
        ['required-labels', ['shop'], PLANTED],
        ['unique-ingress-host', ['shop'], ['a', 'b']],
      ],
    );
    const { code, stdout } = await scan([], { exceptions });
    assert.match(stdout, /excepted by test-monitoring-pod-security.*none would be refused/s);
    assert.equal(code, 0);
  });

  test('validation sees the defaults of what a mutator added', async () => {
    // The mutator sets only a limit. The API server makes that the request too.
    const expression = 'object.spec.containers.all(c, c.resources.?requests.?memory == optional.of("1Gi"))';
    const matchConstraints = { resourceRules: [rule('pods')] };
    const files = { 'requests.yaml': nativePolicy('requests', { matchConstraints, validations: checks(expression) }) };
    const limiting = { name: 'default-resources', params: { requests: {}, limits: { memory: '1024Mi' } } };
    const refusedWith = async (policies) => {
      const { stdout, stderr } = await scan(['-n', 'default', '-o', 'json'], { policies }, files);
      assert.ok(stdout, stderr);
      return JSON.parse(stdout).refused;
    };
    assert.deepEqual([await refusedWith([]), await refusedWith([limiting])], [1, 0]);
  });

  test('writes the snapshot that the fleet file names, even the first time', async () => {
    const { project, code, output } = await scan(['--write-state', 'state.yaml', '-n', 'default']);
    assert.equal(code, 0, output);
    const { items } = parse(readFileSync(join(project, 'state.yaml'), 'utf8'));
    assert.deepEqual([...new Set(items.map(({ kind }) => kind))], ['Namespace', 'Ingress']);
  });

  test("with a developer's own rights, -n judges what they may list and names the rest", async () => {
    const rbac = 'rbac.authorization.k8s.io/v1';
    const grant = async (namespace, rules) => {
      await create(rbac, 'Role', namespace, 'developer', { rules });
      const binding = { roleRef: { kind: 'Role', name: 'developer' }, subjects: [{ kind: 'User', name: 'developer' }] };
      await create(rbac, 'RoleBinding', namespace, 'developer', binding);
    };
    const may = (verb, ...resources) => ({ apiGroups: ['*'], resources, verbs: [verb] });
    await grant('shop', [may('list', 'pods', 'ingresses')]);
    await grant('monitoring', [may('list', 'pods', 'deployments', 'replicasets'), may('get', 'namespaces')]);
    const scanOf = async (namespace) => {
      const { code, stdout } = await scan(['--context', 'developer', '-n', namespace, '-o', 'json']);
      return { code, ...JSON.parse(stdout) };
    };
    const shop = await scanOf('shop');
    assert.deepEqual([shop.code, shop.gaps, shop.findings.map(({ policy }) => policy)], [0, [], ['pinned-images']]);
    assert.match(
      shop.unread.join('\n'),
      /^pod-security needs the labels of namespace shop\nunique-ingress-host, since it cannot list ingresses.*\nyou may not list configmaps, /,
    );
    // Here they may read the Namespace, whose labels select it for pod-security.
    const monitoring = await scanOf('monitoring');
    assert.deepEqual([monitoring.code, monitoring.refused, monitoring.gaps], [1, 3, []]);
    assert.equal((await scanOf('default')).code, 2);
  });

  test('what could not be read is never a pass', async () => {
    const { code, output } = await scan(['--context', 'nobody']);
    assert.match(output, /incomplete.*cannot list configmaps: .*forbidden/s);
    assert.equal(code, 2);
    assert.match((await scan(['-n', 'shpo'])).stderr, /did you mean "shop"/);
  });
});
