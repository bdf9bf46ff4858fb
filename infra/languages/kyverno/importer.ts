import { isRecord } from '../../../lib/json/json.ts';
import type { Document } from '../../kubernetes/admission-policy.ts';
import type { Importer, ParamQuery } from '../migration.ts';
import { paramQuery } from '../native/importer.ts';
import { homeOf } from './common/policy.ts';
import type { Checks, ContextEntry, RulesSpec } from './rules/documents.ts';

export const importer: Importer = {
  roleOf: ({ kind }) => (kind === 'PolicyException' ? 'exception' : 'policy'),
  paramsOf(object) {
    const policy = object as unknown as Document<Partial<RulesSpec> | undefined>;
    const home = homeOf(policy);
    const queries = itemsOf(policy.spec?.rules).flatMap(({ context, validate, mutate }) => [
      ...configMapsIn({ context, foreach: [...itemsOf(validate?.foreach), ...itemsOf(mutate?.foreach)] }, home),
      ...paramQuery(validate?.cel?.paramKind, validate?.cel?.paramRef),
    ]);
    // A tenant's policy must not get a copy of what it could not read.
    return queries.filter(({ namespace }) => !home || namespace === home);
  },
};

function configMapsIn(holder: { context?: ContextEntry[]; foreach?: Checks['foreach'] }, home?: string): ParamQuery[] {
  const own = itemsOf(holder.context).flatMap(({ configMap }): ParamQuery[] => {
    const { name, namespace } = (configMap ?? {}) as { name?: string; namespace?: string };
    const isFixed = name && !`${name}${namespace}`.includes('{{');
    return isFixed ? [{ apiVersion: 'v1', kind: 'ConfigMap', name, namespace: namespace || home || 'default' }] : [];
  });
  return [...own, ...itemsOf(holder.foreach).flatMap((loop) => configMapsIn(loop, home))];
}

/** No schema has seen the policy yet. */
function itemsOf<T>(list: readonly T[] | undefined): T[] {
  return Array.isArray(list) ? list.filter((item): boolean => isRecord(item)) : [];
}
