import type { Agent } from 'node:http';
import { type RequestOptions, Agent as SecureAgent } from 'node:https';
import { equalJson, stringifyJson } from '../json/json.ts';
import { Cache, type Loaded } from '../support/cache.ts';
import { messageOf, SummarizedError } from '../support/errors.ts';
import { type Answer, exchange } from './exchange.ts';
import { withRetries } from './retry.ts';
import type { SecretReader } from './secret.ts';

/** A bearer token, a client certificate with its key in PEM, or both. */
export interface ClientCredential {
  token?: string;
  cert?: string;
  key?: string;
}

export type CredentialReader = (signal: AbortSignal) => Promise<ClientCredential>;

export interface ClientSettings {
  url: string;
  /** In PEM. Node's own authorities unless given. */
  ca?: string;
  /** The name that the server's certificate has, where the URL has another. */
  serverName?: string;
  /** Called on first use, every five minutes, and after a 401. */
  credential?: CredentialReader;
  headers?: Record<string, string | string[]>;
  /** For one call, with its retries and the reading of its credential. 10 s unless given. */
  timeoutMs?: number;
  /** Outside a review: waits as long and as often as a `Retry-After` asks, within `timeoutMs`. */
  isPatient?: boolean;
  /** For one answer. 32 MiB unless given. */
  maxBytes?: number;
  agent?: Agent;
  /** Another way to check the server's certificate. */
  verification?: Pick<RequestOptions, 'rejectUnauthorized' | 'checkServerIdentity'>;
}

const CREDENTIAL_LIFETIME_MS = 5 * 60_000;
const RENEWAL_TIMEOUT_MS = 3000;

export function bearer(read: SecretReader): CredentialReader {
  return async (signal) => ({ token: (await read(signal)).trim() });
}

/** JSON over HTTPS to one server, which is asked again while it is busy. Only a call that gets no answer throws. */
export class JsonClient {
  readonly #settings: ClientSettings;
  readonly #url: URL;
  readonly #agent: Agent;
  readonly #credentials = new Cache<ClientCredential>(1);
  #lastCredential: ClientCredential | undefined;

  constructor(settings: ClientSettings) {
    this.#settings = settings;
    this.#url = new URL(settings.url);
    this.#agent = settings.agent ?? new SecureAgent({ keepAlive: true, maxSockets: 32 });
  }

  /** `path` follows the URL's own, and is sent as it is. */
  async call(
    method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE',
    path: string,
    body: unknown,
    signal?: AbortSignal,
    contentType = 'application/json',
  ): Promise<Answer> {
    signal?.throwIfAborted();
    const content = body === undefined ? undefined : { text: stringifyJson(body), type: contentType };
    const { timeoutMs = 10_000 } = this.#settings;
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(new SummarizedError(`no answer in ${timeoutMs} ms`)), timeoutMs);
    const follow = (): void => abort.abort(signal?.reason);
    signal?.addEventListener('abort', follow);
    try {
      const credential = await this.#credential(abort.signal, 0);
      const sentAt = this.#credentials.moment;
      const answer = await this.#send(method, path, content, credential, abort.signal);
      if (answer.status !== 401) return answer;
      const renewed = await this.#credential(abort.signal, sentAt);
      return equalJson(renewed, credential) ? answer : await this.#send(method, path, content, renewed, abort.signal);
    } catch (error) {
      throw abort.signal.aborted ? abort.signal.reason : error;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', follow);
    }
  }

  async #credential(signal: AbortSignal, since: number): Promise<ClientCredential> {
    const { credential: read } = this.#settings;
    return read ? this.#credentials.get('credential', (shared) => this.#renew(read, shared), signal, since) : {};
  }

  /** Trouble with the secret's store must not stop a credential that still works. */
  async #renew(read: CredentialReader, signal: AbortSignal): Promise<Loaded<ClientCredential>> {
    const known = this.#lastCredential;
    try {
      this.#lastCredential = await read(
        known ? AbortSignal.any([signal, AbortSignal.timeout(RENEWAL_TIMEOUT_MS)]) : signal,
      );
      return { value: this.#lastCredential, lifetimeMs: CREDENTIAL_LIFETIME_MS };
    } catch (error) {
      if (known) return { value: known, lifetimeMs: CREDENTIAL_LIFETIME_MS };
      const kind = error instanceof SummarizedError ? error.summary : (error as NodeJS.ErrnoException).code;
      const summary = `its credential could not be read${typeof kind === 'string' ? ` (${kind})` : ''}`;
      throw new SummarizedError(summary, messageOf(error), { cause: error });
    }
  }

  #send(
    method: string,
    path: string,
    content: { text: string; type: string } | undefined,
    { token, cert, key }: ClientCredential,
    signal: AbortSignal,
  ): Promise<Answer> {
    const { ca, serverName, verification, headers, isPatient, maxBytes = 32 * 1024 * 1024 } = this.#settings;
    const { pathname, search } = this.#url;
    const options = {
      method,
      path: path === '' ? pathname + search : pathname.replace(/\/$/, '') + path,
      headers: {
        accept: 'application/json',
        'user-agent': 'pratique',
        // Node gives the body of a DELETE no length, and the API server would then delete with no preconditions.
        ...(content && { 'content-type': content.type, 'content-length': Buffer.byteLength(content.text) }),
        ...(token && { authorization: `Bearer ${token}` }),
        ...headers,
      },
      body: content?.text,
      ...(serverName && { servername: serverName }),
      ...verification,
      agent: this.#agent,
      ca,
      cert,
      key,
      maxBytes,
      signal,
    };
    return withRetries(() => exchange(this.#url, options), signal, { isPatient });
  }
}
