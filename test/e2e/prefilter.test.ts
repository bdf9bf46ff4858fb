// The prefilter on a real API server: it skips no call that has something to say, it never fails, and it outlasts an outage.

import assert from 'node:assert/strict';
import { createServer } from 'node:https';
import { after, before, describe, test } from 'node:test';
import fc from 'fast-check';
import { layoutOf, writtenEntries } from '../../infra/deploy/manifests/layout.ts';
import { prefilterNotes } from '../../infra/deploy/manifests/prefilter-notes.ts';
import { webhookConfigurations } from '../../infra/deploy/manifests/webhooks.ts';
import { createAuthority, issueCertificate } from '../../infra/operate/serve/certificates.ts';
import { PROBE_NAME } from '../../lib/admission/probe.ts';
import { collectionPath } from '../../lib/kubernetes/resources.ts';
import { fuzzSettings } from '../fuzz/settings.ts';
import { WIDGETS } from '../support/custom-resources.ts';
import { startLiveCluster } from '../support/live-cluster.ts';
import { kyvernoPolicy } from '../support/native.ts';
import { pratique, projectFolder } from '../support/pratique.ts';
import { loadPrefiltered } from '../support/prefilter.ts';
import { BUILT_INS, manifests, samplePolicies } from '../support/prefilter-cases.ts';
import { eventually } from '../support/processes.ts';
import { useOpa } from '../support/rego.ts';
import { pod } from '../support/reviews.ts';
import { needs } from '../support/tools.ts';

const { numRuns, seed } = fuzzSettings(60);
const MERGE = { headers: { 'content-type': 'application/merge-patch+json' } };
const asFiles = (documents) =>
  Object.fromEntries(Object.entries(documents).map(([name, each]) => [`${name}.yaml`, each]));

