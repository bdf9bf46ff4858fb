// What all of Kyverno's kinds of policy have in common.

import { type LabelSelector, NAMESPACE_NAME_LABEL } from '../../../../lib/kubernetes/selector.ts';
import type { Diagnostics } from '../../../input/diagnostics.ts';
import type { Source } from '../../../input/source.ts';
import type { Document } from '../../../kubernetes/admission-policy.ts';

export function homeOf({ kind, metadata }: Document<unknown>): string | undefined {
  return kind === 'Policy' || kind.startsWith('Namespaced') ? metadata.namespace || 'default' : undefined;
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
