/** `at` is an offset into the expression's text. */
export type Expr = Literal | Name | Select | Call | Aggregate | Macro;

export interface Literal {
  kind: 'literal';
  at: number;
  type: 'null_type' | 'bool' | 'int' | 'uint' | 'double' | 'string' | 'bytes';
  /** Bytes are one character each. */
  value: null | boolean | bigint | number | string;
}

export interface Name {
  kind: 'name';
  at: number;
  name: string;
}

export interface Select {
  kind: 'select';
  at: number;
  operand: Expr;
  field: string;
  /** `a.b`, `a.?b` or `has(a.b)`. */
  mode: 'plain' | 'optional' | 'test';
}

/** Operators are calls too, named as in `_+_`. */
export interface Call {
  kind: 'call';
  at: number;
  name: string;
  target?: Expr;
  args: Expr[];
}

export interface Aggregate {
  kind: 'list' | 'map' | 'struct';
  at: number;
  /** Of a struct, whose keys are string literals. */
  typeName?: string;
  entries: { key?: Expr; value: Expr; optional: boolean }[];
}

/** For each macro and number of arguments, how many of them are variables. */
export const MACROS = {
  all: { 2: 1, 3: 2 },
  exists: { 2: 1, 3: 2 },
  exists_one: { 2: 1, 3: 2 },
  existsOne: { 3: 2 },
  filter: { 2: 1 },
  map: { 2: 1, 3: 1 },
  transformList: { 3: 2, 4: 2 },
  transformMap: { 3: 2, 4: 2 },
  transformMapEntry: { 3: 2, 4: 2 },
  optMap: { 2: 1 },
  optFlatMap: { 2: 1 },
  sortBy: { 2: 1 },
};

/** `range.name(...variables, test, body)`. */
export interface Macro {
  kind: 'macro';
  at: number;
  name: keyof typeof MACROS | 'cel.bind';
  range: Expr;
  variables: string[];
  test?: Expr;
  body: Expr;
}

/** Why an expression is refused. */
export class CompileError extends Error {
  readonly at: number;
  readonly help: string | undefined;

  constructor(at: number, message: string, help?: string) {
    super(message);
    this.at = at;
    this.help = help;
  }
}

/** `a.b.c`, if the expression is only names and dots. */
export function dottedName(expr: Expr): string | undefined {
  if (expr.kind === 'name') return expr.name;
  const operand = expr.kind === 'select' && expr.mode === 'plain' && dottedName(expr.operand);
  return operand ? `${operand}.${(expr as Select).field}` : undefined;
}
