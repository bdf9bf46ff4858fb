import { remembered } from '../../lib/support/remembered.ts';
import { Facts, isPlain, typesNeededBy } from './facts.ts';
import { and, COMPARISONS, has, join, PLAIN_QUANTITY, type Predicate, type Scalar } from './predicate.ts';
import { partsOf } from './simplify.ts';
import {
  ABSENT,
  BOOL,
  constantIn,
  FUNCTIONS,
  isStruct,
  LIST,
  MAP,
  NULL,
  NUMBER,
  PRESENT,
  STRING,
  type Term,
  typeOfValue,
} from './terms.ts';

/** The most items that a loop goes through. */
export interface Bounds {
  containers: number;
  items: number;
}

export interface Printed {
  text: string;
  cost: number;
  /** Its outermost operator, if that binds less tightly than `!`. */
  operator?: '&&' | '||' | '==';
  /** Its negation, where that takes no further step. */
  opposite?: string;
}

/** The longest text that a condition searches, and the longest that the endpoint is trusted to. */
const MAX_TEXT = 256;
const LONG_TEXT = 2048;

const TYPE_NAMES: [number, string][] = [
  [NULL, 'null_type'],
  [BOOL, 'bool'],
  [NUMBER, 'int'],
  [NUMBER, 'double'],
  [STRING, 'string'],
  [LIST, 'list'],
  [MAP, 'map'],
];

const RESERVED =
  /^(in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while|true|false|null)$/;

