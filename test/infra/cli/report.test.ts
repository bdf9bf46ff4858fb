import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import {
  CloudWatchLogsClient,
  CreateLogGroupCommand,
  CreateLogStreamCommand,
  PutLogEventsCommand,
} from '@aws-sdk/client-cloudwatch-logs';
import { PROBE_NAME } from '../../../lib/admission/probe.ts';
import { logOf, reviewLine, writeDecisionLog } from '../../support/decision-log.ts';
import { loadHandlers } from '../../support/handlers.ts';
import { startMoto } from '../../support/moto.ts';
import { pratique, pratiqueOk, projectFolder } from '../../support/pratique.ts';
import { pod, reviewOf } from '../../support/reviews.ts';
import { finding, recordFolder, recordOf } from '../../support/scan-records.ts';
import { scratch } from '../../support/scratch.ts';
import { needs } from '../../support/tools.ts';

describe('report and explain', () => {
  let project, answers, lines, input;
  before(async () => {
    ({ project, answers, lines } = await writeDecisionLog());
    input = lines.join('\n');
  });
  const reportOf = async (args, options: any = { input }) =>
    JSON.parse(await pratiqueOk(['report', '-o', 'json', ...args], options));
  const brief = (items, ...keys) =>
    items.map((item) =>
      keys
        .map((key) => item[key])
        .join(' ')
        .trim(),
    );

  test("doctor's probes keep no cluster from being ready, but a real write under their name does", async () => {
    const flagged = answers
      .map(({ log }) => log)
      .find(
        ({ cluster, policies = [] }) =>
          cluster === 'staging' && policies.some(({ name, violations }) => name === 'owner' && violations),
      );
    const stagingWith = async (dryRun) => {
      const log = [
        { ...flagged, policies: [] },
        { ...flagged, name: PROBE_NAME, dryRun },
      ];
      const { clusters } = await reportOf(['--project', project, '--cluster', 'staging'], {
        input: log.map((line) => JSON.stringify(line)).join('\n'),
      });
      return brief(clusters, 'readiness', 'decisions');
    };
    assert.deepEqual(await stagingWith(true), ['ready 1']);
    assert.deepEqual(await stagingWith(false), ['not ready 2']);
  });

  test('the report counts what the handlers logged', async () => {
    const { totals, clusters, offenders, exceptions, latency, timeline } = await reportOf(['--project', project]);
    assert.deepEqual(totals, { decisions: 7, denied: 3, flagged: 2, rejected: 1, faults: 0 });
    // In dev, one violation is excepted and the other is of a policy that only ever warns.
    assert.deepEqual(brief(clusters, 'name', 'readiness', 'wouldDeny', 'blockers'), [
      'dev ready 0',
      'prod enforcing 0',
      'silent no evidence 0',
      'staging not ready 1 owner',
    ]);
    assert.deepEqual(brief(clusters[1].policies, 'name', 'evaluated', 'denied', 'warned'), [
      'advice 3 0 1',
      'authorizer no-interns 1 1 0',
      'owner 3 2 0',
    ]);
    assert.deepEqual(
      [offenders.users[0], offenders.namespaces[0]],
      [
        { name: 'ana', requests: 3 },
        { name: 'prod/shop', requests: 3 },
      ],
    );
    assert.deepEqual(brief(exceptions, 'name', 'uses', 'notes'), [
      'billing 1 expiring',
      'idle 0 unused',
      'lapsed 0 expired,unused',
    ]);
    assert.deepEqual(brief(latency, 'phase', 'decisions'), ['authorize 1', 'validate 6']);
    assert.equal(timeline.periodSeconds, 60);
  });

  test('without the project, a policy that warns in a warn cluster counts against it', async () => {
    const { clusters, exceptions } = await reportOf(['--cluster', 'dev']);
    assert.deepEqual(brief(clusters, 'name', 'readiness', 'blockers'), ['dev not ready advice']);
    assert.deepEqual(brief(exceptions, 'name', 'uses'), ['billing 1']);
  });

  test('logs as tools save them give the same report, and a cut line is told of', async () => {
    const prefixed = lines.map((line) => `2027-01-01T00:00:00 2027/01/01/[$LATEST]abc ${line}`);
    const folder = scratch({
      'a.log': `\uFEFF${[...lines.slice(0, 3), 'START RequestId: 1', '{"other":1}', '', lines[0].slice(0, 90)].join('\r\n')}`,
      'b.log.gz': gzipSync(prefixed.slice(3).join('\n')),
    });
    const { stdout, stderr } = await pratique(['report', '-o', 'json', '-f', folder]);
    assert.deepEqual(JSON.parse(stdout), await reportOf([]));
    assert.match(stderr, /skipped 1 log line/);
  });

  test('it can leave out dry runs, and nothing to report on is an error', async () => {
    assert.equal((await reportOf(['--no-dry-runs'])).totals.denied, 2);
    const cases: [string[], RegExp][] = [
      [['--until', '1d'], /found no decisions/],
      [[join(project, 'gone.log')], /gone.log: error: no such file/],
      [['-f', join(scratch({ 'a.gz': 'plain' }), 'a.gz')], /a.gz: error: incorrect header/],
    ];
    for (const [args, cause] of cases) {
      const { code, stderr } = await pratique(['report', ...args], { input });
      assert.equal(code, 2);
      assert.match(stderr, cause);
    }
  });

  test('a name with markup or terminal escapes stays text', async () => {
    const page = await pratiqueOk(['report', '-o', 'html'], { input });
    assert.ok(page.includes('&#60;/td&#62;&#60;img src=x onerror=&#34;alert(1)&#34;&#62;'));
    assert.doesNotMatch(page, /<(img|link)|<script src|https?:/);
    for (const args of [['report'], ['explain', 'uid-1']]) {
      const text = await pratiqueOk(args, { input });
      assert.ok(text.includes('\\x1b[2J') && !text.includes('\u001b'));
    }
  });

  test('explain takes the id that a denial carries', async () => {
    const explain = (message) => pratiqueOk(['explain', /\(id: .*\)/.exec(message)[0]], { input });
    const admission = await explain(answers[0].response.status.message);
    assert.match(admission, /^CREATE pods web \(namespace shop\): denied\n/);
    assert.match(admission, /pass +\[advice\]\n +deny +\[owner\] metadata.labels.owner: is missing from web/);
    assert.match(
      await explain(answers[6].body.status.reason),
      /^get pods\/log web .*denied\n[\s\S]*deny +\[no-interns\] Not yet/,
    );
    assert.match(await pratiqueOk(['explain', 'uid-5'], { input }), /excepted \[owner\] .*\(exception billing\)/);
    assert.equal((await pratique(['explain', 'uid'], { input })).code, 2);
  });

  test("both read the functions' log groups", needs('moto_server'), async (context) => {
    const moto = await startMoto();
    context.after(moto.stop);
    const logs = new CloudWatchLogsClient(moto.client);
    for (const phase of ['mutate', 'validate', 'authorize']) {
      const stream = { logGroupName: `/aws/lambda/pratique-prod-${phase}`, logStreamName: 'a' };
      const messages = ['START RequestId: 1', ...lines.filter((line) => JSON.parse(line).phase === phase)];
      await logs.send(new CreateLogGroupCommand(stream));
      await logs.send(new CreateLogStreamCommand(stream));
      await logs.send(
        new PutLogEventsCommand({
          ...stream,
          logEvents: messages.map((message) => ({ message, timestamp: Date.now() })),
        }),
      );
    }
    const { env } = moto;
    assert.deepEqual((await reportOf(['--cloudwatch'], { env })).clusters, (await reportOf([])).clusters);
    assert.match(await pratiqueOk(['explain', 'uid-3', '--cloudwatch'], { env }), /audit +\[owner\]/);
    const { code, stderr } = await pratique(['report', '--stack', 'pratique-dev'], { env });
    assert.equal(code, 2);
    assert.match(stderr, /cannot read the log group \/aws\/lambda\/pratique-dev-mutate.*\n.*check --stack/);
  });
});

