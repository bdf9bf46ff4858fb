// What is known at one place of a predicate, from the tests beside it.

import { COMPARISONS, type Predicate } from './predicate.ts';
import { ABSENT, ANY, constantIn, LIST, MAP, STRING, type Term, typeOfValue } from './terms.ts';

const holderOf = (name: Term): number => (typeof constantIn(name) === 'number' ? LIST : MAP);

/** A test of a computed value may give way at a limit, and then shows nothing. */
export function isPlain(term: Term): boolean {
  return term.kind === 'field' ? isPlain(term.of) && isPlain(term.name) : term.kind !== 'call';
}

export class Facts {
  readonly #outer: Facts | undefined;
  readonly #types = new Map<string, number>();
  readonly #truths = new Map<string, boolean>();
  #bound: string | undefined;

  constructor(outer?: Facts) {
    this.#outer = outer;
  }

  /** For the body of a loop. One that hides another's variable starts afresh. */
  within(item: Term): Facts {
    const inner = new Facts(this.#binds(item.key) ? undefined : this);
    inner.#bound = item.key;
    return inner;
  }

  typesOf(term: Term): number {
    if (term.kind === 'field' && !(this.typesOf(term.of) & holderOf(term.name))) return ABSENT;
    return term.types & this.#noted(term.key);
  }

  truthOf(key: string): boolean | undefined {
    return this.#truths.get(key) ?? this.#outer?.truthOf(key);
  }

  assume(test: Predicate, holds: boolean): void {
    if (test.kind === 'not') {
      this.assume(test.of, !holds);
      return;
    }
    if (!test.cause) this.#truths.set(test.key, holds);
    if (test.kind === 'is') this.narrow(test.term, holds ? test.types : ANY & ~test.types);
    else if (holds) for (const [term, types] of typesNeededBy(test)) this.narrow(term, types);
  }

  narrow(term: Term, types: number): void {
    if (!isPlain(term) || term.kind === 'constant') return;
    const left = this.typesOf(term) & types;
    this.#types.set(term.key, left);
    if (term.kind !== 'field' || left & ABSENT) return;
    this.narrow(term.of, holderOf(term.name));
    this.narrow(term.name, STRING);
  }

  #noted(key: string): number {
    return this.#types.get(key) ?? (this.#outer ? this.#outer.#noted(key) : ANY);
  }

  #binds(key: string): boolean {
    return this.#bound === key || (this.#outer ? this.#outer.#binds(key) : false);
  }
}

/** The test is false unless each of these terms has one of those types. */
export function typesNeededBy(test: Predicate): [Term, number][] {
  switch (test.kind) {
    case 'is':
      return [[test.term, test.types]];
    case 'oneOf':
      return [[test.term, test.values.reduce<number>((types, value) => types | typeOfValue(value), 0)]];
    case 'compare':
      return [test.left, test.right].map((side) => [side, COMPARISONS[test.how][0]]);
    case 'exists':
      return [[test.item.range, test.item.over === 'items' ? LIST : MAP]];
    default:
      return [];
  }
}
