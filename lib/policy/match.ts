import type { AdmissionRequest } from '../kubernetes/request.ts';
import { intersectRules, matchesRule, type Rule } from '../kubernetes/rule.ts';
import { allOfSelectors, type LabelSelector, matchesSelector } from '../kubernetes/selector.ts';
import type { KubernetesObject } from '../kubernetes/types.ts';
import { digest } from '../support/digest.ts';

export interface Match {
  rules: readonly Rule[];
  excludeRules?: readonly Rule[];
  /** Equivalent unless given: the API server converts a request to the version that a rule names. */
  matchPolicy?: 'Exact' | 'Equivalent';
  /** Applied by the API server, since a review has no namespace labels. */
  namespaceSelector?: LabelSelector;
  /** Each must match the object or the old object. */
  objectSelectors?: readonly LabelSelector[];
  /** Is sent requests whose namespace does not exist, so its webhook entry can have no namespaceSelector. */
  missingNamespaces?: boolean;
  /** Is also sent the DELETE of a Namespace that is otherwise excluded. Implies `missingNamespaces`. */
  excludedNamespaceDeletes?: boolean;
}

/** What both match. The first one's `matchPolicy` holds. */
export function narrowMatch(match: Match, by: Partial<Match>): Match {
  return {
    ...match,
    rules: by.rules ? intersectRules(match.rules, by.rules) : match.rules,
    excludeRules: [...(match.excludeRules ?? []), ...(by.excludeRules ?? [])],
    namespaceSelector: allOfSelectors(match.namespaceSelector, by.namespaceSelector),
    objectSelectors: [...(match.objectSelectors ?? []), ...(by.objectSelectors ?? [])],
  };
}

export function matchesRules({ rules, excludeRules, matchPolicy }: Match, request: AdmissionRequest): boolean {
  const exact = matchPolicy === 'Exact';
  const resource = (exact && request.requestResource) || request.resource;
  // Under Equivalent, excluding one version of a resource excludes them all.
  if (excludeRules?.some((rule) => matchesRule(rule, request, exact ? resource.version : undefined))) return false;
  return rules.some((rule) => matchesRule(rule, request, resource.version));
}

export function matchesObjectSelectors({ objectSelectors }: Match, { object, oldObject }: AdmissionRequest): boolean {
  return objectSelectors?.every((selector) => selects(selector, object) || selects(selector, oldObject)) ?? true;
}

/** An object that cannot have labels, such as the options of an exec, matches only the empty selector. */
function selects(selector: LabelSelector, object: KubernetesObject | null | undefined): boolean {
  return object?.metadata ? matchesSelector(selector, object.metadata.labels) : !allOfSelectors(selector);
}

/** Names a namespace selector, and is '' for none. Applied URLs hold it, so it can never change. */
export function selectorDigest({ namespaceSelector }: Pick<Match, 'namespaceSelector'>): string {
  const selector = namespaceSelector && allOfSelectors(namespaceSelector);
  return selector ? digest(JSON.stringify(selector), 6) : '';
}
