// A real API server whose kube-system refuses writes, as that of GKE Autopilot does.

import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { localTls } from '../../infra/operate/serve/local-tls.ts';
import { hashCredential } from '../../lib/fleet/credentials.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { nativePolicy } from '../support/native.ts';
import { fleetFile, pratique, projectFolder } from '../support/pratique.ts';
import { eventually } from '../support/processes.ts';
import { writeFiles } from '../support/scratch.ts';
import { startStages } from '../support/stages.ts';
import { needsCluster } from '../support/tools.ts';

const ALL = ['*'];
const CLOSED_SYSTEM = nativePolicy('closed-system', {
  matchConstraints: { resourceRules: [{ apiGroups: [''], apiVersions: ALL, resources: ALL, operations: ALL }] },
  matchConditions: [{ name: 'person', expression: "request.userInfo.username == 'admin'" }],
  validations: [{ expression: "!has(request.namespace) || request.namespace != 'kube-system'", message: 'managed' }],
});
const READER = '/api/v1/namespaces/kube-public/serviceaccounts/pratique-reader';

describe('a gke-autopilot cluster', needsCluster(), () => {
  let plane, harness, cwd;
  let version = 0;

  function use(policies) {
    const state = { server: plane.url, caFile: plane.caFile, token: { file: 'token' } };
    const credentials = [{ url: hashCredential('secret') }];
    const clusters = [{ name: 'test', enforcement: 'deny', platform: 'gke-autopilot', credentials, state }];
    const stages = [{ name: 'prod', endpoint: { url: harness.stages.prod.balancer.url, caFile: '.pratique/ca.pem' } }];
    writeFiles(cwd, { 'fleet.yaml': fleetFile({ stages, clusters, policies }) });
    version++;
  }
  async function json(...args) {
    const { code, stdout, output } = await pratique([...args, '--kubeconfig', plane.kubeconfig, '-o', 'json'], { cwd });
    assert.equal(code, 0, output);
    return JSON.parse(stdout);
  }

  before(async () => {
    plane = await startControlPlane();
    await plane.apply(CLOSED_SYSTEM);
    await eventually(async () => {
      const path = '/api/v1/namespaces/kube-system/secrets?dryRun=All';
      assert.match((await plane.api('POST', path, { metadata: { name: 'a' } })).text, /managed/);
    });
    cwd = projectFolder({}, {}, { '.pratique/tokens/test': 'secret', token: 'token-admin' });
    await localTls(cwd, ['127.0.0.1']);
    harness = await startStages(['prod'], () => ({ folder: cwd, version, clustersIn: () => ['test'] }));
  });
  after(() => Promise.all([harness?.stop(), plane?.stop()]));

  test('rollout keeps its checkpoint and the reader where it may write', async () => {
    use([{ name: 'unique-ingress-host' }]);
    const { stages } = await json('rollout', '--driver', harness.driver, '--watch', '0s');
    assert.equal(stages[0].result, 'rolled out');
    assert.equal((await plane.api('GET', READER)).status, 200);
  });

  test('apply finds the reader there, and removes it when nothing reads', async () => {
    assert.equal((await json('apply')).result, 'unchanged');
    use([{ name: 'restrict-services' }]);
    await harness.deploy('prod');
    const { changes } = await json('apply');
    assert.ok(changes.some(({ action, object }) => `${action} ${object}` === 'removed serviceaccount/pratique-reader'));
    assert.equal((await plane.api('GET', READER)).status, 404);
  });
});
