import { readFile } from 'node:fs/promises';
import type { SecretReader, SecretReference } from '../lib/http/secret.ts';
import { isRecord } from '../lib/json/json.ts';
import { SummarizedError } from '../lib/support/errors.ts';
import { type AwsAccess, callAws, ownAccess, regionOf } from './aws.ts';

/** Reads the first that is there of the variable, the file and the AWS secret. */
export function secretReader({ env, file, secretsManager, ssm }: SecretReference): SecretReader {
  return async (signal) => {
    const secret =
      (env && process.env[env]) ||
      (file && (await readIfThere(file))) ||
      (secretsManager && (await fromSecretsManager(secretsManager, signal))) ||
      (ssm && (await fromParameterStore(ssm, signal)));
    if (typeof secret === 'string' && secret.trim() !== '') return secret;
    const places = [env && `$${env}`, file, secretsManager, ssm].filter(Boolean);
    throw new SummarizedError('not found', `no secret found in ${places.join(' or ')}`);
  };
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
