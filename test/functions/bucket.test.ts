import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { ownAccess } from '../../functions/aws.ts';
import { Bucket } from '../../functions/bucket.ts';
import { startMoto } from '../support/moto.ts';
import { needs } from '../support/tools.ts';

test('a bucket gives back any bytes under any key, and lists its keys', needs('moto_server'), async (context) => {
  const moto = await startMoto();
  context.after(moto.stop);
  delete process.env.AWS_SESSION_TOKEN;
  Object.assign(process.env, moto.env);
  await new S3Client({ ...moto.client, forcePathStyle: true }).send(new CreateBucketCommand({ Bucket: 'kept' }));
  const open = (name) => new Bucket(name, ownAccess(undefined, 'test'), 10_000);
  const bucket = open('kept');
  const bytes = Buffer.from([0, 255, 128, 10]);
  const keys = ['builds/a b&<é>.zip', 'builds/plain.zip'];
  for (const key of [...keys, 'other/one']) await bucket.put(key, bytes, 'application/zip');

  assert.deepEqual(await bucket.list('builds/'), keys);
  for (const key of keys) assert.deepEqual(await bucket.get(key), bytes);
  assert.equal(await bucket.get('builds/absent'), undefined);
  await assert.rejects(open('absent').get('a'), { summary: 'NoSuchBucket', message: 'cannot read a: NoSuchBucket' });
});
