// What all of Kyverno's kinds of policy have in common.

import type { Emit } from '../../../codegen/module-writer.ts';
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

/** Many policies have the same traits, and a cold start then parses them once. */
export function emitTraits(traits: object, name: string, binding?: string): Emit {
  return (module) =>
    `{...${module.constant(module.data({ ...traits, pure: true }))},name:${module.data(name)},binding:${module.data(binding)}}`;
}

export function warnOfCredentials(source: Source, diagnostics: Diagnostics): void {
  if (source.value === undefined) return;
  diagnostics.warn(
    source.atKey(),
    'these credentials are not used',
    'give each host its own under "registries:" in fleet.yaml',
  );
}
