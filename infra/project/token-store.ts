// The fleet file's `tokens`: a place in AWS where a team and its CI share the clusters' tokens, one secret a cluster.

import { callAws } from '../../functions/aws.ts';
import type { JsonSchema } from '../../lib/policy/policy.ts';
import { messageOf, SummarizedError } from '../../lib/support/errors.ts';
import { awsKeys } from '../input/aws-keys.ts';
import { UserError } from '../input/diagnostics.ts';
import { awsRegion, mapping, matching, when } from '../input/schema-parts.ts';

export interface TokenStore {
  ssm?: string;
  secretsManager?: string;
  region: string;
}

const TIMEOUT_MS = 30_000;
const ABSENT = ['ParameterNotFound', 'ResourceNotFoundException'];

export const tokenStoreSchema: JsonSchema = {
  ...mapping(
    {
      ssm: matching('^(/[-\\w.]+)+$', 'give a path, such as /pratique/tokens'),
      secretsManager: matching('^[-\\w/+=.@]*\\w$', 'give a name, such as pratique/tokens'),
      region: awsRegion,
    },
    ['region'],
  ),
  ...when(
    { required: ['secretsManager'] },
    { maxProperties: 2, description: 'give ssm or secretsManager, not both' },
    { required: ['ssm'] },
  ),
};

export function secretNameOf({ ssm, secretsManager }: TokenStore, cluster: string): string {
  return `${ssm ?? secretsManager}/${cluster}`;
}

/** Empty for a cluster that has no secret yet. */
export async function readSharedTokens(store: TokenStore, cluster: string): Promise<string> {
  const Name = secretNameOf(store, cluster);
  const answer = store.ssm
    ? await call(store, Name, 'GetParameter', { Name, WithDecryption: true })
    : await call(store, Name, 'GetSecretValue', { SecretId: Name });
  return answer?.Parameter?.Value ?? answer?.SecretString ?? '';
}

export async function writeSharedTokens(store: TokenStore, cluster: string, text: string): Promise<void> {
  const Name = secretNameOf(store, cluster);
  const secret = { SecretString: text, ClientRequestToken: crypto.randomUUID() };
  if (store.ssm) await call(store, Name, 'PutParameter', { Name, Value: text, Type: 'SecureString', Overwrite: true });
  else if (!(await call(store, Name, 'PutSecretValue', { SecretId: Name, ...secret }))) {
    await call(store, Name, 'CreateSecret', { Name, ...secret });
  }
}

/** Undefined when the secret does not exist. */
async function call(
  { ssm, region }: TokenStore,
  name: string,
  operation: string,
  input: object,
): Promise<{ Parameter?: { Value?: string }; SecretString?: string } | undefined> {
  const [service, prefix] = ssm ? ['ssm', 'AmazonSSM'] : ['secretsmanager', 'secretsmanager'];
  try {
    const request = { service, region, keys: await awsKeys(), action: `use ${name}` };
    return await callAws(request, `${prefix}.${operation}`, input, AbortSignal.timeout(TIMEOUT_MS));
  } catch (error) {
    if (error instanceof SummarizedError && ABSENT.includes(error.summary)) return undefined;
    throw new UserError(
      `the token store: ${messageOf(error)}`,
      `it needs AWS credentials that allow ${service}:${operation}`,
    );
  }
}
