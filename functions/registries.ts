// What image policies need from AWS and from secret stores: logins for registries, and the public halves of KMS keys.

import type { SecretReader } from '../lib/http/secret.ts';
import type { Login, LoginReader } from '../lib/images/connection.ts';
import { mappingAt, mappingsIn, readDocument } from '../lib/images/documents.ts';
import type { KmsReader } from '../lib/images/evidence.ts';
import { canonicalHost } from '../lib/images/hosts.ts';
import { type AccessFinder, callAws, ownAccess, regionOf } from './aws.ts';

/** One token is good for every registry of the region that the role may read. */
export function ecrLogin(region: string, access: AccessFinder = ownAccess): LoginReader {
  const action = `get a token from ECR in ${region}`;
  return async (signal) => {
    const request = { service: 'ecr', hostPrefix: 'api.ecr', ...(await access(region, action)), action };
    const answer = await callAws(request, 'AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken', {}, signal);
    return loginIn({ auth: mappingsIn(answer.authorizationData)[0]?.authorizationToken });
  };
}

export function kmsReader(access: AccessFinder = ownAccess): KmsReader {
  return async (id, signal) => {
    const action = `read the public key of ${id}`;
    const request = { service: 'kms', ...(await access(regionOf(id), action)), action };
    const { PublicKey } = await callAws(request, 'TrentService.GetPublicKey', { KeyId: id }, signal);
    return `-----BEGIN PUBLIC KEY-----\n${PublicKey}\n-----END PUBLIC KEY-----\n`;
  };
}

/** The secret is `user:password`, a JSON object with those two, or a whole Docker config. */
export function secretLogin(read: SecretReader, host: string): LoginReader {
  return async (signal) => {
    const text = (await read(signal)).trim();
    const json = text.startsWith('{')
      ? readDocument(Buffer.from(text))
      : { auth: Buffer.from(text).toString('base64') };
    const login = json?.auths ? loginInDockerConfig(json, host) : loginIn(json ?? {});
    if (!login) throw new TypeError(`the secret is not user:password, nor JSON with a login for ${host}`);
    return login;
  };
}

/** Docker keeps some hosts as URLs. */
export function entryFor(byHost: unknown, host: string): unknown {
  const nameOf = (key: string): string => canonicalHost(key.replace(/^https?:\/\/|\/.*$/g, ''));
  return Object.entries(mappingAt(byHost)).find(([key]) => nameOf(key) === canonicalHost(host))?.[1];
}

export function loginInDockerConfig(config: Record<string, unknown>, host: string): Login | undefined {
  return loginIn(mappingAt(entryFor(config.auths, host)));
}

/** `accessToken` is what the secrets of ECR's pull-through caches call the password. */
function loginIn({
  auth,
  identitytoken,
  username,
  accessToken,
  password = accessToken,
}: Record<string, unknown>): Login | undefined {
  if (typeof identitytoken === 'string' && identitytoken) return { identityToken: identitytoken };
  if (typeof username === 'string' && typeof password === 'string') return { username, password };
  const [, user, secret] = /^([^:]+):(.+)$/s.exec(Buffer.from(String(auth ?? ''), 'base64').toString()) ?? [];
  return user && secret ? { username: user, password: secret } : undefined;
}
