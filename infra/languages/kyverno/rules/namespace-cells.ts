// A review does not hold its namespace's labels, but the API server can apply a selector. So the namespaces are cut into
// cells, in each of which every selector of a rule is known to hold or not, and each cell gets an instance of the rule.

import { allOfSelectors, type LabelRequirement, type LabelSelector } from '../../../../lib/kubernetes/selector.ts';
import { hasWildcard } from '../../../../lib/languages/jmespath/wildcard.ts';
import {
  anyOrAll,
  type Filter,
  type Filters,
  type Selected,
} from '../../../../lib/languages/kyverno/rules/matching.ts';

export interface Cell {
  requirements: LabelRequirement[];
  selected: Selected;
}

/** Each cell is a webhook entry. Past this many, the rule reads the Namespace from cluster state. */
const MAX_CELLS = 8;

const OPPOSITES = { In: 'NotIn', NotIn: 'In', Exists: 'DoesNotExist', DoesNotExist: 'Exists' } as const;

/** Undefined for a wildcard that the API server has no way to say. */
function requirementsOf({ matchLabels = {}, matchExpressions }: LabelSelector): LabelRequirement[] | undefined {
  const labels = Object.entries(matchLabels);
  if (labels.some(([key, value]) => hasWildcard(key) || (hasWildcard(value) && !['*', '?*'].includes(value))))
    return undefined;
  const asRequirements = labels.flatMap(([key, value]): LabelRequirement[] => {
    if (!hasWildcard(value)) return [{ key, operator: 'In', values: [value] }];
    return [{ key, operator: 'Exists' }, ...(value === '*' ? [] : [{ key, operator: 'NotIn' as const, values: [''] }])];
  });
  return allOfSelectors({ matchExpressions: asRequirements }, { matchExpressions })?.matchExpressions ?? [];
}

/** The cells in which `isPossible` holds. Undefined when the selectors cannot be left to the API server. */
export function cutCells(
  selectors: readonly LabelSelector[],
  isPossible: (selected: Selected) => boolean,
): Cell[] | undefined {
  let cells: Cell[] = [{ requirements: [], selected: {} }];
  for (const [key, selector] of new Map(selectors.map((each) => [JSON.stringify(each), each]))) {
    const wanted = requirementsOf(selector);
    if (!wanted) return undefined;
    // Where a selector fails, one of its requirements is the first to fail.
    const failing = wanted.map((first, i) => [
      ...wanted.slice(0, i),
      { ...first, operator: OPPOSITES[first.operator] },
    ]);
    cells = cells
      .flatMap(({ requirements, selected }) =>
        [wanted, ...failing].map((more) => ({
          requirements: [...requirements, ...more],
          selected: { ...selected, [key]: more === wanted },
        })),
      )
      .filter(({ selected }) => isPossible(selected));
    if (cells.length > MAX_CELLS) return undefined;
  }
  return cells;
}

function stateOf({ namespaceSelector }: Pick<Filter, 'namespaceSelector'>, selected: Selected): boolean | undefined {
  return namespaceSelector ? selected[JSON.stringify(namespaceSelector)] : true;
}

/** False only where the selectors alone keep the rule from matching. */
export function canMatch({ match, exclude }: { match: Filters; exclude?: Filters }, selected: Selected): boolean {
  const surely = (filter: Filter): boolean =>
    String(Object.keys(filter)) === 'namespaceSelector' && stateOf(filter, selected) === true;
  return anyOrAll(match, (filter) => stateOf(filter, selected) !== false) && !anyOrAll(exclude ?? {}, surely);
}

/** Those of an ordered list of choices that can be the first to hold. */
export function reachable<T extends Pick<Filter, 'namespaces' | 'namespaceSelector'>>(
  choices: readonly T[],
  selected: Selected,
): T[] {
  const last = choices.findIndex((choice) => !choice.namespaces && stateOf(choice, selected) === true);
  return choices.slice(0, last + 1).filter((choice) => stateOf(choice, selected) !== false);
}
