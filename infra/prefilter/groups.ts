// Sorts the reasons to call by the requests that they are for, so that each test is written once.

import { remembered } from '../../lib/support/remembered.ts';
import type { Disjunct } from './doubts.ts';
import { join, type Predicate, TRUE, Untranslatable } from './predicate.ts';
import { type Cell, cellName } from './scene.ts';
import { partsOf, simplify } from './simplify.ts';

/** The requests of a cell for which `when` holds. */
export interface Gate {
  cell: Cell;
  when: Predicate;
}

/** The tests that stand behind the same gates. */
export interface Group {
  gates: Gate[];
  test: Predicate;
}

const gateName = ({ cell, when }: Gate): string => `${cellName(cell)} ${when.key}`;

/** An update has the tests of a creation, behind a test of what it changes. Apart from that one, they are written once. */
function splitOffChange(test: Predicate): [when: Predicate, rest: Predicate] {
  const isChange = ({ key }: Predicate): boolean => /same\(pod<[^(]*,oldPod</.test(key) && !key.includes('exists(');
  const parts = partsOf(test, 'and');
  const rest = parts.filter((part) => !isChange(part));
  return rest.length > 0 ? [join('and', parts.filter(isChange)), join('and', rest)] : [TRUE, test];
}

export function groupsOf(disjuncts: readonly Disjunct[]): Group[] {
  const always = new Set(disjuncts.flatMap(({ cell, test }) => (test === TRUE ? cellName(cell) : [])));
  const byTest = new Map<string, [Predicate, Map<string, Gate>]>();
  for (const { cell, test: whole } of disjuncts) {
    if (whole !== TRUE && always.has(cellName(cell))) continue;
    const [when, test] = splitOffChange(whole);
    const [, gates] = remembered(byTest, test.key, (): [Predicate, Map<string, Gate>] => [test, new Map()]);
    gates.set(gateName({ cell, when }), { cell, when });
  }
  const byGates = new Map<string, [Gate[], Predicate[]]>();
  for (const [test, gates] of byTest.values()) {
    const key = String([...gates.keys()].sort());
    remembered(byGates, key, (): [Gate[], Predicate[]] => [[...gates.values()], []])[1].push(test);
  }
  return [...byGates.values()].flatMap(([gates, tests]) => {
    try {
      return { gates, test: simplify(join('or', tests)) };
    } catch (error) {
      if (error instanceof Untranslatable) return tests.map((test) => ({ gates, test }));
      throw error;
    }
  });
}
