import type { Rule } from '../../index.ts';

/** A write to `status` can change labels and annotations too, so whatever guards those must be sent such writes. */
export function statusWrites(rules: readonly Rule[]): Rule[] {
  return rules.flatMap((rule) => {
    const resources = rule.resources.flatMap((resource) => (resource.includes('/') ? [] : `${resource}/status`));
    const seesUpdates = rule.operations.includes('UPDATE') || rule.operations.includes('*');
    return seesUpdates && resources.length > 0
      ? { ...rule, resources, operations: ['UPDATE'], metadataOnly: true }
      : [];
  });
}
