// Refuses what the API server's type checker refuses, and finds out what each name and call refers to.

import { didYouMean } from '../../input/diagnostics.ts';
import type { Environment, ResolvedCall, TypedExpression } from './environment.ts';
import { KUBERNETES, type Overload, PATCHES } from './library.ts';
import { checkLiterals } from './literals.ts';
import { type Aggregate, type Call, CompileError, dottedName, type Expr, type Macro, type Select } from './syntax.ts';
import { BOOL, DYN, formatType, Inference, isOpen, moreGeneral, type Type, typeCalled } from './types.ts';

const TYPE_NAMES =
  /^(bool|u?int|double|string|bytes|list|map|(null_|optional_)?type|google\.protobuf\.(Timestamp|Duration)|net\.(IP|CIDR))$/;
const PATCH_FIELDS = new Map(Object.entries({ op: 'string', path: 'string', from: 'string', value: 'dyn' }));

type Locals = ReadonlyMap<string, Type>;

export function check(root: Expr, environment: Environment): TypedExpression {
  const checker = new Checker(environment);
  checker.visit(root, new Map());
  const { types, inference, globals, calls, macros } = checker;
  const checked = {
    root,
    typeOf: (expr: Expr): Type => inference.resolve(types.get(expr) ?? DYN, DYN),
    globals,
    calls,
    macros,
  };
  checkLiterals(checked, environment);
  return checked;
}

const listOf = (item: Type): Type => typeCalled('list', item);
const optionalOf = (content: Type): Type => typeCalled('optional_type', content);

class Checker {
  readonly inference = new Inference();
  readonly types = new Map<Expr, Type>();
  readonly globals = new Map<Expr, string>();
  readonly calls = new Map<Expr, ResolvedCall>();
  readonly macros = new Set<string>();
  readonly #environment: Environment;

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  visit(expr: Expr, locals: Locals): Type {
    const type = this.#global(expr, locals) ?? this.#infer(expr, locals);
    this.types.set(expr, type);
    return type;
  }

