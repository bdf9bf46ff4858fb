// What the checker is given, and what it leaves for the checks of literals and for the generator.

import type { Emit } from '../../codegen/module-writer.ts';
import type { Library, Overload } from './library.ts';
import type { Expr } from './syntax.ts';
import type { Type } from './types.ts';

export interface Variable {
  type: Type;
  /** Reads it from the scope, which is `s`. The scope's property of the same name unless given. */
  read?: Emit;
}

/** What an expression may refer to. */
export interface Environment {
  /** A name may have dots, as `variables.images` has. */
  variables: ReadonlyMap<string, Variable>;
  /** The fields of the variables' struct types. */
  structs?: ReadonlyMap<string, ReadonlyMap<string, Type>>;
  /** Besides Kubernetes' own. `PATCHES` brings the types `Object` and `JSONPatch`. */
  libraries?: readonly Library[];
  /** Whether `cel.bind` exists. */
  bindings?: boolean;
  /** Leaves to run time what only the API server refuses early: literals of mixed types, and a result of type dyn. */
  lenient?: boolean;
  /** Is told of each call, with the first overload that fits and the receiver first. May throw a CompileError. */
  onCall?(overload: Overload, args: Expr[], at: number): void;
  /** Advice on a variable or function that is not there. */
  adviseOn?(name: string): string | undefined;
}

export interface ResolvedCall {
  /** Those that the arguments' types allow. */
  overloads: Overload[];
  /** With the receiver first. */
  args: Expr[];
}

export interface TypedExpression {
  root: Expr;
  typeOf(expr: Expr): Type;
  /** The names, dotted ones too, that stand for a variable of the environment or for a type. */
  globals: ReadonlyMap<Expr, string>;
  calls: ReadonlyMap<Expr, ResolvedCall>;
  macros: ReadonlySet<string>;
}
