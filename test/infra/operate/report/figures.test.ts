// Every figure of a report, against a plain count over the records and the log lines themselves.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { fromPageData, toPageData } from '../../../../infra/operate/report/model/columns.ts';
import { findingsCsv, requestsCsv } from '../../../../infra/operate/report/model/csv.ts';
import { proposedName } from '../../../../infra/operate/report/model/data.ts';
import { figuresOf } from '../../../../infra/operate/report/model/figures.ts';
import { Reading } from '../../../../infra/operate/report/reading.ts';
import { toReport } from '../../../../infra/operate/report/report.ts';
import { RequestGroups } from '../../../../infra/operate/report/request-groups.ts';
import { loadProject } from '../../../../infra/project/load.ts';
import { fuzzSettings } from '../../../fuzz/settings.ts';
import { reviewLine } from '../../../support/decision-log.ts';
import { projectFolder } from '../../../support/pratique.ts';
import { finding, recordOf } from '../../../support/scan-records.ts';

const DAY_MS = 86_400_000;
const ENFORCEMENT = { a: 'audit', b: 'warn', c: 'deny', departed: 'audit' };
const ENV = { a: 'dev', b: 'dev', c: 'prod' };
const MEMBERS = Object.keys(ENV);
const POLICIES = ['pod-security', 'pinned-images', 'required-probes'];
const NAMESPACES = ['shop', 'shop-two', 'billing'];
const EXCEPTIONS = ['good', 'expired', 'only-a', 'removed'];

const project = await loadProject(
  projectFolder({
    clusters: MEMBERS.map((name) => ({ name, enforcement: ENFORCEMENT[name], labels: { env: ENV[name] } })),
    policies: POLICIES.map((name) => ({ name })),
    exceptions: [
      { name: 'good', policies: POLICIES, namespaces: ['shop*', 'billing'], expires: '2999-01-01' },
      { name: 'expired', policies: POLICIES, namespaces: NAMESPACES, expires: '2020-01-01' },
      { name: 'only-a', policies: POLICIES, clusters: ['a'], expires: '2999-01-01' },
    ],
  }),
);
const holds = (exception, cluster) => exception === 'good' || (exception === 'only-a' && cluster === 'a');

const oneOf = (values) => fc.constantFrom<any>(...values);
const maybe = (values) => fc.oneof(fc.constant(undefined), oneOf(values));
const rarely = (usual, ...others) => oneOf([usual, usual, usual, usual, ...others]);
const scan = fc.record({
  gap: rarely(false, 'some', 'all'),
  webhooks: rarely('current', 'current', 'missing', 'stale'),
  policies: fc.subarray(POLICIES, { minLength: 2 }),
  findings: fc.array(
    fc.record({
      policy: fc.nat(1),
      namespace: oneOf(NAMESPACES),
      action: oneOf(['deny', 'warn', 'audit']),
      exception: maybe(EXCEPTIONS),
    }),
    { maxLength: 4 },
  ),
  daysBefore: rarely(1, 2, 9),
});
const review = fc.record({
  cluster: oneOf(Object.keys(ENFORCEMENT)),
  namespace: oneOf(NAMESPACES),
  minutesAgo: fc.nat(5000),
  // A policy may come several times, as with several bindings.
  results: fc.array(fc.record({ name: oneOf(POLICIES), breaks: fc.boolean(), exception: maybe(EXCEPTIONS) }), {
    maxLength: 4,
  }),
});
const choices = fc.record({
  scans: fc.record(
    Object.fromEntries(Object.keys(ENFORCEMENT).map((name) => [name, fc.array(scan, { maxLength: 3 })])),
  ),
  reviews: fc.array(review, { maxLength: 14, size: 'max' }),
  only: rarely(undefined, ['shop*'], ['billing', 'shop']),
  sinceDays: maybe([0, 1, 3, 40]),
  filters: fc.record({
    cluster: rarely(undefined, 'a', 'c'),
    labels: rarely(undefined, { env: 'dev' }),
    namespace: rarely(undefined, ...NAMESPACES),
    policy: rarely(undefined, ...POLICIES),
  }),
});

