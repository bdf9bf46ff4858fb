import type { AdmissionRequest, Operation } from './request.ts';

/** As in a webhook configuration: `pods`, `pods/exec`, `*` (no subresources), `pods/*` (and `pods` itself). */
export interface Rule {
  apiGroups: readonly string[];
  apiVersions: readonly string[];
  resources: readonly string[];
  operations: readonly (Operation | '*')[];
  scope?: 'Cluster' | 'Namespaced' | '*';
  resourceNames?: readonly string[];
  /** For a status subresource: only writes that change labels or annotations need be sent. */
  metadataOnly?: boolean;
  /** A cluster that does not send these yet need not wait for its apply to get the policy. */
  optional?: boolean;
}

/** A rule as authors write it: any group and version unless given, and the policy's usual operations. */
export type RuleInput = Partial<Rule> & Pick<Rule, 'resources'>;

export function completeRule(input: RuleInput, usualOperations: Rule['operations']): Rule {
  const {
    apiGroups = ['*'],
    apiVersions = ['*'],
    resources,
    operations = usualOperations,
    scope,
    resourceNames,
  } = input;
  return {
    apiGroups,
    apiVersions,
    resources,
    operations,
    ...(scope && { scope }),
    ...(resourceNames && { resourceNames }),
  };
}

export function splitResource(pattern: string): [resource: string, subResource: string] {
  const slash = pattern.indexOf('/');
  return slash < 0 ? [pattern, ''] : [pattern.slice(0, slash), pattern.slice(slash + 1)];
}

export function listed(patterns: readonly string[], value: string): boolean {
  return patterns.includes(value) || patterns.includes('*');
}

export function coversResource(pattern: string, resource: string, subResource: string): boolean {
  if (pattern === resource) return subResource === '';
  const [resourcePattern, subPattern] = splitResource(pattern);
  return (
    (resourcePattern === '*' || resourcePattern === resource) && (subPattern === '*' || subPattern === subResource)
  );
}

export function isNamespaceRequest({ resource }: AdmissionRequest): boolean {
  return resource.resource === 'namespaces' && resource.group === '';
}

export function isClusterScoped(request: AdmissionRequest): boolean {
  return !request.namespace || isNamespaceRequest(request);
}

/** With no `version`, any version matches. */
export function matchesRule(rule: Rule, request: AdmissionRequest, version: string | undefined): boolean {
  const { group, resource } = request.resource;
  return (
    listed(rule.operations, request.operation) &&
    listed(rule.apiGroups, group) &&
    (version === undefined || listed(rule.apiVersions, version)) &&
    rule.resources.some((pattern) => coversResource(pattern, resource, request.subResource ?? '')) &&
    (!rule.scope || rule.scope === '*' || (rule.scope === 'Cluster') === isClusterScoped(request)) &&
    (!rule.resourceNames?.length || rule.resourceNames.includes(request.name ?? ''))
  );
}

/** Rules that match exactly the requests that both lists match. */
export function intersectRules(left: readonly Rule[], right: readonly Rule[]): Rule[] {
  return left.flatMap((a) => right.flatMap((b) => intersectRule(a, b) ?? []));
}

function intersectRule(a: Rule, b: Rule): Rule | undefined {
  const lists = {
    apiGroups: intersectLists(a.apiGroups, b.apiGroups),
    apiVersions: intersectLists(a.apiVersions, b.apiVersions),
    resources: [...new Set(a.resources.flatMap((x) => b.resources.flatMap((y) => intersectResource(x, y) ?? [])))],
    operations: intersectLists(a.operations, b.operations),
    ...intersectNames(a.resourceNames ?? [], b.resourceNames ?? []),
  };
  const scope = narrower(a.scope ?? '*', b.scope ?? '*');
  if (!scope || Object.values(lists).some((list) => list.length === 0)) return undefined;
  return scope === '*' ? lists : { ...lists, scope };
}

function intersectLists<T extends string>(a: readonly T[], b: readonly T[]): readonly T[] {
  return a.includes('*' as T) ? b : a.filter((value) => listed(b, value));
}

/** For names, the empty list is the wildcard. */
function intersectNames(a: readonly string[], b: readonly string[]): Pick<Rule, 'resourceNames'> {
  if (a.length > 0 && b.length > 0) return { resourceNames: a.filter((name) => b.includes(name)) };
  return a.length + b.length > 0 ? { resourceNames: [...a, ...b] } : {};
}

function intersectResource(a: string, b: string): string | undefined {
  const [resourceA, subA] = splitResource(a);
  const [resourceB, subB] = splitResource(b);
  const resource = narrower(resourceA, resourceB);
  const sub = narrower(subA, subB);
  if (resource === undefined || sub === undefined) return undefined;
  return sub === '' ? resource : `${resource}/${sub}`;
}

function narrower<T extends string>(a: T, b: T): T | undefined {
  if (a === '*') return b;
  return b === '*' || a === b ? a : undefined;
}
