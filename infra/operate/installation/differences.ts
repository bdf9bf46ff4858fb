// How the applied webhook entries differ from those that `manifests` writes now. No text holds a URL's path.

import type { Platform } from '../../../lib/fleet/definition.ts';
import { PHASES } from '../../../lib/fleet/plan.ts';
import type { Applied, Webhook } from '../../../lib/installation/applied.ts';
import { CONFIGURATION_TYPES } from '../../../lib/installation/names.ts';
import { webhookAddress } from '../../../lib/installation/url.ts';
import { equalJson, isRecord } from '../../../lib/json/json.ts';
import { allOfSelectors } from '../../../lib/kubernetes/selector.ts';
import { requirementsOf } from '../../../lib/kubernetes/selector-logic.ts';
import { isAddedBy } from '../../deploy/manifests/platforms.ts';
import type { WebhookConfiguration } from '../../deploy/manifests/webhooks.ts';

export function differencesFrom(
  wanted: readonly WebhookConfiguration[],
  applied: Applied,
  platform: Platform | undefined,
): string[] {
  return PHASES.flatMap((phase) => {
    const { kind } = CONFIGURATION_TYPES[phase];
    const ours = wanted.flatMap((each) => (each.kind === kind ? each.webhooks : [])) as unknown as Webhook[];
    const theirs = applied[phase];
    return theirs ? compareEntries(theirs, ours, platform) : `the ${kind} is not applied`;
  });
}

function compareEntries(
  applied: readonly Webhook[],
  wanted: readonly Webhook[],
  platform: Platform | undefined,
): string[] {
  const differences = applied.slice(wanted.length).map(({ name }) => `${name} is no longer wanted`);
  for (const [index, webhook] of wanted.entries()) {
    const counterpart = applied[index];
    if (!counterpart) {
      differences.push(`${webhook.name} is missing`);
      continue;
    }
    const theirs = aspectsOf(counterpart, platform);
    const ours = aspectsOf(webhook, platform);
    const keys = Object.keys({ ...ours, ...theirs }).filter((key) => !equalJson(theirs[key], ours[key]));
    if (keys.length > 0) differences.push(`${webhook.name} differs in ${keys.join(', ')}`);
  }
  return differences;
}

/** Less what the API server or the platform fills in, and with the URL taken apart. */
function aspectsOf(webhook: Webhook, platform: Platform | undefined): Record<string, unknown> {
  const { clientConfig: _, namespaceSelector, ...settings } = webhook;
  const { target, token, scope } = webhookAddress(webhook);
  const isEmpty = (value: unknown): boolean => isRecord(value) && Object.keys(value).length === 0;
  const matchExpressions = requirementsOf(namespaceSelector).filter((requirement) => !isAddedBy(platform, requirement));
  return {
    address: target.baseUrl,
    caBundle: target.ca?.replace(/\s/g, ''),
    token,
    layout: scope,
    namespaceSelector: allOfSelectors({ matchExpressions }),
    ...Object.fromEntries(Object.entries(settings).filter(([, value]) => !isEmpty(value))),
  };
}
