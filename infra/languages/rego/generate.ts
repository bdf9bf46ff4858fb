// From a plan to JavaScript. Each block is a labelled statement, and a statement that is undefined breaks out of it.

import { Decimal } from '../../../lib/languages/rego/decimal.ts';
import { MOST_REMEMBERED } from '../../../lib/languages/rego/statements.ts';
import { RegoMap, RegoSet } from '../../../lib/languages/rego/values.ts';
import type { Emit, ModuleWriter } from '../../codegen/module-writer.ts';
import type { ExportOf, FileIn } from '../../codegen/run-time.ts';
import { BUILT_INS } from './built-ins.ts';
import { copiesIn } from './copies.ts';
import { type Join, joinOf, type Scan } from './joins.ts';
import { constantCode, literalsIn } from './literals.ts';
import { isPartial, keyedCallsIn, keyStepOf, storedIn } from './lookups.ts';
import { nativePattern } from './native-pattern.ts';
import {
  type Block,
  blocksIn,
  type Func,
  type Local,
  type Location,
  type Operand,
  type Plan,
  type Statement,
  statementsIn,
  stringAt,
  textOf,
} from './plan.ts';
import { withIndexTests } from './rule-index.ts';

/** One of each thing that a value can be. A key that none of them has is read as a plain property. */
const SPECIMENS: unknown[] = [[], '', 0, 0n, true, new RegoSet(), new RegoMap(), new Decimal('0')];

function isPlainKey(key: string): boolean {
  return !/^\d+$/.test(key) && !SPECIMENS.some((specimen) => key in Object(specimen));
}

/**
 * The name of the Program. `placeOf` words a location for an error.
 * Each function is a constant of the module, so templates that have the same library share its code.
 */
export function generate(plan: Plan, module: ModuleWriter, placeOf: (at: Location) => string): string {
  const program: Program = { plan, module, placeOf, written: new Map() };
  // A function stands after those that it calls.
  for (const func of plan.funcs.funcs ?? []) {
    const loops = statementsIn(func.blocks).some(
      ({ type, stmt }) => type === 'ScanStmt' || (type === 'CallStmt' && program.written.get(stmt.func)?.loops),
    );
    const canConflict = statementsIn(func.blocks).some(conflictsIn(program, func));
    const isKeyed = canConflict && isPartial(func);
    const code = new FunctionWriter(program, withIndexTests(func, conflictsIn(program, func)), isKeyed).write();
    const isRemembered = func.params.length === 2 || (loops && func.params.length <= MOST_REMEMBERED);
    const name = module.constant(
      isRemembered ? `${module.own('lib/languages/rego/statements', 'remembering')}(${code})` : code,
    );
    program.written.set(func.name, { name, path: func.path ?? [], loops, canConflict, isKeyed });
  }
  const main = { name: '', params: [0, 1], return: -1, blocks: plan.plans.plans[0]?.blocks ?? [] };
  return module.constant(new FunctionWriter(program, main).write());
}

interface Program {
  plan: Plan;
  module: ModuleWriter;
  placeOf(at: Location): string;
  written: Map<string, Written>;
}

interface Written {
  name: string;
  path: string[];
  loops: boolean;
  canConflict: boolean;
  /** It takes a key as a further argument, and then works out only that one. */
  isKeyed: boolean;
}

/** Every definition gives one constant, so the first that holds is the answer, as in OPA's own evaluator. */
function exitsEarly(func: Func): boolean {
  const values = statementsIn(func.blocks).flatMap(({ type, stmt }) =>
    type === 'AssignVarOnceStmt' && stmt.target !== func.return ? stmt.source : [],
  );
  return values.every(({ type, value }) => type !== 'local' && type === values[0]?.type && value === values[0].value);
}

/** Tells the statements of a function that can end in a conflict. */
function conflictsIn({ written }: Program, func: Func): (statement: Statement) => boolean {
  const hasOneValue = exitsEarly(func);
  return ({ type, stmt }) => {
    if (type === 'CallStmt') return written.get(stmt.func)?.canConflict === true;
    return type === 'AssignVarOnceStmt' ? !hasOneValue : type === 'ObjectInsertOnceStmt' || type === 'CallDynamicStmt';
  };
}

