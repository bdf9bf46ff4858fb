import type { ClientSettings, JsonClient } from '../http/client.ts';
import type { SecretReader } from '../http/secret.ts';
import { isRecord } from '../json/json.ts';
import type { AccessRequest } from '../kubernetes/access-request.ts';
import type { Authorizer, Opinion } from '../policy/authorizer.ts';
import { Cache, type Loaded } from '../support/cache.ts';
import { SummarizedError } from '../support/errors.ts';

export interface WebhookSettings {
  /** For the log. */
  host: string;
  version: 'v1' | 'v1beta1';
  failurePolicy: 'NoOpinion' | 'Deny';
  cacheAllowedSeconds: number;
  cacheOtherSeconds: number;
}

/** Characters of questions and reasons. Requesters choose both, so counting entries would bound nothing. */
const CACHE_CAPACITY = 4 * 1024 * 1024;
const ENTRY_OVERHEAD = 256;

export function webhookAuthorizer(client: Pick<JsonClient, 'call'>, settings: WebhookSettings): Authorizer {
  const { host, version, failurePolicy, cacheAllowedSeconds, cacheOtherSeconds } = settings;
  const cache = new Cache<Opinion>(CACHE_CAPACITY);

  async function ask(request: AccessRequest, size: number, signal: AbortSignal): Promise<Loaded<Opinion>> {
    const answer = await client.call('POST', '', toReview(request, version), signal);
    if (answer.status < 200 || answer.status > 299) throw new SummarizedError(`${host} answered ${answer.status}`);
    const status = isRecord(answer.body) ? answer.body.status : undefined;
    if (!isRecord(status)) throw new SummarizedError(`${host} answered with no SubjectAccessReview`);
    // An answer that says both is a denial, as it is to the API server.
    const verdict = status.denied === true ? 'deny' : status.allowed === true ? 'allow' : 'no-opinion';
    const reason = typeof status.reason === 'string' ? status.reason : '';
    const seconds = verdict === 'allow' ? cacheAllowedSeconds : cacheOtherSeconds;
    return { value: { verdict, reason, rule: host }, lifetimeMs: seconds * 1000, size: size + reason.length };
  }

  return {
    canDeny: true,
    failurePolicy,
    authorize(request, { signal }) {
      const key = JSON.stringify(request);
      return cache.get(key, (shared) => ask(request, key.length + ENTRY_OVERHEAD, shared), signal);
    },
  };
}

export function webhookCredential(
  token?: SecretReader,
  cert?: string,
  key?: SecretReader,
): ClientSettings['credential'] {
  return async (signal) => ({ token: (await token?.(signal))?.trim(), cert, key: await key?.(signal) });
}

/** As the API server would write it, with what is empty left out. */
function toReview(request: AccessRequest, version: string): object {
  const { user, uid, groups, extra, resourceAttributes, nonResourceAttributes } = request;
  const filled = (fields: object): object => Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
  const spec = filled({
    resourceAttributes: resourceAttributes && filled(resourceAttributes),
    nonResourceAttributes,
    user,
    [version === 'v1' ? 'groups' : 'group']: groups.length > 0 && groups,
    extra: Object.keys(extra).length > 0 && extra,
    uid,
  });
  return { apiVersion: `authorization.k8s.io/${version}`, kind: 'SubjectAccessReview', spec };
}
