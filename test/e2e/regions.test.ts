// Two `serve` processes stand in for two regions, since moto runs no function and has no HTTP API.

import assert from 'node:assert/strict';
import { chmodSync, cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { CloudFormationClient, GetTemplateCommand } from '@aws-sdk/client-cloudformation';
import { hashCredential } from '../../lib/fleet/credentials.ts';
import { RELAY_NAMESPACE } from '../../lib/fleet/exclusions.ts';
import { RELAY } from '../../lib/installation/names.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { call } from '../support/https.ts';
import { startMoto } from '../support/moto.ts';
import { startNginx } from '../support/nginx.ts';
import { fleetFile, pratique, pratiqueOk, ROOT, startServe } from '../support/pratique.ts';
import { freePort } from '../support/processes.ts';
import { pod } from '../support/reviews.ts';
import { scratch, writeFiles } from '../support/scratch.ts';
import { copyOfCheckout } from '../support/serverless.ts';
import { needs, needsCluster } from '../support/tools.ts';

const [HOME, SECOND] = ['eu-west-1', 'eu-central-1'];
const [URL_TOKEN, BEARER] = ['u'.repeat(32), 'b'.repeat(32)];

describe('two regions', { ...needsCluster(), ...needs('moto_server', 'nginx') }, () => {
  const { folder, project } = copyOfCheckout();
  const ports = {};
  const served = {};
  let plane, moto;

  const urlOf = (region) => `https://127.0.0.1:${ports[region]}`;
  const cli = (words, options = {}) =>
    pratique([...words.split(' '), '--project', project, '--kubeconfig', plane.kubeconfig], options);
  async function cliOk(words, options = {}) {
    const { code, output } = await cli(words, options);
    assert.equal(code, 0, output);
    return output;
  }
  function edit({ regions = [HOME, SECOND], cluster = {}, policies = [] } = {}) {
    const credentials = [{ url: hashCredential(URL_TOKEN) }];
    const sections = {
      endpoint: { caFile: '.pratique/ca.pem' },
      stages: [{ name: 'main', regions: regions.map((name) => ({ name, url: urlOf(name) })) }],
      clusters: [{ name: 'test', enforcement: 'deny', credentials, ...cluster }],
      policies: [{ name: 'pod-security', params: { level: 'baseline' } }, ...policies],
    };
    writeFiles(project, { 'fleet.yaml': fleetFile(sections) });
  }
  async function serve(...regions) {
    for (const region of regions) {
      await served[region]?.stop();
      served[region] = await startServe(project, ['--port', String(ports[region])]);
    }
  }
  const write = async (object = pod('web')) =>
    (await plane.api('POST', '/api/v1/namespaces/default/pods?dryRun=All', object)).status;
  const privileged = pod('web', {
    spec: { containers: [{ name: 'a', image: 'a', securityContext: { privileged: true } }] },
  });
  /** Four writers at once, until `during` ends and each has made twenty more. Gives every status. */
  async function underWrites(during) {
    const statuses = [];
    let left = Number.POSITIVE_INFINITY;
    const writers = [1, 2, 3, 4].map(async () => {
      while (left-- > 0) statuses.push(await write());
    });
    while (statuses.length < 40) await sleep(20);
    await during().finally(() => {
      left = 80;
    });
    await Promise.all(writers);
    return statuses;
  }

  before(async () => {
    // A Service then has an address on loopback.
    plane = await startControlPlane({ flags: { 'service-cluster-ip-range': '127.96.0.0/16' } });
    moto = await startMoto();
    for (const region of [HOME, SECOND]) ports[region] = await freePort();
    writeFiles(project, { '.pratique/tokens/test': `${URL_TOKEN}\n${BEARER}\n` });
  });
  after(() => Promise.all([plane, moto, ...Object.values<any>(served)].map((each) => each?.stop())));

  test('a rollout makes both stacks, and a failure in the second takes both back', async () => {
    const program = `#!/bin/sh
"${join(ROOT, 'node_modules/.bin/serverless')}" "$@" || exit
test "$*" != "$FAIL_AFTER"`;
    writeFiles(folder, { 'node_modules/.bin/serverless': program });
    chmodSync(join(folder, 'node_modules/.bin/serverless'), 0o755);
    rmSync(join(project, 'serverless.yml'));
    const env = { ...moto.env, HOME: scratch(), SLS_TELEMETRY_DISABLED: '1' };
    const stacks = { [HOME]: 'pratique-prod', [SECOND]: `pratique-prod-${SECOND}` };
    const builds = () =>
      Promise.all(
        Object.entries(stacks).map(async ([region, StackName]) => {
          const client = new CloudFormationClient({ ...moto.client, region });
          return JSON.parse((await client.send(new GetTemplateCommand({ StackName }))).TemplateBody).Metadata.Pratique
            .build;
        }),
      );
    edit();
    await serve(HOME, SECOND);
    await cliOk('rollout --watch 0s', { env });
    const { build } = (await call(`${urlOf(HOME)}/healthz`, { method: 'GET', ca: served[HOME].ca })).body;
    assert.deepEqual(await builds(), [build, build]);
    assert.equal(await write(privileged), 403);

    edit({ policies: [{ name: 'required-labels', params: { labels: ['owner'] } }] });
    const failed = await cli('rollout --watch 0s', { env: { ...env, FAIL_AFTER: `deploy --region ${SECOND}` } });
    assert.match(failed.output, /rolled back/);
    assert.equal(failed.code, 1);
    assert.deepEqual(await builds(), [build, build]);
    assert.equal(await write(), 201);
  });

  test('when a region dies, writes are back as soon as "apply --region" returns, and changes still go out', async () => {
    edit();
    await serve(HOME, SECOND);
    await cliOk('apply --all');
    const statuses = await underWrites(() => served[HOME].stop());
    assert.deepEqual([statuses[0], statuses.at(-1)], [201, 500]);
    await cliOk(`apply --all --region ${SECOND}`);
    assert.deepEqual([await write(), await write(privileged)], [201, 403]);
    assert.match(
      (await cli('status')).stdout,
      new RegExp(`current +${SECOND} +up[\\s\\S]*Region ${HOME} of main is down`),
    );

    const earlier = scratch();
    cpSync(project, earlier, { recursive: true });
    const match = { apiGroups: [''], resources: ['configmaps'] };
    edit({ policies: [{ name: 'required-labels', params: { labels: ['owner'] }, match }] });
    await serve(SECOND);
    await cliOk(`apply --all --region ${SECOND}`);
    served[HOME] = await startServe(earlier, ['--port', String(ports[HOME])]);
    assert.match((await cli('status')).stdout, new RegExp(`Region ${HOME} of main is behind`));
    assert.match((await cli('apply --all')).output, new RegExp(`not every region .* ${HOME} runs build`));
    await serve(HOME);
    await cliOk('apply --all');
    await cliOk('status');
  });

  describe('through a relay', () => {
    const path = (group, resource) => `${group}/namespaces/${RELAY_NAMESPACE}/${resource}/${RELAY}`;
    const read = async (group, resource) => (await plane.api('GET', path(group, resource))).body;
    const relayed = (relay: any = true) => ({ relay, credentials: [{ bearer: hashCredential(BEARER) }] });
    let nginx, kubelet;
    let isOver = false;

    /** Does the work of the controllers and a kubelet: runs nginx at the Service's address, and says that it is ready. */
    async function runPods() {
      for (let seen; !isOver; await sleep(200)) {
        const { generation } = (await read('/apis/apps/v1', 'deployments')).metadata;
        if (generation === seen) continue;
        seen = generation;
        const secret = Object.entries<string>((await read('/api/v1', 'secrets')).data);
        const files = Object.fromEntries(secret.map(([name, data]) => [name, Buffer.from(data, 'base64').toString()]));
        await nginx?.stop();
        const { clusterIP } = (await read('/api/v1', 'services')).spec;
        nginx = await startNginx({ ...files, ...(await read('/api/v1', 'configmaps')).data }, clusterIP);
        const status = {
          observedGeneration: seen,
          replicas: 2,
          updatedReplicas: 2,
          readyReplicas: 2,
          availableReplicas: 2,
        };
        const headers = { 'content-type': 'application/merge-patch+json' };
        await plane.api('PATCH', `${path('/apis/apps/v1', 'deployments')}/status`, { status }, { headers });
      }
    }

    before(async () => {
      // The cluster moves from its URL token to the relay, under a policy that the relay's objects do not meet.
      const match = { apiGroups: ['apps'], resources: ['deployments'] };
      const policies = [{ name: 'required-labels', params: { labels: ['owner'] }, match }];
      edit({ policies });
      await serve(HOME, SECOND);
      await cliOk('apply --all');
      const credentials = [{ url: hashCredential(URL_TOKEN) }, { bearer: hashCredential(BEARER) }];
      edit({ policies, cluster: { relay: true, credentials } });
      await serve(HOME, SECOND);
      kubelet = runPods();
      assert.deepEqual(new Set(await underWrites(() => cliOk('apply --all'))), new Set([201]));
      edit({ cluster: relayed() });
      await serve(HOME, SECOND);
      await cliOk('apply --all');
    });
    after(async () => {
      isOver = true;
      await kubelet;
      await nginx?.stop();
    });

    test('its Pods meet the restricted level, and a second apply changes nothing', async () => {
      const { template } = (await read('/apis/apps/v1', 'deployments')).spec;
      const create = (spec) =>
        plane.api('POST', `/api/v1/namespaces/${RELAY_NAMESPACE}/pods?dryRun=All`, { metadata: { name: 'a' }, spec });
      assert.equal((await create(template.spec)).status, 201);
      assert.match((await create(pod('a').spec)).text, /violates PodSecurity \\"restricted/);
      assert.match(await cliOk('apply --all'), /test: unchanged, and the probe passed/);
      assert.match(await cliOk('doctor --cluster test'), /ok +relay/);
      await cliOk('status');
    });

    test("a call that lacks the API server's secret is refused", async () => {
      const { clusterIP } = (await read('/api/v1', 'services')).spec;
      const { body } = await plane.api('GET', '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations');
      const { service, caBundle } = body.items[0].webhooks[0].clientConfig;
      const settings = {
        body: '{}',
        ca: Buffer.from(caBundle, 'base64'),
        servername: `${RELAY}.${RELAY_NAMESPACE}.svc`,
      };
      const statusAt = async (path) => (await call(`https://${clusterIP}:${service.port}${path}`, settings)).status;
      assert.deepEqual(
        [await statusAt(service.path), await statusAt(service.path.replace(/relay-\w+/, 'relay-0'))],
        [400, 403],
      );
    });

    test('no write fails when a region is killed', async () => {
      const statuses = await underWrites(() => served[HOME].stop());
      assert.deepEqual(new Set(statuses), new Set([201]));
      assert.equal(await write(privileged), 403);
      assert.ok(served[SECOND].log().length >= 80);
      await serve(HOME);
    });

    test('the GitOps output holds no key and no token', async () => {
      const out = scratch();
      const args = ['manifests', '--project', project, '--cluster', 'test'];
      await pratiqueOk([...args, '--out', out, '--token-placeholder', 'TOKEN']);
      const text = readFileSync(join(out, 'test/pratique.yaml'), 'utf8');
      assert.match(text, /kind: Deployment/);
      assert.doesNotMatch(text, new RegExp(`kind: Secret|PRIVATE KEY|${BEARER}|relay-[0-9a-f]{48}`));
      assert.deepEqual((await pratiqueOk([...args, '--relay-secret'])).match(/^kind: .*/gm), [
        'kind: Namespace',
        'kind: Secret',
      ]);
    });

    test('doctor warns before its certificate expires', async () => {
      const certificateExpires = new Date(Date.now() + 30 * 86_400_000).toISOString().slice(0, 10);
      edit({ cluster: relayed({ certificateExpires }) });
      await serve(HOME, SECOND);
      await cliOk('apply --all');
      assert.match((await cli('doctor --cluster test')).stdout, /warn +relay +its certificate is only valid until/);
    });

    test('"apply --off" switches the cluster off', async () => {
      isOver = true;
      await kubelet;
      await cliOk('apply --all --off');
      assert.equal(await write(privileged), 201);
    });
  });

  test('an AKS cluster with a URL is told about the relay', async () => {
    edit({ cluster: { platform: 'aks' } });
    const { stderr } = await pratique(['manifests', '--project', project, '--cluster', 'test']);
    assert.match(stderr, /AKS cluster can call only webhooks inside it.*relay: true/);
  });
});
