// Gatekeeper matches on kinds, and a webhook on resources. These rules cover the kinds, and the run time checks each.

import { builtInKinds, type KindInfo } from '../../../lib/kubernetes/registry/kinds.ts';
import type { Operation } from '../../../lib/kubernetes/request.ts';
import { groupOf, pluralOf } from '../../../lib/kubernetes/resources.ts';
import { coversResource, listed, type Rule } from '../../../lib/kubernetes/rule.ts';
import { allOfSelectors } from '../../../lib/kubernetes/selector.ts';
import type { Criteria } from '../../../lib/languages/gatekeeper/match.ts';
import type { Match } from '../../../lib/policy/match.ts';

/** The subresources that Gatekeeper's chart registers, by their group and then the kind of the object that is sent. */
const SUBRESOURCES: [group: string, resource: string, objectGroup: string, kind: string][] = [
  ['', 'pods/ephemeralcontainers', '', 'Pod'],
  ['', 'pods/resize', '', 'Pod'],
  ['', 'pods/eviction', 'policy', 'Eviction'],
  ['', 'pods/binding', '', 'Binding'],
  ['', 'pods/exec', '', 'PodExecOptions'],
  ['', 'pods/attach', '', 'PodAttachOptions'],
  ['', 'pods/portforward', '', 'PodPortForwardOptions'],
  ['', 'pods/proxy', '', 'PodProxyOptions'],
  ['', 'services/proxy', '', 'ServiceProxyOptions'],
  ['', 'services/status', '', 'Service'],
  ['', 'nodes/proxy', '', 'NodeProxyOptions'],
  ['', 'replicationcontrollers/scale', 'autoscaling', 'Scale'],
  ['apps', 'deployments/scale', 'autoscaling', 'Scale'],
  ['apps', 'replicasets/scale', 'autoscaling', 'Scale'],
  ['apps', 'statefulsets/scale', 'autoscaling', 'Scale'],
];

export const WRITES: readonly Operation[] = ['CREATE', 'UPDATE'];

export function isBuiltInGroup(group: string): boolean {
  return group === 'extensions' || builtInKinds().kinds.some((kind) => kind.group === group);
}

/** The kinds that are sent only for a CONNECT. */
export const isConnection = (kind: string): boolean =>
  SUBRESOURCES.some((row) => row[3] === kind) && kind.endsWith('Options');

function resourcesOf(group: string, kind: string, kinds: readonly KindInfo[]): string[] {
  if (kind === '*') return ['*'];
  const known = kinds.filter((each) => each.kind === kind && listed([group], groupOf(each.apiVersion)));
  const whole = known.map(({ resource }) => resource).filter((resource) => !resource.includes('/'));
  if (whole.length > 0 || SUBRESOURCES.some(([, , home, name]) => name === kind && listed([group], home))) return whole;
  // A CRD can have any plural, and a wrong guess would let its objects by.
  return isBuiltInGroup(group) ? [pluralOf({ kind })] : ['*'];
}

export function rulesFor(
  entries: Criteria['kinds'],
  operations: readonly Operation[],
  kinds: readonly KindInfo[],
): Rule[] {
  const byGroup = new Map<string, Set<string>>();
  const add = (group: string, resource: string): unknown =>
    byGroup.set(group, (byGroup.get(group) ?? new Set()).add(resource));
  const orAny = (names: string[] | undefined): string[] => (names?.length && !names.includes('*') ? names : ['*']);
  for (const entry of entries?.length ? entries : [{}]) {
    const groups = orAny(entry.apiGroups);
    const names = orAny(entry.kinds);
    for (const group of groups)
      for (const resource of names.flatMap((name) => resourcesOf(group, name, kinds))) add(group, resource);
    for (const [group, resource, home, kind] of SUBRESOURCES) {
      if (listed(groups, home) && listed(names, kind) && (operations.includes('CONNECT') || !isConnection(kind)))
        add(group, resource);
    }
  }
  return [...byGroup].map(([group, all]) => {
    // The API server refuses a rule that has both `*` and a resource that it covers.
    const resources = [...all].filter((resource) => resource === '*' || !all.has('*') || resource.includes('/'));
    return { apiGroups: [group], apiVersions: ['*'], resources, operations };
  });
}

/**
 * One Match, or two where a namespaceSelector meets Namespaces. Gatekeeper tries a Namespace's labels as they are at
 * that moment, the old ones too, so those go through the second, which leaves the selector to the run time.
 */
export function matchesFor(rules: readonly Rule[], criteria: Criteria): Match[] {
  const namespaceSelector = allOfSelectors(criteria.namespaceSelector);
  if (!namespaceSelector) return [{ rules }];
  const namespaces = { apiGroups: [''], apiVersions: ['*'], resources: ['namespaces'] };
  const own = rules
    .filter(
      ({ apiGroups, resources }) =>
        listed(apiGroups, '') && resources.some((each) => coversResource(each, 'namespaces', '')),
    )
    .map(({ operations }) => ({ ...namespaces, operations }));
  if (own.length === 0) return [{ rules, namespaceSelector }];
  if (rules.every(({ resources }) => resources.join() === 'namespaces')) return [{ rules }];
  return [{ rules, excludeRules: [{ ...namespaces, operations: ['*'] }], namespaceSelector }, { rules: own }];
}