describe('the prefilter', needs('kube-apiserver', 'kube-controller-manager', 'etcd', 'kubectl', 'opa'), () => {
  let live, recorder, target;
  /** Each call that the API server has made to the recorder, which allows everything. */
  let calls = [];

  before(async () => {
    useOpa();
    live = await startLiveCluster({ controllers: true, users: { tester: ['system:masters'] } });
    await live.plane.apply(WIDGETS);
    for (const name of ['a', 'b'])
      await live.make({ apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: { name }, value: 1 });
    const authority = await createAuthority();
    recorder = createServer(await issueCertificate(authority, ['127.0.0.1']), async (request, response) => {
      const review = JSON.parse(Buffer.concat(await request.toArray()).toString());
      calls.push({ path: request.url.split('?')[0], review });
      const { apiVersion, kind } = review;
      const sidecar = [{ op: 'add', path: '/spec/containers/-', value: { name: 'proxy', image: 'proxy:1' } }];
      const patch = request.url.startsWith('/inject') && {
        patchType: 'JSONPatch',
        patch: btoa(JSON.stringify(sidecar)),
      };
      response.end(
        JSON.stringify({ apiVersion, kind, response: { uid: review.request.uid, allowed: true, ...patch } }),
      );
    });
    // The API server does not send a call again when an idle connection is closed under it.
    recorder.keepAliveTimeout = 0;
    await new Promise((resolve) => recorder.listen(0, '127.0.0.1', resolve));
    target = { baseUrl: `https://127.0.0.1:${recorder.address().port}`, ca: authority.cert };
  });

  after(async () => {
    recorder?.closeAllConnections();
    recorder?.close();
    await live?.stop();
  });

  const send = (method, path, body = undefined, options = {}) =>
    live.plane.api(method, path, body, { user: 'tester', ...options });
  const listOf = (object) => collectionPath(object, object.metadata.namespace);
  const pathOf = (object) => `${listOf(object)}/${object.metadata.name}`;

  /**
   * Applies each entry with its prefilter, under Fail, beside one entry of each phase that is sent everything. Gives a way to
   * make a request, which holds what was skipped against what the real policies say of the same review.
   */
  async function applyBothForms(folder) {
    const { fleet, pair } = await loadPrefiltered(folder);
    const sides = [];
    for (const place of fleet.definition.clusters.keys()) sides.push(await pair(place));
    const configurations = ['Mutating', 'Validating'].flatMap((kind) => {
      const phase = kind === 'Mutating' ? 'mutate' : 'validate';
      const written = sides.flatMap(({ cluster }) => {
        const names = writtenEntries(layoutOf(fleet, cluster), phase).map(
          ({ index, isLate }) => `${isLate ? 'late' : 'e'}${index}`,
        );
        const all = webhookConfigurations(fleet, cluster, target, undefined).filter((each) =>
          each.kind.startsWith(kind),
        );
        return all
          .flatMap(({ webhooks }) => webhooks)
          .map((each: any, at) => ({ ...each, id: `${phase}.${cluster.name}.${names[at]}` }));
      });
      const rules = [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*/*'] }];
      const everything = {
        id: `${phase}.all.all`,
        rules,
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
        clientConfig: { caBundle: btoa(target.ca) },
      };
      const byTester = { name: 'by-tester', expression: "request.userInfo.username == 'tester'" };
      const webhooks = [...written, everything].map(({ id, clientConfig, matchConditions = [], ...rest }: any) => ({
        ...rest,
        name: id,
        failurePolicy: 'Fail',
        timeoutSeconds: 30,
        clientConfig: { ...clientConfig, url: `${target.baseUrl}/${id}` },
        matchConditions: [byTester, ...matchConditions],
      }));
      return {
        apiVersion: 'admissionregistration.k8s.io/v1',
        kind: `${kind}WebhookConfiguration`,
        metadata: { name: 'both' },
        webhooks,
      };
    });
    const isSeenBy = async (count) => {
      calls = [];
      await send('POST', '/api/v1/namespaces/default/podtemplates?dryRun=All', {
        metadata: { name: 'a' },
        template: { spec: pod().spec },
      });
      assert.equal(calls.filter(({ path }) => path.endsWith('.all')).length, count);
    };
    for (const each of configurations) await live.make(each);
    await eventually(() => isSeenBy(2));

    const counts = { speaks: 0, called: 0, spared: 0 };
    return {
      counts,
      fleet,
      sides,
      async remove() {
        for (const each of configurations) await live.remove(each);
        await eventually(() => isSeenBy(0));
      },
      async compare(...request: Parameters<typeof send>) {
        calls = [];
        const answer = await send(...request);
        assert.doesNotMatch(answer.text, /resulted in error|cost limit|cost budget|failed calling webhook/);
        const paths = new Set(calls.map(({ path }) => path));
        const seen = calls.filter(({ path }) => path.endsWith('.all'));
        assert.ok(seen.length > 0, answer.text);
        for (const { path, review } of seen) {
          for (const { cluster, compare } of sides) {
            for (const { phase, index, speaks, response, ...ours } of await compare(review, [
              path.slice(1).split('.')[0],
            ])) {
              const isCalled = paths.has(`/${phase}.${cluster.name}.e${index}`);
              const about = (): string => JSON.stringify({ cluster, request: review.request, response }).slice(0, 5000);
              if (speaks && !isCalled) assert.fail(`skipped: ${about()}`);
              // `scan` counts with our own CEL.
              if (isCalled !== ours.isCalled) assert.fail(`our CEL disagrees: ${about()}`);
              counts[speaks ? 'speaks' : isCalled ? 'called' : 'spared']++;
            }
          }
        }
        return answer;
      },
    };
  }

  test('no call that has something to say is skipped, and no condition fails', async (t) => {
    const counts = { cel: 12, kyverno: 12, mutation: 6, rego: 4 };
    const documents = Object.assign(
      {},
      ...Object.entries(counts).map(([language, count]) => samplePolicies(language, count, seed)),
    );
    const lists = [
      ...Object.keys(documents).map((name) => [{ name }]),
      ...BUILT_INS.map((entry) => [entry]),
      [
        { name: 'pod-security', params: { level: 'restricted' } },
        { name: 'default-security-context' },
        { name: 'mutation0' },
      ],
      [{ name: 'required-labels', params: { labels: ['app'] }, match: { resources: ['*/*'], operations: ['*'] } }],
      [{ name: 'restrict-exec', params: { allowedGroups: ['system:masters'] } }],
      [{ name: 'restrict-exec' }],
    ];
    const clusters = lists.map((_, index) => ({
      name: `c${index}`,
      enforcement: 'deny',
      labels: { index: `i${index}` },
    }));
    const policies = lists.flatMap((entries, index) =>
      entries.map((entry) => ({ ...entry, clusterSelector: { matchLabels: { index: `i${index}` } } })),
    );
    await live.namespace('both');
    const objects = fc
      .sample(manifests, { numRuns, seed })
      .map((each, index) => ({ ...each, metadata: { ...each.metadata, name: `o${index}`, namespace: 'both' } }));
    const both = await applyBothForms(
      projectFolder({ clusters, policies }, { ...asFiles(documents), 'crd.yaml': WIDGETS }),
    );
    t.after(both.remove);

    for (const object of objects) {
      await both.compare('POST', `${listOf(object)}?dryRun=All`, object);
      // Without replicas, so that the controllers have little to do.
      const stored = {
        ...object,
        spec: object.apiVersion === 'apps/v1' ? { ...object.spec, replicas: 0 } : object.spec,
      };
      if (Number(object.metadata.name.slice(1)) % 2 > 0 || (await live.create(stored)).status !== 201) continue;
      const other = objects.findLast(({ kind }) => kind === object.kind);
      const change = { metadata: { labels: { app: 'b' } }, ...(object.kind !== 'Pod' && { spec: other.spec }) };
      await both.compare('PATCH', `${pathOf(object)}?dryRun=All`, change, MERGE);
      await both.compare('DELETE', `${pathOf(object)}?dryRun=All`);
      if (object.apiVersion === 'apps/v1')
        await both.compare('PATCH', `${pathOf(object)}/scale?dryRun=All`, { spec: { replicas: 9 } }, MERGE);
      if (object.kind !== 'Pod') continue;
      const debugging = { spec: { ephemeralContainers: [{ name: 'debug', image: other.spec.containers[0].image }] } };
      await both.compare('PATCH', `${pathOf(object)}/ephemeralcontainers?dryRun=All`, debugging, MERGE);
      await both.compare(
        'PATCH',
        `${pathOf(object)}/status?dryRun=All`,
        { metadata: { labels: { app: null, new: 'a' } } },
        MERGE,
      );
      await both.compare('POST', `${pathOf(object)}/exec?command=ls&stdout=true`, {});
      await both.compare('POST', `${pathOf(object)}/eviction?dryRun=All`, {
        apiVersion: 'policy/v1',
        kind: 'Eviction',
        metadata: object.metadata,
      });
    }

    const widget = (spec) => ({
      apiVersion: 'example.com/v1',
      kind: 'Widget',
      metadata: { name: 'odd', namespace: 'both' },
      spec,
    });
    const containers = (count) =>
      Array.from({ length: count }, (_, index) => ({ name: `c${index}`, image: `ghcr.io/acme/${'a'.repeat(200)}:1` }));
    const odd = [
      pod('crowded', { spec: { containers: containers(2500) } }),
      pod('full', { spec: { containers: containers(16).map((each) => ({ ...each, args: Array(128).fill('b') })) } }),
      pod('empty', { spec: { containers: null, volumes: [{ name: 'a', projected: {} }] } }),
      { apiVersion: 'v1', kind: 'ReplicationController', metadata: { name: 'bare', namespace: 'both' }, spec: {} },
      widget({ name: 'a'.repeat(60_000), items: Array(5000).fill(1) }),
      widget({ a: JSON.parse('['.repeat(600) + ']'.repeat(600)) }),
    ];
    for (const object of odd) await both.compare('POST', `${listOf(object)}?dryRun=All`, object);
    const withNumbers = JSON.stringify(widget({ size: 'WHOLE', a: ['HUGE', 1e300] }))
      .replace('"WHOLE"', '5.0')
      .replace('"HUGE"', '9007199254740993');
    await both.compare('POST', `${listOf(widget({}))}?dryRun=All`, withNumbers, {
      headers: { 'content-type': 'application/json' },
    });
    t.diagnostic(JSON.stringify(both.counts));
    assert.ok(both.counts.speaks > 8 * numRuns && both.counts.spared > both.counts.called, JSON.stringify(both.counts));
  });

  test('500 policies give conditions that the API server accepts, and past a limit the build says so', async (t) => {
    const celRule = (name, index) =>
      kyvernoPolicy(name, {
        validations: [
          { expression: `object.spec.containers.all(c, !c.image.startsWith('old-${index}.example.com/'))` },
        ],
      });
    const pattern = (name, kinds, wanted) => ({
      apiVersion: 'kyverno.io/v1',
      kind: 'ClusterPolicy',
      metadata: { name },
      spec: {
        validationFailureAction: 'Enforce',
        rules: [{ name: 'r', match: { resources: { kinds } }, validate: { pattern: wanted } }],
      },
    });
    const documents = Array.from({ length: 500 }, (_, index) => {
      const name = `p${index}`;
      if (index < 100) return celRule(name, index);
      if (index < 200) return pattern(name, ['Pod'], { metadata: { '=(labels)': { [`X(old-${index})`]: 'null' } } });
      return pattern(name, ['example.com/v1/Widget'], {
        spec: { [`=(part${index})`]: { '=(image)': '!*:latest', '=(size)': '<5' } },
      });
    });
    const clusters = [{ name: 'test', enforcement: 'deny', prefilter: true }];
    const both = await applyBothForms(projectFolder({ clusters }, { 'all.yaml': documents, 'crd.yaml': WIDGETS }));
    t.after(both.remove);
    assert.deepEqual(prefilterNotes(both.fleet, both.sides[0].cluster), [
      'every CREATE or UPDATE of widgets.example.com calls: together, their policies are too much for one match condition',
    ]);
    const widget = {
      apiVersion: 'example.com/v1',
      kind: 'Widget',
      metadata: { name: 'a', namespace: 'default' },
      spec: {},
    };
    for (const object of [pod(), pod('old', { metadata: { labels: { 'old-150': 'a' } } }), widget])
      await both.compare('POST', `${listOf(object)}?dryRun=All`, object);
    assert.deepEqual(both.counts, { speaks: 1, called: 1, spared: 1 });
  });

  test('a mutation still reaches a sidecar that a later webhook adds to a Pod that needed no change', async (t) => {
    const clusters = [{ name: 'test', enforcement: 'deny', prefilter: true }];
    await live.namespace('meshed');
    const rules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }];
    const clientConfig = { url: `${target.baseUrl}/inject`, caBundle: btoa(target.ca) };
    const injector = await live.make({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'MutatingWebhookConfiguration',
      metadata: { name: 'sidecars' },
      webhooks: [
        {
          name: 'inject.example.com',
          rules,
          clientConfig,
          sideEffects: 'None',
          admissionReviewVersions: ['v1'],
          namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'meshed' } },
        },
      ],
    });
    t.after(() => live.remove(injector));
    const policies = [{ name: 'registry-mirror', params: { mirrors: { 'docker.io': 'mirror.example.com' } } }];
    await live.use({ clusters, policies });
    const compliant = pod('web', {
      metadata: { namespace: 'meshed' },
      spec: { containers: [{ name: 'app', image: 'ghcr.io/acme/app:1' }] },
    });
    const calledFor = async (object) => {
      const before = live.served.log().length;
      const { body } = await live.create(object, { dryRun: true });
      // A probe always calls, and so marks the end of this request's lines.
      await live.create(pod(PROBE_NAME, { spec: compliant.spec }), { dryRun: true });
      const lines = await eventually(() => {
        const since = live.served.log().slice(before);
        assert.equal(since.filter(({ name }) => name === PROBE_NAME).length, 2);
        return since;
      });
      return [lines.filter(({ name }) => name === 'web').length, ...body.spec.containers.map(({ image }) => image)];
    };
    assert.deepEqual(await calledFor(compliant), [1, 'ghcr.io/acme/app:1', 'mirror.example.com/library/proxy:1']);
    const alone = (image) => pod('web', { spec: { containers: [{ name: 'app', image }] } });
    assert.deepEqual(await calledFor(alone('ghcr.io/acme/app:1')), [0, 'ghcr.io/acme/app:1']);
    assert.deepEqual(await calledFor(alone('nginx:1')), [1, 'mirror.example.com/library/nginx:1']);

    const flags = ['--project', live.folder, '--cluster', 'test', '--kubeconfig', live.plane.kubeconfig];
    const doctor = () => pratique(['doctor', ...flags, '--url', live.served.url, '--ca-file', live.served.caFile]);
    const healthy = await doctor();
    assert.equal(healthy.code, 0, healthy.output);
    const last = await live.make({ ...injector, metadata: { name: 'zzzzzzzzz' } });
    t.after(() => live.remove(last));
    const overtaken = await doctor();
    assert.match(overtaken.output, /zzzzzzzzz mutates after zzzzzzzz-pratique/);
    assert.equal(overtaken.code, 1);
  });

  test('while the endpoint is down, what complies is admitted, and only what could be refused is', async () => {
    const clusters = [{ name: 'test', enforcement: 'deny', prefilter: true }];
    const policies = [
      { name: 'pod-security', params: { level: 'baseline' } },
      { name: 'pinned-images' },
      { name: 'max-replicas', params: { max: 5 } },
      { name: 'registry-mirror', params: { mirrors: { 'docker.io': 'mirror.example.com' } } },
      { name: 'required-probes', enforcement: 'audit' },
    ];
    await live.namespace('outage');
    await live.use({ clusters, policies });
    const deployment = (name, container = {}) => ({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name, namespace: 'outage' },
      spec: {
        replicas: 1,
        selector: { matchLabels: { name } },
        template: {
          metadata: { labels: { name } },
          spec: {
            containers: [
              { name: 'app', image: 'ghcr.io/acme/app:1', readinessProbe: { tcpSocket: { port: 80 } }, ...container },
            ],
          },
        },
      },
    });
    const podsOf = async (name) =>
      (await live.podsIn('outage')).filter(({ metadata }) => metadata.labels.name === name);

    const flags = ['--project', live.folder, '--cluster', 'test', '--kubeconfig', live.plane.kubeconfig];
    const doctor = await pratique(['doctor', ...flags, '--url', live.served.url, '--ca-file', live.served.caFile]);
    assert.match(doctor.output, /went through the mutating webhook.*went through the validating webhook/s);
    await live.served.stop();

    const web = deployment('web');
    await live.make(web);
    assert.equal((await live.patch(web, { spec: { replicas: 3 } }, '/scale')).status, 200);
    await eventually(async () => assert.equal((await podsOf('web')).length, 3));
    assert.equal(
      (await live.patch(web, { spec: { template: deployment('web', { image: 'ghcr.io/acme/app:2' }).spec.template } }))
        .status,
      200,
    );
    await eventually(async () =>
      assert.ok((await podsOf('web')).some(({ spec }) => spec.containers[0].image.endsWith(':2'))),
    );

    await live.make(deployment('unprobed', { readinessProbe: undefined }));
    await eventually(async () => assert.equal((await podsOf('unprobed')).length, 1));
    for (const container of [
      { securityContext: { privileged: true } },
      { image: 'ghcr.io/acme/app' },
      { image: 'nginx:1' },
    ])
      assert.match((await live.create(deployment('bad', container))).text, /failed calling webhook/);
    assert.match((await live.patch(web, { spec: { replicas: 9 } }, '/scale')).text, /failed calling webhook/);

    const scan = await pratique(['scan', ...flags, '-n', 'outage', '-o', 'json']);
    const { judged, prefilter } = JSON.parse(scan.stdout).clusters?.[0] ?? JSON.parse(scan.stdout);
    assert.deepEqual(prefilter, { spared: judged - 3, outlast: judged });
  });
});
