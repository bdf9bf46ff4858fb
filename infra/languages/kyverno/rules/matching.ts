// A rule's `match` and `exclude`: as filters for the run time, and as the requests that a webhook must be sent.

import { isExcludedResource } from '../../../../lib/fleet/exclusions.ts';
import { builtInKinds, type KindInfo } from '../../../../lib/kubernetes/registry/kinds.ts';
import { pluralOf } from '../../../../lib/kubernetes/resources.ts';
import { intersectRules, type Rule, splitResource } from '../../../../lib/kubernetes/rule.ts';
import { hasWildcard } from '../../../../lib/languages/jmespath/wildcard.ts';
import type { Filter, Filters, KindSelector } from '../../../../lib/languages/kyverno/rules/matching.ts';
import type { Needs } from '../../../../lib/policy/needs.ts';
import { type Diagnostics, didYouMean, type Position } from '../../../input/diagnostics.ts';
import type { Source } from '../../../input/source.ts';
import type { DocumentContext } from '../../language.ts';
import type { ResourceFilter, ResourceFilters } from './documents.ts';

const VERSION = /^(v\d+((alpha|beta)\d+)?|\*)$/;

export const ROLE_NEEDS: Partial<Needs> = {
  reads: ['RoleBinding', 'ClusterRoleBinding'].map((kind) => ({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind,
    verbs: ['list'],
    purpose: "the user's roles",
  })),
};

/** `[group/][version/]Kind[/subresource]`, where a dot may stand for the last slash. */
export function parseKind(written: string): Omit<KindSelector, 'resources'> {
  const parts = written.split('/');
  parts.push(...(parts.pop() as string).split('.'));
  const [first = '', second = ''] = parts;
  const hasVersionFirst =
    VERSION.test(first) && !(parts.length === 2 && first === '*' && second === second.toLowerCase());
  const lead =
    parts.length > 3 ? [] : hasVersionFirst && parts.length > 1 ? ['*'] : parts.length === 3 ? [] : ['*', '*'];
  const [group = '', version = '', kind = '', subresource = ''] = [...lead, ...parts];
  return { group, version, kind, subresource };
}

function kindsLike({ group, kind }: Omit<KindSelector, 'resources'>, kinds: readonly KindInfo[]): KindInfo[] {
  return kinds.filter(
    (known) => known.kind === kind && !known.resource.includes('/') && (hasWildcard(group) || known.group === group),
  );
}

/** Such as `Pod/exec` for PodExecOptions. Kyverno goes by the kind of the parent. */
function subresourceSending(kind: string, kinds: readonly KindInfo[]): string | undefined {
  const [, parent, action] = /^(Pod|Service|Node)(Exec|Attach|PortForward|Proxy)Options$/.exec(kind) ?? [];
  if (action) return `${parent}/${action.toLowerCase()}`;
  const [resource, subresource] = splitResource(kinds.findLast((each) => each.kind === kind)?.resource ?? '');
  return subresource ? `${kinds.find((each) => each.resource === resource)?.kind}/${subresource}` : undefined;
}

/** Kyverno asks the cluster which resource a kind is. The build knows only Kubernetes' own, and the CRDs under policies/. */
function selectorOf(source: Source<string>, { kinds, diagnostics }: DocumentContext): KindSelector {
  const parsed = parseKind(source.value);
  const { group, kind } = parsed;
  const known = kindsLike(parsed, kinds).map(({ resource }) => resource);
  if (known.length > 0) return { ...parsed, resources: [...new Set(known)] };
  const isOwnGroup = !hasWildcard(group) && !builtInKinds().kinds.some((each) => each.group === group);
  if (hasWildcard(kind) || (isOwnGroup && !parsed.subresource)) return { ...parsed, resources: ['*'] };
  const subresource = parsed.subresource ? undefined : subresourceSending(kind, kinds);
  if (subresource) {
    diagnostics.error(
      source.at(),
      `no rule matches "${kind}", which is only ever sent to a subresource`,
      `name that subresource, as in "${subresource}"`,
    );
    return { ...parsed, resources: [] };
  }
  const plural = pluralOf({ kind });
  diagnostics.warn(
    source.at(),
    `the kind "${kind}" is not known, so it is taken to be served as "${plural}"`,
    didYouMean(
      kind,
      kinds.map((each) => each.kind),
    ) ?? 'write it as group/version/Kind, or put its CustomResourceDefinition under policies/',
  );
  return { ...parsed, resources: [...new Set([plural, kind.toLowerCase().replace(/s?$/, 's')])] };
}

export function filtersIn({ any, all, ...own }: ResourceFilters = {}): ResourceFilter[] {
  return any?.length ? any : all?.length ? all : [own];
}

