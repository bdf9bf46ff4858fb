// An expression as the checker leaves it, for the checks of literals and for the generator.

import type { Overload } from './library.ts';
import type { Expr } from './syntax.ts';
import type { Type } from './types.ts';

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
