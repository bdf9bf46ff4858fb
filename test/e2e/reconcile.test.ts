import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import {
  CloudWatchLogsClient,
  CreateLogGroupCommand,
  CreateLogStreamCommand,
  PutLogEventsCommand,
} from '@aws-sdk/client-cloudwatch-logs';
import { CreateBucketCommand, GetObjectCommand, ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import pMap from 'p-map';
import { prune } from '../../lib/background/generation/prune.ts';
import { isConflict } from '../../lib/cluster/answers.ts';
import { hashCredential } from '../../lib/fleet/credentials.ts';
import { startBrowser } from '../support/browser.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { namespaceDefaults, networkPolicyIn, PASSWORD, pullSecret, secretIn, using } from '../support/generation.ts';
import { startMoto } from '../support/moto.ts';
import { fleetFile, pratique, pratiqueOk, projectFolder, startServe } from '../support/pratique.ts';
import { eventually, freePort, run } from '../support/processes.ts';
import { reviewOf } from '../support/reviews.ts';
import { scratch, writeFiles } from '../support/scratch.ts';
import { copyOfCheckout, packagedTemplate, serverlessOk, unzip } from '../support/serverless.ts';
import { needs, needsCluster } from '../support/tools.ts';
import { cleanup } from './cleanup.ts';
import { kyvernoGeneration } from './kyverno-generation.ts';

describe('work between requests, on a real API server with its controllers', needsCluster(), () => {
  let plane, cluster;
  before(async () => {
    plane = await startControlPlane({ controllers: true, users: { limited: [] } });
    cluster = using(plane);
    await plane.apply([pullSecret()]);
  });
  after(() => plane?.stop());

  const passwordIn = async (namespace) => atob((await cluster.get(secretIn(namespace))).data.password);

  describe('pratique reconcile', () => {
    const policies = { 'defaults.ts': namespaceDefaults('cli') };
    const project = projectFolder({}, policies);
    const both = (action, namespace) => [
      `${action} NetworkPolicy ${namespace}/deny`,
      `${action} Secret ${namespace}/pull`,
    ];
    const pass = () => cluster.pass(project);

    test('a dry run, audit and an exception write nothing', async () => {
      await cluster.namespace('shop', { cli: 'yes' });
      assert.deepEqual((await cluster.reconcile(project, '--dry-run')).done, both('would create', 'shop'));
      const audited = projectFolder({ clusters: [{ name: 'test', enforcement: 'audit' }] }, policies);
      assert.deepEqual(await cluster.pass(audited), both('would create', 'shop'));
      const exceptions = [{ name: 'shop', policy: 'cli-defaults', namespaces: ['shop'], expires: '2999-01-01' }];
      assert.deepEqual(await cluster.pass(projectFolder({ exceptions }, policies)), []);
      assert.equal(await cluster.get(secretIn('shop')), undefined);
    });

    test('a namespace gets its objects, and a second pass writes nothing', async () => {
      const first = await cluster.reconcile(project);
      assert.deepEqual([first.code, first.done], [0, both('create', 'shop')]);
      const made = await cluster.get(secretIn('shop'));
      assert.equal(atob(made.data.password), PASSWORD);
      assert.doesNotMatch(JSON.stringify(made.metadata), /hunter2/);
      assert.deepEqual(await pass(), []);
      assert.deepEqual(await cluster.get(secretIn('shop')), made);
    });

    test('an edit, an addition and a deletion are repaired, and a label of others stays', async () => {
      await cluster.patch(networkPolicyIn('shop'), { metadata: { labels: { team: 'a' } }, spec: { ingress: [{}] } });
      await cluster.patch(secretIn('shop'), { data: { password: btoa('edited'), more: btoa('x') } });
      assert.deepEqual(await pass(), both('update', 'shop'));
      const repaired = await cluster.get(networkPolicyIn('shop'));
      assert.deepEqual([repaired.spec.ingress, repaired.metadata.labels.team], [undefined, 'a']);
      assert.deepEqual((await cluster.get(secretIn('shop'))).data, { password: btoa(PASSWORD) });

      await cluster.ok('DELETE', networkPolicyIn('shop'));
      await cluster.ok('DELETE', secretIn('shop'));
      assert.deepEqual(await pass(), both('create', 'shop'));
    });

    test("a changed source is passed on, and someone else's object is left alone even with copied marks", async () => {
      await plane.apply([pullSecret('rotated')]);
      await cluster.namespace('taken', { cli: 'yes' });
      const { labels, annotations } = (await cluster.get(secretIn('shop'))).metadata;
      const metadata = { name: 'pull', labels, annotations };
      const theirs = await cluster.ok('POST', '/api/v1/namespaces/taken/secrets', { metadata, stringData: { a: 'b' } });
      const { code, done } = await cluster.reconcile(project);
      assert.deepEqual(done, [
        'conflict Secret taken/pull',
        'create NetworkPolicy taken/deny',
        'update Secret shop/pull',
      ]);
      assert.deepEqual([code, await passwordIn('shop')], [1, 'rotated']);

      await cluster.patch('/api/v1/namespaces/taken', { metadata: { labels: { cli: null } } });
      assert.deepEqual(await pass(), ['delete NetworkPolicy taken/deny']);
      assert.deepEqual(await cluster.get(secretIn('taken')), theirs);
      await plane.apply([pullSecret()]);
    });

    test('--all goes on past a cluster that cannot be reached', async () => {
      const clusters = ['lost', 'test'].map((name) => ({ name, enforcement: 'deny' }));
      const args = ['--project', projectFolder({ clusters }, policies), '--kubeconfig', plane.kubeconfig];
      await cluster.ok('DELETE', networkPolicyIn('shop'));
      const { code, stdout } = await pratique(['reconcile', '--all', ...args, '-o', 'json']);
      assert.deepEqual([code, ...JSON.parse(stdout).clusters.map((each) => 'error' in each)], [2, true, false]);
      assert.ok(await cluster.get(networkPolicyIn('shop')));
    });

    test('neither an apply nor a deletion lands on an object that appeared after the read', async () => {
      const api = cluster.api();
      const late = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'pull', namespace: 'taken' } };
      await assert.rejects(api.apply(late, late, undefined, { fieldManager: 'test' }), isConflict);
      await assert.rejects(api.delete(late, { ...late.metadata, uid: 'an-earlier-one' }), isConflict);
    });

    test('nothing is deleted after a read that failed, though the policy swallowed the error', async () => {
      const rules = [
        { apiGroups: ['*'], resources: ['*'], verbs: ['list', 'delete', 'patch'] },
        { apiGroups: [''], resources: ['configmaps'], verbs: ['get'] },
      ];
      const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'limited' };
      const base = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'limited' } };
      await plane.apply([
        { ...base, kind: 'ClusterRole', rules },
        { ...base, kind: 'ClusterRoleBinding', roleRef, subjects: [{ kind: 'User', name: 'limited' }] },
      ]);
      assert.deepEqual(await cluster.pass(project, { user: 'limited' }), [
        'error Namespace /shop: cannot get secrets: HTTP 403',
      ]);
      assert.ok(await cluster.get(secretIn('shop')));
    });

    test('the objects of a policy that has gone stay until --prune', async () => {
      const empty = projectFolder();
      assert.deepEqual(await cluster.pass(empty), []);
      assert.deepEqual(await cluster.pass(empty, { work: prune, dryRun: true }), both('would delete', 'shop'));
      assert.deepEqual((await cluster.reconcile(empty, '--prune')).done, both('delete', 'shop'));
      assert.equal(await cluster.get(secretIn('shop')), undefined);
      assert.ok(await cluster.get(secretIn('taken')));
    });
  });

  describe("Kyverno's policies", () => kyvernoGeneration(() => ({ plane, cluster })));

  describe('cleanup', () => cleanup(() => ({ plane, cluster })));

  describe('the packaged function, with a queue and a bucket in moto', needs('moto_server'), () => {
    const TOKEN = 'a'.repeat(40);
    let moto, served, env, template, bundles, folder, project, QueueUrl, s3;
    let logs = '';

    const sqs = async (action, input) => {
      const headers = {
        'content-type': 'application/x-amz-json-1.0',
        'x-amz-target': `AmazonSQS.${action}`,
        authorization: 'AWS4-HMAC-SHA256 Credential=testing/20270101/us-east-1/sqs/aws4_request',
      };
      const answer = await fetch(moto.url, { method: 'POST', headers, body: JSON.stringify({ QueueUrl, ...input }) });
      assert.equal(answer.status, 200);
      return (await answer.json()) as any;
    };

    /** In a process of its own, which `dieAt` kills at its first log line with that text. */
    async function invoke(event, { leftMs = 300_000, dieAt = '' } = {}) {
      const script = `const { handler } = await import('./reconcile.mjs');
        const [event, leftMs, dieAt] = JSON.parse(process.argv[1]);
        const write = process.stdout.write.bind(process.stdout);
        process.stdout.write = (line) => (dieAt && line.includes(dieAt) ? process.kill(process.pid, 'SIGKILL') : write(line));
        console.error(JSON.stringify((await handler(event, { getRemainingTimeInMillis: () => leftMs })) ?? {}));`;
      const args = ['--input-type=module', '-e', script, JSON.stringify([event, leftMs, dieAt])];
      const { code, stdout, stderr } = await run(process.execPath, args, { cwd: folder, env });
      logs += stdout;
      if (dieAt) return assert.equal(code, null, stderr);
      assert.equal(code, 0, stderr);
      const lines = stdout.split('\n').filter(Boolean);
      return { ...JSON.parse(stderr), lines: lines.map((line) => JSON.parse(line)) };
    }

    /** Waits a second, since a short poll may miss a message that was only just sent. */
    async function receive() {
      const { Messages = [] } = await sqs('ReceiveMessage', { MaxNumberOfMessages: 10, WaitTimeSeconds: 1 });
      for (const { ReceiptHandle, Body } of Messages) {
        logs += Body;
        await sqs('DeleteMessage', { ReceiptHandle });
      }
      return Messages.map(({ MessageId, Body }) => ({ messageId: MessageId, body: Body }));
    }

    /** Runs jobs until the queue is empty. Gives what they logged, and the bodies of those that failed. */
    async function drain(options = {}) {
      const [lines, failed] = [[], []];
      for (let Records = await receive(); Records.length > 0; Records = await receive()) {
        const result: any = await invoke({ Records }, options);
        lines.push(...result.lines);
        for (const { itemIdentifier } of result.batchItemFailures)
          failed.push(JSON.parse(Records.find(({ messageId }) => messageId === itemIdentifier).body));
      }
      return { lines, failed };
    }

    const job = (body, messageId = 'job') => ({
      Records: [{ messageId, body: JSON.stringify({ cluster: 'test', ...body }) }],
    });
    const stored = async (Key) =>
      JSON.parse(await (await s3.send(new GetObjectCommand({ Bucket: 'scans', Key }))).Body.transformToString());

    before(async () => {
      moto = await startMoto();
      s3 = new S3Client({ ...moto.client, forcePathStyle: true });
      await s3.send(new CreateBucketCommand({ Bucket: 'scans' }));
      ({ QueueUrl } = await sqs('CreateQueue', { QueueName: 'jobs.fifo', Attributes: { FifoQueue: 'true' } }));
      env = { ...moto.env, PRATIQUE_QUEUE_URL: QueueUrl, PRATIQUE_SCAN_BUCKET: 'scans', PRATIQUE_TOKEN_TEST: TOKEN };
      const state = { caFile: 'ca.pem', token: { ssm: '/reader' }, writer: { token: { ssm: '/writer' } } };
      const common = { enforcement: 'deny', credentials: [{ url: hashCredential(TOKEN) }] };
      const checkout = copyOfCheckout();
      project = checkout.project;
      writeFiles(project, {
        'ca.pem': plane.ca,
        'policies/defaults.ts': namespaceDefaults('lambda'),
        'fleet.yaml': fleetFile({
          background: { scanHours: 6 },
          clusters: [
            { name: 'dead', enforcement: 'deny', state: { ...state, server: `https://127.0.0.1:${await freePort()}` } },
            { name: 'test', ...common, state: { ...state, server: plane.url } },
          ],
          policies: [
            {
              name: 'required-labels',
              enforcement: 'warn',
              match: { resources: ['configmaps'] },
              params: { labels: ['team'] },
            },
          ],
        }),
      });
      await serverlessOk(moto, checkout.folder, ['package']);
      template = packagedTemplate(checkout.folder);
      const zips = ['mutate', 'validate', 'authorize', 'reconcile'].map((name) =>
        unzip(readFileSync(join(checkout.folder, `.serverless/${name}.zip`))),
      );
      bundles = Object.assign({}, ...zips);
      folder = scratch(bundles);
      served = await startServe(project, [], { env });
      await plane.apply(await served.manifests('test'));
      for (const name of ['reader', 'writer']) {
        const path = `/api/v1/namespaces/kube-system/serviceaccounts/pratique-${name}/token`;
        const Value = (await cluster.ok('POST', path, { spec: {} })).status.token;
        await new SSMClient(moto.client).send(
          new PutParameterCommand({ Name: `/${name}`, Value, Type: 'SecureString' }),
        );
      }
      await eventually(async () => {
        await cluster.namespace('probe', {}, '?dryRun=All');
        assert.ok(served.log().some(({ event }) => event === 'hint'));
      });
    });
    after(() => Promise.all([served?.stop(), moto?.stop()]));

    test("only the fourth function knows the writer's credential, and only validate can send it a hint", () => {
      const holders = (all) =>
        Object.keys(all).filter((key) => /\/writer/.test(JSON.stringify(all[key]).replaceAll('/writer.ts', '')));
      assert.deepEqual(holders(template.Resources), ['ReconcileRole']);
      assert.deepEqual(holders(bundles), ['reconcile.mjs']);
      const actions = (role) => JSON.stringify(template.Resources[role]).match(/sqs:\w+/g);
      assert.deepEqual(['ValidateRole', 'MutateRole', 'AuthorizeRole'].map(actions), [['sqs:SendMessage'], null, null]);
      const ofType = (type) =>
        Object.values<any>(template.Resources).flatMap(({ Type, Properties }) => (Type === type ? Properties : []));
      assert.deepEqual(
        ofType('AWS::Events::Rule').map(({ ScheduleExpression, Targets }) => [
          ScheduleExpression,
          JSON.parse(Targets[0].Input),
        ]),
        [
          ['rate(5 minutes)', { schedule: 'generate' }],
          ['rate(6 hours)', { schedule: 'scan' }],
        ],
      );
      assert.deepEqual(
        ofType('AWS::Lambda::EventSourceMapping').map(({ BatchSize }) => BatchSize),
        [1],
      );
      assert.equal(template.Resources.ReconcileQueue.Properties.RedrivePolicy.maxReceiveCount, 3);
      assert.equal(template.Resources.ReconcileLambdaFunction.Properties.FunctionName, 'pratique-prod-reconcile');
      assert.ok(template.Resources.ReconcileDeadLettersAlarm);
    });

    test('the writer may write only the declared kinds, and the reader reads no Secret', async () => {
      const may = async (name, verb, resource) => {
        const spec = {
          user: `system:serviceaccount:kube-system:pratique-${name}`,
          resourceAttributes: { verb, resource },
        };
        return (await cluster.ok('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })).status
          .allowed;
      };
      const answers = [
        may('writer', 'create', 'secrets'),
        may('writer', 'create', 'configmaps'),
        may('reader', 'list', 'secrets'),
      ];
      assert.deepEqual(await Promise.all(answers), [true, false, false]);
    });

    test("apply and status know the hints and the writer's role", async () => {
      const on = (command) =>
        pratique([command, '--project', project, '--kubeconfig', plane.kubeconfig, '--cluster', 'test'], { env });
      assert.equal((await on('status')).code, 0);
      await cluster.ok(
        'DELETE',
        '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/pratique-hints',
      );
      assert.match((await on('status')).stdout, /stale .*pratique-hints/);
      assert.match((await on('apply')).stdout, /test: applied.*\n +created \w+\/pratique-hints\n$/);
      await cluster.patch('/apis/rbac.authorization.k8s.io/v1/clusterroles/pratique-writer', { rules: [] });
      assert.match((await on('status')).stdout, /stale .*pratique-writer/);
      assert.match((await on('apply')).stdout, /test: applied.*\n +replaced clusterrole\/pratique-writer\n$/);
      await drain();
    });

    test('a dry run sends no hint, and a forged review creates nothing', async () => {
      await cluster.namespace('dry', { lambda: 'yes' }, '?dryRun=All');
      assert.deepEqual(await receive(), []);
      const forged = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'default', labels: { lambda: 'yes' } } };
      const resource = { group: '', version: 'v1', resource: 'namespaces' };
      const answer = await served.post(
        `/validate/test/${TOKEN}/s0.trigger`,
        reviewOf(forged, { resource, name: 'default' }),
      );
      assert.equal(answer.body.response.allowed, true);
      await eventually(async () =>
        assert.deepEqual(
          (await drain()).lines.map(({ task, unchanged }) => [task, unchanged]),
          [['hint', 0]],
        ),
      );
      assert.equal(await cluster.get(networkPolicyIn('default')), undefined);
    });

    test('a hint gives a new namespace its objects, and repairs a deletion', async () => {
      const settled = () =>
        eventually(async () => {
          await drain();
          assert.ok(await cluster.get(networkPolicyIn('hinted')));
        });
      await cluster.namespace('hinted', { lambda: 'yes' });
      await settled();
      assert.equal(await passwordIn('hinted'), PASSWORD);
      // The same hint within one second is queued once.
      await new Promise((resolve) => setTimeout(resolve, 1000));
      await cluster.ok('DELETE', networkPolicyIn('hinted'));
      await settled();
    });

    test('a run that is killed, paused or delivered twice ends in the same state, whatever a dead cluster does', async () => {
      const names = ['one', 'two'];
      for (const name of names) await cluster.namespace(name, { lambda: 'yes' });
      await eventually(async () => assert.notDeepEqual(await receive(), []));
      await invoke(job({ task: 'generate' }), { dieAt: '"create"' });
      assert.equal(await cluster.get(secretIn('one')), undefined);
      await receive();

      await invoke({ schedule: 'generate' });
      const { lines, failed } = await drain({ leftMs: 1 });
      assert.deepEqual(failed, [{ cluster: 'dead', task: 'generate' }]);
      assert.ok(lines.filter(({ goesOn }) => goesOn).length > 3, JSON.stringify(lines));
      const state = () =>
        Promise.all(names.flatMap((name) => [secretIn(name), networkPolicyIn(name)]).map(cluster.get));
      const reached = await state();
      assert.ok(reached.every(Boolean));
      const again: any = await invoke(job({ task: 'generate' }));
      assert.deepEqual(
        again.lines.map(({ unchanged }) => unchanged),
        [6],
      );
      assert.deepEqual(await state(), reached);
    });

    test(
      "a team's page shows what the scan stored in S3, and what the API server's calls logged",
      needs('chromium'),
      async (context) => {
        await cluster.namespace('till', { team: 'retail' });
        const path = '/api/v1/namespaces/till/configmaps';
        await cluster.ok('POST', path, { metadata: { name: 'unlabelled' } });
        await cluster.ok('POST', path, { metadata: { name: 'labelled', labels: { team: 'retail' } } });
        // The controller manager adds one of its own, which has no label either but is never sent, and so is no finding.
        const reviews = () =>
          served
            .log()
            .filter(
              ({ event, namespace, resource }) =>
                event === 'decision' && namespace === 'till' && resource === 'configmaps',
            );
        await eventually(async () =>
          assert.deepEqual([(await cluster.get(path)).items.length, reviews().length], [3, 2]),
        );
        await invoke(job({ task: 'scan' }));
        const cloudWatch = new CloudWatchLogsClient(moto.client);
        for (const phase of ['mutate', 'validate', 'authorize']) {
          const stream = { logGroupName: `/aws/lambda/pratique-prod-${phase}`, logStreamName: 'a' };
          const lines = served.log().filter((line) => line.phase === phase);
          const logEvents = lines.map((line) => ({ message: JSON.stringify(line), timestamp: Date.now() }));
          await cloudWatch.send(new CreateLogGroupCommand(stream));
          await cloudWatch.send(new CreateLogStreamCommand(stream));
          if (lines.length > 0) await cloudWatch.send(new PutLogEventsCommand({ ...stream, logEvents }));
        }
        const out = scratch();
        const sources = ['--project', project, '--scans', 's3://scans', '--cloudwatch'];
        await pratiqueOk(['report', ...sources, '--split-by', 'team', '--out', out, '-o', 'html'], { env });

        const browser = await startBrowser();
        context.after(() => browser.close());
        const page = await browser.newPage();
        await page.goto(pathToFileURL(join(out, 'retail.html')).href);
        const textsOf = (selector) => page.locator(selector).allTextContents();
        assert.deepEqual(await textsOf('[data-readiness=enforcing] li, [data-readiness=unknown] button'), [
          'dead',
          'test',
        ]);
        assert.deepEqual(await textsOf('.summary'), ['1 open finding in 1 of 2 clusters']);
        await page.click('#list');
        assert.deepEqual(await textsOf('h4 bdi'), ['unlabelled']);
        assert.deepEqual(await textsOf('dialog td'), ['2', '0', '1', '0', '0']);
        await receive();
      },
    );

    test('a scan is stored, a dead cluster is unknown, and a deleted configuration raises the alarm', async () => {
      await cluster.ok('POST', '/api/v1/namespaces/one/configmaps', {
        metadata: { name: 'bare' },
        data: { key: PASSWORD },
      });
      // More than one page, so that a scan can pause inside a list.
      const fill = (index) =>
        cluster.ok('POST', '/api/v1/namespaces/kube-system/configmaps', { metadata: { name: `filler-${index}` } });
      await pMap(Array.from({ length: 500 }).keys(), fill, { concurrency: 8 });
      await invoke({ schedule: 'scan' });
      assert.deepEqual((await drain()).failed, [{ cluster: 'dead', task: 'scan' }]);
      assert.equal((await stored('scans/dead/latest.json')).status, 'unknown');
      const first = await stored('scans/test/latest.json');
      assert.deepEqual([first.status, first.causes, first.webhooks], ['complete', [], { state: 'current' }]);
      assert.ok(first.findings.some(({ workload }) => workload.name === 'bare'));
      assert.deepEqual(await stored(`scans/test/${first.time.slice(0, 10)}.json`), first);

      const path = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/pratique';
      await cluster.patch(path, { webhooks: [] });
      await invoke(job({ task: 'scan' }), { leftMs: 1 });
      const { lines } = await drain({ leftMs: 1 });
      const { Contents } = await s3.send(new ListObjectsV2Command({ Bucket: 'scans', Prefix: 'progress/' }));
      assert.ok(Contents.length > 1);
      const second = await stored('scans/test/latest.json');
      assert.deepEqual(
        second.findings,
        first.findings.map((finding) => ({ ...finding, lastSeen: second.time })),
      );
      assert.deepEqual([second.counts, second.webhooks.state, lines.at(-1).Drift], [first.counts, 'stale', 1]);
      await cluster.ok('DELETE', path);
      const [line] = ((await invoke(job({ task: 'scan' }))) as any).lines;
      assert.deepEqual([line.webhooks.state, line.Drift], ['missing', 1]);
      logs += JSON.stringify(second);
    });

    test("a Secret's data is in no log, message or scan, and a queue that is down fails no write", async () => {
      assert.match(logs, /"kind":"Secret"/);
      for (const text of [PASSWORD, btoa(PASSWORD)]) assert.ok(!(logs + served.process.stdout).includes(text));
      await moto.stop();
      await cluster.namespace('unheard', { lambda: 'yes' });
      await eventually(() =>
        assert.ok(served.log().some(({ event, cause }) => event === 'hint' && cause?.startsWith('a hint was lost'))),
      );
    });
  });
});
