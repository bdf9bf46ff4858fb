// What all of Kyverno's kinds of policy, and the PolicyExceptions of both API groups, have in common.

import type { DeclaredException } from '../../../../lib/fleet/definition.ts';
import { builtInKinds, type KindInfo } from '../../../../lib/kubernetes/registry/kinds.ts';
import { groupOf, type ResourceType } from '../../../../lib/kubernetes/resources.ts';
import { type LabelSelector, NAMESPACE_NAME_LABEL } from '../../../../lib/kubernetes/selector.ts';
import { endByLabel, TTL_LABEL } from '../../../../lib/languages/kyverno/ttl.ts';
import type { Needs } from '../../../../lib/policy/needs.ts';
import { type Emit, emitCallOf, emitListed, type Writable } from '../../../codegen/module-writer.ts';
import type { ExportOf, FileIn } from '../../../codegen/run-time.ts';
import type { Diagnostics } from '../../../input/diagnostics.ts';
import type { Source } from '../../../input/source.ts';
import type { Document } from '../../../kubernetes/admission-policy.ts';

type File = FileIn<'lib/languages/kyverno'>;

/** An export of Kyverno's run time, as in `rules/checks.denyCheck`. */
export type RunTimeName = { [F in File]: `${F}.${ExportOf<`lib/languages/kyverno/${F}`>}` }[File];

export function emitCall(name: RunTimeName, ...args: Writable[]): Emit {
  const [file, exported = ''] = name.split('.');
  return emitCallOf(emitListed(`lib/languages/kyverno/${file}`, exported), ...args);
}

export function homeOf({ kind, metadata }: Document<unknown>): string | undefined {
  return kind === 'Policy' || kind === 'CleanupPolicy' || kind.startsWith('Namespaced')
    ? metadata.namespace || 'default'
    : undefined;
}

/** How an exception names the policy. */
export function keyOf(policy: Document<unknown>): string {
  return [homeOf(policy), policy.metadata.name].filter(Boolean).join('/');
}

export function warnOfCredentials(source: Source, diagnostics: Diagnostics): void {
  if (source.value === undefined) return;
  diagnostics.warn(
    source.atKey(),
    'these credentials are not used',
    'give each host its own under "registries:" in fleet.yaml',
  );
}

export function homeSelector(home: string | undefined): LabelSelector | undefined {
  return home ? { matchLabels: { [NAMESPACE_NAME_LABEL]: home } } : undefined;
}

export const NAME_THE_PLURAL = 'name it by its plural, as "kubectl api-resources" does, with no subresource';

/** Another version of a known resource has the same kind. One of an unknown group stands in for its own kind. */
export function typeOfResource(
  apiVersion: string,
  resource: string,
  kinds: readonly KindInfo[],
): ResourceType | undefined {
  const group = groupOf(apiVersion);
  if (!/^[a-z][-a-z\d]*$/.test(resource)) return undefined;
  const known = kinds.find((kind) => kind.resource === resource && kind.group === group);
  if (known) return { apiVersion, kind: known.kind, resource };
  const isCustom = group.includes('.') && !builtInKinds().kinds.some((kind) => kind.group === group);
  return isCustom ? { apiVersion, kind: resource, resource } : undefined;
}

export function warnOfOpenScope(scope: Source, diagnostics: Diagnostics): void {
  diagnostics.warn(
    scope.at(),
    'this exception is scoped by what a requester chooses, such as a name or a label',
    'limit it to namespaces or users too',
  );
}

/** In milliseconds since 1970. Kyverno deletes an exception when its `ttl` label says so. */
export function expiryOf(
  source: Source<Document<unknown>>,
  expiresAt: string | undefined,
  diagnostics: Diagnostics,
): number | undefined {
  const byLabel = endByLabel(source.value.metadata) ?? Number.NaN;
  if (expiresAt !== undefined && Number.isNaN(Date.parse(expiresAt))) {
    diagnostics.error(source.at('spec', 'expiresAt'), 'this is no time', 'write such as 2027-03-01T00:00:00Z');
  }
  const times = [byLabel, Date.parse(expiresAt ?? '')].filter((time) => !Number.isNaN(time));
  if (times.length > 0) return Math.min(...times);
  diagnostics.warn(
    source.at('metadata', 'name'),
    'this exception never expires',
    `give it a label such as "${TTL_LABEL}: 2027-03-01"`,
  );
  return undefined;
}

export function declaredAs({ metadata }: Document<unknown>, policies: string[], expires?: number): DeclaredException {
  const end =
    expires === undefined
      ? undefined
      : new Date(expires).toISOString().replace(/(T00:00:00)?\.000Z$/, (_, midnight) => (midnight ? '' : 'Z'));
  return { name: metadata.name, policies: [...new Set(policies)], expires: end };
}

/** A GlobalContextEntry, or one of its projections. */
export interface GlobalEntry {
  /** Writes a Template. */
  emit: Emit;
  needs: Partial<Needs>;
}

/** By `entry`, and by `entry.projection`. */
export type Globals = ReadonlyMap<string, GlobalEntry>;

export const typeOnly = ({ apiVersion, kind, resource }: ResourceType): ResourceType => ({
  apiVersion,
  kind,
  resource,
});
