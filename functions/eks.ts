// A token for an EKS cluster from the function's own role, as `aws eks get-token` makes it. Nothing is stored.

import { AwsV4Signer } from 'aws4fetch';
import type { SecretReader } from '../lib/http/secret.ts';
import { SummarizedError } from '../lib/support/errors.ts';
import { type AwsKeys, ownAccess, sendToAws, serviceUrl } from './aws.ts';

export interface EksSettings {
  /** The cluster's name in EKS. */
  cluster: string;
  /** The function's own unless given. */
  region?: string;
  /** A role to assume first, such as one in the cluster's account. */
  roleArn?: string;
}

const STS_VERSION = '2011-06-15';
const SIGNING_PARAMETERS = [
  'Algorithm',
  'Credential',
  'Date',
  'Expires',
  'SignedHeaders',
  'Security-Token',
  'Signature',
];

/** EKS takes a token for 15 minutes, and the client asks for a new one every five. */
export function eksTokenReader({ cluster, region: given, roleArn }: EksSettings): SecretReader {
  return async (signal) => {
    const { keys, region } = ownAccess(given, `sign in to EKS cluster ${cluster}`);
    return eksToken(cluster, region, roleArn ? await assumeRole(roleArn, region, keys, signal) : keys);
  };
}

/** The token is a signed question to STS, "who am I?", which EKS asks in our place. */
async function eksToken(cluster: string, region: string, keys: AwsKeys): Promise<string> {
  const { url } = await new AwsV4Signer({
    url: `${serviceUrl('sts', region)}/?Action=GetCallerIdentity&Version=${STS_VERSION}&X-Amz-Expires=60`,
    headers: { 'x-k8s-aws-id': cluster },
    ...keys,
    service: 'sts',
    region,
    signQuery: true,
  }).sign();
  // In the order of AWS's own tools.
  const query = new URLSearchParams();
  for (const name of ['Action', 'Version', ...SIGNING_PARAMETERS.map((each) => `X-Amz-${each}`)]) {
    const value = url.searchParams.get(name);
    if (value !== null) query.set(name, value);
  }
  return `k8s-aws-v1.${Buffer.from(`${url.origin}/?${query}`).toString('base64url')}`;
}

async function assumeRole(roleArn: string, region: string, keys: AwsKeys, signal: AbortSignal): Promise<AwsKeys> {
  const input = { Action: 'AssumeRole', Version: STS_VERSION, RoleArn: roleArn, RoleSessionName: 'pratique' };
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const body = String(new URLSearchParams(input));
  const action = `assume ${roleArn}`;
  const text = await sendToAws({ service: 'sts', region, keys, headers, body, action }, signal);
  const field = (name: string): string => {
    const value = new RegExp(`<${name}>([^<]+)<`).exec(text)?.[1];
    if (!value) throw new SummarizedError('no keys from STS', `cannot ${action}: the answer has no ${name}`);
    return value;
  };
  return {
    accessKeyId: field('AccessKeyId'),
    secretAccessKey: field('SecretAccessKey'),
    sessionToken: field('SessionToken'),
  };
}
