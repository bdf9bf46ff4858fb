// Runs OPA's plan on terms. It asks one question in many forms: can some run of these statements reach that one?

import { remembered } from '../../../lib/support/remembered.ts';
import { holds, type Sequence, sequence } from '../../prefilter/cases.ts';
import {
  FALSE,
  given,
  not,
  or,
  type Predicate,
  TRUE,
  truth,
  Untranslatable,
  unknown,
} from '../../prefilter/predicate.ts';
import { type Cause, constant, MAP, NUMBER, opaque, PRESENT, type Term } from '../../prefilter/terms.ts';
import {
  type Block,
  blocksIn,
  DATA,
  type Func,
  type Local,
  type Operand,
  type Plan,
  type Statement,
  statementsIn,
  stringAt,
} from './plan.ts';
import {
  areEqual,
  type Collection,
  callBuiltIn,
  type Entry,
  entriesOf,
  folded,
  lookUp,
  POSITION,
  type RegoValue,
} from './prefilter-values.ts';

/** A local that an earlier block may have given any of several values, or none. */
type Choice = Sequence<RegoValue>;
type Locals = ReadonlyMap<Local, RegoValue | Choice>;

interface Goal {
  /** Whether there is any use in running these statements. */
  mayBeIn(statements: readonly Statement[]): boolean;
  /** For a statement that is about to run. */
  before?(statement: Statement, locals: Locals): Predicate;
  /** For one that has run. */
  after?(statement: Statement, locals: Locals): Predicate;
  /** It is reached at the end of the outermost statements. */
  isEnd?: boolean;
  /** What it is in statements that cannot be followed. */
  blind(cause: Cause): Predicate;
}

const MAX_STEPS = 12_000;

const flattened = new WeakMap<readonly Statement[], Statement[]>();
const everyIn = (statements: readonly Statement[]): Statement[] =>
  remembered(flattened, statements, () => statementsIn([{ stmts: [...statements] }]));

/** The local that a statement gives a value. */
function targetOf({ stmt }: Statement): Local | undefined {
  const { target, result } = stmt as { target?: Local; result?: Local };
  return target ?? result;
}

/** The collection that a statement adds to. */
function extendedBy({ stmt }: Statement): Local | undefined {
  const { set, array, object } = stmt as Partial<Record<'set' | 'array' | 'object', Local>>;
  return set ?? array ?? object;
}

function readBy({ type, stmt }: Statement): Local[] {
  const { source, key, value, a, b, args } = stmt as unknown as Record<string, unknown>;
  const operands = type === 'ScanStmt' ? [{ type: 'local', value: source }] : [source, key, value, a, b, args].flat();
  return operands.flatMap((operand) =>
    (operand as Operand | undefined)?.type === 'local' ? ((operand as Operand).value as Local) : [],
  );
}

const UNCONDITIONAL = ['MakeSetStmt', 'MakeObjectStmt', 'MakeArrayStmt', 'ResetLocalStmt'];
const UNFOLLOWED = ['BreakStmt', 'WithStmt', 'CallDynamicStmt'];

const END: Goal = { mayBeIn: () => false, isEnd: true, blind: unknown };

class Runner {
  readonly #plan: Plan;
  readonly #funcs: ReadonlyMap<string, Func>;
  readonly #mayFail = new Map<Func, boolean>();
  #steps = 0;

  constructor(plan: Plan) {
    this.#plan = plan;
    this.#funcs = new Map(plan.funcs.funcs?.map((func) => [func.name, func]));
  }

