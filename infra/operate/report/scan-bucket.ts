// The scan records in S3, read with the user's own credentials.

import { Bucket } from '../../../functions/bucket.ts';
import { messageOf, SummarizedError } from '../../../lib/support/errors.ts';
import { awsKeys, silenceSdkWarning } from '../../input/aws-keys.ts';
import { UserError } from '../../input/diagnostics.ts';

/** Somewhere that holds scan records. */
export interface RecordStore {
  names: readonly string[];
  read(name: string): string | Promise<string>;
}

const TIMEOUT_MS = 60_000;

export async function bucketOfStack(stack: string, region: string | undefined): Promise<string> {
  silenceSdkWarning();
  const { CloudFormationClient, paginateListStackResources } = await import('@aws-sdk/client-cloudformation');
  const client = new CloudFormationClient({ region });
  const findIn = async (StackName: string): Promise<string | undefined> => {
    for await (const { StackResourceSummaries = [] } of paginateListStackResources({ client }, { StackName })) {
      const bucket = StackResourceSummaries.find(
        ({ ResourceType, LogicalResourceId = '' }) =>
          ResourceType === 'AWS::S3::Bucket' && /scan/i.test(LogicalResourceId),
      );
      if (bucket) return `s3://${bucket.PhysicalResourceId}/scans`;
    }
    return undefined;
  };
  const found = await findIn(stack)
    // A region that was added later has its name in that of its stack.
    .catch((error) => findIn(`${stack}-${region}`).catch(() => Promise.reject(error)))
    .catch((error): never => {
      const help = 'check --stack and --region; it needs cloudformation:ListStackResources';
      throw new UserError(`cannot read the stack ${stack}: ${messageOf(error)}`, help);
    });
  if (found) return found;
  throw new UserError(
    `the stack ${stack} stores no scans`,
    'schedule them, or run "pratique scan --write-records DIR"',
  );
}

/** `address` is `s3://BUCKET`, or that and a folder in it. */
export async function openBucket(address: string, givenRegion: string | undefined): Promise<RecordStore> {
  const [bucket = '', ...folders] = address.slice('s3://'.length).split('/').filter(Boolean);
  const fail = (error: unknown): never => {
    const help = 'it needs the region of the bucket, and AWS credentials that allow s3:ListBucket and s3:GetObject';
    const cause = error instanceof SummarizedError ? error.summary : messageOf(error);
    throw new UserError(`cannot read ${address}: ${cause}`, help);
  };
  const config = await import('@smithy/core/config');
  const findRegion = config.loadConfig(config.NODE_REGION_CONFIG_OPTIONS, config.NODE_REGION_CONFIG_FILE_OPTIONS);
  const region = givenRegion ?? (await findRegion().catch(fail));
  const client = new Bucket(bucket, { keys: await awsKeys().catch(fail), region }, TIMEOUT_MS);
  const keys = await client.list(`${folders.join('/') || 'scans'}/`).catch(fail);
  const root = `s3://${bucket}/`;
  return {
    names: keys.filter((key) => key.endsWith('.json')).map((key) => root + key),
    read: async (name) => String((await client.get(name.slice(root.length)).catch(fail)) ?? fail('NoSuchKey')),
  };
}
