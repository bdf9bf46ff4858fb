import { isRecord, stringifyJson } from '../../lib/json/json.ts';
import { ownModule } from './own-files.ts';
import type { RunTime } from './run-time.generated.ts';
import type { ExportOf } from './run-time.ts';

/** Writes the JavaScript expression for one value of the project module. */
export type Emit = (module: ModuleWriter) => string;

/** Gathers the imports and constants of a generated module. Only what is emitted reaches a bundle. */
export class ModuleWriter {
  readonly #imports = new Map<string, string>();
  readonly #constants = new Map<string, string>();

  /** The local name of an export of one of our modules, given as in `lib/languages/cel/strings`. */
  own<Module extends keyof RunTime>(module: Module, name: ExportOf<Module>): string {
    return this.import(ownModule(module), name);
  }

  /** The local name of an export of the file at an absolute path. */
  import(path: string, name: string): string {
    return this.#name(this.#imports, JSON.stringify([path, name]), 'i');
  }

  /** The name of a top-level constant. Equal expressions share one. */
  constant(expression: string): string {
    return this.#name(this.#constants, expression, 'c');
  }

  /** An expression for plain data. Users' text goes into code through this and nothing else. */
  data(value: unknown): string {
    if (typeof value !== 'object' || value === null) {
      return typeof value === 'bigint' ? `${value}n` : (JSON.stringify(value) ?? 'undefined');
    }
    // Parsing JSON is faster than parsing a literal, and keeps `__proto__` an ordinary key.
    const parse = holdsBigInt(value) ? this.own('lib/json/json', 'parseJson') : 'JSON.parse';
    return `${parse}(${JSON.stringify(stringifyJson(value))})`;
  }

  finish(exports: Record<string, string>): string {
    const imports = [...this.#imports].map(([key, local]) => {
      const [path, name] = JSON.parse(key) as [string, string];
      return `import { ${JSON.stringify(name)} as ${local} } from ${JSON.stringify(path)};`;
    });
    const constants = [...this.#constants].map(([expression, local]) => `const ${local} = ${expression};`);
    const exported = Object.entries(exports).map(([name, expression]) => `export const ${name} = ${expression};`);
    return [...imports, ...constants, ...exported].join('\n');
  }

  #name(names: Map<string, string>, key: string, prefix: string): string {
    const name = names.get(key) ?? `$${prefix}${names.size}`;
    names.set(key, name);
    return name;
  }
}

function holdsBigInt(value: unknown): boolean {
  if (Array.isArray(value) || isRecord(value)) return Object.values(value).some(holdsBigInt);
  return typeof value === 'bigint';
}

/** Code, or else plain data. A text is always data. */
export type Writable = Emit | object | string | number | boolean | undefined;

function write(value: Writable, module: ModuleWriter): string {
  return typeof value === 'function' ? value(module) : module.data(value);
}

export function emitData(value: unknown): Emit {
  return (module) => module.data(value);
}

export function emitOwn<Module extends keyof RunTime>(path: Module, name: ExportOf<Module>): Emit {
  return (module) => module.own(path, name);
}

export function emitCallOf(callee: Emit, ...args: Writable[]): Emit {
  return (module) => `${callee(module)}(${args.map((arg) => write(arg, module))})`;
}

/** A value that is made once, when the module loads. Equal ones are shared. */
export function emitShared(value: Emit): Emit {
  return (module) => module.constant(value(module));
}

/** A function that gives the value, so that a cold start does not make it. */
export function emitLoader(value: Writable): Emit {
  return emitShared((module) => `()=>(${write(value, module)})`);
}

/** As `emitOwn`, for a name that is worked out from a table. `Exporting` checks the table. */
export function emitListed(path: string, name: string): Emit {
  return (module) => module.import(ownModule(path), name);
}

export function emitList(items: readonly Writable[]): Emit {
  return (module) => `[${items.map((item) => write(item, module))}]`;
}

/** The keys are ours, never a user's. */
export function emitRecord(fields: Record<string, Writable>): Emit {
  const present = Object.entries(fields).filter(([, value]) => value !== undefined);
  return (module) => `{${present.map(([key, value]) => `${key}:${write(value, module)}`)}}`;
}