function recordFrom(cluster, scans) {
  let daysAgo = scans.reduce((total, { daysBefore }) => total + daysBefore, 0);
  let previous: any;
  for (const { gap, webhooks, policies, findings, daysBefore } of scans) {
    daysAgo -= daysBefore;
    const found = findings.map(({ policy, ...rest }, index) =>
      finding(policies[policy], `${rest.namespace}-app-${index}`, rest),
    );
    const result =
      gap === 'all' ? { failure: 'timeout' } : { policies, findings: found, gaps: gap ? ['forbidden'] : [] };
    // The last scan of some clusters is old.
    const age = daysAgo + (scans[0].daysBefore === 9 ? 10 : 0);
    previous = recordOf(cluster, result, {
      previous,
      daysAgo: age,
      webhooks: { state: webhooks },
      enforcement: ENFORCEMENT[cluster],
    });
  }
  return previous ?? [];
}

function lineFrom({ cluster, namespace, minutesAgo, results }) {
  const parts = results.map(({ name, breaks, exception }) =>
    reviewLine(cluster, namespace, ENFORCEMENT[cluster], { [name]: breaks ? { exception } : 'pass' }),
  );
  return reviewLine(
    cluster,
    namespace,
    ENFORCEMENT[cluster],
    {},
    {
      time: new Date(Date.now() - minutesAgo * 60_000).toISOString(),
      verdict: parts.some(({ verdict }) => verdict === 'denied') ? 'denied' : 'allowed',
      policies: parts.flatMap(({ policies }) => policies),
    },
  );
}

const total = (numbers) => numbers.reduce((all, each) => all + each, 0);
const howMany = (items, test) => items.filter(test).length;
const isOpen = ({ violations, exception }) => violations && !exception;
const isExcepted = ({ violations, exception }) => violations && exception;
const countsOf = (findings) => ({
  ...Object.fromEntries(
    ['deny', 'warn', 'audit'].map((action) => [
      action,
      howMany(findings, (each) => !each.isCovered && each.action === action),
    ]),
  ),
  excepted: howMany(findings, ({ isCovered }) => isCovered),
});

