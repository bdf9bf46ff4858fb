import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { CreateSecretCommand, PutSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import fc from 'fast-check';
import { STATE_READER } from '../../lib/authorization/system.ts';
import { KubernetesClient } from '../../lib/cluster/client.ts';
import { LiveState } from '../../lib/cluster/live.ts';
import { SnapshotState } from '../../lib/cluster/snapshot.ts';
import { JsonClient } from '../../lib/http/client.ts';
import { labels, oddSelector, validSelector } from '../fuzz/selectors.ts';
import { fuzzSettings } from '../fuzz/settings.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { startMoto } from '../support/moto.ts';
import { projectFolder, startServe } from '../support/pratique.ts';
import { eventually } from '../support/processes.ts';
import { readerObjects } from '../support/reader.ts';
import { needs } from '../support/tools.ts';
import { invalidNamespaceScenario, namespaceScenario, storageScenario } from './controller-scenarios.ts';

const PLUGINS_OFF = { 'disable-admission-plugins': 'ServiceAccount,NamespaceLifecycle,DefaultStorageClass' };
const READER_PATH = '/api/v1/namespaces/kube-system/serviceaccounts';

/** One API server stands in for each of these clusters in turn. */
const CLUSTERS = {
  lifecycle: {
    policies: ['namespace-lifecycle', 'default-storage-class'],
    token: { secretsManager: 'pratique/reader' },
  },
  exists: { policies: ['namespace-exists'], token: { ssm: '/pratique/reader' } },
  provision: { policies: ['namespace-exists', 'namespace-auto-provision'], token: { file: 'reader-token' } },
  library: {
    policies: [
      'default-resources',
      'default-security-context',
      'restrict-exec',
      'protect-deletion',
      'namespace-exists',
      { name: 'pod-security', params: { level: 'restricted' }, workloads: false },
      { name: 'max-replicas', params: { max: 3 } },
    ],
    token: { file: 'reader-token' },
  },
};

describe(
  'the controllers and live state, on a real API server',
  needs('kube-apiserver', 'etcd', 'kubectl', 'moto_server'),
  () => {
    let plane;
    let moto;
    let serve;
    const inTree: any = {};

    async function newReaderToken() {
      await plane.api('DELETE', `${READER_PATH}/pratique-reader`);
      await plane.api('POST', READER_PATH, { metadata: { name: 'pratique-reader' } });
      return (await plane.api('POST', `${READER_PATH}/pratique-reader/token`, { spec: {} })).body.status.token;
    }

    before(async () => {
      [plane, moto] = await Promise.all([startControlPlane(), startMoto()]);
      inTree.lifecycle = await namespaceScenario(plane, 'tree1');
      inTree.storage = await storageScenario(plane);
      await plane.restart({ ...PLUGINS_OFF, 'enable-admission-plugins': 'NamespaceExists' });
      inTree.exists = await namespaceScenario(plane, 'tree2');
      await plane.restart({ ...PLUGINS_OFF, 'enable-admission-plugins': 'NamespaceExists,NamespaceAutoProvision' });
      inTree.provision = await namespaceScenario(plane, 'tree3');
      inTree.invalid = await invalidNamespaceScenario(plane);
      await plane.restart(PLUGINS_OFF);

      const secret = await newReaderToken();
      await new SecretsManagerClient(moto.client).send(
        new CreateSecretCommand({ Name: 'pratique/reader', SecretString: secret }),
      );
      await new SSMClient(moto.client).send(
        new PutParameterCommand({ Name: '/pratique/reader', Type: 'SecureString', Value: secret }),
      );
      const entries = Object.entries(CLUSTERS);
      const clusters = entries.map(([name, { token }]) => ({
        name,
        enforcement: 'deny',
        labels: { name },
        // The scenarios finalize a namespace sooner than any controller would, so a cached one could outlive it.
        state: { server: plane.url, caFile: 'ca.pem', token, cacheSeconds: 0 },
      }));
      const policies = entries.flatMap(([name, cluster]) =>
        cluster.policies.map((policy) => ({
          ...(typeof policy === 'string' ? { name: policy } : policy),
          clusterSelector: { matchLabels: { name } },
        })),
      );
      const project = projectFolder(
        { clusters, policies },
        {},
        { 'ca.pem': plane.ca, 'reader-token': `${secret}\r\n` },
      );
      serve = await startServe(project, [], { env: moto.env });
    });
    after(() => Promise.all([plane?.stop(), moto?.stop(), serve?.stop()]));

    const tryCreate = () =>
      plane.api('POST', '/api/v1/namespaces/default/configmaps?dryRun=All', { metadata: { name: 'probe' } });

    async function become(cluster, phases) {
      const manifests = await serve.manifests(cluster);
      await plane.apply(manifests);
      await eventually(async () => {
        assert.equal((await tryCreate()).status, 201);
        assert.deepEqual(
          serve
            .log()
            .slice(-phases.length)
            .map((line) => `${line.cluster} ${line.phase}`),
          phases.map((phase) => `${cluster} ${phase}`),
        );
      });
      return manifests;
    }

    test('namespace-exists gives the results of its plugin, with the token in SSM', async () => {
      await become('exists', ['validate']);
      assert.equal(inTree.exists['create in missing'].status, 404);
      assert.deepEqual(await namespaceScenario(plane, 'ours2'), inTree.exists);
    });

    test('namespace-auto-provision gives the results of its plugin, and fault: Dry run creates nothing', async () => {
      assert.match(await become('provision', ['mutate', 'validate']), /sideEffects: NoneOnDryRun/);
      assert.deepEqual(
        [inTree.provision['missing after a dry run'].status, inTree.provision['concurrent create 19'].status],
        [404, 201],
      );
      assert.deepEqual(await namespaceScenario(plane, 'ours3'), inTree.provision);
      assert.deepEqual(await invalidNamespaceScenario(plane), inTree.invalid);
    });

    test('the library holds against kubectl: fault: Debug containers, Scale bypass and Exec by GET', async () => {
      await become('library', ['validate']);
      const kubectl = async (line) => (await plane.kubectl(line.split(' '))).output;
      assert.match(await kubectl('run web --image=nginx:1 --labels=pratique/protected=true'), /created/);
      assert.match(
        await kubectl('debug web --image=busybox --profile=sysadmin'),
        /ephemeralContainers\[0\].*privileged/,
      );
      await kubectl('debug web --image=busybox --profile=baseline');
      const { spec } = (await plane.api('GET', '/api/v1/namespaces/default/pods/web')).body;
      assert.equal(spec.containers[0].resources.requests.cpu, '100m');
      assert.deepEqual(
        spec.ephemeralContainers.map(({ securityContext }) => securityContext.runAsNonRoot),
        [true],
      );
      for (const method of ['GET', 'POST']) {
        const { body } = await plane.api(method, '/api/v1/namespaces/default/pods/web/exec?command=sh&stdout=true');
        assert.match(body.message, /may not use pods\/exec/);
      }
      assert.match(await kubectl('delete pods --all'), /"web" is protected/);
      assert.match(await kubectl('create deployment web --image=nginx:1'), /created/);
      assert.match(await kubectl('scale deployment web --replicas=100'), /100 is above the limit of 3/);
      assert.match(await kubectl('autoscale deployment web --max=100 --cpu=50%'), /100 is above the limit of 3/);
    });

    test('namespace-lifecycle gives the results of its plugin, with the token in Secrets Manager', async () => {
      await become('lifecycle', ['validate', 'validate']);
      assert.deepEqual(
        [inTree.lifecycle['delete kube-system'].status, inTree.lifecycle['create in dying'].causes.length],
        [403, 1],
      );
      assert.deepEqual(await namespaceScenario(plane, 'ours1'), inTree.lifecycle);
    });

    test('default-storage-class gives the results of its plugin', async () => {
      assert.deepEqual([inTree.storage.empty, inTree.storage['two defaults']], ['', 'b-newer']);
      assert.deepEqual(await storageScenario(plane), inTree.storage);
    });

    test('the reader may do only what the policies declare', async () => {
      const asReader = { headers: { 'impersonate-user': STATE_READER } };
      const statusOf = async (method, path, body = undefined) => (await plane.api(method, path, body, asReader)).status;
      assert.equal(await statusOf('GET', '/api/v1/namespaces/default'), 200);
      assert.equal(await statusOf('GET', '/api/v1/namespaces'), 403);
      assert.equal(await statusOf('GET', '/api/v1/secrets'), 403);
      assert.equal(await statusOf('POST', '/api/v1/namespaces', { metadata: { name: 'more' } }), 403);
    });

    test('a revoked token is an error, and a renewed one is picked up with no restart', async () => {
      const renewed = await newReaderToken();
      // The API server remembers a good token for ten seconds.
      await eventually(async () =>
        assert.match((await tryCreate()).body.message ?? '', /policy error: cannot get namespaces.*HTTP 401/),
      );
      await new SecretsManagerClient(moto.client).send(
        new PutSecretValueCommand({ SecretId: 'pratique/reader', SecretString: renewed }),
      );
      assert.equal((await tryCreate()).status, 201);
      assert.ok(!JSON.stringify(serve.log()).includes(renewed));
    });

    test('live lists are paged, and select what a snapshot and the API server do', async () => {
      await plane.kubectl(['delete', 'validatingwebhookconfiguration,mutatingwebhookconfiguration', 'pratique']);
      const type = { apiVersion: 'v1', kind: 'ConfigMap' };
      await plane.apply(readerObjects({ reads: [type] }));
      const token = await newReaderToken();
      const live = new LiveState(
        new KubernetesClient(new JsonClient({ url: plane.url, ca: plane.ca, credential: async () => ({ token }) })),
      );
      const { signal } = new AbortController();
      const namesOf = async (state, query) =>
        (await state.list({ ...type, ...query }, signal)).map(({ metadata }) => metadata.name).sort();
      const fill = async (namespace, sets) => {
        await plane.api('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
        const made = [];
        for (const [index, set] of sets.entries()) {
          made.push(
            (
              await plane.api('POST', `/api/v1/namespaces/${namespace}/configmaps`, {
                metadata: { name: `m${index}`, labels: set },
              })
            ).body,
          );
        }
        return made;
      };
      await eventually(async () => assert.equal((await tryCreate()).status, 201));
      await fill('paged', Array(501).fill({}));
      assert.equal((await namesOf(live, { namespace: 'paged' })).length, 501);
      assert.deepEqual(await namesOf(live, { fields: { 'metadata.name': 'm500' } }), ['m500']);
      assert.deepEqual(await namesOf(live, { fields: { 'metadata.name': 'm1,metadata.namespace=paged' } }), []);
      await assert.rejects(
        live.get({ apiVersion: 'v1', kind: 'Secret', namespace: 'paged', name: 'a' }, signal),
        /HTTP 403/,
      );

      const snapshot = new SnapshotState(await fill('labelled', fc.sample(labels, { seed: 1, numRuns: 40 })));
      await fc.assert(
        fc.asyncProperty(fc.oneof(validSelector, oddSelector), async (labelSelector) => {
          const query = { namespace: 'labelled', labelSelector };
          assert.deepEqual(await namesOf(live, query), await namesOf(snapshot, query));
        }),
        fuzzSettings(150),
      );
    });
  },
);
