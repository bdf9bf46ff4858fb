// What a pass may delete, and what nobody can keep it from repairing.

import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { keyOf, triggerDigest } from '../../lib/background/generation/marks.ts';
import { prune } from '../../lib/background/generation/prune.ts';
import { defineGeneration } from '../../lib/policy/generation.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { passOf, UNAVAILABLE, using } from '../support/generation.ts';
import { pratique, projectFolder } from '../support/pratique.ts';
import { needsCluster } from '../support/tools.ts';
import { randomPasses } from './generation-property.ts';

const CLAIM = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };
const NETWORK = { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy' };
const MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const MARK = 'pratique.internal';
const CLOSED = { podSelector: {}, policyTypes: ['Ingress'] };

const cache = (storage = '1Gi') => ({
  ...CLAIM,
  metadata: { name: 'cache' },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } },
});
const deny = (name = 'deny') => ({ ...NETWORK, metadata: { name }, spec: CLOSED });
const core = (namespace, resource, name = '') => `/api/v1/namespaces/${namespace}/${resource}/${name}`;
const deployment = (namespace, name = '') => `/apis/apps/v1/namespaces/${namespace}/deployments/${name}`;
const network = (namespace, name = 'deny') =>
  `/apis/networking.k8s.io/v1/namespaces/${namespace}/networkpolicies/${name}`;

/** For the Deployments that have a label with its name. */
const generation = (name, writes, generate, more = {}) =>
  defineGeneration<any>({
    name,
    match: { apiGroups: ['apps'], resources: ['deployments'], objectSelector: { matchLabels: { [name]: 'yes' } } },
    writes,
    generate,
    ...more,
  });