  /** Whether the rule has a member, or its evaluation fails. */
  mayGive(name: string, input: Term): Predicate {
    const func = [...this.#funcs.values()].find((each) => each.name.endsWith(`.data.${name}`));
    if (!func) return unknown('this Rego');
    const args = [input, opaque({ what: 'data.inventory' }, MAP)];
    const hasMember = (value: RegoValue): Predicate => entriesOf(value).some(() => TRUE);
    return or(this.#call(func, args, hasMember), this.#fails(func, args));
  }

  #call(func: Func, args: readonly RegoValue[], next: (value: RegoValue) => Predicate): Predicate {
    const returned = this.#through(func.blocks, startOf(func, args)).at(-1)?.get(func.return);
    if (returned?.kind !== 'sequence') return returned ? next(returned) : FALSE;
    return givesOnlyTrue(func)
      ? given(
          returned.some(() => TRUE),
          () => next(constant(true)),
        )
      : returned.some(next);
  }

  /** The locals before each block, and after the last. */
  #through(blocks: readonly Block[], start: Locals): Locals[] {
    const all = [start];
    for (const { stmts } of blocks) all.push(this.#after(stmts ?? [], all.at(-1) as Locals));
    return all;
  }

  /** What is left of the locals once these statements have run, as far as they got. */
  #after(statements: readonly Statement[], start: Locals): Locals {
    const locals = new Map(start);
    const firstOpen = statements.findIndex(({ type }) => !UNCONDITIONAL.includes(type));
    const certain = firstOpen < 0 ? statements : statements.slice(0, firstOpen);
    for (const statement of certain) {
      const value = newCollection(statement);
      if (value) locals.set(targetOf(statement) as Local, value);
      else locals.delete(targetOf(statement) as Local);
    }
    const open = everyIn(statements).filter((statement) => !certain.includes(statement));
    const reach = (
      isWanted: (statement: Statement) => boolean,
      after: NonNullable<Goal['after']>,
      blind: Goal['blind'],
    ): Predicate =>
      this.#walk(statements, 0, start, {
        mayBeIn: (list) => everyIn(list).some(isWanted),
        after: (statement, now) => (isWanted(statement) ? after(statement, now) : FALSE),
        blind,
      });
    for (const local of new Set(open.map(targetOf))) {
      if (local === undefined) continue;
      const writes = open.filter((statement) => targetOf(statement) === local);
      const old = locals.get(local);
      const isLost =
        (old && writes.some(({ type }) => type !== 'AssignVarOnceStmt')) ||
        writes.some(({ type }) => UNCONDITIONAL.includes(type));
      const values = sequence<RegoValue>((test) => {
        const blind = (cause: Cause): Predicate => given(unknown(cause), () => test(opaque(cause, PRESENT)));
        if (isLost) return blind({ what: 'this Rego' });
        return or(
          eachOf(old, test),
          reach(
            (statement) => writes.includes(statement),
            (_, now) => eachOf(now.get(local), test),
            blind,
          ),
        );
      });
      locals.set(local, values);
    }
    for (const local of new Set(open.map(extendedBy))) {
      const old = locals.get(local as Local);
      if (old?.kind !== 'collection') continue;
      const more = sequence<Entry>((test) => {
        const blind = (cause: Cause): Predicate =>
          given(unknown(cause), () => test([opaque(cause, PRESENT), opaque(cause, PRESENT)]));
        const added = (statement: Statement, now: Locals): Predicate => test(this.#entryOf(statement, now, POSITION));
        return or(
          old.more?.some(test) ?? FALSE,
          reach((statement) => extendedBy(statement) === local, added, blind),
        );
      });
      locals.set(local as Local, { ...old, more });
    }
    return locals;
  }

  #value(operand: Operand | Local, locals: Locals): RegoValue {
    if (typeof operand === 'number') return locals.get(operand) as RegoValue;
    if (operand.type === 'local') return folded(locals.get(operand.value) as RegoValue);
    return constant(operand.type === 'bool' ? operand.value : stringAt(this.#plan, operand.value));
  }

  #entryOf({ type, stmt }: Statement, locals: Locals, position: Term): Entry {
    const { key, value } = stmt as { key?: Operand; value: Operand };
    const member = this.#value(value, locals);
    return [key ? this.#value(key, locals) : type === 'SetAddStmt' ? member : position, member];
  }

  #walk(statements: readonly Statement[], index: number, locals: Locals, goal: Goal): Predicate {
    const statement = statements[index];
    if (!statement) return truth(goal.isEnd);
    if (!goal.isEnd && !goal.mayBeIn(restOf(statements, index))) return FALSE;
    if (++this.#steps > MAX_STEPS) throw new Untranslatable('its Rego has too many branches');
    // The statement after such a test takes the choice apart, which tests the same.
    const following = statements[index + 1];
    if (statement.type === 'IsDefinedStmt' && following && readBy(following).includes(statement.stmt.source))
      return this.#walk(statements, index + 1, locals, goal);
    for (const local of readBy(statement)) {
      const value = locals.get(local);
      if (!value) return FALSE;
      if (value.kind === 'sequence')
        return value.some((each) => this.#walk(statements, index, new Map(locals).set(local, each), goal));
    }
    const next = (now: Locals): Predicate =>
      or(goal.after?.(statement, now) ?? FALSE, this.#walk(statements, index + 1, now, goal));
    return or(goal.before?.(statement, locals) ?? FALSE, this.#step(statement, locals, goal, next));
  }

  #step(statement: Statement, locals: Locals, goal: Goal, next: (locals: Locals) => Predicate): Predicate {
    const { type, stmt } = statement;
    const value = (operand: Operand | Local): RegoValue => this.#value(operand, locals);
    const giving = (result: RegoValue): Predicate => next(new Map(locals).set(targetOf(statement) as Local, result));
    const unless = (test: Predicate): Predicate => given(test, () => next(locals));
    const inner: Goal = { ...goal, isEnd: false };
    if (
      everyIn(alone(statement)).some((each) => UNFOLLOWED.includes(each.type)) &&
      (type !== 'ScanStmt' || everyIn(alone(statement)).some(({ type: each }) => each === 'BreakStmt'))
    )
      return this.#blindly(statement, locals, goal, next);
    switch (type) {
      case 'BlockStmt': {
        const blocks = blocksIn(statement);
        const states = this.#through(blocks, locals);
        const within = blocks.map(({ stmts }, i) => this.#walk(stmts ?? [], 0, states[i] as Locals, inner));
        return or(...within, next(states.at(-1) as Locals));
      }
      case 'ScanStmt': {
        const body = stmt.block.stmts ?? [];
        const turn = ([key, item]: Entry): Predicate =>
          this.#walk(body, 0, new Map(locals).set(stmt.key, key).set(stmt.value, item), inner);
        const within = goal.mayBeIn(body) ? entriesOf(value(stmt.source)).some(turn) : FALSE;
        return or(within, next(this.#after(alone(statement), locals)));
      }
      case 'NotStmt': {
        const body = stmt.block.stmts ?? [];
        return or(this.#walk(body, 0, locals, inner), unless(not(this.#succeeds(body, locals))));
      }
      case 'DotStmt':
        return lookUp(value(stmt.source), value(stmt.key), giving);
      case 'CallStmt': {
        const args = (stmt.args ?? []).map(value);
        const func = this.#funcs.get(stmt.func);
        return func ? this.#call(func, args, giving) : holds(callBuiltIn(stmt.func, args), giving);
      }
      case 'EqualStmt':
        return unless(areEqual(value(stmt.a), value(stmt.b)));
      case 'NotEqualStmt':
        return unless(not(areEqual(value(stmt.a), value(stmt.b))));
      case 'IsDefinedStmt':
      case 'IsUndefinedStmt': {
        const held = locals.get(stmt.source);
        const isThere = eachOf(held, () => TRUE);
        return unless(type === 'IsDefinedStmt' ? isThere : not(isThere));
      }
      case 'IsArrayStmt':
      case 'IsObjectStmt':
        return unless(
          holds(callBuiltIn(type === 'IsArrayStmt' ? 'is_array' : 'is_object', [value(stmt.source)]), (result) =>
            areEqual(result, constant(true)),
          ),
        );
      case 'LenStmt':
        return holds(callBuiltIn('count', [value(stmt.source)]), giving);
      case 'AssignVarStmt':
      case 'AssignVarOnceStmt':
        return giving(value(stmt.source));
      case 'AssignIntStmt':
      case 'MakeNumberIntStmt':
        return giving(constant(stmt.value));
      case 'MakeNumberRefStmt': {
        const text = stringAt(this.#plan, stmt.index ?? stmt.Index ?? 0);
        return giving(
          /^-?[\d.]{1,15}$/.test(text) ? constant(Number(text)) : opaque({ what: 'a long number' }, NUMBER),
        );
      }
      case 'MakeNullStmt':
        return giving(constant(null));
      case 'MakeArrayStmt':
      case 'MakeObjectStmt':
      case 'MakeSetStmt':
        return giving(newCollection(statement) as Collection);
      case 'ArrayAppendStmt':
      case 'SetAddStmt':
      case 'ObjectInsertStmt':
      case 'ObjectInsertOnceStmt': {
        const local = extendedBy(statement) as Local;
        const old = locals.get(local);
        if (old?.kind !== 'collection') return this.#blindly(statement, locals, goal, next);
        const entry = this.#entryOf(statement, locals, old.more ? POSITION : constant(old.known.length));
        return next(new Map(locals).set(local, { ...old, known: [...old.known, entry] }));
      }
      case 'ResetLocalStmt': {
        const rest = new Map(locals);
        rest.delete(stmt.target);
        return next(rest);
      }
      case 'NopStmt':
      case 'ReturnLocalStmt':
        return next(locals);
      default:
        return this.#blindly(statement, locals, goal, next);
    }
  }

  /** The body of a `not` succeeds at its last statement, which may be within loops. */
  #succeeds(body: readonly Statement[], locals: Locals): Predicate {
    if (body.some(({ type }) => type === 'ScanStmt')) return unknown('a loop within "not"');
    return this.#walk(body, 0, locals, END);
  }

  /** Anything that the statement writes may be anything afterwards, and it may not get that far. */
  #blindly(statement: Statement, locals: Locals, goal: Goal, next: (locals: Locals) => Predicate): Predicate {
    const all = everyIn(alone(statement));
    const cause = {
      what: all.some((each) => readBy(each).includes(DATA) && each.type !== 'CallStmt')
        ? 'data.inventory'
        : 'this Rego',
    };
    const after = new Map(locals);
    const anything = sequence<RegoValue>((test) => given(unknown(cause), () => test(opaque(cause, PRESENT))));
    for (const local of all.flatMap((each) => targetOf(each) ?? extendedBy(each) ?? [])) after.set(local, anything);
    const rest = given(unknown(cause), () => next(after));
    return or(goal.mayBeIn(alone(statement)) ? goal.blind(cause) : FALSE, rest);
  }

  /** A read of the cluster may fail, and so do a rule that has two values and an object that gets one key twice. */
  #isRisky(statement: Statement): boolean {
    const func = statement.type === 'CallStmt' && this.#funcs.get(statement.stmt.func);
    if (func) return this.#isFallible(func);
    return ['ObjectInsertOnceStmt', 'CallDynamicStmt'].includes(statement.type) || readBy(statement).includes(DATA);
  }

  #isFallible(func: Func): boolean {
    return remembered(
      this.#mayFail,
      func,
      () => mayConflict(func) || statementsIn(func.blocks).some((each) => this.#isRisky(each)),
    );
  }

  #fails(func: Func, args: readonly RegoValue[]): Predicate {
    if (!this.#isFallible(func)) return FALSE;
    const goal: Goal = {
      mayBeIn: (list) => everyIn(list).some((each) => this.#isRisky(each)),
      before: (statement, locals) => {
        if (!this.#isRisky(statement)) return FALSE;
        if (statement.type !== 'CallStmt')
          return unknown(readBy(statement).includes(DATA) ? 'data.inventory' : 'an object that a loop fills');
        const inner = (statement.stmt.args ?? []).map((operand) => this.#value(operand, locals));
        return this.#fails(this.#funcs.get(statement.stmt.func) as Func, inner);
      },
      blind: unknown,
    };
    const states = this.#through(func.blocks, startOf(func, args));
    const within = func.blocks.map(({ stmts }, i) => this.#walk(stmts ?? [], 0, states[i] as Locals, goal));
    return or(...within, mayConflict(func) ? this.#conflicts(func, states) : FALSE);
  }

  #conflicts(func: Func, states: readonly Locals[]): Predicate {
    const sources = func.blocks.flatMap(({ stmts }, i) => {
      const last = stmts?.at(-1);
      const isForwarding = stmts?.[0]?.type === 'IsDefinedStmt' && last?.type === 'AssignVarOnceStmt';
      const held = isForwarding ? states[i]?.get(readBy(last)[0] as Local) : undefined;
      return held?.kind === 'sequence' ? held : [];
    });
    if (sources.length === 0) return unknown('a rule that may have two values');
    const differ = (a: Choice, b: Choice): Predicate => a.some((x) => b.some((y) => not(areEqual(x, y))));
    const repeats = assignsInLoop(func);
    return or(...sources.flatMap((a, i) => sources.slice(repeats ? i : i + 1).map((b) => differ(a, b))));
  }
}

function eachOf(held: RegoValue | Choice | undefined, test: (value: RegoValue) => Predicate): Predicate {
  return held?.kind === 'sequence' ? held.some(test) : held ? test(held) : FALSE;
}

const singles = new WeakMap<Statement, Statement[]>();
const alone = (statement: Statement): Statement[] => remembered(singles, statement, () => [statement]);

const rests = new WeakMap<readonly Statement[], Statement[][]>();
const restOf = (statements: readonly Statement[], index: number): Statement[] =>
  remembered(rests, statements, () => statements.map((_, from) => statements.slice(from)))[index] as Statement[];

function startOf({ params }: Func, args: readonly RegoValue[]): Locals {
  return new Map(params.map((local, i) => [local, args[i] as RegoValue]));
}

function newCollection({ type }: Statement): Collection | undefined {
  const made = ({ MakeSetStmt: 'set', MakeArrayStmt: 'array', MakeObjectStmt: 'object' } as const)[
    type as 'MakeSetStmt'
  ];
  return made && { kind: 'collection', type: made, known: [] };
}

/** The statements that give the rule a value, without those that only hand it on. */
function assignmentsOf({ blocks }: Func): (Statement & { type: 'AssignVarOnceStmt' })[] {
  const own = blocks.filter(({ stmts }) => !(stmts?.length === 2 && stmts[0]?.type === 'IsDefinedStmt'));
  return statementsIn(own).filter((each) => each.type === 'AssignVarOnceStmt');
}

function givesOnlyTrue(func: Func): boolean {
  return assignmentsOf(func).every(({ stmt: { source } }) => source.type === 'bool' && source.value);
}

function assignsInLoop({ blocks }: Func): boolean {
  const inLoops = statementsIn(
    statementsIn(blocks).flatMap((each) => (each.type === 'ScanStmt' ? each.stmt.block : [])),
  );
  return inLoops.some((each) => each.type === 'AssignVarOnceStmt' && each.stmt.source.type === 'local');
}

function mayConflict(func: Func): boolean {
  const bodies = func.blocks.filter(({ stmts }) => stmts?.length === 2 && stmts[0]?.type === 'IsDefinedStmt');
  return !givesOnlyTrue(func) && (bodies.length > 1 || assignsInLoop(func));
}

/** `name` is as in `template.violation`. */
export function mayGiveMembers(plan: Plan, name: string, input: Term): Predicate {
  return new Runner(plan).mayGive(name, input);
}
