// A scope is the part of a webhook's URL that tells a handler which entry is calling, and what that entry was made for.
// Clusters keep their URLs across releases, so a format never changes, and a new one gets a new prefix.

import type { ResourceType } from '../kubernetes/resources.ts';
import { allOfSelectors, type LabelSelector } from '../kubernetes/selector.ts';
import type { Requirements } from '../kubernetes/selector-logic.ts';
import type { Match } from '../policy/match.ts';
import { isReinvoked } from '../policy/policy.ts';
import { digest } from '../support/digest.ts';
import { failurePolicyOf, timeoutSecondsOf } from './definition.ts';
import type { Plan, PlannedPolicy } from './plan.ts';

/** One listing of a policy, as it was when the entry was generated. */
export interface Slot {
  name: string;
  /** Stands for its params and match. Undefined where the format does not say. */
  variant: string | undefined;
  enforcing: boolean;
}

/** What a scope of any format says of the calling entry. All names are digests. */
export interface AppliedEntry {
  /** It was generated for the deployed plan, apart from params and enforcement. */
  isCurrent: boolean;
  /** Its namespace selector, or '' for none. */
  selector: string;
  /** What that selector requires, as `digestRequirements` gives it, where the format says. */
  requirements: Requirements | undefined;
  slots: readonly Slot[];
  /** For mutations: how many slots the entries before it have. */
  offset: number;
  /** The digests that this format gives a deployed listing. */
  nameOf(planned: PlannedPolicy): string;
  variantOf(planned: PlannedPolicy): string;
  /** For a namesake of a slot: whether another entry was made for it, with its selector. Undefined if not known. */
  hasOwnEntry(planned: PlannedPolicy): boolean | undefined;
  /** Whether this is the one entry that runs a mutation which no entry was made for. */
  takesOn(planned: PlannedPolicy): boolean;
  /** The mutating configuration may not be the deployed plan's. */
  mutationsDiffer: boolean;
  /** True only where the reader role that was applied with it is known to lack this right. */
  lacksRight(verb: string, type: ResourceType): boolean;
}

export function isScope(segment: string): boolean {
  return /^s\d+\./.test(segment);
}

export function nameDigest(name: string): string {
  return digest(name, 7);
}

export function selectorDigest({ policy: { match } }: PlannedPolicy): string {
  const selector = match.namespaceSelector && allOfSelectors(match.namespaceSelector);
  return selector ? digest(JSON.stringify(selector), 6) : '';
}

/** The same logic under other names, which fit in a URL and give no label away. */
export function digestRequirements(selector: LabelSelector | undefined): Requirements {
  return (allOfSelectors(selector)?.matchExpressions ?? []).map(({ key, operator, values }) => ({
    key: digest(key, 5),
    operator,
    values: values?.map((value) => digest(value, 5)),
  }));
}

export function describeRules(rules: Match['rules']): string {
  return rules
    .map((rule) => `${rule.apiGroups};${rule.apiVersions};${rule.resources};${rule.operations};${rule.scope ?? '*'}`)
    .join(' ');
}

/** The cluster's settings and each policy's rules, which a webhook configuration is generated from. */
export function describePlan({ cluster, policies }: Plan, describe: typeof describeRules = describeRules): string {
  const settings = [
    failurePolicyOf(cluster),
    cluster.excludeNamespaces ?? [],
    cluster.sendSecrets ?? false,
    timeoutSecondsOf(cluster),
  ];
  const lines = policies.map((planned) => {
    const { policy } = planned;
    const reinvoked = isReinvoked(policy);
    return `${nameDigest(policy.name)} ${selectorDigest(planned)} ${policy.match.matchPolicy === 'Exact'} ${reinvoked} ${describe(policy.match.rules)}`;
  });
  return `${JSON.stringify(settings)}\n${lines.join('\n')}`;
}

/** In a Service reference each segment must be a DNS name, so a long scope goes on in further segments. */
export function joinSegments(segments: string, prefix: string): string {
  return segments.slice(prefix.length).replaceAll(`/${prefix}`, '');
}

export function piecesOf(text: string, length: number): string[] {
  return Array.from({ length: Math.floor(text.length / length) }, (_, index) =>
    text.slice(index * length, (index + 1) * length),
  );
}
