// What the build knows of kinds: their resources, and the shapes that mutations merge into and are decoded by.

import type { KindInfo } from '../../../lib/kubernetes/registry/kinds.ts';
import type { Rule } from '../../../lib/kubernetes/rule.ts';
import type { Schemas } from '../../../lib/languages/native/schemas.ts';
import type { Emit } from '../../codegen/module-writer.ts';
import type { Source } from '../../input/source.ts';
import type { PolicySpec } from '../../kubernetes/admission-policy.ts';
import { schemasFor, unknownResources } from '../../kubernetes/known-kinds.ts';
import type { DocumentContext } from '../language.ts';

export function mutatedBy({ mutations, matchConstraints }: PolicySpec): Rule[] {
  return (mutations && matchConstraints.resourceRules) || [];
}

/** Writes a function that gives the Schemas of what these rules can meet. */
export function emitSchemas(rules: readonly Rule[], kinds: readonly KindInfo[]): Emit {
  let needed: Schemas | undefined;
  return (module) => {
    needed ??= schemasFor(rules, kinds);
    return module.constant(`${module.own('lib/support/remembered', 'once')}(()=>${module.data(needed)})`);
  };
}

export function warnOfUnknownSchemas(spec: Source<PolicySpec>, { kinds, diagnostics }: DocumentContext): void {
  if (!spec.value.mutations?.some(({ patchType }) => patchType === 'ApplyConfiguration')) return;
  for (const resource of unknownResources(mutatedBy(spec.value), kinds)) {
    diagnostics.warn(
      spec.at('matchConstraints', 'resourceRules'),
      `the schema of "${resource}" is not known, so an ApplyConfiguration cannot merge its lists`,
      'put its CustomResourceDefinition under policies/',
    );
  }
}

/** A kind as it is served by itself, and not by a subresource. With no `apiVersion`, the first of that name. */
export function findKind(
  kinds: readonly KindInfo[],
  apiVersion: string | undefined,
  kind: string | undefined,
): KindInfo | undefined {
  return kinds.find(
    (each) => each.kind === kind && (apiVersion ?? each.apiVersion) === each.apiVersion && !each.resource.includes('/'),
  );
}
