// Whether a layout can carry a plan that it was not made for: is each policy sent every request that it must see, under
// the selector that it has now, with the rights that it needs?

import { PHASES } from '../../../lib/fleet/plan.ts';
import { intersectRules } from '../../../lib/kubernetes/rule.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { coversReasons, isAlways } from '../../prefilter/reasons.ts';
import { entryKey, isSingleVersion } from '../manifests/entries.ts';
import {
  type Assignment,
  type Demand,
  type Demands,
  type Layout,
  type LayoutEntry,
  spansOf,
} from '../manifests/layout.ts';
import { coversRules } from '../manifests/rules.ts';

/** `obstacle` says why it cannot. */
export type Carriage = { assignment: Assignment; obstacle?: undefined } | { assignment?: undefined; obstacle: string };

export function carry(layout: Layout, demands: Demands): Carriage {
  const right = demands.rights.find((each) => !layout.rights.includes(each));
  if (right) return { obstacle: `its reader may not ${right}` };
  const hasPolicies = PHASES.some((phase) => demands[phase].length > 0);
  const exclusion = layout.exclusions.find((each) => hasPolicies && !demands.exclusions.includes(each));
  if (exclusion) return { obstacle: `it does not send ${exclusion}` };

  const assignment: Assignment = { mutate: [], validate: [] };
  for (const phase of PHASES) {
    const entries = layout[phase];
    const keys = entries.map(entryKey);
    const positions = entries.map((): number[] => []);
    // Most policies ask the same as some other.
    const fitting = new Map<string, number[]>();
    let earliest = 0;
    for (const [position, demand] of demands[phase].entries()) {
      if (demand.rules.length === 0) continue;
      const candidates = remembered(fitting, JSON.stringify({ ...demand, policy: undefined }), () => {
        const key = entryKey(demand);
        return entries.flatMap((entry, index) => (keys[index] === key && sends(entry, demand) ? index : []));
      });
      const index = candidates.find((candidate) => candidate >= earliest);
      if (index === undefined) {
        const lack = !keys.includes(entryKey(demand))
          ? 'has the namespace selector of'
          : candidates.length > 0
            ? 'keeps the order of'
            : entries.some(
                  (entry, at) => keys[at] === entryKey(demand) && sends({ ...entry, failsOpen: undefined }, demand),
                )
              ? 'fails closed for'
              : 'sends all the requests of';
        return { obstacle: `no webhook entry ${lack} "${demand.policy}"` };
      }
      positions[index]?.push(position);
      // Mutating entries are called in order.
      if (phase === 'mutate') earliest = index;
    }
    assignment[phase] = positions.map(spansOf);
  }
  return { assignment };
}

function sends(entry: LayoutEntry, demand: Demand): boolean {
  return (
    coversRules(entry.rules, demand.rules) &&
    !(entry.failsOpen && demand.failsClosed) &&
    callsFor(entry, demand) &&
    demand.extras.every((extra) => entry.extras.includes(extra)) &&
    (demand.reinvoked || !entry.reinvoked) &&
    (demand.matchPolicy === 'Exact' || (entry.matchPolicy === 'Equivalent' && converts(entry, demand)))
  );
}

function callsFor(
  { prefilter, latePrefilter, reinvoked }: LayoutEntry,
  { reasons, lateReasons, compounds }: Demand,
): boolean {
  if (!prefilter) return true;
  if ((compounds && latePrefilter) || !reasons || !coversReasons(prefilter.reasons, reasons)) return false;
  const always = Object.entries(prefilter.reasons).filter(([, digests]) => isAlways(digests));
  return !reinvoked || coversReasons({ ...latePrefilter?.reasons, ...Object.fromEntries(always) }, lateReasons ?? {});
}

/** The API server converts a request only when no rule matches it as it is, so the entry must take no other version. */
function converts(entry: LayoutEntry, { rules, optionalRules = [] }: Demand): boolean {
  const inAnyVersion = rules.map((rule) => ({ ...rule, apiVersions: ['*'] }));
  return intersectRules(entry.rules, inAnyVersion).every((overlap) =>
    coversRules(
      [...rules, ...optionalRules],
      [isSingleVersion(overlap) ? { ...overlap, apiVersions: ['v1'] } : overlap],
    ),
  );
}
