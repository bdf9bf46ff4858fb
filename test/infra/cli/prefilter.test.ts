import assert from 'node:assert/strict';
import { test } from 'node:test';
import { PROBE_NAME } from '../../../lib/admission/probe.ts';
import { logOf, reviewLine } from '../../support/decision-log.ts';
import { pratique, pratiqueOk, projectFolder } from '../../support/pratique.ts';
import { pod } from '../../support/reviews.ts';
import { recordFolder, recordOf } from '../../support/scan-records.ts';
import { scratch } from '../../support/scratch.ts';

const clusters = [{ name: 'test', enforcement: 'deny', prefilter: true }];
const owned = (skipWhen = undefined) => `import { defineValidation } from 'pratique';
export default defineValidation({
  name: 'owned',
  match: { apiGroups: [''], resources: ['pods'] },
  skipWhen: ${JSON.stringify(skipWhen)},
  validate: ({ object }) => (object.metadata.labels?.owner ? [] : [{ message: 'name an owner' }]),
});`;

test('build and plan name what makes every write of a kind call, with its place', async () => {
  const policies = [
    { name: 'pod-security' },
    { name: 'registry-mirror', params: { mirrors: { 'docker.io': 'a.io' } } },
  ];
  const folder = projectFolder({ clusters, policies }, { 'owned.ts': owned() });
  const expected = [
    'owned makes every CREATE or UPDATE of pods call: it does not say when it can be skipped (policies/owned.ts:3:3)',
  ];
  const built = await pratiqueOk(['build', '--project', folder]);
  assert.deepEqual(built.match(/(?<=^prefilter: ).*/gm), expected);
  const planned = await pratiqueOk(['plan', '--project', folder, '--against', folder, '-o', 'json']);
  assert.deepEqual(JSON.parse(planned).clusters[0].alwaysCalls, expected);
});

test('test fails a case in which a policy speaks although its skipWhen holds', async () => {
  const cases = [{ object: pod('web', { metadata: { labels: { owner: '' } } }), expect: { allowed: false } }];
  const run = (skipWhen) =>
    pratique(['test', '--project', projectFolder({}, { 'owned.ts': owned(skipWhen), 'owned.test.yaml': { cases } })]);
  assert.equal((await run("object.metadata.labels.owner != ''")).code, 0);
  const wrong = await run('has(object.metadata.labels.owner)');
  assert.equal(wrong.code, 1);
  assert.match(wrong.stdout, /owned has something to say, and its skipWhen would have kept the cluster from asking/);
  assert.match((await run('objet.metadata')).stderr, /policies\/owned\.ts:5:.*objet/);
});

test('report tells a quiet cluster that complies from one whose calls may not arrive', async () => {
  const names = ['probed', 'silent'];
  const folder = projectFolder({
    clusters: names.map((name) => ({ name, enforcement: 'warn', prefilter: true })),
    policies: [{ name: 'pod-security' }],
  });
  const scans = recordFolder(names.map((name) => recordOf(name, {}, { enforcement: 'warn' })));
  const log = scratch({
    log: logOf([reviewLine('probed', 'default', 'warn', {}, { name: PROBE_NAME, dryRun: true })]),
  });
  const { stdout } = await pratique(['report', '--project', folder, '--scans', scans, '-o', 'json', `${log}/log`]);
  const [probed, silent] = JSON.parse(stdout).clusters;
  assert.deepEqual([probed.readiness, silent.readiness], ['ready', 'no evidence']);
  assert.match(silent.why[0], /may have spared every write, or its calls may not arrive/);
});