/** An empty filter matches nothing, so it is left out of `any`, and leaves nothing of `all`. */
export function compileFilters(source: Source<ResourceFilters | undefined>, context: DocumentContext): Filters {
  const key = source.value?.any?.length ? 'any' : source.value?.all?.length ? 'all' : undefined;
  const filters = filtersIn(source.value).map((_, i) => filterOf(key ? source.child(key, i) : source.child(), context));
  const filled = filters.filter((filter) => Object.keys(filter).length > 0);
  return key !== 'all' ? { any: filled } : filled.length === filters.length ? { all: filled } : {};
}

function filterOf(source: Source<ResourceFilter | undefined>, context: DocumentContext): Filter {
  const { resources: { kinds, name, names, ...resources } = {}, subjects, roles, clusterRoles } = source.value ?? {};
  const filter: Filter = {
    ...resources,
    kinds: kinds?.map((_, i) => selectorOf(source.child('resources', 'kinds', i), context)),
    names: [name ? [name] : [], names ?? []].filter((list) => list.length > 0),
    subjects,
    roles,
    clusterRoles,
  };
  return Object.fromEntries(
    Object.entries(filter).filter(([, value]) => (Array.isArray(value) ? value.length > 0 : value)),
  );
}

export const listOfFilters = ({ any, all }: Filters = {}): Filter[] => any ?? all ?? [];

/** The requests that the filters can match. */
export function rulesFor(filters: Filters, possible: Rule['operations'], kinds: readonly KindInfo[]): Rule[] {
  const rules = listOfFilters(filters).flatMap((filter) => {
    const limits = (filters.all ?? [filter]).flatMap(({ operations }) =>
      operations ? [operations as Rule['operations']] : [],
    );
    const operations = possible.filter((operation) => limits.every((limit) => limit.includes(operation)));
    return (filter.kinds ?? []).flatMap((selector) => rulesForKind(selector, operations, kinds));
  });
  return [
    ...new Map(
      rules.filter(({ operations }) => operations.length > 0).map((rule) => [JSON.stringify(rule), rule]),
    ).values(),
  ];
}

function rulesForKind(selector: KindSelector, wanted: Rule['operations'], kinds: readonly KindInfo[]): Rule[] {
  const { group, version, kind, subresource, resources } = selector;
  const known = kindsLike(selector, kinds);
  // Any group may have a kind of the same name, as Knative has a Service. What is never sent keeps its group, to stay so.
  const isUnique = kind === 'Pod' || known.some((each) => isExcludedResource(each.group, each.resource, false));
  const apiGroups =
    isUnique && known.length > 0 ? [...new Set(known.map((each) => each.group))] : [hasWildcard(group) ? '*' : group];
  const apiVersions = [hasWildcard(version) ? '*' : version];
  const suffix = subresource && `/${hasWildcard(subresource) ? '*' : subresource}`;
  const operations = wanted.filter((operation) => subresource || operation !== 'CONNECT');
  const rule = { apiGroups, apiVersions, operations, resources: resources.map((resource) => resource + suffix) };
  const debugging: Rule = { apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['pods'] };
  const isDebugged = !subresource && intersectRules([rule], [debugging]).length > 0;
  return isDebugged ? [rule, { ...debugging, resources: ['pods/ephemeralcontainers'] }] : [rule];
}

export function inScope(rules: readonly Rule[], scope: 'Cluster' | 'Namespaced', kinds: readonly KindInfo[]): Rule[] {
  const isPossible = (pattern: string): boolean => {
    const known = kinds.filter(({ resource }) => resource === splitResource(pattern)[0]);
    return scope === 'Namespaced' || known.length === 0 || known.some(({ namespaced }) => !namespaced);
  };
  return rules
    .filter((rule) => rule.resources.some(isPossible) && [undefined, '*', scope].includes(rule.scope))
    .map((rule) => ({ ...rule, scope }));
}

/** Kyverno's chart keeps some requests from every policy, which a wildcard meets here for the first time. */
export function warnOfWildcards(rules: readonly Rule[], at: Position, diagnostics: Diagnostics): void {
  const wildcards = rules.filter(({ resources }) => resources.some((resource) => splitResource(resource)[0] === '*'));
  const hidden: Rule = {
    apiGroups: ['', 'apps'],
    apiVersions: ['v1'],
    operations: ['*'],
    resources: ['nodes', 'replicasets'],
  };
  if (intersectRules(wildcards, [hidden]).length === 0) return;
  diagnostics.warn(
    at,
    "this wildcard also meets Nodes, ReplicaSets and the namespace kube-public, which Kyverno's chart hides from its policies",
    'exclude them in the policy if it is not meant for them, or name its kinds',
  );
}
