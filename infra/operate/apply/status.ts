import { hashCredential } from '../../../lib/fleet/credentials.ts';
import { allWebhooks } from '../../../lib/installation/applied.ts';
import { webhookAddress } from '../../../lib/installation/url.ts';
import { isRecord } from '../../../lib/json/json.ts';
import { checkConfiguration, checkReader } from '../installation/configuration.ts';
import { callEndpoint } from '../installation/endpoint.ts';
import type { Installation } from '../installation/installation.ts';

export type State = 'current' | 'stale' | 'missing' | 'unreachable';

/** How the applied objects differ from what `manifests` writes now. It needs no token, and no call from the cluster. */
export async function staleness(installation: Installation): Promise<string[]> {
  const checks = [checkConfiguration(installation), ...(await checkReader(installation))];
  const reasons = checks.filter(({ status }) => status !== 'ok').map(({ message }) => message.replace(/^stale: /, ''));
  const newest = installation.cluster.credentials?.findLast(({ url }) => url)?.url?.toLowerCase();
  const tokens = allWebhooks(installation.applied).map((webhook) => webhookAddress(webhook).token);
  const isOutdated = tokens.some((token) => token && hashCredential(token) !== newest);
  return reasons.length === 0 && isOutdated ? ['the applied URL does not hold the newest token'] : reasons;
}

/** Undefined when the endpoint cannot be asked from here. */
export async function deployedBuild(installation: Installation): Promise<string | undefined> {
  const { body } = (await callEndpoint(installation, '/healthz')) ?? {};
  return isRecord(body) && typeof body.build === 'string' ? body.build : undefined;
}
