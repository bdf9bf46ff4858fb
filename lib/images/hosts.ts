// Which hosts a registry may send us to. Anyone who can push to one has some say in its answers.

import { getOwn } from '../json/json.ts';
import { isLocalAddress } from './addresses.ts';

/** An entry under `registries:`. */
export interface RegistrySettings {
  host: string;
  /** Plain HTTP. */
  insecure?: boolean;
  /** In PEM. Node's own authorities unless given. */
  ca?: string;
  /** Where it hands out tokens. This host is sent its credentials. */
  tokenHost?: string;
  /** Where it redirects downloads to, other than public hosts. A `*` stands for a part of one label. */
  blobHosts?: readonly string[];
}

export const ECR_HOST: RegExp = /^(\d{12})\.dkr[.-]ecr(?:-fips)?\.([-a-z0-9]+)\.(amazonaws\.com(?:\.cn)?|on\.aws)$/;

/** A token host is sent the login, so it is never taken on a registry's word. */
const TOKEN_HOSTS: Readonly<Record<string, string>> = {
  'docker.io': 'auth.docker.io',
  'registry.gitlab.com': 'gitlab.com',
};

/** By a registry's host, the blob hosts that a private endpoint may give a private address. */
const PRIVATE_STORAGE: readonly (readonly [RegExp, string])[] = [
  [ECR_HOST, 'prod-$2-starport-layer-bucket.s3.$2.$3'],
  [ECR_HOST, 'prod-$2-starport-layer-bucket.s3.dualstack.$2.amazonaws.com'],
  [/^([-\w]+)\.azurecr\.io$/, '$1.*.data.azurecr.io'],
];

/** Which addresses a host may have: any, any but this machine's and the link-local ones, or only public ones. */
export type Reach = 'any' | 'private' | 'public';

/** One spelling for each registry, so that another spelling is no way around a policy. */
export function canonicalHost(host: string): string {
  const name = host
    .toLowerCase()
    .replace(/:0+(?=\d+$)/, ':')
    .replace(/:(443|80)$/, '');
  return /^(?:index\.docker\.io|registry-1\.docker\.io|registry\.hub\.docker\.com)$/.test(name) ? 'docker.io' : name;
}

/** For a whole text. `*` stands for any characters but the separator, and `**` for any at all. */
export function globToRegExp(glob: string, separator: string): RegExp {
  const source = glob.replace(/\*\*|\W/g, (token) => {
    if (token === '**') return '.*';
    return token === '*' ? `[^${separator}]*` : `\\${token}`;
  });
  return new RegExp(`^${source}$`);
}

export class RegistryHosts {
  readonly url: URL;
  readonly #tokenHost: string | undefined;
  readonly #named: readonly string[];
  readonly #patterns: readonly RegExp[];

  /** `listed` are the hosts of all the fleet's registries, to which any of them may redirect. */
  constructor({ host, insecure, tokenHost, blobHosts = [] }: RegistrySettings, listed: readonly string[]) {
    const name = canonicalHost(host);
    const known = PRIVATE_STORAGE.flatMap(([hosts, storage]) => (hosts.test(name) ? name.replace(hosts, storage) : []));
    this.url = new URL(`${insecure ? 'http' : 'https'}://${name === 'docker.io' ? 'registry-1.docker.io' : host}`);
    this.#tokenHost = tokenHost ? canonicalHost(tokenHost) : getOwn(TOKEN_HOSTS, name);
    this.#named = [host, this.#tokenHost ?? host, ...listed, ...blobHosts].map(canonicalHost);
    this.#patterns = [...blobHosts.map(canonicalHost), ...known].map((glob) => globToRegExp(glob, '.'));
  }

  isOwn({ origin }: URL): boolean {
    return origin === this.url.origin;
  }

  givesTokens(url: URL): boolean {
    return this.#isSafe(url) && (this.isOwn(url) || url.host === this.#tokenHost);
  }

  /**
   * A list of storage hosts would go stale, so a host that the fleet file names may send us to any public one. That
   * one is sent no credential, and cannot send us on to a third.
   */
  mayRedirect(from: URL, to: URL): boolean {
    if (!this.#isSafe(to)) return false;
    if (this.reachOf(to) !== 'public') return true;
    // An address in a URL is never looked up, and so would not be checked.
    const isOrdinary = to.protocol === 'https:' && to.port === '' && /^[^[].*\.[a-z][-\w]*$/.test(to.hostname);
    return isOrdinary && (this.reachOf(from) !== 'public' || from.origin === to.origin);
  }

  reachOf(url: URL): Reach {
    // What the fleet file spells out is meant, whatever address it has.
    if (this.isOwn(url) || this.#named.includes(canonicalHost(url.host))) return 'any';
    const isAddress = /^\[|^[\d.]+$/.test(url.hostname);
    const fits = this.#patterns.some((hosts) => hosts.test(url.host));
    return fits && !(isAddress && isLocalAddress(url.hostname.replace(/[[\]]/g, ''))) ? 'private' : 'public';
  }

  #isSafe({ protocol, username, password }: URL): boolean {
    return (protocol === 'https:' || protocol === this.url.protocol) && !username && !password;
  }
}
