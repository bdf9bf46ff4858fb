// `npm run runtime`: the packaged zips, under AWS's own runtime client on Node 24, judge a real API server's requests.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { hashCredential } from '../../lib/fleet/credentials.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { call } from '../support/https.ts';
import { startMoto } from '../support/moto.ts';
import { fleetFile, pratique } from '../support/pratique.ts';
import { eventually } from '../support/processes.ts';
import { readerObjects } from '../support/reader.ts';
import { pod } from '../support/reviews.ts';
import { writeFiles } from '../support/scratch.ts';
import { copyOfCheckout, packagedTemplate, serverlessOk, unzip } from '../support/serverless.ts';
import { installTools } from '../support/tools.ts';
import { routesIn, startGateway } from './gateway.ts';
import { installRuntime } from './install.ts';
import { startFunction } from './lambda.ts';

const TOKEN = 'planted-token';
const PODS = '/api/v1/namespaces/default/pods';
const STRAY = `void Promise.reject(new Error('planted-error')); setTimeout(() => { throw new Error('planted-error'); }, 20);`;

const MISBEHAVES = `import { defineValidation } from 'pratique';
export default defineValidation({
  name: 'misbehaves',
  match: { resources: ['pods'] },
  validate({ name }) {
    if (name === 'stray') { ${STRAY} }
    if (name === 'hangs') return new Promise(() => {});
    if (name === 'version') return [{ message: process.version }];
  },
});`;

assert.deepEqual(installTools('tools'), []);
const runtime = installRuntime();

describe("the zips under AWS's runtime client", () => {
  let plane;
  let moto;
  let gateway;
  const functions: any = {};
  const output = () =>
    Object.values<any>(functions)
      .map(({ instance }) => instance.stdout + instance.stderr)
      .join('');
  const log = () =>
    output()
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  const create = (name, spec = {}) => plane.api('POST', `${PODS}?dryRun=All`, pod(name, { spec }));

  before(async () => {
    [plane, moto] = await Promise.all([
      startControlPlane({
        users: { intern: [] },
        flags: { 'disable-admission-plugins': 'ServiceAccount,NamespaceLifecycle' },
      }),
      startMoto(),
    ]);
    await plane.apply(readerObjects({ reads: [{ apiVersion: 'v1', kind: 'Namespace' }] }));
    const { body } = await plane.api('POST', '/api/v1/namespaces/kube-system/serviceaccounts/pratique-reader/token', {
      spec: {},
    });
    await new SecretsManagerClient(moto.client).send(
      new CreateSecretCommand({ Name: 'reader', SecretString: body.status.token }),
    );

    const { folder, project } = copyOfCheckout();
    const state = { server: plane.url, caFile: 'cluster-ca.pem', token: { secretsManager: 'reader' } };
    writeFiles(project, {
      'fleet.yaml': fleetFile({
        clusters: [
          {
            name: 'test',
            enforcement: 'deny',
            timeoutSeconds: 3,
            credentials: [{ bearer: hashCredential(TOKEN) }],
            state,
          },
        ],
        policies: ['created-by', 'pod-security', 'namespace-exists'].map((name) => ({ name })),
        authorizers: [{ type: 'Deny', expression: "request.user == 'intern'", reason: 'Not yet' }],
      }),
      'policies/misbehaves.ts': MISBEHAVES,
      'cluster-ca.pem': plane.ca,
      '.pratique/tokens/test': TOKEN,
    });
    await serverlessOk(moto, folder, ['package']);
    const { Resources: resources } = packagedTemplate(folder);
    const routes = routesIn(resources);
    const env = Object.fromEntries(Object.entries(moto.env).filter(([name]) => name.startsWith('AWS_')));
    for (const id of new Set(routes.map((route) => route.id))) {
      const { FunctionName: name, Handler: handler, Code } = resources[id].Properties;
      const files = unzip(readFileSync(join(folder, '.serverless', basename(Code.S3Key))));
      functions[id] = await startFunction(runtime, { name, handler, files, env });
    }
    gateway = await startGateway(routes, functions);

    writeFiles(project, { 'gateway-ca.pem': gateway.ca });
    const target = ['--url', gateway.url, '--ca-file', 'gateway-ca.pem', '--api-server-dir', '.pratique/api-server'];
    const { code, stdout, stderr } = await pratique(['manifests', ...target], { cwd: project });
    assert.equal(code, 0, stderr);
    const flags = [...stderr.matchAll(/--(admission-control-config-file|authorization-config)=(\S+)/g)].map((match) =>
      match.slice(1),
    );
    await plane.restart({ ...Object.fromEntries(flags), 'authorization-mode': undefined });
    await plane.apply(stdout);
    await eventually(async () => assert.match((await create('version')).body.message, /misbehaves/));
  });
  after(() => Promise.all([plane, moto, gateway, ...Object.values<any>(functions)].map((started) => started?.stop())));

  test('they run on Node 24, and refuse a caller with no credential', async (t) => {
    const [version] = /v24\.[\d.]+/.exec((await create('version')).body.message);
    t.diagnostic(`Node ${version}`);
    assert.equal((await call(`${gateway.url}/healthz`, { ca: gateway.ca })).body.status, 'ok');
    assert.equal((await call(`${gateway.url}/validate/test`, { ca: gateway.ca, body: {} })).status, 401);
  });

  test('a Pod is mutated, and a privileged one refused', async () => {
    assert.equal((await create('web')).body.metadata.labels.users, 'admin');
    assert.match((await create('web', { hostPID: true })).body.message, /\[pod-security\] spec.hostPID/);
  });

  test('a user is denied by the authorizer', async () => {
    const { status, body } = await plane.api('GET', '/version', undefined, { user: 'intern' });
    assert.equal(status, 403);
    assert.match(body.message, /Not yet/);
  });

  test('live state is read with the token from Secrets Manager', async () => {
    const { body } = await plane.api('POST', '/api/v1/namespaces/missing/configmaps', { metadata: { name: 'a' } });
    assert.match(body.message, /\[namespace-exists\] namespaces "missing" not found/);
  });

  test('a policy that never resolves is cut off, and the next request is answered', async () => {
    assert.match((await create('hangs')).body.message, /\[misbehaves\] policy error: timed out/);
    assert.equal((await create('web')).status, 201);
  });

  test("a policy's stray rejection and late throw do not end the runtime, though they end a bare handler's", async () => {
    assert.equal((await create('stray')).status, 201);
    await eventually(() => assert.equal(log().filter(({ event }) => event === 'fault').length, 2), 10);
    assert.equal((await create('web')).status, 201);

    const files = { 'bare.mjs': `export async function handler() { ${STRAY} return {}; }` };
    const bare = await startFunction(runtime, { name: 'bare', handler: 'bare.handler', files });
    await bare.invoke({}).catch(() => {});
    await eventually(() => assert.match(bare.instance.stderr, /planted-error/), 10);
    await assert.rejects(bare.invoke({}), /exited/);
  });

  test('each function is still the first instance, and has logged only JSON with nothing planted in it', (t) => {
    for (const { instance } of Object.values<any>(functions)) assert.equal(instance.child.exitCode, null);
    assert.doesNotMatch(output(), /planted/);
    const phases = log().flatMap(({ event, phase }) => (event === 'decision' ? phase : []));
    assert.deepEqual([...new Set(phases)].sort(), ['authorize', 'mutate', 'validate']);
    t.diagnostic(`${phases.length} decisions`);
  });
});
