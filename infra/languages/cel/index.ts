import type { Emit } from '../../codegen/module-writer.ts';
import type { Diagnostics } from '../../input/diagnostics.ts';
import type { Source } from '../../input/source.ts';
import { check } from './check.ts';
import type { Environment, TypedExpression } from './environment.ts';
import { generate } from './generate.ts';
import { parse } from './parse.ts';
import { CompileError } from './syntax.ts';
import { DYN, formatType, type Type } from './types.ts';

/** How much of a long line is shown on each side of a caret. */
const EXCERPT_REACH = 70;

export interface Compiled {
  /** Writes a `Program`. */
  emit: Emit;
  type: Type;
  /** The environment's variables that it reads. */
  reads: ReadonlySet<string>;
  /** The functions and macros that it calls. */
  calls: ReadonlySet<string>;
}

/** Throws a CompileError. `returns` lists the types that the result may have, and allows any when it is empty. */
export function compile(text: string, environment: Environment, returns: readonly string[] = []): Compiled {
  const checked = check(parse(text), environment);
  const type = checked.typeOf(checked.root);
  checkResult(checked, formatType(type), returns, environment);
  const functions = [...checked.calls.values()].flatMap(({ overloads }) => overloads.map(({ name }) => name));
  const calls = new Set([...functions, ...checked.macros]);
  return {
    calls,
    emit: (module) => generate(checked, environment, module),
    type,
    reads: new Set(checked.globals.values()),
  };
}

function checkResult(
  { root }: TypedExpression,
  found: string,
  returns: readonly string[],
  { lenient }: Environment,
): void {
  if (returns.length === 0 || returns.includes(found) || (lenient && /\bdyn\b/.test(found))) return;
  const advice: Record<string, string> = { bool: 'compare it, as in "... == true"', string: 'wrap it in string()' };
  const help = found === 'dyn' ? advice[returns[0] as string] : undefined;
  throw new CompileError(root.at, `the expression must give ${returns.join(' or ')}, not ${found}`, help);
}

/** As `compile`, for an expression in a user's file. Undefined once the fault is reported. */
export function compileSource(
  source: Source<string>,
  environment: Environment,
  returns: readonly string[],
  diagnostics: Diagnostics,
): Compiled | undefined {
  try {
    return compile(source.value, environment, returns);
  } catch (error) {
    if (!(error instanceof CompileError)) throw error;
    const { value: text } = source;
    const { at, message, help } = error;
    const start = Math.max(text.slice(0, at).lastIndexOf('\n') + 1, at - EXCERPT_REACH);
    const [line = ''] = text.slice(start, at + EXCERPT_REACH).split(/\r?\n/);
    const excerpt = { text: line.replaceAll('\t', ' '), column: at - start + 1 };
    diagnostics.add({ severity: 'error', at: source.within(at), message, help, excerpt });
    return undefined;
  }
}

/** A boolean expression over variables that hold JSON. Run it with `evaluateCondition`. */
export function compileCondition(
  source: Source<string>,
  variables: readonly string[],
  diagnostics: Diagnostics,
): Emit | undefined {
  const environment = { variables: new Map(variables.map((name) => [name, { type: DYN }])), lenient: true };
  return compileSource(source, environment, ['bool'], diagnostics)?.emit;
}