test('every figure is what a plain count gives, under any filters', () => {
  const seen = new Set();
  const check = ({ scans, reviews, only, sinceDays, filters }) => {
    const records = Object.entries(scans).flatMap(([cluster, list]) => recordFrom(cluster, list));
    const lines = reviews.map(lineFrom);
    const now = new Date();
    const since = sinceDays === undefined ? undefined : now.getTime() - sinceDays * DAY_MS;
    const reading = new Reading({ project, records, namespaces: only, since, now });
    reading.expectLog();
    for (const line of lines) reading.add(line);
    const [part] = reading.parts;
    const page = JSON.stringify(toPageData(reading.dataOf(part)));
    const figures = figuresOf(fromPageData(JSON.parse(page)), filters);

    const fits = (wanted, value) => wanted === undefined || wanted === value;
    const isOwn = (namespace) =>
      !only || only.includes(namespace) || (only[0] === 'shop*' && namespace.startsWith('shop'));
    const isHere = (namespace) => isOwn(namespace) && fits(filters.namespace, namespace);
    const clusters = MEMBERS.filter((name) => fits(filters.cluster, name) && fits(filters.labels?.env, ENV[name]));
    const kept = records.filter(({ cluster }) => clusters.includes(cluster));
    const findings = kept
      .flatMap(({ cluster, findings }) =>
        findings.map((each) => ({ ...each, cluster, isCovered: holds(each.exception, cluster) })),
      )
      .filter(({ policy, workload }) => fits(filters.policy, policy) && isHere(workload.namespace));
    const requests = lines
      .map((line) => ({ ...line, policies: line.policies.filter(({ name }) => fits(filters.policy, name)) }))
      .filter(
        (line) =>
          clusters.includes(line.cluster) && isHere(line.namespace) && (!filters.policy || line.policies.length > 0),
      );
    const isDenied = ({ verdict, policies }) => verdict === 'denied' && policies.some(isOpen);
    const isFlagged = ({ verdict, policies }) => verdict === 'allowed' && policies.some(isOpen);
    const wouldDeny = ({ cluster, policies }) =>
      cluster !== 'c' && policies.some(({ violations, exception }) => violations && !holds(exception, cluster));

    const expected = {
      decisions: requests.length,
      denied: howMany(requests, isDenied),
      flagged: howMany(requests, isFlagged),
      excepted: howMany(requests, ({ policies }) => policies.some(isExcepted)),
      wouldDeny: howMany(requests, wouldDeny),
    };
    assert.deepEqual(figures.requests, { ...figures.requests, ...expected });
    assert.deepEqual(figures.found, countsOf(findings));
    assert.equal(
      total(figures.ages),
      howMany(findings, ({ isCovered }) => !isCovered),
    );

    for (const { start, denied, flagged } of figures.periods) {
      const after = ({ time }) => Date.parse(time) - Date.parse(start);
      const within = requests.filter((line) => after(line) >= 0 && after(line) < figures.data.log.periodMs);
      assert.deepEqual([denied, flagged], [howMany(within, isDenied), howMany(within, isFlagged)]);
    }
    assert.equal(
      total(figures.periods.map(({ denied, flagged }) => denied + flagged)),
      expected.denied + expected.flagged,
    );

    const hasScans = records.some(({ cluster }) => cluster !== 'departed');
    assert.deepEqual(
      figures.clusters.map(({ cluster }) => cluster.name),
      clusters,
    );
    for (const { cluster, foundBy, requestsBy, readiness } of figures.clusters) {
      const { name } = cluster;
      const [own, asked] = [findings, requests].map((list) => list.filter((each) => each.cluster === name));
      for (const policy of POLICIES) {
        const results = asked.map(({ policies }) => policies.filter((each) => each.name === policy));
        const { evaluated = 0, denied = 0, warned = 0, audited = 0, excepted = 0 } = requestsBy.get(policy) ?? {};
        assert.deepEqual(
          [evaluated, denied + warned + audited, excepted],
          [() => true, isOpen, isExcepted].map((test) => howMany(results, (list) => list.some(test))),
        );
        assert.deepEqual(foundBy.get(policy) ?? countsOf([]), countsOf(own.filter((each) => each.policy === policy)));
      }
      const record = kept.find((each) => each.cluster === name);
      const isRecent = record && now.getTime() - Date.parse(record.time) <= 7 * DAY_MS;
      const calls = lines.some((line) => line.cluster === name);
      const webhooks = record?.webhooks.state;
      const isEvaluated =
        !filters.policy || asked.length > 0 || own.length > 0 || record?.policies.includes(filters.policy);
      const isSure = isEvaluated && (hasScans ? calls && isRecent && record.status === 'complete' : asked.length > 0);
      let wanted = isSure ? 'ready' : 'unknown';
      if (countsOf(own).deny > 0 || asked.some(wouldDeny) || webhooks === 'missing' || webhooks === 'stale')
        wanted = 'not ready';
      if (name === 'c' && webhooks !== 'missing' && (calls || (isRecent && record.status !== 'unknown')))
        wanted = 'enforcing';
      // A team's page offers no policy that never concerned the team.
      if (!filters.policy || figures.data.policies.some((each) => each.name === filters.policy))
        assert.equal(readiness, wanted, name);
      seen.add(readiness);
    }

    for (const name of EXCEPTIONS) {
      const {
        findings: covered = 0,
        reopened = 0,
        requests: uses = 0,
      } = figures.exceptions.find((each) => each.name === name) ?? {};
      const named = findings.filter(({ exception }) => exception === name);
      assert.deepEqual(
        [covered, reopened, uses],
        [
          howMany(named, ({ isCovered }) => isCovered),
          howMany(named, ({ isCovered }) => !isCovered),
          howMany(requests, ({ policies }) => policies.some((each) => isExcepted(each) && each.exception === name)),
        ],
      );
    }

    assert.equal(figures.trend === undefined, Boolean(only || filters.namespace || filters.policy));
    const days = figures.trend?.days ?? [];
    for (const [index, { day, unknown: _, ...counts }] of days.entries()) {
      const parts = kept.map(({ cluster, history }) => {
        const good = history.findIndex(({ status }) => status === 'complete');
        if (index === days.length - 1 || good < 0) return countsOf(findings.filter((each) => each.cluster === cluster));
        return history.slice(good).findLast((entry) => entry.day <= day) ?? history[good];
      });
      for (const key of Object.keys(counts)) assert.equal(counts[key], total(parts.map((each) => each[key])), day);
    }
    const open = ({ deny, warn, audit }) => deny + warn + audit;
    if (days.length > 0) assert.equal(figures.trend.change, open(figures.found) - open(days[0]));

    assert.equal(findingsCsv(figures).split('"Deployment"').length - 1, findings.length);
    const exported = (result) =>
      total(
        [...requestsCsv(figures).matchAll(new RegExp(`"${result}",.*"(\\d+)"`, 'g'))].map(([, count]) => Number(count)),
      );
    assert.deepEqual([exported('denied'), exported('flagged')], [expected.denied, expected.flagged]);
    const report = toReport(figures, part.tally, 10);
    assert.deepEqual(
      [report.totals.denied, report.findings],
      [expected.denied, hasScans ? countsOf(findings) : undefined],
    );
    for (const other of NAMESPACES.filter((name) => !isOwn(name)))
      assert.ok(!(page + JSON.stringify(report)).includes(other), other);
  };
  fc.assert(fc.property(choices, check), fuzzSettings(600));
  assert.deepEqual([...seen].sort(), ['enforcing', 'not ready', 'ready', 'unknown']);
});

