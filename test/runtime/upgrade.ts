// Part of `npm run runtime`: from a stack that the last release deployed, through an edit that must wait for its apply.

import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { hashCredential } from '../../lib/fleet/credentials.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { startMoto } from '../support/moto.ts';
import { fleetFile, ROOT } from '../support/pratique.ts';
import { eventually, run } from '../support/processes.ts';
import { pod } from '../support/reviews.ts';
import { validation } from '../support/sample-policies.ts';
import { scratch, writeFiles } from '../support/scratch.ts';
import { copyOfCheckout, packagedTemplate, serverlessOk, unzip } from '../support/serverless.ts';
import { routesIn, startGateway } from './gateway.ts';
import { installRuntime } from './install.ts';
import { startFunction } from './lambda.ts';

/** The last commit that wrote `s2.` URLs. */
const RELEASE = 'eb9f70d';

function checkoutOfRelease() {
  const cwd = scratch();
  execSync(`git -C "${ROOT}" archive ${RELEASE} | tar -x`, { cwd });
  symlinkSync(join(ROOT, 'node_modules'), join(cwd, 'node_modules'));
  execSync('node_modules/.bin/tsc', { cwd });
  return cwd;
}

test('a stack of the last release is upgraded, and then judges by one whole plan', async (t) => {
  const runtime = installRuntime();
  const earlier = checkoutOfRelease();
  const [plane, moto] = await Promise.all([startControlPlane(), startMoto()]);
  const { folder, project } = copyOfCheckout();
  // The user's project is as that release wrote it.
  cpSync(join(earlier, 'infra/starter/policies'), join(project, 'policies'), { recursive: true });
  const functions: any = {};
  let gateway;
  t.after(() =>
    Promise.all([plane, moto, gateway, ...Object.values<any>(functions)].map((started) => started?.stop())),
  );
  for (const name of ['apps', 'legacy'])
    await plane.api('POST', '/api/v1/namespaces', { metadata: { name, labels: { tier: name } } });

  /** Deploys a policy that refuses Pods above `most` in these tiers, and runs the zips of that deploy. */
  async function deploy(root, most, tiers, tokens) {
    rmSync(join(folder, 'dist'));
    symlinkSync(join(root, 'dist'), join(folder, 'dist'));
    const credentials = tokens.map((token) => ({ url: hashCredential(token) }));
    const namespaceSelector = { matchExpressions: [{ key: 'tier', operator: 'In', values: tiers }] };
    writeFiles(project, {
      'fleet.yaml': fleetFile({
        clusters: [{ name: 'test', enforcement: 'deny', credentials }],
        policies: [{ name: 'created-by' }, { name: 'limit', namespaceSelector }],
      }),
      'policies/limit.ts': validation(
        'limit',
        `*validate({ object }) { if (object.metadata.labels.height > ${most}) yield { message: 'high' }; }`,
      ),
      '.pratique/tokens/test': tokens.at(-1),
    });
    const output = await serverlessOk(moto, folder, ['deploy']);
    const { Resources: resources } = packagedTemplate(folder);
    const routes = routesIn(resources);
    for (const id of new Set(routes.map((route) => route.id))) {
      const { FunctionName: name, Handler: handler, Code } = resources[id].Properties;
      await functions[id]?.stop();
      const files = unzip(readFileSync(join(folder, '.serverless', basename(Code.S3Key))));
      functions[id] = await startFunction(runtime, { name, handler, files });
    }
    gateway ??= await startGateway(routes, functions);
    return output;
  }
  async function apply(root) {
    writeFiles(project, { 'ca.pem': gateway.ca });
    const args = ['apply', '--kubeconfig', plane.kubeconfig, '--url', gateway.url, '--ca-file', 'ca.pem'];
    const { code, output } = await run(process.execPath, [join(root, 'bin/pratique.js'), ...args], { cwd: project });
    assert.equal(code, 0, output);
  }
  const create = (namespace, height) =>
    plane.api(
      'POST',
      `/api/v1/namespaces/${namespace}/pods?dryRun=All`,
      pod('web', { metadata: { namespace, labels: { height } } }),
    );
  const statuses = async () =>
    (await Promise.all([create('legacy', '3'), create('legacy', '7'), create('apps', '3')])).map(
      ({ status }) => status,
    );
  const BOTH = ['apps', 'legacy'];

  await deploy(earlier, 5, BOTH, ['first']);
  await apply(earlier);
  assert.deepEqual(await statuses(), [201, 403, 201]);

  assert.match(await deploy(ROOT, 5, BOTH, ['first']), /deployed by an earlier release/);
  assert.deepEqual(await statuses(), [201, 403, 201]);
  assert.equal((await create('apps', '3')).body.metadata.labels.users, 'admin');
  await apply(ROOT);

  assert.match(await deploy(ROOT, 1, ['apps'], ['first']), /test must wait for an apply/);
  assert.deepEqual(await statuses(), [201, 403, 201]);
  await deploy(ROOT, 2, ['apps', 'other'], ['first', 'second']);
  assert.deepEqual(await statuses(), [201, 403, 201]);

  // The kept build knows the token that is retired here, and is not asked.
  await deploy(ROOT, 2, ['apps', 'other'], ['second']);
  assert.match((await create('legacy', '3')).text, /failed calling webhook.*provide credentials/);
  await apply(ROOT);
  await eventually(async () => assert.deepEqual(await statuses(), [201, 201, 403]));
});
