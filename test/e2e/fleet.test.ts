// Three real API servers in two stages. The tests follow one another, as a team's week would.

import assert from 'node:assert/strict';
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { localTls } from '../../infra/operate/serve/local-tls.ts';
import { hashCredential } from '../../lib/fleet/credentials.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { call } from '../support/https.ts';
import { BIN, fleetFile, pratique, pratiqueOk, projectFolder } from '../support/pratique.ts';
import { eventually, start } from '../support/processes.ts';
import { pod, reviewOf } from '../support/reviews.ts';
import { scratch, writeFiles } from '../support/scratch.ts';
import { startStages } from '../support/stages.ts';
import { findTool, needsCluster } from '../support/tools.ts';

const NAMES = ['a', 'b', 'c'];
const CONFIGURATIONS = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';
const LOCK = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/pratique-rollout';
const PODS = '/api/v1/namespaces/default/pods';
const registries = (...list) => ({ name: 'allowed-registries', params: { registries: list } });
const podOf = (name, image) => pod(name, { spec: { containers: [{ name: 'a', image }] } });

describe('a fleet in two stages, on real API servers', needsCluster(), () => {
  const planes: any = {};
  let [version, fleet, harness, cwd, env]: any[] = [0];

  function edit(change) {
    change(fleet);
    version++;
    writeFiles(cwd, { 'fleet.yaml': fleetFile(fleet) });
  }
  const json = async (...args) => {
    const { code, stdout, output } = await pratique([...args, '-o', 'json'], { cwd, env });
    return { code, output, ...JSON.parse(stdout || assert.fail(output)) };
  };
  const states = async () => (await json('status', '--all')).clusters.map(({ state }) => state);
  const rolloutArgs = () => ['rollout', '--driver', harness.driver, '--watch', '1s', '--max-denials', '1'];
  const results = ({ stages }) => stages.map(({ result }) => result);
  const applied = async (name) => (await planes[name].api('GET', `${CONFIGURATIONS}/pratique`)).body;
  const write = (name, image = 'quay.io/app:1') => planes[name].api('POST', `${PODS}?dryRun=All`, podOf('web', image));

  /** Gives the statuses with which each cluster answered a steady stream of writes. */
  async function underLoad(action) {
    const seen = Object.fromEntries(NAMES.map((name) => [name, new Set()]));
    let isDone = false;
    const writers = NAMES.map(async (name) => {
      for (; !isDone; await sleep(100)) seen[name].add((await write(name)).status);
    });
    await action().finally(() => {
      isDone = true;
    });
    await Promise.all(writers);
    return NAMES.map((name) => [...seen[name]].sort());
  }

  async function killedAt(wanted, keepLock = false) {
    const running = start(process.execPath, [BIN, ...rolloutArgs(), ...(keepLock ? ['--watch', '60s'] : [])], {
      cwd,
      env,
    });
    harness.onStep = async (step) => step === wanted && running.child.kill('SIGKILL');
    assert.equal(await running.exited, null, `${wanted} never came: ${running.stderr}`);
    harness.onStep = async () => {};
    // Waiting for each dead rollout's lock to lapse would take minutes. One test does.
    if (!keepLock) for (const name of NAMES) await planes[name].api('DELETE', LOCK);
  }

  before(async () => {
    for (const name of NAMES) planes[name] = await startControlPlane();
    const each = (kind, settings) => NAMES.map((name) => ({ name: `context-${name}`, [kind]: settings(name) }));
    const kubeconfig = {
      clusters: each('cluster', (name) => ({ server: planes[name].url, 'certificate-authority': planes[name].caFile })),
      contexts: each('context', (name) => ({ cluster: `context-${name}`, user: 'admin' })),
      users: [{ name: 'admin', user: { token: 'token-admin' } }],
    };
    env = { ...process.env, KUBECONFIG: join(scratch({ kubeconfig }), 'kubeconfig') };
    cwd = projectFolder(
      {},
      {},
      Object.fromEntries(NAMES.map((name) => [`.pratique/tokens/${name}`, `secret-${name}`])),
    );
    await localTls(cwd, ['127.0.0.1']);
    const clustersIn = (stage) => fleet.clusters.filter((cluster) => cluster.stage === stage).map(({ name }) => name);
    harness = await startStages(['canary', 'prod'], () => ({ folder: cwd, version, clustersIn }));
    fleet = {
      stages: ['canary', 'prod'].map((name) => ({ name, endpoint: { url: harness.stages[name].balancer.url } })),
      endpoint: { caFile: '.pratique/ca.pem' },
      clusters: NAMES.map((name) => ({
        name,
        enforcement: 'deny',
        stage: name === 'a' ? 'canary' : 'prod',
        context: `context-${name}`,
        labels: { name },
        credentials: [{ url: hashCredential(`secret-${name}`) }],
      })),
      policies: [registries('quay.io', 'ghcr.io', 'docker.io')],
    };
    edit(() => {});
  });
  after(() => Promise.all([harness?.stop(), ...Object.values<any>(planes).map((plane) => plane.stop())]));

  test('the first rollout connects every cluster', async () => {
    assert.deepEqual(await states(), ['missing', 'missing', 'missing']);
    const outcome = await json(...rolloutArgs());
    assert.deepEqual([outcome.code, results(outcome)], [0, ['rolled out', 'rolled out']], outcome.output);
    const { code, build, clusters } = await json('status', '--all');
    assert.deepEqual(
      [code, ...clusters.map((each) => [each.state, each.build])],
      [0, ...NAMES.map(() => ['current', build])],
    );
    for (const name of NAMES) assert.equal((await write(name, 'evil.example/app:1')).status, 403);
  });

  test('apply replaces the whole list that kubectl left, removes what is not needed, and can switch off', async () => {
    const current = await applied('b');
    const extra = { ...current.webhooks[0], name: 'extra.pratique.internal' };
    const configuration = (name, webhooks) => ({
      apiVersion: current.apiVersion,
      kind: current.kind,
      metadata: { name, labels: { ...current.metadata.labels, team: 'ops' } },
      webhooks,
    });
    await planes.b.apply([
      configuration('pratique', [extra, ...current.webhooks]),
      configuration('pratique-002', [extra]),
    ]);
    const off = await json('apply', '--off', '-l', 'name=c');
    assert.deepEqual([off.code, await states()], [0, ['current', 'stale', 'missing']]);

    const { code, clusters, output } = await json('apply', '--all');
    assert.deepEqual([code, ...clusters.map(({ result }) => result)], [0, 'unchanged', 'applied', 'applied'], output);
    const { items } = (await planes.b.api('GET', CONFIGURATIONS)).body;
    assert.deepEqual(
      items.map(({ metadata, webhooks }) => [metadata.labels.team, webhooks]),
      [['ops', current.webhooks]],
    );
    assert.deepEqual(await states(), ['current', 'current', 'current']);
  });

  test('a failed probe brings the earlier configuration back, and a wrong context or stage changes nothing', async () => {
    const { webhooks } = await applied('a');
    const wrongCa = await json('apply', '--cluster', 'a', '--ca-file', planes.a.caFile);
    assert.deepEqual([wrongCa.code, wrongCa.result], [1, 'restored']);
    assert.match(wrongCa.checks[0].message, /x509/);
    const wrongStage = await json('apply', '--cluster', 'a', '--url', harness.stages.prod.balancer.url);
    assert.deepEqual([wrongStage.code, wrongStage.result], [1, 'failed']);
    const wrongContext = await pratique(['apply', '--cluster', 'b', '--context', 'context-a'], { cwd, env });
    assert.match(wrongContext.stderr, /has the configurations of "a"/);
    assert.deepEqual((await applied('a')).webhooks, webhooks);
  });

  test('a bad policy is caught in the first stage and rolled back, wherever the rollout is killed', async () => {
    const [good, { webhooks }, deploys] = [fleet.policies, await applied('a'), harness.stages.prod.releases.length];
    edit((fleet) => {
      fleet.policies = [registries('ghcr.io'), { name: 'max-replicas', params: { max: 3 } }];
    });
    const statuses = await underLoad(async () => {
      for (const step of ['deploy canary', 'deployed canary', 'log canary']) await killedAt(step);
      await killedAt('rollback canary', true);
      const outcome = await json(...rolloutArgs());
      assert.match(outcome.output, /waiting up to 20 s/);
      assert.deepEqual([outcome.code, results(outcome)], [1, ['rolled back', 'not started']], outcome.output);
      assert.match(outcome.stages[0].reasons[0], /^allowed-registries newly refused \d+ requests$/);
      assert.match(outcome.stages[0].reasons[1], /a: CREATE pods web in default by admin/);
    });
    assert.deepEqual(statuses, [[201, 403], [201], [201]]);
    assert.deepEqual([(await write('a')).status, (await applied('a')).webhooks], [201, webhooks]);
    assert.equal(harness.stages.prod.releases.length, deploys);
    assert.equal((await planes.a.api('GET', '/api/v1/namespaces/kube-system/secrets/pratique-rollout')).status, 404);
    edit((fleet) => {
      fleet.policies = good;
    });
  });

  const canary = (...more) => json(...rolloutArgs(), '--stage', 'canary', ...more);

  /** Runs `work` once the canary's new build is applied, just before its log is first read. */
  function onWatching(work) {
    harness.onStep = async (step) => {
      if (step !== 'log canary') return;
      harness.onStep = async () => {};
      await work();
    };
  }
  const writing = (image) => async () => {
    for (let count = 0; count < 6; count++) await write('a', image);
  };

  test('a failed try and forged denials hide no new refusal, and the rollback revives no retired token', async () => {
    const good = fleet.policies;
    const { url } = harness.stages.canary.balancer;
    const ca = readFileSync(join(cwd, '.pratique/ca.pem'), 'utf8');
    const post = (token) =>
      call(`${url}/validate/a/${token}`, { ca, body: reviewOf(podOf('web', 'evil.example/a:1')) });
    for (let count = 0; count < 40; count++) assert.equal((await post('secret-a')).body.response.allowed, false);
    writeFiles(cwd, { '.pratique/tokens/a': 'fresh-a' });
    edit((fleet) => {
      fleet.policies = [registries('ghcr.io')];
      fleet.clusters[0].credentials = [{ url: hashCredential('fresh-a') }];
    });
    onWatching(writing('quay.io/app:1'));
    const outcome = await canary();
    assert.deepEqual(
      [outcome.code, outcome.stages[0].reasons[0]],
      [1, 'allowed-registries newly refused 6 requests'],
      outcome.output,
    );
    assert.deepEqual(
      [(await post('secret-a')).status, (await post('fresh-a')).status, (await write('a')).status],
      [401, 200, 201],
    );
    edit((fleet) => {
      fleet.policies = good;
    });
  });

  test('a mutation that makes objects which both builds refuse is rolled back', async () => {
    const good = fleet.policies;
    edit((fleet) => {
      fleet.policies = [...good, { name: 'registry-mirror', params: { mirrors: { 'quay.io': 'mirror.example.com' } } }];
    });
    onWatching(writing('quay.io/app:1'));
    const outcome = await canary();
    assert.deepEqual(
      [outcome.code, outcome.stages[0].reasons[0]],
      [1, 'allowed-registries newly refused 6 requests'],
      outcome.output,
    );
    edit((fleet) => {
      fleet.policies = good;
    });
  });

  test('an interrupted rollout shows, keeps a second one out, and is not failed by what both builds refuse', async () => {
    edit((fleet) => {
      fleet.policies = [registries('quay.io', 'ghcr.io', 'docker.io', 'gcr.io')];
    });
    const watching = new Promise((resolve) => onWatching(resolve));
    const first = start(process.execPath, [BIN, ...rolloutArgs(), '--watch', '10m'], { cwd, env });
    await watching;
    assert.match((await pratique(rolloutArgs(), { cwd, env })).stderr, /another rollout is running, on /);
    assert.equal(await first.stop('SIGINT'), 2);
    assert.match(first.stderr, /canary: the rollout was interrupted\. Run "pratique rollout" again/);
    const { code, clusters } = await json('status', '--cluster', 'a');
    assert.deepEqual([code, clusters[0].state, clusters[0].endpoint], [1, 'current', 'up']);
    assert.match(clusters[0].rollout, /the rollout of build \w+, begun .* has not finished/);
    assert.equal(
      (await json('doctor', '--cluster', 'a')).checks.find(({ status }) => status === 'fail').subject,
      'rollout',
    );

    onWatching(writing('evil.example/app:1'));
    const outcome = await canary();
    assert.deepEqual([outcome.code, results(outcome)], [0, ['rolled out']], outcome.output);
    assert.doesNotMatch(outcome.output, /waiting up to|no earlier build/);
  });

  test('with GitOps it waits for the sync, watches, and says what to revert', async () => {
    const good = fleet.policies;
    const earlier = await applied('a');
    const [layout] = /s3\.\w+/.exec(earlier.webhooks[0].clientConfig.url);
    edit((fleet) => {
      fleet.policies = [
        { ...registries('ghcr.io'), namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'default' } } },
      ];
    });
    const sync = `#!/bin/sh\nsed s/TOKEN/fresh-a/ "$2/pratique.yaml" | "${findTool('kubectl')}" --context context-a --cache-dir "${scratch()}" apply -f -`;
    const commit = join(scratch({ sync }), 'sync');
    chmodSync(commit, 0o755);
    const gitOps = ['--out', 'clusters', '--token-placeholder', 'TOKEN'];
    const unsynced = await canary(...gitOps, '--wait', '1s');
    assert.deepEqual([unsynced.code, unsynced.stages[0].reasons], [2, ['a did not sync in time']], unsynced.output);
    assert.equal((await write('a')).status, 201);

    onWatching(async () => {
      await eventually(async () => assert.equal((await write('a')).status, 403));
      await writing('quay.io/app:1')();
    });
    const { code, stages, output } = await canary(...gitOps, '--commit', commit);
    assert.deepEqual(
      [code, stages[0].revert],
      [1, [`revert clusters/a/pratique.yaml to the version whose URLs hold ${layout}`]],
      output,
    );
    await planes.a.api('PUT', `${CONFIGURATIONS}/pratique`, { ...(await applied('a')), webhooks: earlier.webhooks });
    await eventually(async () => assert.equal((await write('a')).status, 201));
    edit((fleet) => {
      fleet.policies = good;
    });
  });

  test('plan names exactly what is then refused, and no write fails while that rolls out and clusters change stage', async () => {
    const images = { fine: 'quay.io/app:1', hub: 'nginx:1', github: 'ghcr.io/app:1' };
    for (const [name, image] of Object.entries(images)) await planes.c.api('POST', PODS, podOf(name, image));
    const earlier = scratch({ 'fleet.yaml': fleetFile(fleet) });
    edit((fleet) => {
      const onlyB = { clusterSelector: { matchLabels: { name: 'b' } } };
      fleet.policies = [registries('quay.io'), { name: 'restrict-services', ...onlyB }];
    });
    assert.deepEqual(
      (await json('status', '--all')).clusters.map(({ reasons }) => /rules/.test(reasons)),
      [false, true, false],
    );
    edit((fleet) => {
      [fleet.clusters[0].stage, fleet.clusters[1].stage] = ['prod', 'canary'];
    });
    const plan = await json('plan', '--against', earlier, '--live');

    const statuses = await underLoad(async () => {
      await killedAt('log prod');
      const outcome = await json(...rolloutArgs());
      assert.deepEqual([outcome.code, results(outcome)], [0, ['unchanged', 'rolled out']], outcome.output);
    });
    assert.deepEqual(
      [statuses, await states()],
      [
        [[201], [201], [201]],
        ['current', 'current', 'current'],
      ],
    );
    const { releases, release } = harness.stages.prod;
    assert.deepEqual(releases[release].clusters, ['a', 'c']);

    const refused = [];
    for (const [name, image] of Object.entries(images))
      if ((await write('c', image)).status === 403) refused.push(name);
    assert.deepEqual([plan.code, refused.sort()], [1, ['github', 'hub']]);
    assert.deepEqual(
      plan.clusters.map(({ newlyDenied }) => newlyDenied.map(({ name }) => name)),
      [[], [], refused],
    );
  });

  test('with one server stopped, the others are still applied, scanned and examined', async () => {
    await pratiqueOk(['apply', '--off', '--cluster', 'c'], { cwd, env });
    await planes.b.stop();
    const { code, clusters } = await json('apply', '--all');
    assert.deepEqual([code, clusters[0].result, clusters[2].result], [2, 'unchanged', 'applied']);
    assert.match(clusters[1].error, /ECONNREFUSED/);
    assert.deepEqual(await states(), ['current', 'unreachable', 'current']);
    assert.deepEqual(
      (await json('scan', '--all')).clusters.map(({ refused }) => refused),
      [0, undefined, 2],
    );
    const examined = (await json('doctor', '--all')).clusters;
    assert.deepEqual(
      examined.map(({ checks }) => checks?.every(({ status }) => status === 'ok')),
      [true, undefined, true],
    );
    assert.match((await pratique(rolloutArgs(), { cwd, env })).stderr, /b: .*ECONNREFUSED[\s\S]*nothing was changed/);
  });

  test('status says when the endpoint is dead, however current the cluster is', async () => {
    await harness.stages.prod.servers.at(-1).stop();
    const { code, clusters } = await json('status', '--cluster', 'c');
    assert.deepEqual([code, clusters[0].state, clusters[0].endpoint], [1, 'current', 'down']);
  });
});
