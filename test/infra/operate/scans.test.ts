import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { CloudFormationClient, CreateStackCommand } from '@aws-sdk/client-cloudformation';
import { PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { readScans } from '../../../infra/operate/report/scans.ts';
import { datedRecordKey, latestRecordKey } from '../../../lib/background/scan-record.ts';
import { startMoto } from '../../support/moto.ts';
import { pratique, pratiqueOk } from '../../support/pratique.ts';
import { finding, recordOf } from '../../support/scan-records.ts';
import { scratch } from '../../support/scratch.ts';
import { needs } from '../../support/tools.ts';

const old = recordOf('prod', { findings: [finding('pod-security', 'since-fixed')] }, { daysAgo: 5 });
const latest = recordOf('prod', { findings: [finding('pod-security', 'still-there')] }, { previous: old });
const files = {
  [datedRecordKey(old)]: JSON.stringify(old),
  [datedRecordKey(latest)]: JSON.stringify(latest),
  [latestRecordKey('prod')]: JSON.stringify(latest),
};
const timesIn = async (places, query = {}) =>
  (await readScans(places, query)).map(({ time, history }) => [time, history.length]);

test('the last scan counts, or the last before --until', async () => {
  const folder = scratch({ ...files, 'notes.txt': 'no record' });
  const yesterday = Date.now() - 86_400_000;
  assert.deepEqual(await timesIn([folder]), [[latest.time, 2]]);
  assert.deepEqual(await timesIn([folder], { until: yesterday }), [[old.time, 1]]);
});

test('records that know nothing of each other make one trend, in any encoding that an editor saves', async () => {
  const fresh = recordOf('prod', {});
  const folder = scratch({
    'a.json': Buffer.from(`\ufeff${JSON.stringify(fresh)}\r\n`, 'utf16le'),
    'b.json': `\ufeff${JSON.stringify(old)}`,
  });
  assert.deepEqual(await timesIn([folder]), [[fresh.time, 2]]);
});

test('a file that is not a whole record is refused by name', async () => {
  for (const [content, cause] of [
    [JSON.stringify(latest).slice(0, 200), /is not JSON/],
    ['null', /is not a scan record/],
    [JSON.stringify({ ...latest, apiVersion: 'pratique/v2' }), /format pratique\/v2/],
    [JSON.stringify({ ...latest, status: undefined }), /lacks the key "status"/],
    [JSON.stringify({ ...latest, time: 'today' }), /time cannot be "today"/],
  ]) {
    const file = join(scratch({ 'one.json': content }), 'one.json');
    await assert.rejects(
      readScans([file], {}),
      ({ diagnostics: [{ at, message }] }) => at.file === file && cause.test(message),
    );
  }
});

test("report reads the stack's bucket", needs('moto_server'), async (context) => {
  const moto = await startMoto();
  context.after(moto.stop);
  const bucket = (BucketName) => ({ Type: 'AWS::S3::Bucket', Properties: { BucketName } });
  const TemplateBody = JSON.stringify({
    Resources: { ServerlessDeploymentBucket: bucket('code'), ScanBucket: bucket('kept') },
  });
  await new CloudFormationClient(moto.client).send(
    new CreateStackCommand({ StackName: 'pratique-prod', TemplateBody }),
  );
  const s3 = new S3Client({ ...moto.client, forcePathStyle: true });
  for (const [Key, Body] of Object.entries(files)) await s3.send(new PutObjectCommand({ Bucket: 'kept', Key, Body }));
  const page = await pratiqueOk(['report', '--stored-scans', '-o', 'html'], { env: moto.env });
  assert.ok(page.includes('still-there') && !page.includes('since-fixed'));
  const { code, stderr } = await pratique(['report', '--scans', 's3://absent', '-o', 'html'], { env: moto.env });
  assert.equal(code, 2);
  assert.match(stderr, /cannot read s3:\/\/absent: NoSuchBucket/);
});
