// The one S3 client, for the functions and the CLI alike.

import { SummarizedError } from '../lib/support/errors.ts';
import { type AwsAccess, sendSigned, serviceUrl } from './aws.ts';

const MAX_OBJECT_BYTES = 256 * 1024 * 1024;

/** A call that S3 refuses throws a SummarizedError, whose summary is S3's code, such as `NoSuchBucket`. */
export class Bucket {
  readonly #url: string;
  readonly #access: AwsAccess;
  readonly #timeoutMs: number;

  constructor(name: string, access: AwsAccess, timeoutMs: number) {
    const endpoint = process.env.AWS_ENDPOINT_URL?.replace(/\/$/, '');
    // S3's certificate covers no name with a dot, and other characters could choose another host.
    const fitsHost = !endpoint && /^[-a-z0-9]+$/.test(name);
    this.#url = fitsHost
      ? serviceUrl(`${name}.s3`, access.region)
      : `${endpoint || serviceUrl('s3', access.region)}/${encodeURIComponent(name)}`;
    this.#access = access;
    this.#timeoutMs = timeoutMs;
  }

  /** Undefined when there is no such object. */
  async get(key: string): Promise<Buffer | undefined> {
    try {
      return await this.#call('GET', pathOf(key), `read ${key}`);
    } catch (error) {
      if (error instanceof SummarizedError && error.summary === 'NoSuchKey') return undefined;
      throw error;
    }
  }

  async put(key: string, body: string | Uint8Array, contentType: string): Promise<void> {
    await this.#call('PUT', pathOf(key), `store ${key}`, body, { 'content-type': contentType });
  }

  /** The keys that come after `prefix` and start with it, in order. */
  async list(prefix: string): Promise<string[]> {
    const keys: string[] = [];
    for (let isCut = true; isCut; ) {
      // Keys come URL-encoded, and so need no XML parser.
      const query = { 'list-type': '2', 'encoding-type': 'url', prefix, 'start-after': keys.at(-1) ?? prefix };
      const page = String(await this.#call('GET', `?${new URLSearchParams(query)}`, `list ${prefix}`));
      for (const [, key = ''] of page.matchAll(/<Key>([^<]*)</g))
        keys.push(decodeURIComponent(key.replaceAll('+', ' ')));
      isCut = page.includes('<IsTruncated>true<');
    }
    return keys;
  }

  #call(method: string, path: string, action: string, body?: string | Uint8Array, headers = {}): Promise<Buffer> {
    const request = { ...this.#access, service: 's3', url: this.#url + path, method, headers, body };
    return sendSigned(request, action, MAX_OBJECT_BYTES, AbortSignal.timeout(this.#timeoutMs));
  }
}

function pathOf(key: string): string {
  return `/${key.split('/').map(encodeURIComponent).join('/')}`;
}
