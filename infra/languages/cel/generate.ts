// Writes a checked expression as JavaScript. No name or text from the policy reaches it except through `module.data`.
//
// Cost is counted as the API server counts it: 1 for each variable, field and call, and more for building a list, map
// or struct. What is certain to run together is charged in one sum, and functions charge for their input themselves.

import type { ModuleWriter } from '../../codegen/module-writer.ts';
import type { ExportOf, FileIn } from '../../codegen/run-time.ts';
import type { Environment, ResolvedCall, TypedExpression } from './environment.ts';
import type { Overload } from './library.ts';
import { isConstant } from './literals.ts';
import type { Aggregate, Call, Expr, Literal, Macro } from './syntax.ts';
import { isOpen, type Type } from './types.ts';

interface Code {
  text: string;
  cost: number;
}

/** One JavaScript function: the names of the CEL variables in it, and the temporaries that it must declare. */
interface Frame {
  locals: ReadonlyMap<string, string>;
  temporaries: string[];
}

const CREATION_COST = { list: 10, map: 30, struct: 40 };
/** An expression for a `Program`. */
export function generate(checked: TypedExpression, environment: Environment, module: ModuleWriter): string {
  return new Generator(checked, environment, module).lambda(checked.root, ['s'], new Map());
}

/** A variable and the steps into it, which the API server evaluates as one. */
function isPath(expr: Expr): boolean {
  if (expr.kind === 'call') return ['_[_]', '_[?_]'].includes(expr.name);
  return expr.kind === 'name' || (expr.kind === 'select' && expr.mode !== 'test');
}

class Generator {
  readonly #checked: TypedExpression;
  readonly #environment: Environment;
  readonly #module: ModuleWriter;
  #names = 0;

  constructor(checked: TypedExpression, environment: Environment, module: ModuleWriter) {
    this.#checked = checked;
    this.#environment = environment;
    this.#module = module;
  }

  lambda(body: Expr, params: string[], locals: Frame['locals']): string {
    const frame: Frame = { locals, temporaries: [] };
    const text = this.#charged(this.#code(body, frame));
    return `(${params})=>${frame.temporaries.length > 0 ? `{let ${frame.temporaries};return ${text}}` : text}`;
  }

