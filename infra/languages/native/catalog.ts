// How a policy that is a Kubernetes object enters the catalog, whichever engine it was written for.

import type { JsonSchema } from '../../../lib/policy/policy.ts';
import type { Emit } from '../../codegen/module-writer.ts';
import type { Source } from '../../input/source.ts';
import type { Document } from '../../kubernetes/admission-policy.ts';
import type { CatalogPolicy, PolicyInstance } from '../language.ts';

export function catalogPolicyOf(
  source: Source<Document<unknown>>,
  inForceUnlisted: boolean,
  instances: PolicyInstance[],
): CatalogPolicy {
  const at = source.at('metadata', 'name');
  const placed = instances.map((instance) => ({ at, ...instance }));
  return { name: source.value.metadata.name, at, inForceUnlisted, portable: true, instances: placed };
}

/** Many policies have the same traits, and a cold start then parses them once. */
export function emitTraits(traits: object, name: string, binding?: string): Emit {
  return (module) =>
    `{...${module.constant(module.data({ ...traits, pure: true }))},name:${module.data(name)},binding:${module.data(binding)}}`;
}

export const NO_PARAM_KIND: JsonSchema = {
  type: 'object',
  maxProperties: 0,
  description: 'the policy has no paramKind',
};
