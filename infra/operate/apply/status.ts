import { hashCredential } from '../../../lib/fleet/credentials.ts';
import { allWebhooks } from '../../../lib/installation/applied.ts';
import { webhookAddress } from '../../../lib/installation/url.ts';
import { checkConfiguration, checkReader } from '../installation/configuration.ts';
import { isFailure } from '../installation/diagnosis.ts';
import type { Installation } from '../installation/installation.ts';
import { probeCluster } from '../installation/probe.ts';
import { checkRelayObjects } from '../installation/relay.ts';

export type State = 'current' | 'stale' | 'missing' | 'unreachable';

/** How the applied objects differ from what `manifests` writes now. It needs no token, and no call from the cluster. */
export async function staleness(installation: Installation): Promise<string[]> {
  const checks = [
    checkConfiguration(installation),
    ...(await checkReader(installation)),
    ...(await checkRelayObjects(installation)),
  ];
  const reasons = checks.filter(({ status }) => status !== 'ok').map(({ message }) => message.replace(/^stale: /, ''));
  const newest = installation.cluster.credentials?.findLast(({ url }) => url)?.url?.toLowerCase();
  const tokens = allWebhooks(installation.applied).map((webhook) => webhookAddress(webhook).token);
  const isOutdated = !installation.cluster.relay && tokens.some((token) => token && hashCredential(token) !== newest);
  return reasons.length === 0 && isOutdated ? ['the applied URL does not hold the newest token'] : reasons;
}

/** `unknown` when neither this machine nor the cluster's probe can try it. */
export type Health = 'up' | 'down' | 'unknown';

/** For an endpoint that has not answered this machine, which may only lack the cluster's route or certificate. */
export async function healthFromCluster(installation: Installation): Promise<Health> {
  const { diagnoses, build } = await probeCluster(installation).catch(() => ({ diagnoses: [], build: undefined }));
  if (build) return 'up';
  const mayBeHidden = installation.target.service || installation.cluster.credentials?.at(-1)?.clientCertificate;
  return diagnoses.some(isFailure) || !mayBeHidden ? 'down' : 'unknown';
}