  #own<File extends FileIn<'lib/languages/cel'>>(module: File, name: ExportOf<`lib/languages/cel/${File}`>): string {
    return this.#module.own(`lib/languages/cel/${module}`, name);
  }

  #charged({ text, cost }: Code, discount = 0): string {
    return cost > discount ? `(${this.#own('meter', 'charge')}(${cost - discount}),${text})` : text;
  }

  #temporary(frame: Frame): string {
    const name = `t${this.#names++}`;
    frame.temporaries.push(name);
    return name;
  }

  #apply(callee: string, args: Code[], cost: number): Code {
    return {
      text: `${callee}(${args.map(({ text }) => text)})`,
      cost: args.reduce((sum, arg) => sum + arg.cost, cost),
    };
  }

  #code(expr: Expr, frame: Frame): Code {
    const global = this.#checked.globals.get(expr);
    if (global) return this.#global(global);
    switch (expr.kind) {
      case 'literal':
        return { text: this.#literal(expr), cost: 0 };
      case 'name':
        return { text: frame.locals.get(expr.name) as string, cost: 1 };
      case 'select': {
        const name = ({ plain: 'select', optional: 'optionalIndex', test: 'has' } as const)[expr.mode];
        const args = [this.#code(expr.operand, frame), { text: this.#module.data(expr.field), cost: 0 }];
        return this.#apply(
          this.#own('access', name),
          args,
          Number(expr.mode !== 'test') + Number(!isPath(expr.operand)),
        );
      }
      case 'macro':
        return this.#macro(expr, frame);
      default: {
        const code = expr.kind === 'call' ? this.#call(expr, frame) : this.#aggregate(expr, frame);
        return isConstant(expr) ? { ...code, cost: 0 } : code;
      }
    }
  }

  #global(name: string): Code {
    const variable = this.#environment.variables.get(name);
    if (!variable) return { text: `new ${this.#own('values', 'TypeValue')}(${this.#module.data(name)})`, cost: 0 };
    const text = variable.read?.(this.#module) ?? `s[${this.#module.data(name)}]`;
    return { text, cost: name.startsWith('variables.') ? 2 : 1 };
  }

  #literal({ type, value }: Literal): string {
    const boxed = (name: ExportOf<'lib/languages/cel/values'>, text: string): string =>
      `new ${this.#own('values', name)}(${text})`;
    if (type === 'int' && Number.isSafeInteger(Number(value))) return String(value);
    if (type === 'double' && Number.isSafeInteger(value))
      return boxed('WholeDouble', Object.is(value, -0) ? '-0' : String(value));
    const text = this.#module.data(value);
    return type === 'uint' ? boxed('Uint', text) : type === 'bytes' ? boxed('Bytes', text) : text;
  }

  #aggregate({ kind, typeName, entries }: Aggregate, frame: Frame): Code {
    const parts = entries.map(({ key, value, optional }) => {
      const plain = this.#code(value, frame);
      const part = optional ? this.#apply(this.#own('construct', 'ifPresent'), [plain], 0) : plain;
      const name = key && this.#code(key, frame);
      return name ? { text: `[${name.text},${part.text}]`, cost: name.cost + part.cost } : part;
    });
    const all = { text: `[${parts.map(({ text }) => text)}]`, cost: this.#apply('', parts, CREATION_COST[kind]).cost };
    if (kind === 'list' && entries.every(({ value }) => value.kind === 'literal')) return all;
    const name = ({ list: 'makeList', map: 'makeMap', struct: 'makeStruct' } as const)[kind];
    return this.#apply(
      this.#own('construct', name),
      typeName ? [{ text: this.#module.data(typeName), cost: 0 }, all] : [all],
      0,
    );
  }

  #call(call: Call, frame: Frame): Code {
    const resolved = this.#checked.calls.get(call) as ResolvedCall;
    const args = resolved.args.map((arg) => this.#code(arg, frame));
    const [first, second, third] = args as [Code, Code, Code];
    const [left, right] = resolved.args as [Expr, Expr];
    // Where several fit, the last is the one that takes them all.
    const overload = resolved.overloads.at(-1) as Overload;
    if (!overload.dynamic) return this.#guarded(resolved, args, frame);
    const isSet = call.name === '@in' && isConstant(right);
    const callee = isSet ? this.#own('compare', 'isIn') : overload.emit(this.#module);
    switch (call.name) {
      case '_&&_':
      case '_||_': {
        const a = this.#temporary(frame);
        const b = this.#temporary(frame);
        const goOn = call.name === '_&&_' ? '!==false&&' : '===true||';
        const text = `((${a}=${first.text})${goOn}(${b}=${this.#charged(second)})${goOn}${callee}(${a},${b}))`;
        return { text, cost: first.cost };
      }
      case '_?_:_': {
        const test = this.#temporary(frame);
        const [yes, no] = [second, third].map((code, i) =>
          this.#charged(code, Number(isPath(resolved.args[i + 1] as Expr))),
        );
        return {
          text: `((${test}=${first.text})===true?${yes}:${test}===false?${no}:${callee}(${test}))`,
          cost: first.cost,
        };
      }
      case 'or':
      case 'orValue': {
        const found = this.#temporary(frame);
        return {
          text: `((${found}=${callee}(${first.text}))!==undefined?${found}:${this.#charged(second)})`,
          cost: first.cost,
        };
      }
      case '_[_]':
      case '_[?_]':
        return this.#apply(callee, args, Number(!isPath(left)) + Number(!isPath(right)));
      default:
        return this.#apply(callee, args, isSet ? 0 : 1);
    }
  }

  /** Picks an overload by the types that the arguments turn out to have. */
  #guarded({ overloads, args: exprs }: ResolvedCall, args: Code[], frame: Frame): Code {
    const steps: string[] = [];
    const values = args.map(({ text }, i) => {
      if (exprs[i]?.kind === 'literal') return text;
      const name = this.#temporary(frame);
      steps.push(`${name}=${text}`);
      return name;
    });
    const branches = new Map<string, string>();
    for (const { params, emit, export: name, name: called } of overloads) {
      const tests = params.flatMap((type, i) =>
        exprs[i]?.kind === 'literal' ? [] : this.#guard(values[i] as string, type),
      );
      const given = name === 'formatCalled' ? this.#module.data(called.replace('format.', '')) : values;
      const test = tests.join('&&') || 'true';
      if (!branches.has(test)) branches.set(test, `${test}?${emit(this.#module)}(${given}):`);
    }
    const choice = `${[...branches.values()].join('')}${this.#own('values', 'noOverload')}(${values})`;
    return { text: `(${[...steps, choice]})`, cost: this.#apply('', args, 1).cost };
  }

  #guard(value: string, type: Type): string {
    if (type.name === 'string') return `typeof ${value}==="string"`;
    if (isOpen(type)) return `!(${value} instanceof ${this.#own('values', 'Failure')})`;
    return `${this.#own('values', 'typeName')}(${value})===${this.#module.data(type.name)}`;
  }

  #macro({ name, range, variables, test, body }: Macro, frame: Frame): Code {
    const params = variables.map(() => `v${this.#names++}`);
    const locals = new Map([
      ...frame.locals,
      ...variables.map((variable, i) => [variable, params[i] as string] as const),
    ]);
    const items = this.#code(range, frame);
    let steps = [body, test ?? []].flat().map((part) => this.lambda(part, params, locals));
    if (name === 'cel.bind') return this.#apply(`(${steps})`, [items], 0);
    if (params.length === 2) {
      const kept = this.#temporary(frame);
      items.text = `${kept}=${items.text}`;
      steps = steps.map((step) => `${this.#own('macros', 'paired')}(${kept},${step})`);
    }
    return this.#apply(this.#macroCalled(name), [items, { text: String(steps), cost: 0 }], 1);
  }

  #macroCalled(name: Exclude<Macro['name'], 'cel.bind'>): string {
    if (name === 'optMap' || name === 'optFlatMap') return this.#own('optionals', name);
    if (name === 'sortBy') return this.#own('lists', name);
    return this.#own('macros', name === 'exists_one' ? 'existsOne' : name === 'transformList' ? 'map' : name);
  }
}
