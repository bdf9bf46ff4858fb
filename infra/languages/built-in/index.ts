import { BUILT_INS } from '../../../lib/policies/index.ts';
import namespaceAutoProvision from '../../../lib/policies/namespace-auto-provision.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import { emitListed } from '../../codegen/module-writer.ts';
import type { CatalogPolicy } from '../language.ts';
import { builtInPrefilter } from './prefilter.ts';
import { verifyImages } from './verify-images.ts';

const NO_PARAMS = { type: 'object', additionalProperties: false };

/** The policies that come with Pratique. Each is in force only under an entry of the fleet file. */
export function builtInPolicies(): CatalogPolicy[] {
  const plain = BUILT_INS.map(
    (policy): CatalogPolicy => ({
      name: policy.name,
      inForceUnlisted: false,
      instances: [
        {
          traits: { ...policy, paramsSchema: policy.paramsSchema ?? NO_PARAMS },
          emit: (module) =>
            `{ ...${emitListed(`lib/policies/${policy.name}`, 'default')(module)}, pure: ${policy.phase === 'validate'} }`,
          // It makes the namespace that all other policies may then rely on.
          order: policy === namespaceAutoProvision ? 'first' : undefined,
          prefilter: builtInPrefilter(policy.name),
          native: 'it is a built-in, not CEL',
        },
      ],
    }),
  );
  return [...plain, verifyImages()];
}

export function builtInParams(): { name: string; paramsSchema: JsonSchema }[] {
  return builtInPolicies().map(({ name, instances }) => ({
    name,
    paramsSchema: instances[0]?.traits.paramsSchema ?? NO_PARAMS,
  }));
}