describe('generation on a real API server', needsCluster(), () => {
  let plane, cluster;
  before(async () => {
    plane = await startControlPlane({
      flags: { 'disable-admission-plugins': 'ServiceAccount,StorageObjectInUseProtection' },
    });
    cluster = using(plane);
  });
  after(() => plane?.stop());

  const pass = async (policies, options = {}) => (await passOf(plane, [policies].flat(), options)).done;
  /** Other tests' policies are not in force, so only the lines about one namespace count. */
  const pruneIn = async (namespace, policies = [], options = {}) =>
    (await pass(policies, { work: prune, ...options })).filter(
      (line) => line.includes(`${namespace}/`) || line.startsWith('error'),
    );
  const label = (path, labels) => cluster.patch(path, { metadata: { labels } });
  const failing = (pattern) => ({
    intercept: ({ method, path }, send) => (pattern.test(`${method} ${path}`) ? UNAVAILABLE : send()),
  });

  async function deploy(namespace, names, labels = { [namespace]: 'yes' }) {
    if (!(await cluster.get(`/api/v1/namespaces/${namespace}`))) await cluster.namespace(namespace);
    const template = { metadata: { labels: { app: 'a' } }, spec: { containers: [{ name: 'a', image: 'a' }] } };
    const spec = { selector: { matchLabels: { app: 'a' } }, template };
    for (const name of names) await cluster.ok('POST', deployment(namespace), { metadata: { name, labels }, spec });
  }

  /** Applies it with every mark and the field manager that a pass would use, as anyone who may write it can. */
  function applyMarked(path, object, name, trigger) {
    const key = keyOf({ name });
    const { namespace = '' } = object.metadata;
    const group = object.apiVersion.includes('/') ? object.apiVersion.split('/')[0] : '';
    const reference = { group: 'apps', resource: 'deployments', namespace, name: trigger };
    const labels = { [`${MARK}/generation`]: key, [`${MARK}/trigger`]: triggerDigest(reference) };
    const annotations = {
      [`${MARK}/policy`]: name,
      [`${MARK}/trigger`]: `apps/deployments/${namespace}/${trigger}`,
      [`${MARK}/place`]: [group, object.kind, namespace, object.metadata.name].join('/'),
    };
    const body = { ...object, metadata: { ...object.metadata, labels, annotations } };
    const headers = { 'content-type': 'application/apply-patch+yaml' };
    return cluster.ok('PATCH', `${path}?fieldManager=pratique-${key}&force=true`, body, { headers });
  }
  const within = (namespace, object) => ({ ...object, metadata: { ...object.metadata, namespace } });

  describe('an object goes only when no trigger wants it', () => {
    test('one of two triggers lets go, in a whole pass, after a hint and in a pass that pauses', async () => {
      const policy = generation('shared', [CLAIM], () => cache());
      const path = core('shared', 'persistentvolumeclaims', 'cache');
      await deploy('shared', ['a', 'b']);
      assert.deepEqual(await pass(policy), ['create PersistentVolumeClaim shared/cache']);
      const { uid } = (await cluster.get(path)).metadata;
      await label(deployment('shared', 'a'), { shared: null });
      await pass(policy);
      assert.equal((await cluster.get(path))?.metadata.uid, uid);

      // No pass has seen c yet.
      await deploy('shared', ['c']);
      await cluster.ok('DELETE', deployment('shared', 'b'));
      assert.deepEqual(
        await pass(policy, { only: { group: 'apps', resource: 'deployments', namespace: 'shared', name: 'b' } }),
        [],
      );
      const inSteps = async () => {
        let resume;
        do resume = (await passOf(plane, [policy], { resume, mustPause: () => true })).paused;
        while (resume);
      };
      await inSteps();
      assert.equal((await cluster.get(path))?.metadata.uid, uid);
      await label(deployment('shared', 'c'), { shared: null });
      await inSteps();
      assert.equal(await cluster.get(path), undefined);
    });

    test('a trigger that fails or is excepted keeps it, and holds up no other namespace', async () => {
      const policy = generation('doubt', [NETWORK], ({ metadata }) =>
        metadata.labels.broken ? assert.fail('broken') : deny(),
      );
      await deploy('doubt', ['a']);
      await deploy('doubt-2', ['a', 'b'], { doubt: 'yes' });
      await deploy('doubt-3', ['a'], { doubt: 'yes' });
      await pass(policy);
      await deploy('doubt', ['b'], { doubt: 'yes', broken: 'yes' });
      for (const namespace of ['doubt', 'doubt-2', 'doubt-3']) await cluster.ok('DELETE', deployment(namespace, 'a'));
      const exceptions = [{ name: 'x', policy: 'doubt', namespaces: ['doubt-2'], expires: '2999-01-01' }];
      assert.deepEqual(await pass(policy, { exceptions }), [
        'delete NetworkPolicy doubt-3/deny',
        'error Deployment doubt/b: broken',
      ]);
    });

    test('two triggers that want different content are a conflict, and the first is still repaired', async () => {
      const policy = generation('rivals', [MAP], ({ metadata }) => ({
        ...MAP,
        metadata: { name: 'one' },
        data: { of: metadata.name },
      }));
      await deploy('rivals', ['b']);
      await pass(policy);
      await deploy('rivals', ['a']);
      await cluster.patch(core('rivals', 'configmaps', 'one'), { data: { of: 'an edit' } });
      assert.deepEqual(await pass(policy), ['conflict ConfigMap rivals/one', 'update ConfigMap rivals/one']);
      assert.deepEqual(await pass(policy), ['conflict ConfigMap rivals/one']);
      assert.deepEqual((await cluster.get(core('rivals', 'configmaps', 'one'))).data, { of: 'b' });
    });

    test('it passes in place to another policy that wants it, and to one that was renamed', async () => {
      const [gold, silver] = ['gold', 'silver'].map((name) => generation(name, [CLAIM], () => cache()));
      const path = core('tiers', 'persistentvolumeclaims', 'cache');
      await deploy('tiers', ['a'], { gold: 'yes' });
      await pass([gold, silver]);
      const { uid } = (await cluster.get(path)).metadata;
      for (const labels of [
        { gold: null, silver: 'yes' },
        { gold: 'yes', silver: null },
      ]) {
        await label(deployment('tiers', 'a'), labels);
        assert.deepEqual(await pass([gold, silver]), ['update PersistentVolumeClaim tiers/cache']);
      }
      const renamed = { ...gold, name: 'renamed' };
      assert.deepEqual(await pass(renamed), ['conflict PersistentVolumeClaim tiers/cache']);
      assert.deepEqual(await pruneIn('tiers', [renamed]), ['update PersistentVolumeClaim tiers/cache']);
      assert.equal((await cluster.get(path)).metadata.uid, uid);
      assert.deepEqual(await pruneIn('tiers'), ['delete PersistentVolumeClaim tiers/cache']);
    });
  });

  describe('marks prove nothing', () => {
    test('--prune deletes no Namespace for its marks', async () => {
      await cluster.namespace('victim');
      await applyMarked(
        '/api/v1/namespaces/victim',
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'victim' } },
        'none',
        'a',
      );
      const { code, done } = await cluster.reconcile(projectFolder(), '--prune');
      assert.deepEqual([code, done], [0, ['unproved Namespace /victim']]);
      assert.equal((await cluster.get('/api/v1/namespaces/victim')).metadata.deletionTimestamp, undefined);
    });

    test("someone else's object stays theirs, even where a trigger wants one", async () => {
      const policy = generation('theirs', [CLAIM], () => cache());
      await pass(policy);
      await deploy('theirs', ['a']);
      const path = core('theirs', 'persistentvolumeclaims', 'cache');
      const theirs = await applyMarked(path, within('theirs', cache('5Gi')), 'theirs', 'a');
      assert.deepEqual(await pass(policy), ['conflict PersistentVolumeClaim theirs/cache']);
      await cluster.ok('DELETE', deployment('theirs', 'a'));
      await pass(policy);
      await pruneIn('theirs');
      assert.deepEqual(await cluster.get(path), theirs);
    });

    test('no mark, manager or finalizer switches repair off', async () => {
      const policy = generation('opened', [NETWORK], () => deny());
      await deploy('opened', ['a']);
      await deploy('kube-system', ['a'], {});
      await pass(policy);
      const spec = { ingress: [{}] };
      const edits = [
        ['', { spec, metadata: { annotations: { [`${MARK}/trigger`]: 'apps/deployments/kube-system/a' } } }],
        ['', { spec, metadata: { labels: null, annotations: null, managedFields: [{}] } }],
        ['', { spec, metadata: { managedFields: [{}] } }],
        ['', { spec, metadata: { labels: { [`${MARK}/generation`]: 'aaaaaaaaaa' } } }],
        ['?fieldManager=kube-controller-manager', { spec }],
        [`?fieldManager=pratique-${keyOf(policy)}`, { spec }],
      ];
      const isRepaired = async (why) => {
        assert.deepEqual(await pass(policy), ['update NetworkPolicy opened/deny'], why);
        assert.deepEqual((await cluster.get(network('opened'))).spec, CLOSED, why);
        assert.deepEqual(await pass(policy), [], why);
      };
      for (const [query, edit] of edits) {
        await cluster.patch(network('opened') + query, edit);
        await isRepaired(JSON.stringify([query, edit]));
      }
      await applyMarked(
        deployment('opened', 'a'),
        { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'a', namespace: 'opened' } },
        'opened',
        'b',
      );
      await cluster.patch(network('opened'), { spec });
      await isRepaired('marks on the trigger');
      await cluster.patch(network('opened'), { spec, metadata: { finalizers: ['example.com/stay'] } });
      await cluster.ok('DELETE', network('opened'));
      await isRepaired('a finalizer');
    });

    test('what Kubernetes fills in is no edit', async () => {
      const service = {
        apiVersion: 'v1',
        kind: 'Service',
        metadata: { name: 'web' },
        spec: { type: 'NodePort', ports: [{ port: 80 }] },
      };
      const policy = generation('filled', [CLAIM, service], () => [cache(), service]);
      await deploy('filled', ['a']);
      await pass(policy);
      const path = core('filled', 'persistentvolumeclaims', 'cache');
      await cluster.patch(`${path}?fieldManager=kube-controller-manager`, { spec: { volumeName: 'one' } });
      const { spec } = await cluster.get(core('filled', 'services', 'web'));
      await cluster.patch(`${core('filled', 'services', 'web')}?fieldManager=kubelet`, {
        spec: { externalIPs: ['192.0.2.1'] },
      });
      assert.deepEqual(await pass(policy), ['update Service filled/web']);
      assert.deepEqual((await cluster.get(core('filled', 'services', 'web'))).spec, spec);
    });

    test('the orphan mark neither spares an object nor dooms one', async () => {
      const policies = [
        generation('orphan', [NETWORK], () => deny()),
        { ...generation('orphan', [NETWORK], () => deny('kept')), name: 'kept', orphans: true },
      ];
      await deploy('orphan', ['a']);
      await pass(policies);
      await cluster.patch(network('orphan'), { metadata: { annotations: { [`${MARK}/orphan`]: 'true' } } });
      await cluster.patch(network('orphan', 'kept'), { metadata: { annotations: { [`${MARK}/orphan`]: null } } });
      assert.deepEqual(await pruneIn('orphan'), ['delete NetworkPolicy orphan/deny']);
    });

    test('what was generated before there were inventories is ours where the policy would make it', async () => {
      const once = generation('earlier', [NETWORK], () => deny('once'), { synchronize: false });
      const policies = [generation('earlier', [NETWORK], () => deny()), { ...once, name: 'earlier-once' }];
      await deploy('earlier', ['a']);
      await pass(policies[1]);
      await cluster.ok('DELETE', core('kube-system', 'configmaps', `pratique-${keyOf(policies[1])}-objects-0`));
      await applyMarked(
        network('earlier'),
        within('earlier', { ...deny(), spec: { ...CLOSED, ingress: [{}] } }),
        'earlier',
        'a',
      );
      await applyMarked(network('earlier', 'other'), within('earlier', deny('other')), 'earlier', 'a');
      assert.deepEqual(await pass(policies), [
        'unproved NetworkPolicy earlier/other',
        'update NetworkPolicy earlier/deny',
      ]);
      await cluster.ok('DELETE', deployment('earlier', 'a'));
      assert.deepEqual(await pass(policies), [
        'delete NetworkPolicy earlier/deny',
        'unproved NetworkPolicy earlier/other',
      ]);
      assert.deepEqual(await pruneIn('earlier'), [
        'delete NetworkPolicy earlier/once',
        'unproved NetworkPolicy earlier/other',
      ]);
    });

    test('under a role with no right to the inventory, a pass still makes and repairs', async () => {
      const policy = generation('role', [NETWORK], () => deny());
      const intercept = ({ path }, send) => (path.includes('/configmaps') ? { ...UNAVAILABLE, status: 403 } : send());
      await deploy('role', ['a']);
      const [made, error] = await pass(policy, { intercept });
      assert.equal(made, 'create NetworkPolicy role/deny');
      assert.match(error, /apply the cluster's manifests/);
      await cluster.patch(network('role'), { spec: { ingress: [{}] } });
      assert.deepEqual(await pass(policy, { intercept }), [error, 'update NetworkPolicy role/deny']);
      assert.deepEqual(await pass(policy), []);
    });

    test('an inventory goes on in a second ConfigMap, and no generation can write one', async () => {
      const policy = generation('pages', [NETWORK], () => deny());
      const page = (index) => core('kube-system', 'configmaps', `pratique-${keyOf(policy)}-objects-${index}`);
      await pass(policy);
      await cluster.patch(page(0), { data: { filler: 'x'.repeat(700_000) } });
      await deploy('pages', ['a']);
      await pass(policy);
      assert.match(JSON.stringify((await cluster.get(page(1))).data), /NetworkPolicy\/pages\/deny/);
      const metadata = { name: `pratique-${keyOf(policy)}-objects-2`, namespace: 'kube-system' };
      const [refused] = await pass({ ...generation('pages', [MAP], () => ({ ...MAP, metadata })), name: 'forger' });
      assert.match(refused, /the name of a ledger or an inventory/);
      assert.deepEqual(await pruneIn('pages'), ['delete NetworkPolicy pages/deny']);
      assert.deepEqual([await cluster.get(page(0)), await cluster.get(page(1))], [undefined, undefined]);
    });
  });

  describe('what acts once does not act again', () => {
    const appending = (name, targets) => ({
      ...generation(name, [], () => []),
      reads: [{ ...MAP, verbs: ['get'] }],
      writes: [{ ...MAP, effect: 'patch' }],
      repeats: 'onChange',
      async generate(_request, { state }) {
        const all = await Promise.all(targets.map((target) => state.get({ ...MAP, namespace: name, name: target })));
        return {
          patches: all.map((before) => ({ before, after: { ...before, data: { log: `${before.data.log}!` } } })),
        };
      },
    });
    const target = (namespace, name) =>
      cluster.ok('POST', core(namespace, 'configmaps'), { metadata: { name }, data: { log: 'a' } });

    test('after a discovery that failed, or that left a group out', async () => {
      const match = {
        apiGroups: ['apps', ''],
        resources: ['deployments', 'podtemplates'],
        objectSelector: { matchLabels: { once: 'yes' } },
      };
      const making = generation('once', [NETWORK], () => deny(), { synchronize: false, match });
      const policies = [making, { ...appending('once', ['log']), name: 'once-patch' }];
      await deploy('once', ['a']);
      await target('once', 'log');
      assert.deepEqual(await pass(policies), ['create NetworkPolicy once/deny', 'patch ConfigMap once/log']);
      await cluster.ok('DELETE', network('once'));
      const errors = await pass(policies, failing(/^GET \/apis\/apps\/v1$/));
      assert.deepEqual(await pass(policies), []);
      assert.deepEqual(
        errors.map((line) => /discover \/apis\/apps\/v1/.test(line)),
        [true, true],
      );
      await pass(policies, {
        intercept: ({ path }, send) => (path === '/apis' ? { status: 200, body: { groups: [] } } : send()),
      });
      assert.deepEqual(await pass(policies), []);
    });

    test("when only some of a trigger's work succeeded", async () => {
      const making = generation('partly', [NETWORK], () => [deny('one'), deny('two')], { synchronize: false });
      const policies = [making, { ...appending('partly', ['one', 'two']), name: 'partly-patch' }];
      await deploy('partly', ['a']);
      for (const name of ['one', 'two']) await target('partly', name);
      await pass(policies, failing(/^PATCH .*\/two\?/));
      await cluster.ok('DELETE', network('partly', 'one'));
      assert.deepEqual(await pass(policies), ['create NetworkPolicy partly/two', 'patch ConfigMap partly/two']);
      assert.deepEqual(await pass(policies), []);
    });
  });

  test("a clone has none of its source's tracking marks, addresses, volume or selector", async () => {
    const labels = {
      team: 'a',
      'app.kubernetes.io/instance': 'platform',
      'app.kubernetes.io/managed-by': 'Helm',
      'helm.sh/chart': 'platform-1',
      'kustomize.toolkit.fluxcd.io/name': 'platform',
      'kustomize.toolkit.fluxcd.io/namespace': 'flux-system',
      'helm.toolkit.fluxcd.io/name': 'platform',
    };
    const annotations = {
      note: 'a',
      'argocd.argoproj.io/tracking-id': 'platform:/Service:default/web',
      'meta.helm.sh/release-name': 'platform',
    };
    const metadata = (name) => ({ name, namespace: 'default', labels, annotations });
    const service = (name, spec) => ({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: metadata(name),
      spec: { ports: [{ port: 80 }], ...spec },
    });
    const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'a', image: 'a' }] } };
    const sources = [
      service('web', { type: 'LoadBalancer', externalTrafficPolicy: 'Local' }),
      service('headless', { clusterIP: 'None' }),
      { ...CLAIM, metadata: metadata('cache'), spec: { ...cache().spec, volumeName: 'taken' } },
      { apiVersion: 'batch/v1', kind: 'Job', metadata: metadata('job'), spec: { template } },
    ];
    for (const source of sources) await cluster.api().create(source, source);
    const kinds = sources.slice(1).map(({ apiVersion, kind }) => ({ apiVersion, kind }));
    const policy = generation(
      'clones',
      [...kinds, MAP],
      async function* (_trigger, { state }) {
        for (const {
          apiVersion,
          kind,
          metadata: { name },
        } of sources) {
          const source = await state.get({ apiVersion, kind, namespace: 'default', name });
          yield within('clones', source);
          if (name === 'web') yield { ...source, metadata: { name: 'by-hand', labels: source.metadata.labels } };
        }
        yield { ...MAP, metadata: { name: 'written', labels: { 'app.kubernetes.io/instance': 'platform' } } };
      },
      { reads: kinds.map((kind) => ({ ...kind, verbs: ['get'] })) },
    );
    await deploy('clones', ['a']);
    assert.deepEqual(
      (await pass(policy)).filter((line) => !line.startsWith('create')),
      [],
    );
    assert.deepEqual(await pass(policy), []);
    const stored = (resource, name) => cluster.get(core('clones', resource, name));
    const keysOf = ({ metadata }) =>
      Object.keys({ ...metadata.labels, ...metadata.annotations }).filter((key) => !key.startsWith(MARK));
    assert.deepEqual(keysOf(await stored('services', 'web')), ['team', 'note']);
    assert.deepEqual(keysOf(await stored('services', 'by-hand')), ['team']);
    assert.deepEqual(keysOf(await stored('configmaps', 'written')), ['app.kubernetes.io/instance']);
    assert.equal((await stored('services', 'headless')).spec.clusterIP, 'None');
    assert.equal((await stored('persistentvolumeclaims', 'cache')).spec.volumeName, undefined);
  });

  test('no command that writes takes a context that was not named for the cluster', async () => {
    await deploy('context', ['a']);
    await pass(generation('context', [NETWORK], () => deny()));
    const project = projectFolder({ clusters: ['staging', 'prod'].map((name) => ({ name, enforcement: 'deny' })) });
    const commands = [
      ['reconcile', '--prune'],
      ['apply', '--url', 'https://127.0.0.1:8443'],
      ['apply', '--off'],
      ['import'],
      ['scan', '--write-records', `${project}/records`],
      ['scan', '--write-state', `${project}/state.yaml`],
    ];
    for (const command of commands) {
      const { code, output } = await pratique([
        ...command,
        '--cluster',
        'staging',
        '--project',
        project,
        '--kubeconfig',
        plane.kubeconfig,
      ]);
      assert.deepEqual([code, /no context named "staging"/.test(output)], [2, true], `${command}: ${output}`);
    }
    assert.ok(await cluster.get(network('context')));
    const alone = projectFolder({ clusters: [{ name: 'staging', enforcement: 'deny' }] });
    assert.ok((await cluster.reconcile(alone, '--prune')).done.includes('delete NetworkPolicy context/deny'));
  });

  test('random triggers, edits, forged marks and failures lose nothing, and one clean pass repairs all', () =>
    randomPasses(plane));
});
