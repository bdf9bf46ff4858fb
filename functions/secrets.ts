import { readFile } from 'node:fs/promises';
import type { SecretReader, SecretReference } from '../lib/http/secret.ts';
import { isRecord } from '../lib/json/json.ts';
import { SummarizedError } from '../lib/support/errors.ts';
import { type AwsAccess, callAws, ownAccess, regionOf } from './aws.ts';

/** Lists the regions of a stage that has several, with commas between them. */
export const REGIONS_VARIABLE = 'PRATIQUE_REGIONS';

/** An ARN pins its region. A secret in one of the stage's regions is read from the replica in `own`, which outlives it. */
export function replicaOf(id: string, own: string, regions: readonly string[]): string {
  return id.replace(/^(arn:[^:]+:(?:secretsmanager|ssm):)([^:]+)/, (whole, start, region) =>
    regions.includes(region) ? start + own : whole,
  );
}

/** Reads the first that is there of the variable, the file and the AWS secret. */
export function secretReader({ env, file, secretsManager, ssm }: SecretReference): SecretReader {
  return async (signal) => {
    const secret =
      (env && process.env[env]) ||
      (file && (await readIfThere(file))) ||
      (secretsManager && (await fromSecretsManager(nearest(secretsManager), signal))) ||
      (ssm && (await fromParameterStore(nearest(ssm), signal)));
    if (typeof secret === 'string' && secret.trim() !== '') return secret;
    const places = [env && `$${env}`, file, secretsManager, ssm].filter(Boolean);
    throw new SummarizedError('not found', `no secret found in ${places.join(' or ')}`);
  };
}

function nearest(id: string): string {
  return replicaOf(id, process.env.AWS_REGION ?? '', process.env[REGIONS_VARIABLE]?.split(',') ?? []);
}

function readIfThere(file: string): Promise<string> {
  return readFile(file, 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return '';
    throw error;
  });
}

function reading(service: string, id: string): AwsAccess & { service: string; action: string } {
  const action = `read ${id}`;
  return { service, action, ...ownAccess(regionOf(id), action) };
}

async function fromSecretsManager(id: string, signal: AbortSignal): Promise<unknown> {
  return (await callAws(reading('secretsmanager', id), 'secretsmanager.GetSecretValue', { SecretId: id }, signal))
    .SecretString;
}

async function fromParameterStore(id: string, signal: AbortSignal): Promise<unknown> {
  const { Parameter } = await callAws(
    reading('ssm', id),
    'AmazonSSM.GetParameter',
    { Name: id, WithDecryption: true },
    signal,
  );
  return isRecord(Parameter) ? Parameter.Value : undefined;
}