test('with too many namespaces to keep apart, the totals stay exact', () => {
  const groups = new RequestGroups();
  const kind = { denied: true, validating: true, drift: false, judgedBy: [], marks: [] };
  for (let index = 0; index < 61_000; index++) groups.add('a', `ns-${index}`, kind, index % 2 ? 0 : 60_000, 60_000);
  assert.deepEqual(
    [
      groups.isByNamespace,
      ...groups.list().map(({ namespace, count, periods }) => [namespace, count, String(periods)]),
    ],
    [false, [undefined, 61_000, '0,30500,1,30500']],
  );
});

function dataOf(findings) {
  const reading = new Reading({ records: [recordOf('a', { findings })], now: new Date() });
  return reading.dataOf(reading.parts[0]);
}

test('no two findings are proposed an exception of the same name', () => {
  const long = 'a-very-long-name-that-many-workloads-share-up-to-their-very-last-letter';
  const service = { workload: { apiVersion: 'v1', kind: 'Service', namespace: 'shop', name: 'web' } };
  const { findings } = dataOf([
    ...[`${long}-1`, `${long}-2`, 'web'].map((name) => finding('pod-security', name)),
    finding('pinned-images', `${long}-1`),
    finding('pod-security', 'web', service),
  ]);
  const names = findings.map((each) => proposedName(each).name);
  assert.equal(new Set(names).size, 5);
  assert.ok(names.every((name) => name.length <= 63));
  assert.equal(names[2], 'a-shop-web-pod-security');
});

test('a list in a message is exported as it is, and no line of one can be a formula', () => {
  const exported = (message) =>
    findingsCsv(figuresOf(dataOf([finding('pod-security', 'web', { violations: [{ message }] })])));
  assert.ok(exported('it lacks:\n- a limit\n- a probe').includes('"it lacks:\n- a limit\n- a probe"'));
  assert.ok(exported('a\n=1+1\n- cmd|x!A0').includes('"a =1+1 - cmd|x!A0"'));
  assert.ok(exported('\n=1+1').includes(`"' =1+1"`));
});
