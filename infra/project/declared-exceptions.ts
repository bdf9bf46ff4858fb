import type { DeclaredException } from '../../lib/fleet/definition.ts';
import { holdsIn, policiesOf } from '../../lib/fleet/exceptions.ts';
import type { Project } from './project.ts';

/** Those of the fleet file and those under policies/, with one for each name. */
export function declaredExceptions(project: Project | undefined): DeclaredException[] {
  const { clusters = [], exceptions = [] } = project?.fleet.value ?? {};
  const byName = new Map<string, DeclaredException>();
  for (const each of project?.policyExceptions ?? []) {
    const other = byName.get(each.name);
    if (clusters.some((cluster) => holdsIn(each, cluster))) byName.set(each.name, other ? joined(other, each) : each);
  }
  for (const each of exceptions) byName.set(each.name, each);
  return [...byName.values()];
}

/** Covers all that either does. */
function joined(a: DeclaredException, b: DeclaredException): DeclaredException {
  const union = (left?: readonly string[], right?: readonly string[]): string[] | undefined =>
    left && right && [...new Set([...left, ...right])];
  return {
    ...a,
    policies: union(policiesOf(a), policiesOf(b)),
    clusters: union(a.clusters, b.clusters),
    namespaces: union(a.namespaces, b.namespaces),
    expires: a.expires && b.expires && [a.expires, b.expires].sort()[1],
  };
}
