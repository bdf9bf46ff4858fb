import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, before, describe, test } from 'node:test';
import { parse } from 'yaml';
import { loadProject } from '../../infra/project/load.ts';
import { saved, startBrowser } from '../support/browser.ts';
import { logOf, MARKUP, reviewLine, writeDecisionLog } from '../support/decision-log.ts';
import { pratiqueOk, projectFolder } from '../support/pratique.ts';
import { finding, madeUpFleet, recordFolder, recordOf } from '../support/scan-records.ts';
import { needs } from '../support/tools.ts';

const HOSTILE = `</script><!--<script>${MARKUP}`;
const FORMULAS = ['=1+1', '+1', '-1', '@SUM(A1)', '\t=1', 'a;=1'];

describe('the fleet page, in Chromium', needs('chromium'), () => {
  let browser, page, log;
  const faults = [];
  const make = async (args, input = '') => saved(await pratiqueOk(['report', '-o', 'html', ...args], { input }));
  const textsOf = (selector) => page.locator(selector).allTextContents();
  const cell = (cluster, policy) => page.locator(`.map td[aria-label^="${cluster}, ${policy}:"]`);
  const standings = async () =>
    Object.fromEntries(
      await page.$$eval('[data-readiness]', (groups) =>
        groups.map((group) => [
          group.dataset.readiness,
          [...group.querySelectorAll('button')].map(({ textContent }) => textContent),
        ]),
      ),
    );
  const exported = async (selector) => {
    const [download] = await Promise.all([page.waitForEvent('download'), page.click(selector)]);
    return readFileSync(await download.path(), 'utf8');
  };

  before(async () => {
    [browser, log] = await Promise.all([startBrowser(), writeDecisionLog()]);
    page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    page.setDefaultTimeout(120_000);
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => faults.push(message.text()));
    page.on('request', (request) => /^(file|blob):/.test(request.url()) || faults.push(request.url()));
  });
  after(() => browser?.close());

  test('100 clusters, 60 policies and 50,000 findings can be filtered and opened, from scans alone', async () => {
    const records = madeUpFleet({ clusters: 100, policies: 60, findings: 50_000 });
    await page.goto(await make(['--scans', recordFolder(records)]));
    assert.equal(await page.locator('.map td').count(), 6000);
    const ready = records.filter(
      ({ enforcement, status, counts }) => enforcement !== 'deny' && status === 'complete' && counts.deny === 0,
    );
    assert.deepEqual(await textsOf('.headline, #list'), [
      `${ready.length} of 67 clusters can move to deny, and 33 more are enforcing`,
      'List 50,000 findings',
    ]);
    await page.selectOption('[id="pick-label.env"]', 'prod');
    await page.selectOption('#pick-policy', 'pod-security');
    await page.selectOption('#pick-namespace', 'shop');
    const prod = records.filter(({ labels }) => labels.env === 'prod');
    const left = ({ findings }) =>
      findings.filter(({ policy, workload }) => policy === 'pod-security' && workload.namespace === 'shop');
    assert.equal(await page.locator('.map td').count(), prod.length);
    assert.equal(await cell(records[99].cluster, 'pod-security').textContent(), '?');
    const rows = (await exported('#export')).split('\r\n');
    assert.equal(rows.filter((row) => row.includes('"Deployment"')).length, prod.flatMap(left).length);
    assert.match(rows[1], /"unreachable",.*"connect ETIMEDOUT"/);

    await cell(prod[0].cluster, 'pod-security').click();
    await page.reload();
    assert.equal(await page.inputValue('#pick-namespace'), 'shop');
    const names = left(prod[0]).map(({ workload }) => workload.name);
    assert.ok(names.length > 50);
    assert.deepEqual(await textsOf('h4 bdi'), names.slice(0, 50));
    await page.click('dialog button:text("Show more")');
    assert.deepEqual(await textsOf('h4 bdi'), names.slice(0, 100));
    assert.deepEqual(faults, []);
  });

  test('the log alone fills the map', async () => {
    await page.goto(await make(['--project', log.project], log.lines.join('\n')));
    assert.equal(await cell('silent', 'owner').textContent(), '?');
    await cell('prod', 'owner').click();
    assert.deepEqual(await textsOf('dialog td'), ['3', '2', '0', '0', '0', 'prodshop', 'denied', 'owner', '2']);
    assert.deepEqual(faults, []);
  });

  test('a cluster in which a policy failed and was ignored is not clean', async () => {
    const fine = JSON.parse(log.lines[2]);
    const failed = {
      ...fine,
      cluster: 'dev',
      enforcement: 'audit',
      policies: [{ name: 'owner', outcome: 'error', ignoredError: 'Error' }],
    };
    await page.goto(await make([], [fine, failed].map((line) => JSON.stringify(line)).join('\n')));
    assert.equal(await cell('dev', 'owner').textContent(), '?');
    assert.deepEqual(await standings(), { enforcing: ['prod'], unknown: ['dev'] });
  });

  describe('from records and a log whose totals are known', () => {
    const policies = ['pod-security', 'pinned-images'];
    const names = 'clean lapsed removed unguarded unreachable unscanned older'.split(' ');
    const both = (result) => Object.fromEntries(policies.map((name) => [name, result]));
    const times = (count, line) => Array(count).fill(line);
    const lines = [
      // Ten denied requests, of which two broke both policies.
      ...times(2, reviewLine('prod', 'shop', 'deny', both({}))),
      ...times(5, reviewLine('prod', 'shop', 'deny', { 'pod-security': {} })),
      ...times(3, reviewLine('prod', 'billing', 'deny', { 'pod-security': {} })),
      ...times(2, reviewLine('prod', 'shop', 'deny', both({ exception: 'robot' }), { user: 'robot' })),
      reviewLine('clean', 'shop', 'audit', both({ exception: 'robot' }), { user: 'robot' }),
      ...names.map((name) => reviewLine(name, 'shop', 'audit', { 'pod-security': 'pass' })),
      reviewLine('retired', 'shop', 'deny', both({})),
    ];
    const excepted = (exception, ...workloads) => ({
      policies,
      findings: workloads.map((name) => finding('pod-security', name, { exception })),
    });
    const workloads = ['a', 'b', 'c'].map((name) => ({ kind: 'Deployment', name }));
    const project = projectFolder({
      clusters: [{ name: 'prod', enforcement: 'deny' }, ...names.map((name) => ({ name, enforcement: 'audit' }))],
      policies: policies.map((name) => ({ name })),
      exceptions: [
        { name: 'robot', policies, users: ['robot'], expires: '2999-01-01' },
        {
          name: 'three',
          policy: 'pod-security',
          clusters: ['clean'],
          namespaces: ['shop'],
          workloads,
          checks: ['hostNamespaces'],
          expires: '2999-01-01',
        },
        { name: 'over', policy: 'pod-security', namespaces: ['shop'], expires: '2020-01-01' },
      ],
    });
    const records = recordFolder([
      recordOf('prod', { policies }, { enforcement: 'deny' }),
      recordOf('clean', excepted('three', 'a', 'b', 'c')),
      recordOf('lapsed', excepted('over', 'web')),
      recordOf('removed', excepted('gone', 'api')),
      recordOf('unguarded', { policies }, { webhooks: { state: 'missing' } }),
      recordOf('unreachable', { failure: 'connect ETIMEDOUT' }, { webhooks: { state: 'unknown' } }),
      recordOf('older', { policies: ['pod-security'] }),
      recordOf('retired', excepted(undefined, 'x', 'y')),
    ]);
    const sources = ['--project', project, '--scans', records, '-f', '-'];
    const figures = () => textsOf('#standing .figures b');
    const whyOf = (name) => page.textContent(`#readiness li:has(button:text-is("${name}")) .note`);
    const exception = (name) => page.locator(`#exceptions li:has(strong:text-is("${name}"))`);
    let url, text;
    before(async () => {
      const input = logOf(lines);
      [url, text] = await Promise.all([make(sources, input), pratiqueOk(['report', ...sources], { input })]);
    });

    test('the findings of an exception that expired or was removed are open', async () => {
      await page.goto(url);
      assert.deepEqual(await figures(), ['2', '0', '3', '0']);
      assert.deepEqual(
        await Promise.all(['lapsed', 'removed', 'clean'].map((name) => cell(name, 'pod-security').textContent())),
        ['1', '1', 'E'],
      );
      await page.click('#list');
      assert.match(
        await page.textContent('dialog'),
        /Its exception over expired on 2020-01-01.*Its exception gone was removed/s,
      );
    });

    test('it leads with the clusters that can move to deny, and the text says the same', async () => {
      await page.goto(`${url}#`);
      const expected = {
        enforcing: ['prod'],
        ready: ['clean', 'older'],
        'not ready': ['lapsed', 'removed', 'unguarded'],
        unknown: ['unreachable', 'unscanned'],
      };
      assert.deepEqual(await standings(), expected);
      assert.equal(await page.textContent('main h2'), '2 of 7 clusters can move to deny, and 1 more is enforcing');
      assert.equal(await whyOf('lapsed'), '1 finding would be refused by pod-security');
      assert.match(await whyOf('unguarded'), /webhook configuration is missing/);
      assert.deepEqual(
        [await whyOf('unreachable'), await whyOf('unscanned')],
        ['unreachable: connect ETIMEDOUT', 'never scanned'],
      );
      for (const [readiness, clusters] of Object.entries(expected)) {
        for (const name of clusters) assert.match(text, new RegExp(`\\n  ${name} +\\w+ +${readiness} `));
      }
    });

    test('what was not evaluated is not ready, and a cluster that left is in no total', async () => {
      await page.goto(`${url}#policy=pinned-images&cluster=older`);
      assert.equal(await page.textContent('.headline'), '0 of 1 cluster can move to deny');
      assert.equal(await whyOf('older'), 'pinned-images was not evaluated here');
      assert.equal(await cell('older', 'pinned-images').textContent(), '–');
      await page.goto(`${url}#`);
      assert.equal(await page.textContent('.summary'), '2 open findings in 2 of 8 clusters');
      assert.match(await page.textContent('#readiness'), /no longer has them: retired/);
    });

    test('an exception shows what it excuses, and leads to its findings', async () => {
      await page.goto(`${url}#`);
      assert.match(await exception('robot').textContent(), /Clustersevery clusterNamespacesevery namespaceUsersrobot/);
      assert.match(
        await exception('three').textContent(),
        /ClusterscleanNamespacesshopWorkloadsDeployment a, Deployment b, Deployment cCheckshostNamespaces/,
      );
      await exception('three').locator('button').click();
      assert.deepEqual(await textsOf('h4 bdi'), ['a', 'b', 'c']);
    });

    test('a request counts once, however many policies judged it', async () => {
      await page.goto(`${url}#source=requests`);
      assert.deepEqual(await figures(), ['10', '0', '3', '0']);
      const denied = (await textsOf('#trend td:nth-child(2)')).map(Number);
      assert.equal(
        denied.reduce((all, each) => all + each),
        10,
      );
      assert.match(await exception('robot').textContent(), /and 3 requests/);
      assert.match(text, /denied: 10,/);
      assert.match(text, /\n {2}robot .*2999-01-01 +3 +0\b/);
    });

    test('requests are what is listed and exported under them, and they follow every filter', async () => {
      await page.goto(`${url}#source=requests&namespace=billing`);
      assert.deepEqual([(await figures())[0], await cell('prod', 'pod-security').textContent()], ['3', '3']);
      assert.deepEqual((await exported('#export')).split('\r\n').slice(1), [
        '"prod","billing","denied","pod-security","","3"',
        '',
      ]);
      await page.click('#list:text-is("List 3 requests")');
      assert.deepEqual(await textsOf('[aria-label="Requests by place"] td'), [
        'prodbilling',
        'denied',
        'pod-security',
        '3',
      ]);
      assert.equal(await page.locator('dialog .findings').count(), 0);
      await page.goto(`${url}#source=requests&cluster=clean`);
      assert.match(await exception('robot').textContent(), /and 1 request$/);
      await page.click('#clear');
      assert.equal(page.url(), `${url}#source=requests`);
    });

    test('Back after Close does not open the panel again', async () => {
      await page.goto(`${url}#`);
      await page.selectOption('#pick-cluster', 'clean');
      await page.click('#list');
      await page.click('dialog button:text("Close")');
      await page.waitForURL(`${url}#cluster=clean`);
      await page.goBack();
      assert.deepEqual([page.url(), await page.locator('dialog[open]').count()], [`${url}#`, 0]);
    });
  });

  test('the trend points the way that the clusters went, and ends at the headline', async () => {
    const having = (count) => ({
      findings: Array.from({ length: count }, (_, index) => finding('pod-security', `app-${index}`)),
    });
    const scanned = (name, ...scans) =>
      scans.reduce((previous, [daysAgo, result]) => recordOf(name, result, { previous, daysAgo }), undefined);
    const records = recordFolder([
      scanned('early', [6, having(10)], [0, having(5)]),
      scanned('late', [6, { failure: 'connect ETIMEDOUT' }], [4, having(40)], [3, having(20)]),
    ]);
    const bars = async () => (await textsOf('#trend td:nth-child(2)')).map(Number);
    await page.goto(await make(['--scans', records]));
    assert.match(await page.textContent('#trend .heading'), /25 fewer open/);
    assert.deepEqual(await bars(), [50, 50, 50, 30, 30, 30, 25]);
    await page.goto(await make(['--scans', records, '--since', '1d']));
    assert.deepEqual(
      [await page.textContent('.summary'), await bars()],
      ['25 open findings in 2 of 2 clusters', [30, 25]],
    );
  });

  test('nothing is too small, cut off or hidden, on paper, under the keyboard or on a phone', async (context) => {
    const policies = Array.from({ length: 150 }, (_, index) => `policy-${index}`);
    const findings = Array.from({ length: 1499 }, (_, index) =>
      finding('policy-0', `app-${index}`, { namespace: index < 60 ? 'shop' : 'data' }),
    );
    const clusters = Array.from(
      { length: 40 },
      (_, index) => `production-europe-west-payments-platform-cluster-${index}`,
    );
    const url = await make([
      '--scans',
      recordFolder(clusters.map((name, index) => recordOf(name, { policies, findings: index ? [] : findings }))),
    ]);
    const own = await browser.newPage({ viewport: { width: 360, height: 740 } });
    context.after(() => own.close());
    const areCut = (selector) =>
      own.$$eval(selector, (all) => all.some((each) => each.scrollWidth > each.clientWidth + 1));
    await own.goto(url);
    assert.deepEqual([await own.textContent('#map td'), await areCut('.map th div span')], ['1,499', false]);

    await own.focus('#export');
    const keys = [
      'Tab',
      'PageDown',
      'PageDown',
      'PageDown',
      'PageDown',
      'End',
      'PageUp',
      'PageUp',
      'Home',
      'ArrowRight',
      'Home',
    ];
    for (const key of keys) {
      await own.keyboard.press(key);
      const isOnTop = await own.$eval(':focus', (focused) => {
        const { x, y, width, height } = focused.getBoundingClientRect();
        return focused.contains(focused.ownerDocument.elementFromPoint(x + width / 2, y + height / 2));
      });
      assert.ok(isOnTop, key);
    }

    await own.setViewportSize({ width: 1047, height: 718 });
    await own.emulateMedia({ media: 'print' });
    await own.waitForSelector('#map-on-paper td');
    assert.equal(await own.locator('#map-on-paper td').count(), 6000);
    assert.ok(
      (await own.evaluate("parseFloat(getComputedStyle(document.querySelector('#map-on-paper td')).fontSize)")) > 10,
    );
    assert.deepEqual([await areCut('#map-on-paper td'), await areCut('html')], [false, false]);
    await own.goto(`${url}#namespace=shop&open=findings`);
    assert.equal(await own.locator('dialog h4').count(), 60);
  });

  describe('with scans, the log and the project', () => {
    let url;
    const sections = {
      clusters: ['prod', 'dev', 'never', 'partial'].map((name) => ({ name, enforcement: 'audit' })),
      policies: [{ name: 'pod-security', owner: 'platform' }],
    };
    before(async () => {
      const exceptions = Object.entries({ later: '2099-01-01', lapsed: '2020-01-01' }).map(([name, expires]) => {
        return { name, expires, policy: 'pod-security', namespaces: ['shop'], owner: 'payments', reason: HOSTILE };
      });
      const hostile = (name) =>
        finding(HOSTILE, name, { namespace: HOSTILE, violations: [{ field: name, message: name }] });
      const findings = [
        finding('pod-security', 'web', { checks: ['hostNamespaces'] }),
        finding('pod-security', 'old', { exception: 'later' }),
      ];
      const records = recordFolder([
        recordOf(
          'prod',
          { findings: [...findings, ...[HOSTILE, ...FORMULAS].map(hostile)] },
          { webhooks: { state: 'missing' } },
        ),
        recordOf('dev', {}, { daysAgo: 10 }),
        recordOf('partial', { gaps: [HOSTILE] }, { labels: { [HOSTILE]: HOSTILE } }),
      ]);
      const project = projectFolder({ ...sections, exceptions });
      url = await make(['--project', project, '--scans', records, '-f', '-'], log.lines.join('\n'));
    });

    test('an old, partial or absent scan is not clean', async () => {
      await page.goto(url);
      assert.deepEqual(await standings(), { 'not ready': ['dev', 'prod'], unknown: ['never', 'partial'] });
      assert.equal(await page.locator('.map td.clean').count(), 0);
      assert.match(await page.textContent('#standing'), /3 clusters with no complete/);
      await page.selectOption('#pick-source', 'requests');
      assert.equal(await cell('prod', 'owner').textContent(), '2');
    });

    test('the keyboard opens a cell, whose proposed exception the project accepts', async () => {
      await page.goto(`${url}#cluster=prod&policy=pod-security`);
      await page.focus('#export');
      for (const key of ['Tab', 'ArrowDown', 'End', 'Enter']) await page.keyboard.press(key);
      const [web, old] = await textsOf('.findings li');
      assert.match(web, /spec\.template\.spec\.hostPID.*must not set it.*Ownerplatform/);
      assert.match(old, /Ownerpayments.*Covered by later until 2099-01-01/);
      const exceptions = parse(await page.textContent('dialog pre'));
      assert.deepEqual(
        [exceptions[0].workloads, exceptions[0].checks],
        [[{ kind: 'Deployment', name: 'web' }], ['hostNamespaces']],
      );
      await loadProject(projectFolder({ ...sections, exceptions }));
      await page.keyboard.press('Escape');
      await page.waitForURL(`${url}#cluster=prod&policy=pod-security`);
      assert.match(await page.getAttribute(':focus', 'aria-label'), /^prod, pod-security: 1 open finding/);
    });

    test('exceptions are in order of expiry', async () => {
      await page.goto(`${url}#policy=pod-security`);
      assert.deepEqual(await textsOf('#exceptions strong'), ['lapsed', 'later']);
      await page.selectOption('#pick-expiry', 'expired');
      assert.deepEqual(await textsOf('#exceptions strong'), ['lapsed']);
    });

    test('hostile names stay text, on the page and in a spreadsheet', async () => {
      await page.goto(
        `${url}#${new URLSearchParams({ namespace: HOSTILE, open: 'findings', 'open.policy': HOSTILE })}`,
      );
      assert.deepEqual(await textsOf('h4 bdi'), [HOSTILE, ...FORMULAS]);
      assert.deepEqual([await page.locator('img').count(), await page.locator('script').count()], [0, 2]);
      const csv = await exported('dialog button:text("Export CSV")');
      assert.ok(csv.includes(`"'=1+1"`) && csv.includes(HOSTILE.replaceAll('"', '""')));
      assert.doesNotMatch(csv, /[,;\t\n]"?\s*[-=+@]/);
      assert.deepEqual(faults, []);
    });

    test('it fits a phone, and is dark on a dark screen but not on paper', async () => {
      await page.goto(`${url}#`);
      await page.setViewportSize({ width: 360, height: 740 });
      assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 360);
      const { x, width } = await page.locator('#exceptions .badge').first().boundingBox();
      assert.ok(x + width <= 360);
      const ink = () => page.evaluate('getComputedStyle(document.body).color');
      const light = await ink();
      await page.emulateMedia({ colorScheme: 'dark' });
      assert.notEqual(await ink(), light);
      await page.emulateMedia({ media: 'print' });
      assert.equal(await ink(), light);
    });
  });
});
