// A stack's zips. Those of the functions are its only record of the builds that it keeps, so the next deploy reads them.

import { strToU8, unzipSync, type Zippable, zipSync } from 'fflate';
import type { AwsKeys } from '../../../functions/aws.ts';
import { Bucket } from '../../../functions/bucket.ts';
import { messageOf } from '../../../lib/support/errors.ts';
import { awsKeys } from '../../input/aws-keys.ts';
import { UserError } from '../../input/diagnostics.ts';
import type { FunctionName } from '../../project/project.ts';
import type { Deployment } from '../builds/deployment.ts';
import { filesOf, packDeployment, unpackDeployment } from '../builds/files.ts';
import { codeKeyOf } from './deployed-stack.ts';
import type { AwsProvider } from './serverless.ts';
import type { Template } from './template.ts';

/** A fixed time and mode, so that an unchanged project gives the same zip and its deploy is skipped. */
const ZIP_ENTRY = { mtime: new Date(2020, 0, 1), os: 3, attrs: 0o100644 * 2 ** 16, level: 9 } as const;

/** In the zip of the one function that no write waits for. */
const RECORD = { holder: 'authorize', file: 'deployment.json.gz' } as const;

const TIMEOUT_MS = 120_000;

export function zipOf(texts: Record<string, string>, more: Zippable = {}): Uint8Array {
  const files = Object.entries(texts).map(([path, text]) => [path, strToU8(text)]);
  return zipSync({ ...Object.fromEntries(files), ...more }, ZIP_ENTRY);
}

export function functionZip(deployment: Deployment, name: FunctionName): Uint8Array {
  return zipOf(filesOf(deployment, name), name === RECORD.holder ? { [RECORD.file]: packDeployment(deployment) } : {});
}

export async function deploymentBucket(provider: AwsProvider): Promise<Bucket> {
  const settings = (await provider.getAwsSdkV3Config?.()) as { credentials?: () => Promise<AwsKeys> } | undefined;
  const keys = await (settings?.credentials ?? awsKeys)();
  return new Bucket(
    await provider.getServerlessDeploymentBucketName(),
    { keys, region: provider.getRegion() },
    TIMEOUT_MS,
  );
}

/** Undefined when there is no such file. */
export function readArtifact(bucket: Bucket, key: string): Promise<Buffer | undefined> {
  return bucket.get(key).catch((error) => Promise.reject(new UserError(messageOf(error))));
}

/**
 * Undefined for a stack that has no functions yet, and for that of a release which kept no builds. Also when the zip is
 * gone from the bucket, since that must not make every deploy impossible.
 */
export async function deploymentOf(
  provider: AwsProvider,
  template: Partial<Template> | undefined,
): Promise<Deployment | undefined> {
  const key = codeKeyOf(provider, template, RECORD.holder);
  if (!key || !template?.Metadata?.Pratique?.build) return undefined;
  const zip = await readArtifact(await deploymentBucket(provider), key);
  if (!zip) return undefined;
  const files = unzipSync(zip, { filter: ({ name }) => name === RECORD.file });
  return unpackDeployment(files[RECORD.file] ?? new Uint8Array(), key);
}
