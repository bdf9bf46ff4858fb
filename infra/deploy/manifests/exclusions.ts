// A cluster's exclusions, as the selectors and conditions of its webhook entries.

import { BOOTSTRAP_WRITES, type BootstrapWrite } from '../../../lib/fleet/bootstrap-writes.ts';
import type { Cluster } from '../../../lib/fleet/definition.ts';
import {
  excludedCoreResources,
  excludedNamespaces,
  excludedUsers,
  RELAY_NAMESPACE,
  SYSTEM_API_GROUPS,
  SYSTEM_USER_GROUP,
} from '../../../lib/fleet/exclusions.ts';
import { accountIn, configurationName, ownNamespaceIn, READER, WRITER } from '../../../lib/installation/names.ts';
import { listed, type Rule, splitResource } from '../../../lib/kubernetes/rule.ts';
import { type LabelSelector, NAMESPACE_NAME_LABEL } from '../../../lib/kubernetes/selector.ts';

export interface MatchCondition {
  name: string;
  expression: string;
}

export function namespaceExclusion(cluster: Cluster): LabelSelector {
  return { matchExpressions: [{ key: NAMESPACE_NAME_LABEL, operator: 'NotIn', values: excludedNamespaces(cluster) }] };
}

// Only checked names are quoted here. Optional fields are guarded, since a condition that errors blocks the request.
const celList = (values: readonly string[]): string => `[${values.map((value) => `'${value}'`).join(', ')}]`;

const isUser = (names: readonly string[]): string =>
  `has(request.userInfo.username) && request.userInfo.username in ${celList(names)}`;
const isInGroup = (name: string): string => `has(request.userInfo.groups) && '${name}' in request.userInfo.groups`;

/**
 * `rules` are those that the conditions stand beside, so that only what they could let in is named.
 * `extras` are the resources whose bootstrap writes are sent all the same.
 */
export function systemConditions(
  cluster: Cluster,
  rules: readonly Rule[],
  extras: readonly string[] = [],
): MatchCondition[] {
  const core = `request.resource.group == '' && request.resource.resource in ${celList(excludedCoreResources(cluster.sendSecrets))}`;
  const sends = (group: string, resource: string): boolean =>
    rules.some(
      (rule) =>
        listed(rule.apiGroups, group) && rule.resources.some((each) => listed([splitResource(each)[0]], resource)),
    );
  const writes = BOOTSTRAP_WRITES.filter(({ group, resource }) => sends(group, resource) && !extras.includes(resource));
  const own = ownObjects(cluster).filter(({ group, resources }) =>
    resources.some((resource) => sends(group, resource)),
  );
  return [
    {
      name: 'exclude-system-users',
      expression: `!(${isUser(excludedUsers(cluster))}) && !(${isInGroup(SYSTEM_USER_GROUP)})`,
    },
    {
      name: 'exclude-system-resources',
      expression: `!(request.resource.group in ${celList(SYSTEM_API_GROUPS)}) && !(${core})`,
    },
    ...(writes.length > 0
      ? [{ name: 'exclude-bootstrap-writes', expression: writes.map((write) => `!(${isWrite(write)})`).join(' && ') }]
      : []),
    ...(own.length > 0 ? [{ name: 'exclude-own-objects', expression: `!(${isOwnWrite(own, cluster)})` }] : []),
  ];
}

/** Spares all that an apply writes before the configurations, whatever rules it stands beside. */
export function installingCondition(cluster: Cluster): MatchCondition {
  const relay = cluster.relay ? ` && !(has(request.namespace) && request.namespace == '${RELAY_NAMESPACE}')` : '';
  return { name: 'exclude-own-objects', expression: `!(${isOwnWrite(ownObjects(cluster), cluster)})${relay}` };
}

interface OwnObjects {
  group: string;
  resources: string[];
  /** In CEL: whether the request is for one of ours. */
  test: string;
}

/** What we keep in a cluster outside the namespaces that are never sent. */
function ownObjects(cluster: Cluster): OwnObjects[] {
  const namespace = ownNamespaceIn(cluster);
  const roles = {
    group: 'rbac.authorization.k8s.io',
    resources: ['clusterroles', 'clusterrolebindings'],
    test: `request.name in ${celList([READER, WRITER])}`,
  };
  const namespaced = {
    group: '',
    resources: ['serviceaccounts', 'configmaps', 'secrets'],
    test: `has(request.namespace) && request.namespace == '${namespace}' && request.name.startsWith('pratique-')`,
  };
  return excludedNamespaces(cluster).includes(namespace) ? [roles] : [roles, namespaced];
}

/**
 * A policy must not block its own repair. A name is only a claim, so the write is spared only when its maker may edit the
 * webhook configurations, and so could switch every policy off anyway. The writer keeps its ledgers there too.
 */
function isOwnWrite(own: readonly OwnObjects[], cluster: Cluster): string {
  const tests = own.map(
    ({ group, resources, test }) =>
      `request.resource.group == '${group}' && request.resource.resource in ${celList(resources)} && ${test}`,
  );
  const isLedgerWrite = `request.resource.resource == 'configmaps' && ${isUser([accountIn(cluster, WRITER)])}`;
  const isAdmin = `authorizer.group('admissionregistration.k8s.io').resource('validatingwebhookconfigurations').name('${configurationName(0)}').check('patch').allowed()`;
  return `has(request.name) && (${tests.join(' || ')}) && (${isLedgerWrite} || ${isAdmin})`;
}

function isWrite({ group, resource, name, users, userGroup = '', signerName }: BootstrapWrite): string {
  return [
    `request.resource.group == '${group}' && request.resource.resource == '${resource}'`,
    name && `has(request.name) && request.name == '${name}'`,
    users ? isUser(users) : isInGroup(userGroup),
    signerName && `object != null && object.spec.signerName == '${signerName}'`,
  ]
    .filter(Boolean)
    .join(' && ');
}

function coversStatus({ resources }: Rule): boolean {
  return resources.some((pattern) => listed([splitResource(pattern)[1]], 'status'));
}

export function needsEveryStatusWrite(rules: readonly Rule[]): boolean {
  return rules.some((rule) => coversStatus(rule) && !rule.metadataOnly);
}

/** Controllers write status all the time. Where it is sent only for the labels' sake, most of that can stay at home. */
export function statusConditions(rules: readonly Rule[], extras: readonly string[]): MatchCondition[] {
  if (extras.includes('status') || !rules.some(coversStatus)) return [];
  const read = (object: string, map: string): string =>
    `(has(${object}.metadata.${map}) ? ${object}.metadata.${map} : {})`;
  const changes = ['labels', 'annotations'].map((map) => `${read('object', map)} != ${read('oldObject', map)}`);
  const expression = `!has(request.subResource) || request.subResource != 'status' || ${changes.join(' || ')}`;
  return [{ name: 'status-changes-metadata', expression }];
}

/** Stands in for `namespaceExclusion` where a namespace may not exist, since the API server would look it up. */
export function namespaceCondition(cluster: Cluster, keepNamespaceDeletes: boolean): MatchCondition {
  const outside = `!has(request.namespace) || !(request.namespace in ${celList(excludedNamespaces(cluster))})`;
  const deletion = `request.operation == 'DELETE' && request.resource.group == '' && request.resource.resource == 'namespaces'`;
  return { name: 'exclude-namespaces', expression: keepNamespaceDeletes ? `${outside} || (${deletion})` : outside };
}
