// KyvernoSettings: what Kyverno's ConfigMap and webhook configurations kept from its policies.

import { isRecord } from '../../../lib/json/json.ts';
import type { KindInfo } from '../../../lib/kubernetes/registry/kinds.ts';
import { pluralOf } from '../../../lib/kubernetes/resources.ts';
import type { Unstructured } from '../../../lib/kubernetes/types.ts';
import { hasWildcard } from '../../../lib/languages/jmespath/wildcard.ts';
import type { ResourceFilter, Users } from '../../../lib/languages/kyverno/rules/filters.ts';
import { emitLoader, emitShared } from '../../codegen/module-writer.ts';
import { listOf, matching, texts } from '../../input/schema-parts.ts';
import type { Source } from '../../input/source.ts';
import type { DocumentContext } from '../language.ts';
import { type EngineSettings, type Origin, SETTINGS_GROUP } from '../migration.ts';
import { documentWith } from '../native/documents.ts';
import {
  commonScope,
  type EngineWebhook,
  type Filter,
  type Narrow,
  narrowingBy,
  scopeKeys,
  type WebhookScope,
  type WebhookScopes,
  webhooksIn,
} from '../native/webhook-scope.ts';
import { emitCall } from './common/index.ts';
import { parseKind, ROLE_NEEDS } from './rules/matching.ts';

const USER_KEYS = ['excludeUsernames', 'excludeGroups', 'excludeRoles', 'excludeClusterRoles'] as const;

export type SettingsSpec = WebhookScopes & Partial<Record<'resourceFilters' | (typeof USER_KEYS)[number], string[]>>;

export const SETTINGS_KIND = 'KyvernoSettings';

export const SETTINGS = documentWith({
  resourceFilters: listOf(matching('^\\[[^\\[\\]]*\\]$', 'write it as "[Kind,namespace,name]"')),
  ...Object.fromEntries(USER_KEYS.map((key) => [key, texts])),
  ...scopeKeys,
});

export function loadSettings(sources: readonly Source<{ spec: SettingsSpec }>[], context: DocumentContext): Narrow {
  return narrowingBy(sources, context.diagnostics, (spec) => filtersOf(spec, context.kinds));
}

function filtersOf(spec: SettingsSpec, kinds: readonly KindInfo[]): Filter[] {
  const resources = (spec.resourceFilters ?? []).map((text) => parseFilter(text, kinds));
  if (resources.length === 0 && !USER_KEYS.some((key) => spec[key]?.length)) return [];
  const users = (isIncluded: boolean): Users => {
    const [usernames = [], groups = [], roles = [], clusterRoles = []] = USER_KEYS.map((key) =>
      spec[key]?.filter((name) => name.startsWith('!') === isIncluded).map((name) => name.replace(/^!\s*/, '')),
    );
    return { usernames, groups, roles, clusterRoles };
  };
  const load = emitLoader({ resources, excluded: users(false), included: users(true) });
  const usesRoles = spec.excludeRoles?.length || spec.excludeClusterRoles?.length;
  return [{ emit: emitShared(emitCall('rules/filters.filtered', load)), reads: (usesRoles && ROLE_NEEDS.reads) || [] }];
}

function parseFilter(text: string, kinds: readonly KindInfo[]): ResourceFilter {
  const [written = '', namespace = '', name = ''] = text.slice(1, -1).split(',');
  const selector = parseKind(written);
  const { kind } = selector;
  const known = kinds.filter((each) => each.kind === kind).map(({ resource }) => resource);
  const resources = hasWildcard(kind) ? [kind.toLowerCase()] : [...new Set([...known, pluralOf({ kind })])];
  return { ...selector, resources, namespace, name };
}

const isKyvernos = ({ configuration }: EngineWebhook): boolean => configuration.startsWith('kyverno-resource-');

/** Anyone can make a ConfigMap of Kyverno's name, so only the one in the namespace that its webhooks call counts. */
export async function homeIn(origin: Origin): Promise<string> {
  const homes = (await webhooksIn(origin)).filter(isKyvernos).map((each) => each.clientConfig?.service?.namespace);
  return homes.find(Boolean) ?? 'kyverno';
}

export async function settingsIn(origin: Origin): Promise<EngineSettings> {
  const maps = await origin.find({ apiVersion: 'v1', kind: 'ConfigMap', namespace: await homeIn(origin) });
  const own =
    maps.find(({ metadata }) => metadata.name === 'kyverno') ??
    maps.find(({ data }) => isRecord(data) && ('resourceFilters' in data || 'excludeGroups' in data));
  const data = (own?.data ?? {}) as Record<string, string | undefined>;
  const omissions: string[] = [];
  const parsed = (key: string): unknown => {
    try {
      return JSON.parse(data[key] || 'null');
    } catch {
      omissions.push(`"${key}" in its ConfigMap is no JSON`);
      return undefined;
    }
  };
  // Releases before 1.13 kept a list here.
  const [configured] = [parsed('webhooks')].flat() as (WebhookScope | null)[];
  const matchConditions = parsed('matchConditions') as WebhookScope['matchConditions'];
  // The entries for the CEL kinds, and the fine-grained ones, add what each policy asks for itself.
  const shared = (await webhooksIn(origin)).filter(
    (webhook) => isKyvernos(webhook) && !/^n?(v|m|g|iv)pol\.|finegrained/.test(webhook.name),
  );
  const scopeOf = (phase: keyof WebhookScopes): WebhookScope | undefined => {
    const applied = shared.filter((webhook) => webhook.phase === phase);
    return commonScope(applied.length > 0 ? applied : [{ ...configured, matchConditions }]);
  };
  const names = USER_KEYS.map((key) => [key, data[key]?.match(/[^,\s]([^,]*[^,\s])?/g)]);
  const parts = Object.entries({
    resourceFilters: data.resourceFilters?.match(/\[[^[\]]*\]/g),
    ...Object.fromEntries(names),
    validating: scopeOf('validating'),
    mutating: scopeOf('mutating'),
  }).filter(([, value]) => value);
  if ((data.defaultRegistry ?? 'docker.io') !== 'docker.io')
    omissions.push(`its defaultRegistry is ${data.defaultRegistry}, and here it is always docker.io`);
  if (parts.length + omissions.length === 0) return {};
  const object: Unstructured = {
    apiVersion: `${SETTINGS_GROUP}/v1`,
    kind: SETTINGS_KIND,
    metadata: { name: 'kyverno' },
    spec: Object.fromEntries(parts),
  };
  return { object, omitted: omissions.join('; ') || undefined };
}
