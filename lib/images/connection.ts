// HTTP with one registry: its tokens, its redirects, and who may see its credentials.

import { Agent, type OutgoingHttpHeaders } from 'node:http';
import { Agent as SecureAgent } from 'node:https';
import { exchangeBytes, type RawAnswer } from '../http/exchange.ts';
import { withRetries } from '../http/retry.ts';
import { Cache, type Loaded } from '../support/cache.ts';
import { messageOf } from '../support/errors.ts';
import { remembered } from '../support/remembered.ts';
import { lookupWithin } from './addresses.ts';
import { readDocument } from './documents.ts';
import { ImageError, isUnavailable, RegistryUnavailable } from './errors.ts';
import type { Reach } from './hosts.ts';
import { RegistryHosts, type RegistrySettings } from './hosts.ts';

/** An `identityToken` is what `docker login` keeps in place of a password for some registries. */
export type Login = { username: string; password: string } | { identityToken: string };

/** Reads it anew on each call. Undefined asks as nobody. */
export type LoginReader = (signal: AbortSignal) => Promise<Login | undefined>;

export interface Ask {
  method?: 'GET' | 'HEAD' | 'POST';
  headers?: OutgoingHttpHeaders;
  body?: string;
  maxBytes: number;
  /** A status that is an answer, and no redirect to follow. */
  stopsAt?: number;
  signal: AbortSignal;
}

const MAX_REDIRECTS = 4;
const MAX_SOCKETS = 12;
const LOGIN_LIFETIME_MS = 5 * 60_000;
/** Room for a token, or for the page that comes with a redirect or a refusal. */
const SMALL_ANSWER_BYTES = 64 * 1024;

export class Connection {
  readonly #hosts: RegistryHosts;
  readonly #ca: string | undefined;
  readonly #readLogin: LoginReader | undefined;
  readonly #agents = new Map<string, Agent>();
  readonly #logins = new Cache<Login | undefined>(1);
  /** By repository. */
  readonly #authorizations = new Cache<string | undefined>(1000);
  /** The last `WWW-Authenticate`. With it, the next repository costs no refused call. */
  #challenge: string | undefined;

  constructor(settings: RegistrySettings, listed: readonly string[], readLogin?: LoginReader) {
    this.#hosts = new RegistryHosts(settings, listed);
    this.#ca = settings.ca;
    this.#readLogin = readLogin;
  }

  /** Whether it answers the API's root and takes our login, as `docker login` would find out. */
  async isUp(signal: AbortSignal): Promise<boolean> {
    const { status }: { status?: number } = await this.ask('', '', { maxBytes: 0, signal }).catch(Object);
    if (status !== 401 && status !== 403) return status !== undefined && status < 500;
    // Many a registry that serves its public images to nobody still asks nobody to sign in here.
    return this.#challenge !== undefined && (await this.#login(signal, false)) === undefined;
  }

  /** `path` is relative to the repository's own. Any status is an answer. */
  async ask(repository: string, path: string, ask: Ask): Promise<RawAnswer> {
    const url = new URL(path, `${this.#hosts.url}v2/${repository && `${repository}/`}`);
    const authorization = await this.#authorization(repository, ask.signal, 0);
    const sentAt = this.#authorizations.moment;
    let answer = await this.#follow(url, authorization, ask);
    if (answer.status === 401 && answer.headers['www-authenticate']) {
      this.#challenge = answer.headers['www-authenticate'];
      const renewed = await this.#authorization(repository, ask.signal, sentAt, authorization !== undefined);
      if (renewed !== authorization) answer = await this.#follow(url, renewed, ask);
    }
    return answer;
  }

