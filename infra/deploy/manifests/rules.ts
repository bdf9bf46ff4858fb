import { isExcludedResource } from '../../../lib/fleet/exclusions.ts';
import { coversResource, listed, type Rule, splitResource } from '../../../lib/kubernetes/rule.ts';

/** A rule for one group, version list, resource and scope. */
interface Atom {
  group: string;
  versions: readonly string[];
  resource: string;
  operation: Rule['operations'][number];
  scope: NonNullable<Rule['scope']>;
}

/**
 * Webhook rules that send exactly what these rules match, less the excluded resources. Webhook rules cannot name
 * objects. The order is stable, and nothing is said twice: the API server refuses `pods` beside `*`.
 */
export function webhookRules(rules: readonly Rule[], sendSecrets: boolean | undefined): Rule[] {
  const unique = new Map(rules.flatMap(atomsOf).map((atom) => [JSON.stringify(atom), atom]));
  const atoms = [...unique.values()].filter(
    ({ group, resource }) => !isExcludedResource(group, splitResource(resource)[0], sendSecrets),
  );
  const needed = atoms.filter((atom) => !atoms.some((other) => other !== atom && covers(other, atom)));

  const byResource = groupBy(needed, ({ group, versions, scope, resource }) => [group, versions, scope, resource]).map(
    (same) => ({
      ...same[0],
      operations: same.map(({ operation }) => operation).sort(),
    }),
  );
  // Wildcards stay in rules of their own, since the API server also refuses some that merely overlap.
  const merged = groupBy(byResource, ({ group, versions, scope, operations, resource }) => [
    group,
    versions,
    scope,
    operations,
    resource.includes('*') && resource,
  ]);
  return merged.map((same) => {
    const [{ group, versions, operations, scope }] = same;
    return {
      apiGroups: [group],
      apiVersions: versions,
      operations,
      resources: same.map(({ resource }) => resource),
      scope,
    };
  });
}

function atomsOf({ apiGroups, apiVersions, resources, operations, scope = '*' }: Rule): Atom[] {
  const versions = apiVersions.includes('*') ? ['*'] : [...new Set(apiVersions)].sort();
  return apiGroups.flatMap((group) =>
    resources.flatMap((resource) => operations.map((operation) => ({ group, versions, resource, operation, scope }))),
  );
}

function covers(wide: Atom, narrow: Atom): boolean {
  return (
    coversResource(wide.resource, ...splitResource(narrow.resource)) &&
    (['group', 'operation', 'scope'] as const).every((key) => listed([wide[key]], narrow[key])) &&
    narrow.versions.every((version) => listed(wide.versions, version))
  );
}

/** Sorted by key. */
function groupBy<T>(items: readonly T[], keyOf: (item: T) => unknown): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    groups.get(key)?.push(item) ?? groups.set(key, [item]);
  }
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, group]) => group);
}

/** Whether `wide` matches every request that `narrow` does. */
export function coversRules(wide: readonly Rule[], narrow: readonly Rule[]): boolean {
  const atoms = wide.flatMap(atomsOf);
  return narrow.flatMap(atomsOf).every((atom) => atoms.some((other) => covers(other, atom)));
}
