// Writes the scopes that lib/fleet/scope-s2.ts describes and reads.

import type { Plan, PlannedPolicy } from '../../../lib/fleet/plan.ts';
import { digestRequirements, selectorDigest } from '../../../lib/fleet/scope.ts';
import {
  listingDigest,
  mutationsDigest,
  OPERATORS,
  planDigest,
  rightDigests,
  S2_PREFIX,
  shortName,
  variantOf,
} from '../../../lib/fleet/scope-s2.ts';
import { remembered } from '../../../lib/support/remembered.ts';

/** Past these a field is cut short, which costs only some precision between a deploy and its apply. */
const MAX_OTHER_LISTINGS = 24;
const MAX_REQUIREMENTS_LENGTH = 1500;

const PIECE = /.{1,250}(?:$|(?<=\w)(?=\w))/g;

type Entry = readonly PlannedPolicy[];

/** The scope of each entry, as one or more segments. `mutations` is the same cluster's plan for that phase. */
export function encodeScopes(plan: Plan, mutations: Plan, entries: readonly Entry[]): string[] {
  const isMutating = plan.phase === 'mutate';
  const shared = {
    p: planDigest(plan),
    m: isMutating ? '' : mutationsDigest(mutations),
    r: rightDigests(plan).join(''),
  };
  const byName = new Map<string, PlannedPolicy[]>();
  for (const planned of plan.policies) remembered(byName, planned.policy.name, (): PlannedPolicy[] => []).push(planned);
  const firstUnselected = entries.find(([first]) => first && !selectorDigest(first));
  let offset = 0;

  return entries.map((entry) => {
    const [first] = entry as [PlannedPolicy];
    const slots = (enforcing: boolean): string =>
      entry
        .flatMap((planned) =>
          (isMutating || planned.action === 'deny') === enforcing ? shortName(planned) + variantOf(planned) : [],
        )
        .join('');
    const own = new Set(entry);
    const namesakes = [...new Set(entry.map(({ policy }) => policy.name))].flatMap((name) => byName.get(name) ?? []);
    const others = [...new Set(namesakes.filter((planned) => !own.has(planned)).map(listingDigest))];
    const requirements = digestRequirements(first.policy.match.namespaceSelector)
      .map(({ key, operator, values = [] }) => `${OPERATORS.indexOf(operator)}${key}${values.join('')}`)
      .join('-');
    const fields = {
      ...shared,
      n: selectorDigest(first),
      q: requirements.length > MAX_REQUIREMENTS_LENGTH ? '' : requirements,
      o: isMutating && offset,
      e: others.length > MAX_OTHER_LISTINGS ? '0' : others.join(''),
      a: isMutating && entry === firstUnselected && [...new Set(plan.policies.map(shortName))].join(''),
      d: slots(true),
      w: slots(false),
    };
    offset += entry.length;
    const text = Object.entries(fields).flatMap(([letter, value]) => (value ? `${letter}${value}` : []));
    return text.join('.').replace(PIECE, `/${S2_PREFIX}$&`).slice(1);
  });
}

/** A scope less its slots, which are all that an edit of params or enforcement changes. */
export function withoutSlots(scope: string): string {
  return scope.replaceAll(`/${S2_PREFIX}`, '').replace(/\.[dw]\w+/g, '');
}
