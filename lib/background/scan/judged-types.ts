import type { KubernetesClient, ServedType } from '../../cluster/client.ts';
import { coversResource, listed, type Rule } from '../../kubernetes/rule.ts';

export function judgesCreation(rule: Rule, type: Omit<ServedType, 'apiVersion' | 'kind'>): boolean {
  return (
    listed(rule.operations, 'CREATE') &&
    listed(rule.apiGroups, type.group) &&
    listed(rule.apiVersions, type.version) &&
    rule.resources.some((pattern) => coversResource(pattern, type.resource, '')) &&
    rule.scope !== (type.namespaced ? 'Cluster' : 'Namespaced')
  );
}

/** The types to list so that each rule sees each of its resources once, in the most preferred version that it takes. */
export async function typesJudgedBy(
  client: KubernetesClient,
  rules: readonly Rule[],
  gaps: Set<string>,
): Promise<ServedType[]> {
  const served = await client.discover((group) => rules.some((rule) => listed(rule.apiGroups, group)), gaps);
  const stored = served.filter(({ verbs }) => verbs?.includes('list') && verbs.includes('create'));
  const chosen = new Set(rules.flatMap((rule) => preferred(stored.filter((type) => judgesCreation(rule, type)))));
  return stored.filter((type) => chosen.has(type));
}

/** The first version of each resource. */
export function preferred(types: readonly ServedType[]): ServedType[] {
  return [...new Map(types.toReversed().map((type) => [`${type.resource}.${type.group}`, type])).values()];
}
