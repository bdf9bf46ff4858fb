// The webhook entries that a cluster holds.

import type { KubernetesClient } from '../cluster/client.ts';
import { PHASES, type Phase } from '../fleet/plan.ts';
import type { Rule } from '../kubernetes/rule.ts';
import type { LabelSelector } from '../kubernetes/selector.ts';
import type { KubernetesObject } from '../kubernetes/types.ts';
import { CONFIGURATION_TYPES, HINTS, isConfigurationName } from './names.ts';
import { readScope } from './scope.ts';
import { type ClientConfig, type Target, webhookAddress } from './url.ts';

export interface Webhook {
  name: string;
  clientConfig: ClientConfig;
  rules?: Rule[];
  namespaceSelector?: LabelSelector;
  failurePolicy?: string;
}

/** The entries of all our configurations of a kind, in order. Undefined where none is applied. */
export type Applied = Record<Phase, Webhook[] | undefined>;

export async function readApplied(client: KubernetesClient): Promise<Applied> {
  const read = async (phase: Phase): Promise<Webhook[] | undefined> => {
    const all = await client.list(CONFIGURATION_TYPES[phase]);
    const ours = all.filter(({ metadata }) => isConfigurationName(metadata.name)) as { webhooks?: Webhook[] }[];
    return ours.length > 0 ? ours.flatMap(({ webhooks = [] }) => webhooks) : undefined;
  };
  return { mutate: await read('mutate'), validate: await read('validate') };
}

export function allWebhooks(applied: Applied): Webhook[] {
  return PHASES.flatMap((phase) => applied[phase] ?? []);
}

export function appliedTarget(applied: Applied): Target | undefined {
  const [first] = allWebhooks(applied);
  return first && webhookAddress(first).target;
}

/** The digests in the URLs of these objects, with '' for a URL of an earlier release. */
export function layoutsIn(objects: readonly KubernetesObject[]): string[] {
  const configurations = objects.filter(({ metadata }) => metadata.name !== HINTS) as { webhooks?: Webhook[] }[];
  const scopes = configurations.flatMap(({ webhooks = [] }) =>
    webhooks.map((webhook) => webhookAddress(webhook).scope),
  );
  return [...new Set(scopes.map((scope) => readScope(scope ?? '')?.layout ?? ''))];
}
