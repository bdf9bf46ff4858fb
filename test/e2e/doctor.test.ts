import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { createAuthority } from '../../infra/operate/serve/certificates.ts';
import { hashCredential } from '../../lib/fleet/credentials.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { fleetFile, pratique, pratiqueOk, projectFolder, startServe } from '../support/pratique.ts';
import { eventually } from '../support/processes.ts';
import { writeFiles } from '../support/scratch.ts';
import { needsCluster } from '../support/tools.ts';

const tokenOf = (name) => `planted-${name}`;
const cluster = (name, enforcement, more = {}) => ({
  name,
  enforcement,
  credentials: [{ url: hashCredential(tokenOf(name)) }],
  ...more,
});

describe('doctor, on a real API server', needsCluster(), () => {
  let plane;
  let serve;
  let project;
  let sections;
  const manifests: any = {};

  before(async () => {
    plane = await startControlPlane();
    const state = { server: plane.url, caFile: 'cluster-ca.pem', token: { file: 'reader-token' } };
    sections = {
      clusters: [
        cluster('closed', 'deny'),
        cluster('open', 'audit'),
        cluster('bearer', 'deny', { credentials: [{ bearer: hashCredential(tokenOf('bearer')) }] }),
        cluster('live', 'deny', { state, labels: { live: 'yes' } }),
      ],
      policies: [
        { name: 'created-by' },
        { name: 'pod-security' },
        { name: 'namespace-exists', clusterSelector: { matchLabels: { live: 'yes' } } },
      ],
    };
    const tokens = Object.fromEntries(sections.clusters.map(({ name }) => [`.pratique/tokens/${name}`, tokenOf(name)]));
    project = projectFolder(sections, {}, { ...tokens, 'cluster-ca.pem': plane.ca, 'reader-token': 'expired' });
    serve = await startServe(project, ['--tls-name', 'pratique.policy.svc']);
    for (const { name } of sections.clusters) manifests[name] = await serve.manifests(name);
  });
  after(() => Promise.all([plane?.stop(), serve?.stop()]));

  const doctor = (name, ...args) =>
    pratique(['doctor', '--cluster', name, '--kubeconfig', plane.kubeconfig, ...args], { cwd: project });

  /** Retries, since a configuration takes a moment to come into force. `expected` has a pattern for each failure. */
  function assertFailures(name, expected, ...args) {
    return eventually(async () => {
      const { code, stdout, output } = await doctor(name, '-o', 'json', ...args);
      assert.doesNotMatch(output, /planted/);
      assert.equal(code, Object.keys(expected).length > 0 ? 1 : 0, output);
      const failures = JSON.parse(stdout).checks.filter(({ status }) => status === 'fail');
      assert.deepEqual([...new Set(failures.map(({ subject }) => subject))], Object.keys(expected), output);
      for (const { subject, message, fix } of failures) assert.match(`${message} => ${fix}`, expected[subject]);
    }, 15);
  }

  test('says so when nothing is applied', async () => {
    await assertFailures(
      'closed',
      { configuration: /is not applied => pratique manifests --cluster closed --url/ },
      '--url',
      serve.url,
      '--ca-file',
      serve.caFile,
    );
  });

  test('passes a sound setup, with no option but the cluster, and stores nothing', async () => {
    await plane.apply(manifests.closed);
    await assertFailures('closed', {});
    const { stdout } = await doctor('closed');
    const passed = [...stdout.matchAll(/^ok +(\w+)/gm)].map(([, subject]) => subject);
    assert.deepEqual(passed, ['certificate', 'credential', 'build', 'configuration', 'probe', 'probe']);
    assert.ok(serve.log().some(({ dryRun }) => dryRun));
    assert.doesNotMatch((await plane.kubectl(['get', 'pods,deployments', '-A'])).stdout, /probe/);
  });

  test('catches a wrong token on this machine, and needs none', async (t) => {
    const store = (token) => writeFiles(project, { '.pratique/tokens/closed': token });
    t.after(() => store(tokenOf('closed')));
    store(tokenOf('mistyped'));
    await assertFailures('closed', { credential: /newest url token .* is not in .* => put it in/ });
    store('');
    await assertFailures('closed', {});
  });

  test('passes a Service, which only the probe can reach', async () => {
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'policy' } };
    const spec = { type: 'ExternalName', externalName: 'localhost' };
    await plane.apply([
      namespace,
      { apiVersion: 'v1', kind: 'Service', metadata: { name: 'pratique', namespace: 'policy' }, spec },
    ]);
    const target = ['--service', `policy/pratique:${serve.port}`, '--ca-file', serve.caFile];
    await plane.apply(await pratiqueOk(['manifests', '--cluster', 'closed', ...target], { cwd: project }));
    await assertFailures('closed', {});
    assert.match((await doctor('closed')).stdout, /^skip +certificate.*^ok +build/ms);
    await plane.apply(manifests.closed);
  });

  test("catches another cluster's configuration", async () => {
    await assertFailures('open', { credential: /does not hold a token/, configuration: /those of cluster "closed"/ });
  });

  test('catches a stale configuration, before and after the deploy', async (t) => {
    t.after(async () => {
      writeFiles(project, { 'fleet.yaml': fleetFile(sections) });
      await redeploy();
    });
    const redeploy = async () => {
      await serve.stop();
      serve = await startServe(project, ['--port', serve.port]);
    };
    writeFiles(project, {
      'fleet.yaml': fleetFile({ ...sections, policies: [...sections.policies, { name: 'restrict-services' }] }),
    });
    const configuration =
      /stale: mutate.pratique.internal differs in layout; validate.pratique.internal differs in layout, rules => pratique manifests/;
    await assertFailures('closed', { build: /runs build \w+, and this project is \w+ => deploy/, configuration });
    await redeploy();
    await assertFailures('closed', { configuration, probe: /generated for another build/ });
  });

  for (const [name, silently] of [
    ['closed', false],
    ['open', true],
  ] as const) {
    const under = silently ? 'Ignore' : 'Fail';
    const unanswered = /admitted without an answer/;

    test(`catches a wrong token under ${under}`, async () => {
      await plane.apply(manifests[name].replaceAll(tokenOf(name), tokenOf('retired')));
      await assertFailures(name, {
        credential: /does not hold a token .* => pratique manifests/,
        configuration: /differs in token/,
        probe: silently ? unanswered : /refuses the API server's credential/,
      });
    });

    test(`catches a wrong CA under ${under}`, async () => {
      const bundle = Buffer.from((await createAuthority()).cert).toString('base64');
      await plane.apply(manifests[name].replace(/caBundle: .*/g, `caBundle: ${bundle}`));
      await assertFailures(name, {
        certificate: /not signed by the CA in caBundle .* => .*--ca-file/,
        probe: silently ? unanswered : /x509/,
      });
    });
  }

  test('catches an API server that was never given its bearer token', async () => {
    await plane.apply(manifests.bearer);
    await assertFailures('bearer', { probe: /refuses the API server's credential.* => .*--api-server-dir/ });
  });

  test('catches a missing reader role, and a state token that is no good', async () => {
    await plane.apply(manifests.live);
    await plane.kubectl(['delete', 'clusterrole', 'pratique-reader']);
    await assertFailures('live', {
      reader: /ClusterRole pratique-reader is not applied/,
      probe: /cannot get namespaces: HTTP 401/,
    });
  });

  test('catches an endpoint that is down', async () => {
    await plane.apply(manifests.closed);
    await serve.stop();
    await assertFailures('closed', { certificate: /cannot connect .*ECONNREFUSED/, probe: /connection refused/ });
  });
});
