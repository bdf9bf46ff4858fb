import { remembered } from '../../lib/support/remembered.ts';
import { Facts, typesNeededBy } from './facts.ts';
import { FALSE, is, join, loop, not, oneOf, or, type Predicate, sizeTest, TRUE, truth } from './predicate.ts';
import { ANY } from './terms.ts';

type Junction = 'and' | 'or';

export const partsOf = (test: Predicate, kind: Junction): readonly Predicate[] =>
  test.kind === kind ? test.parts : [test];

/** Each unknown becomes whatever makes the whole true, or with `toward` false the opposite. */
export function settled(test: Predicate, toward = true): Predicate {
  if (!test.cause) return test;
  switch (test.kind) {
    case 'and':
    case 'or':
      return join(
        test.kind,
        test.parts.map((part) => settled(part, toward)),
      );
    case 'not':
      return not(settled(test.of, !toward));
    case 'exists':
      return loop(test.item, settled(test.body, toward));
    default:
      return truth(toward);
  }
}

/**
 * True for a request that may cost the endpoint more than its meters allow. The loops count whether or not they decide
 * anything. With `withPatterns`, so does the text that a pattern is tried on.
 */
export function limitsOf(test: Predicate, withPatterns: boolean): Predicate {
  switch (test.kind) {
    case 'and':
    case 'or':
      return join(
        'or',
        test.parts.map((part) => limitsOf(part, withPatterns)),
      );
    case 'not':
      return limitsOf(test.of, withPatterns);
    case 'exists':
      return or(sizeTest('large', test.item.range), loop(test.item, limitsOf(test.body, withPatterns)));
    case 'compare':
      return withPatterns && test.how === 'matches' ? sizeTest('long', test.left) : FALSE;
    default:
      return FALSE;
  }
}

const MAX_PASSES = 4;

/** `test` has no unknown. */
export function simplify(test: Predicate): Predicate {
  let now = test;
  for (let pass = 0, before = ''; pass < MAX_PASSES && now.key !== before; pass++) {
    before = now.key;
    now = under(now, new Facts());
  }
  return now;
}

function under(test: Predicate, facts: Facts): Predicate {
  const known = facts.truthOf(test.key);
  if (known !== undefined) return truth(known);
  if (typesNeededBy(test).some(([term, types]) => !(facts.typesOf(term) & types))) return FALSE;
  switch (test.kind) {
    case 'and':
    case 'or':
      return junction(test.kind, test.parts, facts);
    case 'not':
      return not(under(test.of, facts));
    case 'is':
      return facts.typesOf(test.term) & ~test.types ? test : TRUE;
    case 'exists': {
      const body = under(test.body, facts.within(test.item));
      return body === FALSE ? FALSE : loop(test.item, body);
    }
    default:
      return test;
  }
}

const isJunction = ({ kind }: Predicate): boolean => kind === 'and' || kind === 'or';
const bare = (test: Predicate): Predicate => (test.kind === 'not' ? test.of : test);

function junction(kind: Junction, given: readonly Predicate[], outer: Facts): Predicate {
  /** Each part matters only where those before it have not decided. */
  const inTurn = (parts: readonly Predicate[], isWanted: (part: Predicate) => boolean): Predicate[] => {
    const facts = new Facts(outer);
    return parts.map((part) => {
      const simpler = isWanted(part) ? under(part, facts) : part;
      for (const each of partsOf(simpler, kind)) facts.assume(each, kind === 'and');
      return simpler;
    });
  };
  const rank = (part: Predicate): number => (isJunction(part) ? 2 : bare(part).kind === 'exists' ? 1 : 0);
  const ordered = merged(kind, given).toSorted((a, b) => rank(a) - rank(b));
  const forward = inTurn(ordered, () => true);
  // A test of a type often follows from a later test.
  const tests = forward.filter((part) => !isJunction(part));
  const backward = inTurn(tests.toReversed(), (part) => bare(part).kind === 'is').reverse();
  const whole = join(kind, [...backward, ...forward.filter(isJunction)]);
  return whole.kind === kind ? factored(kind, whole.parts) : whole;
}

/** One test for each term, and one loop for each range. */
function merged(kind: Junction, parts: readonly Predicate[]): Predicate[] {
  // An `and` is merged as the `or` of the opposites.
  const flip = (test: Predicate): Predicate => (kind === 'or' || isJunction(test) ? test : not(test));
  const typesOf = (test: Predicate): number => {
    const { types } = bare(test) as { types: number };
    return test.kind === 'not' ? ANY & ~types : types;
  };
  const groups = new Map<string, Predicate>();
  for (const part of parts.map(flip)) {
    const inner = bare(part);
    const key =
      inner.kind === 'is'
        ? `is ${inner.term.key}`
        : part.kind === 'oneOf'
          ? `oneOf ${part.term.key}`
          : part.kind === 'exists'
            ? `exists ${part.item.key}`
            : part.key;
    const earlier = groups.get(key);
    if (earlier === TRUE) continue;
    if (earlier && inner.kind === 'is') groups.set(key, is(inner.term, typesOf(earlier) | typesOf(part)));
    else if (earlier?.kind === 'oneOf' && part.kind === 'oneOf')
      groups.set(key, oneOf(part.term, [...earlier.values, ...part.values]));
    else if (earlier?.kind === 'exists' && part.kind === 'exists')
      groups.set(key, loop(part.item, or(earlier.body, part.body)));
    else groups.set(key, part);
  }
  return [...groups.values()].map(flip);
}

/** Takes out what several parts share: `a && b || a && c` becomes `a && (b || c)`. */
function factored(kind: Junction, parts: readonly Predicate[]): Predicate {
  const inner = kind === 'or' ? 'and' : 'or';
  const holders = new Map<string, [Predicate, Predicate[]]>();
  for (const part of parts) {
    for (const each of partsOf(part, inner))
      remembered(holders, each.key, (): [Predicate, Predicate[]] => [each, []])[1].push(part);
  }
  const shared = [...holders.values()].filter(([, list]) => list.length > 1);
  const saving = ([common, list]: [Predicate, Predicate[]]): number => common.key.length * (list.length - 1);
  const replaced = new Map<Predicate, Predicate[]>();
  for (const [common, all] of shared.sort((a, b) => saving(b) - saving(a))) {
    const list = all.filter((part) => !replaced.has(part));
    if (list.length < 2) continue;
    const rests = list.map((part) =>
      join(
        inner,
        partsOf(part, inner).filter(({ key }) => key !== common.key),
      ),
    );
    for (const part of list) replaced.set(part, part === list[0] ? [join(inner, [common, join(kind, rests)])] : []);
  }
  return join(
    kind,
    parts.flatMap((part) => replaced.get(part) ?? part),
  );
}