class FunctionWriter {
  readonly #program: Program;
  readonly #func: Func;
  readonly #locals = new Set<Local>();
  /** The labels of the blocks around the statement being written, innermost last. */
  readonly #labels: string[] = [];
  readonly #exitsEarly: boolean;
  readonly #isKeyed: boolean;
  // Of the definition being written.
  #copies: ReadonlyMap<Local, Local> = new Map();
  #stored: ReadonlySet<Local> = new Set();
  #keyedCalls: ReturnType<typeof keyedCallsIn> = new Map();
  #keyStep: ReturnType<typeof keyStepOf>;

  constructor(program: Program, func: Func, isKeyed = false) {
    this.#program = program;
    this.#func = func;
    this.#exitsEarly = exitsEarly(func);
    this.#isKeyed = isKeyed;
  }

  /** `copies` are given for a function that was cut out of another. */
  write(copies?: ReadonlyMap<Local, Local>): string {
    const { params, blocks } = this.#func;
    const bodies = blocks.map((block) => {
      this.#copies = copies ?? copiesIn(block);
      this.#stored = storedIn(block);
      this.#keyedCalls = keyedCallsIn(block, (name) => this.#program.written.get(name)?.isKeyed === true);
      this.#keyStep = this.#isKeyed ? keyStepOf(block, this.#func.return) : undefined;
      // What stands after the definitions only passes on the value of one that held.
      return this.#exitsEarly && block.stmts?.[0]?.type === 'IsDefinedStmt' ? '' : this.#block(block);
    });
    const locals = [...this.#locals].filter((local) => !params.includes(local)).map((local) => `l${local}`);
    return `(${params.map((local) => `l${local}`)}${this.#isKeyed ? ',w' : ''})=>{${locals.length > 0 ? `var ${locals};` : ''}${this.#charge(blocks)}${bodies.join('')}}`;
  }

  #use<File extends FileIn<'lib/languages/rego'>>(file: File, name: ExportOf<`lib/languages/rego/${File}`>): string {
    return this.#program.module.own(`lib/languages/rego/${file}`, name);
  }

