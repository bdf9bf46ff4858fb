// Whether a cluster holds the layout of a build, as far as its URLs tell.

import type { KubernetesClient } from '../cluster/client.ts';
import { PHASES } from '../fleet/plan.ts';
import { digest } from '../support/digest.ts';
import { causeOf } from '../support/errors.ts';
import { allWebhooks, readApplied } from './applied.ts';
import { CONFIGURATION_TYPES } from './names.ts';
import { webhookAddress } from './url.ts';

export interface WebhookState {
  /** `unknown` when the configurations were not looked at, or could not be read. */
  state: 'current' | 'stale' | 'missing' | 'unknown';
  detail?: string;
}

/** Stands for all the entries of a cluster, in order, so that it also shows when one is gone. */
export function scopesDigest(scopes: readonly (string | undefined)[]): string {
  return digest(String(scopes), 10);
}

/** `wanted` is the `scopesDigest` of the build's layout. No text of the result holds a URL, which may hold a token. */
export async function webhookState(client: KubernetesClient, wanted: string | undefined): Promise<WebhookState> {
  try {
    const applied = await readApplied(client);
    const missing = PHASES.find((phase) => !applied[phase]);
    if (missing) return { state: 'missing', detail: `the ${CONFIGURATION_TYPES[missing].kind} is not applied` };
    const isCurrent = scopesDigest(allWebhooks(applied).map((webhook) => webhookAddress(webhook).scope)) === wanted;
    return isCurrent ? { state: 'current' } : { state: 'stale', detail: 'its entries are not those of this build' };
  } catch (error) {
    return { state: 'unknown', detail: causeOf(error) };
  }
}
