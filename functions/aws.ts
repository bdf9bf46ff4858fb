// Signed calls to AWS. One weighs a few kilobytes, where an SDK client weighs a megabyte.

import { AwsV4Signer } from 'aws4fetch';
import { exchangeBytes, type RawAnswer } from '../lib/http/exchange.ts';
import { isBusy, withRetries } from '../lib/http/retry.ts';
import { SummarizedError } from '../lib/support/errors.ts';

export interface AwsKeys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

export interface AwsAccess {
  keys: AwsKeys;
  region: string;
}

/** Gives the keys to sign with, and the region: the one that is wanted, or else their own. */
export type AccessFinder = (wanted: string | undefined, action: string) => AwsAccess | Promise<AwsAccess>;

interface SignedRequest extends AwsAccess {
  service: string;
  url: string;
  method: string;
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

export interface AwsRequest extends Omit<SignedRequest, 'url' | 'method'> {
  /** Where its host name does not start with the service's own name. */
  hostPrefix?: string;
  /** Completes "cannot ...". */
  action: string;
}

/** The function's own keys, and its region unless another is `wanted`. */
export function ownAccess(wanted: string | undefined, action: string): AwsAccess {
  const { env } = process;
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  const region = wanted ?? env.AWS_REGION ?? env.AWS_DEFAULT_REGION;
  if (accessKeyId && secretAccessKey && region) {
    return { keys: { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN }, region };
  }
  const help = 'set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION';
  throw new SummarizedError('no AWS keys', `cannot ${action}: ${help}`);
}

export function serviceUrl(service: string, region: string): string {
  return `https://${service}.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
}

export function regionOf(nameOrArn: string): string | undefined {
  return nameOrArn.startsWith('arn:') ? nameOrArn.split(':')[3] : undefined;
}

/** A call of a service that speaks JSON. `target` is such as `AmazonSSM.GetParameter`. */
export async function callAws(
  request: Omit<AwsRequest, 'headers' | 'body'>,
  target: string,
  input: object,
  signal: AbortSignal,
): Promise<Record<string, unknown>> {
  const version = request.service === 'sqs' ? '1.0' : '1.1';
  const headers = { 'content-type': `application/x-amz-json-${version}`, 'x-amz-target': target };
  return JSON.parse((await sendToAws({ ...request, headers, body: JSON.stringify(input) }, signal)) || '{}');
}

/** The text of a success. */
export async function sendToAws({ hostPrefix, action, ...request }: AwsRequest, signal: AbortSignal): Promise<string> {
  const url = process.env.AWS_ENDPOINT_URL || serviceUrl(hostPrefix ?? request.service, request.region);
  return String(await sendSigned({ ...request, url, method: 'POST' }, action, 1024 * 1024, signal));
}

/** The content of a success. Any other answer throws a SummarizedError, whose summary is AWS's name for the fault. */
export async function sendSigned(
  { keys, ...request }: SignedRequest,
  action: string,
  maxBytes: number,
  signal: AbortSignal,
): Promise<Buffer> {
  const { url, method, headers } = await new AwsV4Signer({ ...request, ...keys }).sign();
  // These calls are minutes apart, so no connection is kept.
  const options = { method, headers: Object.fromEntries(headers), body: request.body, agent: false, maxBytes, signal };
  // AWS throttles with status 400.
  const mayPass = (answer: RawAnswer): boolean =>
    isBusy(answer) || (answer.status === 400 && faultOf(answer).startsWith('Throttling'));
  const answer = await withRetries(() => exchangeBytes(url, options), signal, { mayPass });
  if (answer.status === 200) return answer.content;
  throw new SummarizedError(faultOf(answer), `cannot ${action}: ${faultOf(answer)}`);
}

/** The name of the error, such as `AccessDeniedException`, from JSON or XML. Its message may quote the request. */
function faultOf({ status, content }: RawAnswer): string {
  return /(?:"__type": ?"(?:[^"#]*#)?|<Code>)(\w+)/.exec(content.toString())?.[1] ?? `HTTP ${status}`;
}