  #local(written: Local): string {
    const local = this.#copies.get(written) ?? written;
    this.#locals.add(local);
    return `l${local}`;
  }

  #operand(operand: Operand): string {
    return constantCode(operand, this.#program.plan, this.#program.module) ?? this.#local(operand.value as Local);
  }

  /** For a value that is made on first use. */
  #once(code: string): string {
    return `${this.#program.module.constant(`${this.#program.module.own('lib/support/remembered', 'once')}(()=>${code})`)}()`;
  }

  #exit(depth = 0): string {
    const label = this.#labels.at(-1 - depth);
    return label ? `break ${label};` : 'return;';
  }

  #unless(failure: string, depth = 0): string {
    return `if(${failure})${this.#exit(depth)}`;
  }

  #assignDefined(target: Local, code: string, depth = 0): string {
    return this.#unless(`(${this.#local(target)}=${code})===void 0`, depth);
  }

  /** A step for each statement, but for those in loops, which pay for themselves. */
  #charge(blocks: readonly Block[]): string {
    const weigh = (inner: readonly Block[]): number =>
      inner
        .flatMap(({ stmts }) => stmts ?? [])
        .reduce((sum, each) => sum + 1 + (each.type === 'ScanStmt' ? 0 : weigh(blocksIn(each))), 0);
    return `${this.#use('meter', 'step')}(${Math.min(weigh(blocks), 40) + 1});`;
  }

  /** `ending` runs if the block is not broken out of. */
  #block({ stmts }: Block, ending = ''): string {
    const all = stmts ?? [];
    const label = `b${this.#labels.length}`;
    const literalAt = literalsIn(all, this.#program.plan, this.#program.module);
    let code = '';
    this.#labels.push(label);
    for (let index = 0; index < all.length; ) {
      const [step, key] = this.#keyStep ?? [];
      if (key && step === all[index])
        code += this.#unless(`w!==void 0&&!${this.#use('values', 'equal')}(w,${this.#operand(key)})`);
      const literal = literalAt(index);
      // An empty collection may be filled by a later block.
      if (!literal || literal.isEmpty) code += this.#statement(all[index++] as Statement);
      else {
        code += `${this.#local(literal.target)}=${literal.code.endsWith(')') ? this.#once(literal.code) : literal.code};`;
        index = literal.next;
      }
    }
    this.#labels.pop();
    return `${label}:{${code}${ending}}`;
  }

  #statement(statement: Statement): string {
    const { type, stmt } = statement;
    const { module, plan } = this.#program;
    const place = (): string => module.data(this.#program.placeOf(stmt));
    switch (type) {
      case 'NopStmt':
        return '';
      case 'BlockStmt':
        return (stmt.blocks ?? []).map((block) => this.#block(block)).join('');
      case 'BreakStmt':
        return this.#exit(stmt.index);
      case 'NotStmt':
        return this.#block(stmt.block, this.#exit());
      case 'ReturnLocalStmt':
        return `return ${this.#local(stmt.source)};`;
      case 'ResultSetAddStmt':
        return `return ${this.#local(stmt.value)}.result;`;
      case 'AssignIntStmt':
      case 'MakeNumberIntStmt':
        return `${this.#local(stmt.target)}=${module.data(stmt.value)};`;
      case 'AssignVarStmt':
        return this.#copies.has(stmt.target) ? '' : `${this.#local(stmt.target)}=${this.#operand(stmt.source)};`;
      case 'AssignVarOnceStmt': {
        const target = this.#local(stmt.target);
        const source = this.#operand(stmt.source);
        if (this.#exitsEarly) return `return ${source};`;
        const what = this.#func.params.length > 2 ? '"functions"' : '"complete rules"';
        return `${target}=${this.#use('statements', 'assignOnce')}(${target},${source},${place()},${what});`;
      }
      case 'ResetLocalStmt':
        return `${this.#local(stmt.target)}=void 0;`;
      case 'MakeArrayStmt':
        return `${this.#local(stmt.target)}=[];`;
      case 'MakeObjectStmt':
        return `${this.#local(stmt.target)}={};`;
      case 'MakeSetStmt':
        return `${this.#local(stmt.target)}=new ${this.#use('values', 'RegoSet')};`;
      case 'ArrayAppendStmt':
        return `${this.#use('statements', 'append')}(${this.#local(stmt.array)},${this.#operand(stmt.value)});`;
      case 'SetAddStmt':
        return `${this.#local(stmt.set)}.add(${this.#operand(stmt.value)});`;
      case 'ObjectInsertStmt':
      case 'ObjectInsertOnceStmt': {
        const args = [this.#local(stmt.object), this.#operand(stmt.key), this.#operand(stmt.value)];
        if (type === 'ObjectInsertStmt') return `${args[0]}=${this.#use('values', 'insert')}(${args});`;
        return `${args[0]}=${this.#use('statements', 'insertOnce')}(${args},${place()});`;
      }
      case 'ObjectMergeStmt':
        return `${this.#local(stmt.target)}=${this.#use('statements', 'merge')}(${this.#local(stmt.b)},${this.#local(stmt.a)});`;
      case 'IsDefinedStmt':
        return this.#unless(`${this.#local(stmt.source)}===void 0`);
      case 'IsUndefinedStmt':
        return this.#unless(`${this.#local(stmt.source)}!==void 0`);
      case 'IsArrayStmt':
        return this.#unless(`!Array.isArray(${this.#operand(stmt.source)})`);
      case 'IsObjectStmt':
        return this.#unless(`!${this.#use('values', 'isObject')}(${this.#operand(stmt.source)})`);
      case 'IsSetStmt':
        return this.#unless(`!(${this.#operand(stmt.source)} instanceof ${this.#use('values', 'RegoSet')})`);
      case 'LenStmt':
        return this.#assignDefined(stmt.target, `${this.#use('values', 'sizeOf')}(${this.#operand(stmt.source)})`);
      case 'EqualStmt':
      case 'NotEqualStmt': {
        const a = this.#operand(stmt.a);
        const b = this.#operand(stmt.b);
        const isEqual = type === 'EqualStmt';
        if (stmt.a.type !== 'local' || stmt.b.type !== 'local')
          return this.#unless(`${a}${isEqual ? '!==' : '==='}${b}`);
        return this.#unless(`${isEqual ? '!' : ''}${this.#use('values', 'equal')}(${a},${b})`);
      }
      case 'DotStmt': {
        const key = this.#operand(stmt.key);
        const call = this.#keyedCalls.get(statement)?.stmt;
        if (call) {
          const args = [
            this.#program.written.get(call.func)?.name,
            ...(call.args ?? []).map((arg) => this.#operand(arg)),
          ];
          return this.#assignDefined(stmt.target, `${this.#use('statements', 'ruleAt')}(${args},${key})`);
        }
        const source = this.#operand(stmt.source);
        const text = textOf(plan, stmt.key);
        if (this.#stored.has(stmt.target) && /^\d+$/.test(text ?? '0'))
          return this.#assignDefined(stmt.target, `${this.#use('statements', 'storedAt')}(${source},${key})`);
        // A property read of its own has an inline cache of its own, which one shared function would not.
        const direct = text !== undefined && isPlainKey(text) ? `${source}?.[${key}]??` : '';
        return this.#assignDefined(stmt.target, `${direct}${this.#use('values', 'dot')}(${source},${key})`);
      }
      case 'ScanStmt': {
        const join = joinOf(stmt, this.#copies);
        return join ? this.#joinedScan(stmt, join) : this.#scan(stmt);
      }
      case 'WithStmt': {
        const local = this.#local(stmt.local);
        const path = (stmt.path ?? []).map((index) => module.data(stringAt(plan, index)));
        const replaced = `${this.#use('statements', 'replaceAt')}(${local},[${path}],${this.#operand(stmt.value)})`;
        const block = this.#block(stmt.block, 'held=true;');
        return `{let saved=${local},held=false;${local}=${replaced};${block}${local}=saved;${this.#unless('!held')}}`;
      }
      case 'CallStmt':
        if ([...this.#keyedCalls.values()].includes(statement)) return '';
        return this.#assignDefined(stmt.result, this.#call(stmt.func, stmt.args ?? []));
      case 'CallDynamicStmt': {
        const path = `[${stmt.path.map((operand) => this.#operand(operand))}]`;
        const rules = [...this.#program.written.values()].filter((each) => each.path.length === stmt.path.length);
        const table = this.#once(
          `new Map([${rules.map((each) => `[${module.data(JSON.stringify(each.path))},${each.name}]`)}])`,
        );
        const find = `${table}.get(JSON.stringify(${path},(_,v)=>typeof v==="bigint"?0:v))`;
        // With no such rule the plan goes on to `data` itself. An undefined rule ends the three blocks made for that.
        const call = this.#assignDefined(stmt.result, `f(${stmt.args.map((local) => this.#local(local))})`, 3);
        return `{const f=${find};${this.#unless('!f')}${call}}`;
      }
      default:
        throw new Error(`this version of opa writes a statement that Pratique does not know: ${type}`);
    }
  }

  #scan(scan: Scan): string {
    const [source, key, value] = [scan.source, scan.key, scan.value].map((local) => this.#local(local));
    const body = this.#block(scan.block);
    // Most loops never look at their key.
    const isKeyed = new RegExp(`\\b${key}\\b`).test(body);
    const keys = isKeyed ? `k=${this.#use('values', 'keysOf')}(${source}),` : '';
    const start = `${keys}v=${this.#use('statements', 'scanned')}(${source}),i=0`;
    const next = `${value}=v[i];${isKeyed ? `${key}=k.length?k[i]:i;` : ''}`;
    return `for(let ${start};i<v.length;i++){${this.#charge([scan.block])}${next}${body}}`;
  }

  /** The same loop, over only those members that can get past its comparisons. */
  #joinedScan(scan: Scan, { wanted, given, keysOfMember }: Join): string {
    const [source, key, value] = [scan.source, scan.key, scan.value].map((local) => this.#local(local));
    const code = new FunctionWriter(this.#program, keysOfMember).write(this.#copies);
    const find = this.#program.module.constant(`${this.#use('join', 'joining')}(${code})`);
    const args = [
      source,
      `[${wanted.map((local) => this.#local(local))}]`,
      ...given.map((local) => this.#local(local)),
    ];
    const next = `${value}=${this.#use('values', 'dot')}(${source},${key});`;
    return `for(${key} of ${find}(${args})){${this.#charge([scan.block])}${next}${this.#block(scan.block)}}`;
  }

  #call(name: string, operands: readonly Operand[]): string {
    const args = operands.map((operand) => this.#operand(operand));
    const pattern = name === 'regex.match' || name === 're_match' ? textOf(this.#program.plan, operands[0]) : undefined;
    const native = pattern === undefined ? undefined : nativePattern(pattern);
    if (native !== undefined) {
      const compiled = this.#once(`new RegExp(${this.#program.module.data(native)},"u")`);
      return `${this.#use('statements', 'matchNatively')}(${compiled},${args[1]})`;
    }
    return `${this.#program.written.get(name)?.name ?? (BUILT_INS.get(name) as Emit)(this.#program.module)}(${args})`;
  }
}