  #global(expr: Expr, locals: Locals): Type | undefined {
    const name = dottedName(expr);
    if (!name || locals.has(name.split('.')[0] as string)) return undefined;
    const type =
      this.#environment.variables.get(name)?.type ?? (TYPE_NAMES.test(name) ? typeCalled('type') : undefined);
    if (type) this.globals.set(expr, name);
    return type;
  }

  #infer(expr: Expr, locals: Locals): Type {
    switch (expr.kind) {
      case 'literal':
        return typeCalled(expr.type);
      case 'name':
        return (
          locals.get(expr.name) ??
          this.#unknown(expr, 'variable', expr.name, [...locals.keys(), ...this.#environment.variables.keys()])
        );
      case 'select':
        return this.#select(expr, locals);
      case 'call':
        return this.#call(expr, locals);
      case 'macro':
        return this.#macro(expr, locals);
      case 'struct':
        return this.#struct(expr, locals);
      default: {
        const values = expr.entries.map((entry) => [entry.value, this.#entry(entry, locals)] as const);
        const keys = expr.entries.flatMap(({ key }) => (key ? [[key, this.visit(key, locals)] as const] : []));
        return expr.kind === 'list'
          ? listOf(this.#join(values))
          : typeCalled('map', this.#join(keys), this.#join(values));
      }
    }
  }

  #unknown({ at }: Expr, what: string, name: string, known: Iterable<string>): never {
    throw new CompileError(
      at,
      `unknown ${what} "${name}"`,
      this.#environment.adviseOn?.(name) ?? didYouMean(name, known),
    );
  }

  #show(type: Type): string {
    return formatType(this.inference.resolve(type, DYN));
  }

  #expect(expr: Expr, wanted: Type, found: Type): void {
    if (this.inference.fit([wanted], [found])) return;
    throw new CompileError(expr.at, `expected ${this.#show(wanted)}, but this is ${this.#show(found)}`);
  }

  #select({ operand, field, mode, at }: Select, locals: Locals): Type {
    const outer = this.inference.resolve(this.visit(operand, locals));
    const owner = outer.name === 'optional_type' ? (outer.params[0] as Type) : outer;
    const type = this.#field(owner, field, at);
    if (mode === 'test') return BOOL;
    return mode === 'optional' || owner !== outer ? optionalOf(type) : type;
  }

  #field(owner: Type, field: string, at: number): Type {
    if (owner.name === 'map') return owner.params[1] as Type;
    if (/^Object\b/.test(owner.name) || (isOpen(owner) && this.inference.fit([DYN], [owner]))) return DYN;
    const fields: ReadonlyMap<string, Type | string> | undefined =
      owner.name === 'JSONPatch' ? PATCH_FIELDS : this.#environment.structs?.get(owner.name);
    const type = fields?.get(field);
    if (type) return typeof type === 'string' ? typeCalled(type) : type;
    throw new CompileError(at, `${this.#show(owner)} has no field "${field}"`, didYouMean(field, fields?.keys() ?? []));
  }

  /** A later library's function hides an earlier one's. */
  #libraries(): ReadonlyMap<string, Overload[]>[] {
    return [KUBERNETES, ...(this.#environment.libraries ?? [])].map((library) => library()).reverse();
  }

  #overloads(name: string): Overload[] | undefined {
    return this.#libraries()
      .find((functions) => functions.has(name))
      ?.get(name);
  }

  #call(call: Call, locals: Locals): Type {
    const qualified = call.target && `${dottedName(call.target)}.${call.name}`;
    const [name, receiver] = qualified && this.#overloads(qualified) ? [qualified] : [call.name, call.target];
    const declared = this.#overloads(name);
    if (!declared) {
      const isSpace = receiver?.kind === 'name' && !locals.has(receiver.name) && !this.#global(receiver, locals);
      if (receiver && !isSpace) this.visit(receiver, locals);
      const known = this.#libraries().flatMap((functions) => [...functions.keys()]);
      this.#unknown(call, 'function', (isSpace && qualified) || name, known);
    }
    const args = receiver ? [receiver, ...call.args] : call.args;
    const types = args.map((arg) => this.visit(arg, locals));

    let result: Type | undefined;
    const overloads = declared.filter((overload) => {
      const [returned, ...params] = this.inference.instantiate([overload.result, ...overload.params]);
      if (overload.member !== (receiver !== undefined) || !this.inference.fit(types, params)) return false;
      const own = this.inference.resolve(returned as Type);
      result = !result || formatType(result) === formatType(own) ? own : DYN;
      return true;
    });
    if (!result) {
      const shown = name.startsWith('_') || /^[-!@]/.test(name) ? `operator ${name.replace(/[_@]/g, '')}` : `${name}()`;
      const forms = declared.map((overload) => describe(overload, overload.params.map(formatType)));
      const given = describe(
        { name, member: receiver !== undefined },
        types.map((type) => this.#show(type)),
      );
      throw new CompileError(
        call.at,
        `no overload of ${shown} takes ${given}`,
        forms.length > 4 ? undefined : `it takes ${forms.join(' or ')}`,
      );
    }
    this.#environment.onCall?.(overloads[0] as Overload, args, call.at);
    this.calls.set(call, { overloads, args });
    return result;
  }

  #entry({ value, optional }: Aggregate['entries'][number], locals: Locals): Type {
    const type = this.visit(value, locals);
    if (!optional || type.name === 'dyn') return type;
    const content = this.inference.fresh();
    this.#expect(value, optionalOf(content), type);
    return this.inference.resolve(content);
  }

  /** Whether the types are all alike is checked later, once the variables are known. */
  #join(members: readonly (readonly [Expr, Type])[]): Type {
    const types = members.map(([, type]) => type);
    if (types.length === 0) return this.inference.fresh();
    return types.reduce((a, b) => (this.inference.fit([a], [b]) ? moreGeneral(a, b) : DYN));
  }

  #struct(struct: Aggregate, locals: Locals): Type {
    const type = typeCalled(struct.typeName as string);
    if (!this.#environment.libraries?.includes(PATCHES) || !/^(JSONPatch$|Object\b)/.test(type.name)) {
      this.#unknown(struct, 'type', type.name, []);
    }
    for (const entry of struct.entries) {
      const { value: field, at } = entry.key as Expr & { value: string };
      this.#expect(entry.value, this.#field(type, field, at), this.#entry(entry, locals));
    }
    return type;
  }

  #macro(macro: Macro, outer: Locals): Type {
    this.macros.add(macro.name);
    const bound = this.#variablesOf(macro, this.inference.resolve(this.visit(macro.range, outer)));
    const locals = new Map([...outer, ...macro.variables.map((name, i) => [name, bound[i] as Type] as const)]);
    if (macro.test) this.#expect(macro.test, BOOL, this.visit(macro.test, locals));
    const body = this.visit(macro.body, locals);
    const first = bound[0] as Type;
    const any = (): Type => this.inference.fresh();
    switch (macro.name) {
      case 'cel.bind':
        return body;
      case 'map':
      case 'transformList':
        return listOf(body);
      case 'transformMap':
        return typeCalled('map', first, body);
      case 'optMap':
        return optionalOf(body);
      case 'sortBy':
        return listOf(first);
      case 'optFlatMap':
      case 'transformMapEntry': {
        const wanted = macro.name === 'optFlatMap' ? optionalOf(any()) : typeCalled('map', any(), any());
        this.#expect(macro.body, wanted, body);
        return macro.name === 'optFlatMap' ? body : this.inference.resolve(wanted);
      }
      default:
        this.#expect(macro.body, BOOL, body);
        return macro.name === 'filter' ? listOf(first) : BOOL;
    }
  }

  #variablesOf({ name, range, variables }: Macro, type: Type): readonly Type[] {
    if (name === 'cel.bind') {
      if (this.#environment.bindings) return [type];
      this.#unknown(range, 'function', name, []);
    }
    if (isOpen(type) && this.inference.fit([DYN], [type])) return [DYN, DYN];
    const wanted = name.startsWith('opt') ? ['optional_type'] : ['list', 'map'];
    if (!wanted.includes(type.name))
      throw new CompileError(range.at, `${name}() cannot go through ${this.#show(type)}`);
    return type.name === 'list' && variables.length === 2 ? [typeCalled('int'), ...type.params] : type.params;
  }
}

function describe({ name, member }: Pick<Overload, 'name' | 'member'>, types: string[]): string {
  return member ? `${types[0]}.${name}(${types.slice(1).join(', ')})` : `(${types.join(', ')})`;
}