  async #follow(first: URL, authorization: string | undefined, ask: Ask): Promise<RawAnswer> {
    let url = first;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const isOwn = this.#hosts.isOwn(url);
      const answer = await this.#send(url, isOwn ? authorization : undefined, ask);
      // Only the registry itself may say where its credentials go.
      if (!isOwn) delete answer.headers['www-authenticate'];
      const { status, headers } = answer;
      const isRedirect = status >= 301 && status <= 308 && status !== ask.stopsAt;
      if (!isRedirect || !headers.location || !URL.canParse(headers.location, url.href)) return answer;
      const next = new URL(headers.location, url);
      if (!this.#hosts.mayRedirect(url, next)) throw strayHost('redirects to', next, 'blobHosts');
      url = next;
    }
    throw new RegistryUnavailable(`it redirects more than ${MAX_REDIRECTS} times`);
  }

  async #authorization(
    repository: string,
    signal: AbortSignal,
    since: number,
    wasRefused = false,
  ): Promise<string | undefined> {
    const challenge = this.#challenge;
    if (!challenge) return undefined;
    const load = async (shared: AbortSignal): Promise<Loaded<string | undefined>> => {
      const login = await this.#login(shared, wasRefused);
      if (/^bearer\b/i.test(challenge)) return this.#token(challenge, repository, login, shared);
      return { value: basic(login), lifetimeMs: LOGIN_LIFETIME_MS };
    };
    return this.#authorizations.get(repository, load, signal, since);
  }

  #login(signal: AbortSignal, anew: boolean): Promise<Login | undefined> {
    const load = async (shared: AbortSignal): Promise<Loaded<Login | undefined>> => {
      try {
        return { value: await this.#readLogin?.(shared), lifetimeMs: LOGIN_LIFETIME_MS };
      } catch (error) {
        const cause = 'its credentials could not be read';
        throw new RegistryUnavailable(cause, { detail: `${cause}: ${messageOf(error)}`, isOutage: true });
      }
    };
    return this.#logins.get('login', load, signal, anew ? this.#logins.moment : 0);
  }

  async #token(
    challenge: string,
    repository: string,
    login: Login | undefined,
    signal: AbortSignal,
  ): Promise<Loaded<string>> {
    const [realm = '', service] = ['realm', 'service'].map((name) =>
      new RegExp(`\\b${name}=(?:"([^"]*)"|([^,\\s]*))`, 'i').exec(challenge)?.slice(1).join(''),
    );
    if (!URL.canParse(realm)) throw new RegistryUnavailable('it does not say where to get a token');
    const url = new URL(realm);
    if (!this.#hosts.givesTokens(url)) throw strayHost('takes tokens from', url, 'tokenHost');

    // The scope is our own, so that a registry cannot make us ask for more than to pull.
    const query = { ...(service && { service }), ...(repository && { scope: `repository:${repository}:pull` }) };
    const ask: Ask = { maxBytes: 0, signal };
    if (login && 'identityToken' in login) {
      const grant = { grant_type: 'refresh_token', refresh_token: login.identityToken, client_id: 'pratique' };
      ask.method = 'POST';
      ask.headers = { 'content-type': 'application/x-www-form-urlencoded' };
      ask.body = String(new URLSearchParams({ ...query, ...grant }));
    } else for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);

    const { status, content } = await this.#send(url, basic(login), ask);
    const answer = status === 200 ? readDocument(content) : undefined;
    const token = answer?.token || answer?.access_token;
    if (typeof token !== 'string') {
      // The secret may have been replaced.
      if (status === 401 && login) await this.#login(signal, true);
      throw new RegistryUnavailable(`it gave no token (HTTP ${status})`, { status });
    }
    return { value: `Bearer ${token}`, lifetimeMs: Math.min(Number(answer?.expires_in) || 60, 3600) * 900 };
  }

  async #send(url: URL, authorization: string | undefined, ask: Ask): Promise<RawAnswer> {
    const { signal } = ask;
    const reach = this.#hosts.reachOf(url);
    const options = {
      ...ask,
      headers: { 'user-agent': 'pratique', ...ask.headers, ...(authorization && { authorization }) },
      maxBytes: Math.max(ask.maxBytes, SMALL_ANSWER_BYTES),
      agent: this.#agentFor(url, reach),
      ca: reach === 'any' ? this.#ca : undefined,
    };
    try {
      return await withRetries(() => exchangeBytes(url, options), signal);
    } catch (error) {
      if (signal.aborted) throw signal.reason;
      if (isUnavailable(error)) throw error;
      const { code } = error as NodeJS.ErrnoException;
      // Only passing the size limit has no code.
      throw code
        ? new RegistryUnavailable(code)
        : new ImageError(`the registry is not to be believed: ${messageOf(error)}`);
    }
  }

  #agentFor({ protocol }: URL, reach: Reach): Agent {
    return remembered(this.#agents, protocol + reach, () => {
      const lookup = reach === 'any' ? undefined : lookupWithin(reach);
      return new (protocol === 'http:' ? Agent : SecureAgent)({ keepAlive: true, maxSockets: MAX_SOCKETS, lookup });
    });
  }
}

function basic(login: Login | undefined): string | undefined {
  if (!login || !('username' in login)) return undefined;
  return `Basic ${Buffer.from(`${login.username}:${login.password}`).toString('base64')}`;
}

function strayHost(does: string, { protocol, host }: URL, key: string): RegistryUnavailable {
  const place = JSON.stringify(`${protocol}//${host}`.slice(0, 200));
  const detail = `it ${does} ${place}, which its "${key}" in fleet.yaml does not allow`;
  return new RegistryUnavailable(`it ${does} a host that is not its own`, { detail });
}
