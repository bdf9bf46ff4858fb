// What a binding adds to its policy: a narrower match, an action, and params.

import type { StateNeed } from '../../../lib/cluster/state.ts';
import type { Enforcement } from '../../../lib/fleet/definition.ts';
import { equalJson } from '../../../lib/json/json.ts';
import type { KindInfo } from '../../../lib/kubernetes/registry/kinds.ts';
import { intersectRules } from '../../../lib/kubernetes/rule.ts';
import { allOfSelectors, matchesSelector } from '../../../lib/kubernetes/selector.ts';
import type { KubernetesObject } from '../../../lib/kubernetes/types.ts';
import type { ParamSource } from '../../../lib/languages/native/params.ts';
import { type Match, narrowMatch } from '../../../lib/policy/match.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import type { Source } from '../../input/source.ts';
import type { Action, BindingSpec, MatchResources, PolicySpec } from '../../kubernetes/admission-policy.ts';
import type { ParamQuery } from '../migration.ts';
import { findKind } from './schemas.ts';

export function matchOfResources(resources: MatchResources): Match {
  const { resourceRules = [], excludeResourceRules, matchPolicy, namespaceSelector, objectSelector } = resources;
  return {
    rules: resourceRules,
    excludeRules: excludeResourceRules,
    matchPolicy,
    namespaceSelector: allOfSelectors(namespaceSelector),
    objectSelectors: objectSelector && allOfSelectors(objectSelector) ? [objectSelector] : [],
  };
}

export function narrowedBy(match: Match, resources: MatchResources = {}): Match {
  const own = matchOfResources(resources);
  // Under Equivalent, a binding for one version of a resource also covers a policy for another.
  const rules = own.rules.map((rule) =>
    own.matchPolicy === 'Exact' || intersectRules(match.rules, [rule]).length > 0
      ? rule
      : { ...rule, apiVersions: ['*'] },
  );
  return narrowMatch(match, { ...own, rules: rules.length > 0 ? rules : undefined });
}

/** The strongest, since everything that a policy finds is logged anyway. */
export function strongestAction(actions: readonly Action[] = []): Enforcement {
  if (actions.length === 0 || actions.includes('Deny')) return 'deny';
  return actions.includes('Warn') ? 'warn' : 'audit';
}

/** Looks under policies/ first. What is not there is taken to live in the cluster. */
export function paramSourceOf(
  type: NonNullable<PolicySpec['paramKind']>,
  reference: Source<NonNullable<BindingSpec['paramRef']>>,
  candidates: readonly Source<KubernetesObject>[],
  kinds: readonly KindInfo[],
  diagnostics: Diagnostics,
): ParamSource {
  const { name, selector, parameterNotFoundAction } = reference.value;
  const namespace = reference.value.namespace || undefined;
  if (!name === !selector) diagnostics.error(reference.at(), 'paramRef needs a name or a selector, and not both');
  const isOfType = (other: typeof type): boolean => other.apiVersion === type.apiVersion && other.kind === type.kind;
  const found = candidates.filter(({ value: { metadata }, value }) => {
    const isThere = !namespace || !metadata.namespace || metadata.namespace === namespace;
    return isOfType(value) && isThere && (name ? metadata.name === name : matchesSelector(selector, metadata.labels));
  });
  const byName = new Map<string, KubernetesObject>();
  for (const source of found) {
    const { metadata } = source.value;
    const key = `${metadata.namespace ?? ''}/${metadata.name}`;
    if (byName.has(key) && !equalJson(byName.get(key), source.value)) {
      diagnostics.error(
        source.at('metadata', 'name'),
        `another ${type.kind} under policies/ is named "${metadata.name}"`,
      );
    }
    byName.set(key, source.value);
  }
  const source = { type, name, selector, namespace, required: parameterNotFoundAction !== 'Allow' };
  if (found.length > 0) return { ...source, objects: [...byName.values()] };

  const known = findKind(kinds, type.apiVersion, type.kind);
  if (namespace && known?.namespaced === false) {
    diagnostics.error(reference.at('namespace'), `a ${type.kind} has no namespace`, 'remove this key');
  }
  return {
    ...source,
    type: { ...type, resource: known?.resource },
    namespaced: known?.namespaced ?? (namespace ? true : undefined),
  };
}

export function paramReads(source: ParamSource | undefined): StateNeed[] {
  if (!source || source.objects) return [];
  const { type, name, namespaced } = source;
  const wanted = name ? `${type.kind} "${name}"` : `${type.kind} with those labels`;
  const verb = name && namespaced !== undefined ? 'get' : 'list';
  return [{ ...type, verbs: [verb], purpose: `its params (policies/ has no ${wanted})` }];
}

/** Params that follow the request's namespace stay in the cluster, where a new namespace can have its own. */
export function paramQuery(type: PolicySpec['paramKind'], reference: BindingSpec['paramRef']): ParamQuery[] {
  if (!type || !reference) return [];
  const { name, namespace, selector: labelSelector } = reference;
  return [{ apiVersion: type.apiVersion, kind: type.kind, name, namespace: namespace || undefined, labelSelector }];
}