test("a report on some clusters holds nothing of the others' exceptions and entries, even in a page's source", async () => {
  const exception = (name, scope) => ({
    name: `${name}-exception`,
    policy: 'pinned-images',
    namespaces: ['shop'],
    owner: `${name}-owner`,
    reason: `${name}-reason`,
    expires: '2999-01-01',
    ...scope,
  });
  const entry = (team) => ({
    name: 'pinned-images',
    clusterSelector: { matchLabels: { team } },
    link: `https://wiki.example/${team}`,
  });
  const project = projectFolder({
    clusters: ['ours', 'theirs'].map((team) => ({ name: team, enforcement: 'deny', labels: { team } })),
    policies: [entry('theirs'), entry('ours')],
    exceptions: [
      exception('ours', { clusters: ['ours'] }),
      exception('shared', {}),
      exception('theirs', { clusters: ['theirs'] }),
      exception('theirs-too', { clusterSelector: { matchLabels: { team: 'theirs' } } }),
    ],
  });
  const input = (await (await loadHandlers(project)).post('/validate/ours', reviewOf(pod()))).logText;
  for (const choice of ['--cluster=ours', '--selector=team=ours']) {
    for (const format of ['html', 'json']) {
      const output = await pratiqueOk(['report', '--project', project, choice, '-o', format], { input });
      assert.match(output, /ours-owner/);
      assert.match(output, /shared-owner/);
      assert.doesNotMatch(output, /theirs[-"]/, `${choice} ${format}`);
    }
  }
});

test("a finding has the owner of its own cluster's entry", async () => {
  const names = ['eu', 'us'];
  const project = projectFolder({
    clusters: names.map((name) => ({ name, enforcement: 'audit' })),
    policies: names.map((name) => ({ name: 'pod-security', clusters: [name], owner: `${name}-team` })),
  });
  const records = recordFolder(names.map((name) => recordOf(name, { findings: [finding('pod-security', 'web')] })));
  const page = await pratiqueOk(['report', '--project', project, '--scans', records, '-o', 'html']);
  for (const name of names) assert.ok(page.includes(`${name}-team`), name);
});

describe("a team's report", () => {
  const exception = (name, scope) => ({ name, policy: 'pod-security', expires: '2999-01-01', ...scope });
  const workloads = ['web', 'billing-ledger'].map((name) => ({ kind: 'Deployment', name }));
  const entry = (team, namespace) => ({
    name: 'pod-security',
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    owner: `${team}-guardians`,
    link: `https://wiki.example/${team}`,
  });
  const project = projectFolder({
    clusters: ['eu', 'us', 'old'].map((name) => ({ name, enforcement: 'audit' })),
    policies: [entry('billing', 'billing'), entry('retail', 'shop')],
    exceptions: [
      exception('ours', { namespaces: ['shop'], reason: 'our-reason' }),
      exception('both', { namespaces: ['shop', 'billing'], workloads, reason: 'for billing too' }),
      exception('billing-only', { namespaces: ['billing'] }),
      exception('robots', { users: ['system:serviceaccount:billing:robot'] }),
    ],
  });
  const policies = ['pod-security', 'billing-rules'];
  const findings = [
    finding('pod-security', 'web', { exception: 'both' }),
    finding('pod-security', 'cart', { namespace: 'shop-cart' }),
    finding('pod-security', 'billing-ledger', { namespace: 'billing', exception: 'both' }),
    finding('billing-rules', 'billing-api', { namespace: 'billing' }),
    finding('pod-security', 'stray', { namespace: 'nobodys' }),
  ];
  const namespaces = {
    shop: { team: 'retail' },
    'shop-cart': { team: 'retail' },
    billing: { team: 'billing' },
    nobodys: {},
  };
  const records = recordFolder([
    recordOf('eu', { findings, policies, namespaces, gaps: ['pod-security needs the labels of namespace billing'] }),
    // The same name is another team's here.
    recordOf('us', { findings: [finding('pod-security', 'billing-till')], namespaces: { shop: { team: 'billing' } } }),
    recordOf('old', {}),
  ]);
  const input = logOf(
    ['shop', 'billing', 'billing'].map((name) => reviewLine('eu', name, 'audit', { 'pod-security': {} })),
  );
  const sources = ['report', '--project', project, '--scans', records, '-f', '-'];

  test('-n leaves nothing of another namespace in any format', async () => {
    const narrowed = [...sources, '--cluster', 'eu', '-n', 'shop', '-n', 'shop-*', '-o'];
    const outputs = await Promise.all(
      ['json', 'table', 'html'].map((format) => pratiqueOk([...narrowed, format], { input })),
    );
    for (const output of outputs) assert.doesNotMatch(output, /billing|nobodys|robots/);
    const { totals, findings, clusters, exceptions } = JSON.parse(outputs[0]);
    assert.deepEqual(totals, { decisions: 1, denied: 0, flagged: 1 });
    assert.deepEqual(findings, { deny: 1, warn: 0, audit: 0, excepted: 1 });
    assert.deepEqual(clusters[0].why, [
      '1 finding and 1 request would be refused by pod-security',
      'an incomplete scan: Some of the cluster could not be read or judged.',
    ]);
    assert.deepEqual(
      exceptions.map(({ name, scope }) => [name, scope.namespaces, scope.workloads]),
      [
        ['both', ['shop'], ['Deployment web']],
        ['ours', ['shop'], undefined],
      ],
    );
    assert.match(outputs[1], /eu +audit +not ready +1 +1 +0 +1 +1 finding and 1 request/);
    assert.match(outputs[2], /our-reason/);
  });

  test('a misspelt namespace is told of', async () => {
    const { stderr } = await pratique([...sources, '-n', 'shpo', '-n', 'shop'], { input });
    assert.deepEqual(stderr.match(/matches ".*"/g), ['matches "shpo"']);
  });

  test('--split-by writes one for each value of a label, and one for the rest', async () => {
    const out = join(scratch(), 'pages');
    for (const format of ['json', 'html'])
      await pratiqueOk([...sources, '--split-by', 'team', '--out', out, '-o', format], { input });
    const read = (name) => readFileSync(join(out, name), 'utf8');
    const teams = ['_unlabelled', 'billing', 'retail'];
    assert.deepEqual(
      readdirSync(out).sort(),
      teams.flatMap((team) => [`${team}.html`, `${team}.json`]),
    );
    const reports = teams.map((team) => JSON.parse(read(`${team}.json`)));
    assert.deepEqual(
      reports.map(({ totals, findings }) => [totals.flagged, findings.deny, findings.excepted]),
      [
        [0, 1, 0],
        [2, 2, 1],
        [1, 1, 1],
      ],
    );
    // It has nothing in us, and nobody knows whose the namespaces of old are.
    assert.deepEqual(
      reports[2].clusters.map(({ name, readiness }) => `${name} ${readiness}`),
      ['eu not ready', 'old no evidence'],
    );
    assert.doesNotMatch(read('retail.html'), /billing|nobodys/);
    const { code, stderr } = await pratique([...sources, '--split-by', 'taem', '--out', out], { input });
    assert.equal(code, 2);
    assert.match(stderr, /no namespace is known to have the label "taem"/);
  });
});