/** Only printable ASCII is written as it is, so that no user's text can end the literal. */
export function literal(value: Scalar): string {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? String(value) : value.toExponential();
  if (typeof value === 'boolean') return String(value);
  const escaped = value.replace(/\p{Surrogate}/gu, '\ufffd').replace(/[^ -~]|['\\]/gu, (character) => {
    const code = (character.codePointAt(0) as number).toString(16);
    return /['\\]/.test(character) ? `\\${character}` : `\\U${code.padStart(8, '0')}`;
  });
  return `'${escaped}'`;
}

/** A name, a field and a call cost 1 each, and a list or a map that is made 10 or 30. */
export function piece(text: string, extra = 0, operator?: Printed['operator']): Printed {
  const code = text.replace(/'(\\.|[^'\\])*'/g, "''");
  const steps = code.match(/\w+|[=!<>+]+|''/g)?.length ?? 0;
  return {
    text,
    operator,
    cost: extra + steps + 10 * (code.match(/[ (]\[|^\[/g)?.length ?? 0) + 30 * (code.split('{').length - 1),
  };
}

export function joined(operator: '&&' | '||', given: readonly Printed[]): Printed {
  const neutral = String(operator === '&&');
  const parts = [...new Map(given.flatMap((part) => (part.text === neutral ? [] : [[part.text, part]]))).values()];
  if (parts.length < 2) return parts[0] ?? piece(neutral);
  const texts = parts.map((part) => (operator === '&&' && part.operator === '||' ? `(${part.text})` : part.text));
  return { text: texts.join(` ${operator} `), operator, cost: parts.reduce((sum, { cost }) => sum + cost, 0) };
}

const OPPOSITES = { '==': '!=', '>': '<=' };

function related(left: string, relation: keyof typeof OPPOSITES, right: string | number, extra = 0): Printed {
  return { ...piece(`${left} ${relation} ${right}`, extra, '=='), opposite: `${left} ${OPPOSITES[relation]} ${right}` };
}

function negated({ text, cost, operator, opposite }: Printed): Printed {
  if (opposite) return { text: opposite, cost, operator, opposite: text };
  // The parser drops a double negation only when it stands bare.
  return { text: operator || text.startsWith('!') ? `!(${text})` : `!${text}`, cost: cost + 1 };
}

/** `range.exists(name, body)`, for at most `count` items. */
export function looped(range: string, name: string, body: Printed, count: number): Printed {
  return { text: `${range}.exists(${name}, ${body.text})`, cost: piece(range).cost + 5 + count * (body.cost + 6) };
}

/** Where a part of a predicate stands. */
interface Place {
  facts: Facts;
  /** The names of the variables of the loops around it, by key, and any other names for roots. */
  names: ReadonlyMap<string, string>;
  depth: number;
  /** The result that leads to a call. */
  toward: boolean;
  bounds: Bounds;
}

/** Gathers what must hold before one test can be evaluated. */
class Guarded {
  readonly #place: Place;
  readonly #facts: Facts;
  readonly #guards: Printed[] = [];
  /** Each comes after so many guards, and is true past a bound. */
  readonly #excesses: [number, Printed][] = [];

  constructor(place: Place) {
    this.#place = place;
    this.#facts = new Facts(place.facts);
  }

  /** An expression for the term, which has one of `types` from here on. */
  demand(term: Term, types: number): string {
    if (this.#facts.typesOf(term) & ~types) this.#guards.push(this.typeTest(term, types));
    this.#facts.narrow(term, types);
    // The checker may take the fallback's type for the whole.
    return this.value(term, types === STRING ? "''" : 'dyn(0)');
  }

  /** As `demand`, for a text that is searched. With `harmless`, the test is false for an empty one anyway. */
  text(term: Term, harmless = false): string {
    const isLenient = harmless && !(this.#facts.typesOf(term) & ~(STRING | ABSENT));
    const text = isLenient ? this.value(term, "''") : this.demand(term, STRING);
    if (term.kind !== 'constant') this.bound(text, MAX_TEXT);
    return text;
  }

  bound(value: string, most: number, hasSize: Printed = piece('true')): void {
    const excess = related(`size(${value})`, '>', most);
    this.#excesses.push([this.#guards.length, hasSize.text === 'true' ? excess : joined('&&', [hasSize, excess])]);
  }

  typeTest(term: Term, wanted: number): Printed {
    const possible = this.#facts.typesOf(term) & PRESENT;
    if (!(possible & wanted)) return piece('false');
    if (!(possible & ~wanted)) {
      const [chain, isOptional] = this.#access(term);
      // `has` is one step, and `hasValue` two.
      const [, holder, key] = /^([^?]*)\.\?(\w+)$/.exec(chain) ?? [];
      const isInMap =
        holder && term.kind === 'field' && term.of.kind !== 'root' && this.#facts.typesOf(term.of) === MAP;
      return piece(isInMap ? `has(${holder}.${key})` : isOptional ? `${chain}.hasValue()` : 'true');
    }
    const names = TYPE_NAMES.filter(([type]) => type & possible & wanted);
    if (wanted & possible & ~NULL && !(possible & ~wanted & ~NULL) && names.length > 1)
      return piece(`${this.value(term, 'null')} != null`, 0, '==');
    return joined(
      '||',
      names.map(([type, name]) => piece(`type(${this.value(term, type === NUMBER ? "''" : '0')}) == ${name}`, 0, '==')),
    );
  }

  /** `fallback` stands in where it is absent. */
  value(term: Term, fallback: string): string {
    const [chain, isOptional] = this.#access(term);
    return isOptional ? `${chain}.orValue(${fallback})` : chain;
  }

  /** `test` is false where a guard is, and gives way where a bound is passed. */
  around(test: Printed): Printed {
    let whole = test;
    for (let count = this.#guards.length; count >= 0; count--) {
      const excesses = this.#excesses.flatMap(([after, excess]) => (after === count ? excess : []));
      whole = this.#place.toward ? joined('||', [...excesses, whole]) : joined('&&', [...excesses.map(negated), whole]);
      const guard = this.#guards[count - 1];
      if (guard && guard.text !== 'true') whole = joined('&&', [guard, whole]);
    }
    return whole;
  }

  #access(term: Term): [chain: string, isOptional: boolean] {
    switch (term.kind) {
      case 'constant':
        return [literal(term.value as Scalar), false];
      case 'root':
        return [this.#place.names.get(term.name) ?? term.name, false];
      case 'item':
        return [this.#place.names.get(term.key) as string, false];
      case 'call': {
        const { takes, print } = FUNCTIONS[term.name];
        const args = term.args.map((arg, i) =>
          takes[i] === STRING ? this.text(arg) : this.demand(arg, takes[i] as number),
        );
        return [(print as (...args: string[]) => string)(...args), false];
      }
      case 'field':
        return this.#member(term);
      default:
        throw new TypeError('an opaque term cannot be printed');
    }
  }

  #member(term: Term & { kind: 'field' }): [string, boolean] {
    const { of, name } = term;
    const step = constantIn(name);
    const isIndex = typeof step === 'number';
    // An optional access gives nothing for a value of any other type, but a key of a list is an error.
    if (this.#facts.typesOf(of) & (isIndex ? MAP : LIST)) this.demand(of, isIndex ? LIST : MAP);
    const key = this.demand(name, isIndex ? NUMBER : STRING);
    const [chain, wasOptional] = this.#access(of);
    const isOptional = wasOptional || of.kind === 'root' || (this.#facts.typesOf(term) & ABSENT) !== 0;
    const isName = typeof step === 'string' && /^[A-Za-z][A-Za-z0-9]*$/.test(step) && !RESERVED.test(step);
    if (isName) return [`${chain}.${isOptional && !wasOptional ? '?' : ''}${step}`, isOptional];
    return [`${chain}[${isOptional ? '?' : ''}${key}]`, isOptional];
  }
}

export function print(test: Predicate, bounds: Bounds, names: Place['names'] = new Map()): Printed {
  return write(test, { facts: new Facts(), names, depth: 0, toward: true, bounds });
}

function write(test: Predicate, place: Place): Printed {
  const guarded = new Guarded(place);
  switch (test.kind) {
    case 'true':
    case 'false':
      return piece(test.kind);
    case 'and':
    case 'or':
      return writeJunction(test.kind, test.parts, place);
    case 'not':
      return negated(write(test.of, { ...place, toward: !place.toward }));
    case 'is':
      return withCalls([test.term], guarded.around(guarded.typeTest(test.term, test.types)));
    case 'oneOf':
      return withCalls([test.term], guarded.around(writeOneOf(test.term, test.values, guarded)));
    case 'compare':
      return withCalls([test.left, test.right], guarded.around(writeComparison(test, guarded)));
    case 'exists':
      return writeLoop(test, place);
    case 'large':
    case 'long': {
      const isLong = test.kind === 'long';
      const types = isLong ? STRING : LIST | MAP;
      const isLenient = !(place.facts.typesOf(test.term) & ~(types | ABSENT));
      const value = isLenient ? guarded.value(test.term, isLong ? "''" : 'dyn([])') : guarded.demand(test.term, types);
      const most = isLong ? LONG_TEXT : boundOf(test.term, place);
      return withCalls([test.term], guarded.around(piece(`size(${value}) > ${most}`, 0, '==')));
    }
    default:
      throw new TypeError('an unknown cannot be printed');
  }
}

/** Adds what the functions in these terms cost, each of which goes through a text. */
function withCalls(terms: readonly Term[], printed: Printed): Printed {
  if (!terms.some(({ key }) => key.includes('('))) return printed;
  const calls = printed.text.match(/\.(split|\w+Ascii)\(| \+ /g)?.length ?? 0;
  return { ...printed, cost: printed.cost + calls * MAX_TEXT * 0.4 };
}

function writeOneOf(term: Term, values: readonly Scalar[], guarded: Guarded): Printed {
  // A list of CEL's holds one type.
  const byType = new Map<string, Scalar[]>();
  for (const value of values)
    remembered(byType, `${typeOfValue(value)} ${Number.isSafeInteger(value)}`, () => []).push(value);
  const [first] = values;
  const isUniform = byType.size === 1 && typeof first !== 'number';
  const other = (typeof first === 'string' ? [''] : [false, true]).find((each) => !values.includes(each));
  const value = guarded.value(term, isUniform && other !== undefined ? literal(other) : 'dyn(null)');
  const tests = [...byType.values()].flatMap((list) => {
    const texts = list.map(literal);
    const extra = texts.join().length / 10 + texts.length;
    // Only `==` takes 1.0 for 1 in every version.
    if (list.length > 1 && typeof list[0] === 'string') return piece(`${value} in [${texts.join(', ')}]`, extra, '==');
    const side =
      term.kind === 'call' && !Number.isSafeInteger(list[0]) && term.types & NUMBER ? `dyn(${value})` : value;
    return texts.map((text) => related(side, '==', text, text.length / 10));
  });
  return joined('||', tests);
}

/** Comparing two values costs a tenth of the smaller one's size, in which only the outermost level counts. */
const MAX_COMPARED = 8192;

function writeComparison({ how, left, right }: Predicate & { kind: 'compare' }, guarded: Guarded): Printed {
  const [types, fold] = COMPARISONS[how];
  const lengthOf = (term: Term): number => (term.kind === 'constant' ? String(term.value).length : MAX_TEXT);
  if (how === 'same') {
    if (!(left.types & right.types & ~(STRING | ABSENT)))
      return piece(`${guarded.text(left)} == ${guarded.text(right)}`, MAX_TEXT / 10, '==');
    const sides = [left, right].map((side) => guarded.demand(side, types));
    const sized = isStruct(left) ? 0 : left.types & right.types & (STRING | LIST | MAP);
    if (sized) guarded.bound(sides[0] as string, MAX_COMPARED, guarded.typeTest(left, sized));
    return piece(sides.join(' == '), sized ? MAX_COMPARED / 10 : 10, '==');
  }
  if (how === 'less' || how === 'atMost') {
    const sides = [left, right].map((side) => guarded.demand(side, NUMBER));
    return piece(sides.join(how === 'less' ? ' < ' : ' <= '), 0, '==');
  }
  if (how === 'smaller') {
    const sides = [left, right].map((side) => guarded.text(side));
    const checks = sides.flatMap((side, i) =>
      [left, right][i]?.kind === 'constant' ? [] : piece(`${side}.matches(${literal(PLAIN_QUANTITY)})`, 27 * 15),
    );
    return joined('&&', [...checks, piece(`quantity(${sides[0]}).isLessThan(quantity(${sides[1]}))`, 60)]);
  }
  const isHarmless = right.kind === 'constant' && !fold('' as never, right.value as never);
  const text = `${guarded.text(left, isHarmless)}.${how}(${guarded.text(right)})`;
  const factor = how === 'matches' ? lengthOf(right) / 4 : how === 'contains' ? lengthOf(right) / 10 : 1;
  return piece(
    text,
    Math.ceil(Math.max(lengthOf(left), how === 'matches' ? 0 : lengthOf(right)) / 10 + 1) * Math.ceil(factor),
  );
}

function boundOf(range: Term, { bounds }: Place): number {
  if (range.kind === 'call') return bounds.containers;
  return range.kind === 'field' && /ontainers$/.test(String(constantIn(range.name))) ? bounds.containers : bounds.items;
}

function inside(item: Term, place: Place): Place {
  const names = new Map(place.names).set(item.key, `v${place.depth}`);
  return { ...place, facts: place.facts.within(item), names, depth: place.depth + 1 };
}

type Loop = Predicate & { kind: 'exists' };

function writeLoop({ item, body }: Loop, place: Place): Printed {
  const guarded = new Guarded(place);
  const type = item.over === 'items' ? LIST : MAP;
  const isLenient = !(place.facts.typesOf(item.range) & ~(type | ABSENT));
  const range = isLenient ? guarded.value(item.range, 'dyn([])') : guarded.demand(item.range, type);
  const most = boundOf(item.range, place);
  guarded.bound(range, most);
  const whole = guarded.around(looped(range, `v${place.depth}`, write(body, inside(item, place)), most));
  return withCalls([item.range], whole);
}

/** The outermost place that may be absent, and without which the test is false. */
function neededBy(test: Predicate, facts: Facts): Term | undefined {
  // No fact is kept about a part of a computed value, so testing for one would never end.
  const outermost = (term: Term): Term | undefined =>
    term.kind === 'field' && isPlain(term) && term.name.kind === 'constant'
      ? (outermost(term.of) ?? (facts.typesOf(term) & term.types & ABSENT ? term : undefined))
      : undefined;
  if (test.kind === 'and') return test.parts.map((part) => neededBy(part, facts)).find(Boolean);
  const [term] = test.kind === 'large' || test.kind === 'long' ? [test.term] : (typesNeededBy(test)[0] ?? []);
  return term && outermost(term);
}

/** Most of what policies look for is absent, so the tests of each optional part go behind one test for that part. */
function behindPresence(parts: readonly Predicate[], facts: Facts): Predicate[] {
  const groups = new Map<string, [Term | undefined, Predicate[]]>();
  for (const part of parts) {
    const needed = neededBy(part, facts);
    remembered(groups, needed?.key ?? '', (): [Term | undefined, Predicate[]] => [needed, []])[1].push(part);
  }
  return [...groups.values()].flatMap(([needed, own]) =>
    needed && (own.length > 1 || own[0]?.kind === 'exists') ? and(has(needed), join('or', own)) : own,
  );
}

function writeJunction(kind: 'and' | 'or', given: readonly Predicate[], place: Place): Printed {
  const facts = new Facts(place.facts);
  const here = { ...place, facts };
  const loops = kind === 'or' && place.toward ? given.filter((part): part is Loop => part.kind === 'exists') : [];
  const shareable = loops.filter((each) => isShareable(each, place));
  const shared = shareable.length > 1 ? shareable : [];
  // A loop that gives way is true for a large range already.
  const ranges = new Set(loops.map(({ item }) => item.range.key));
  const parts = given.filter(
    (part) => !(part.kind === 'large' && ranges.has(part.term.key)) && !shared.includes(part as Loop),
  );
  const written = (kind === 'or' ? behindPresence(parts, facts) : parts).map((part) => {
    const printed = write(part, here);
    // A comparison of two terms may give way before it has looked at the second.
    const bare = part.kind === 'not' ? part.of : part;
    if (bare.kind !== 'compare' || bare.right.kind === 'constant') facts.assume(part, kind === 'and');
    return printed;
  });
  return joined(kind === 'and' ? '&&' : '||', [...written, ...writeShared(shared, here)]);
}

/** A list of containers, which can be reached with no guard. */
function isShareable({ item: { range, over } }: Loop, { facts }: Place): boolean {
  const isSafe = (term: Term): boolean =>
    term.kind === 'field'
      ? !(facts.typesOf(term.of) & LIST) && typeof constantIn(term.name) === 'string' && isSafe(term.of)
      : term.kind !== 'call';
  return (
    over === 'items' && range.kind === 'field' && /ontainers$/.test(String(constantIn(range.name))) && isSafe(range)
  );
}

/** Most policies ask the same of each list of containers, and that is written once. */
function writeShared(loops: readonly Loop[], place: Place): Printed[] {
  const askers = new Map<string, Loop[]>();
  const neutral = ({ item }: Loop, part: Predicate): string =>
    part.key.replaceAll(item.key, `<${item.types} ${Boolean(item.shape)}>`);
  for (const each of loops) {
    for (const part of partsOf(each.body, 'or')) remembered(askers, neutral(each, part), () => []).push(each);
  }
  const groups = new Map<string, [Loop[], Predicate[]]>();
  for (const each of loops) {
    for (const part of partsOf(each.body, 'or')) {
      const all = askers.get(neutral(each, part)) as Loop[];
      if (all[0] === each)
        remembered(groups, String(all.map(({ item }) => item.key)), (): [Loop[], Predicate[]] => [all, []])[1].push(
          part,
        );
    }
  }
  return [...groups.values()].map(([all, parts]) => {
    const first = all[0] as Loop;
    const body = join('or', parts);
    if (all.length === 1) return writeLoop({ ...first, body }, place);
    const lists = all.map(({ item }) => new Guarded(place).value(item.range, 'dyn(0)'));
    const name = `l${place.depth}`;
    const most = place.bounds.containers;
    const inner = looped(name, `v${place.depth}`, write(body, inside(first.item, place)), most);
    const test = joined('&&', [
      piece(`type(${name}) == list`, 0, '=='),
      joined('||', [piece(`size(${name}) > ${most}`, 0, '=='), inner]),
    ]);
    return looped(`[${lists.join(', ')}]`, name, test, all.length);
  });
}
