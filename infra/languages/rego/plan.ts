// The plan that `opa build -t plan` writes: https://www.openpolicyagent.org/docs/ir

export type Local = number;

export type Operand = { type: 'local' | 'string_index'; value: number } | { type: 'bool'; value: boolean };

export interface Block {
  stmts: Statement[] | null;
}

interface Fields {
  ArrayAppendStmt: { array: Local; value: Operand };
  AssignIntStmt: { value: number; target: Local };
  AssignVarOnceStmt: { source: Operand; target: Local };
  AssignVarStmt: { source: Operand; target: Local };
  BlockStmt: { blocks: Block[] | null };
  BreakStmt: { index: number };
  CallDynamicStmt: { args: Local[]; path: Operand[]; result: Local };
  CallStmt: { func: string; args: Operand[] | null; result: Local };
  DotStmt: { source: Operand; key: Operand; target: Local };
  EqualStmt: { a: Operand; b: Operand };
  IsArrayStmt: { source: Operand };
  IsDefinedStmt: { source: Local };
  IsObjectStmt: { source: Operand };
  IsSetStmt: { source: Operand };
  IsUndefinedStmt: { source: Local };
  LenStmt: { source: Operand; target: Local };
  MakeArrayStmt: { target: Local };
  MakeNullStmt: { target: Local };
  MakeNumberIntStmt: { value: number; target: Local };
  /** OPA's versions differ in how they spell the index. */
  MakeNumberRefStmt: { index?: number; Index?: number; target: Local };
  MakeObjectStmt: { target: Local };
  MakeSetStmt: { target: Local };
  NopStmt: unknown;
  NotEqualStmt: { a: Operand; b: Operand };
  NotStmt: { block: Block };
  ObjectInsertOnceStmt: { key: Operand; value: Operand; object: Local };
  ObjectInsertStmt: { key: Operand; value: Operand; object: Local };
  ObjectMergeStmt: { a: Local; b: Local; target: Local };
  ResetLocalStmt: { target: Local };
  ResultSetAddStmt: { value: Local };
  ReturnLocalStmt: { source: Local };
  ScanStmt: { source: Local; key: Local; value: Local; block: Block };
  SetAddStmt: { value: Operand; set: Local };
  WithStmt: { local: Local; path: number[] | null; value: Operand; block: Block };
}

export interface Location {
  file: number;
  row: number;
  col: number;
}

export type Statement = { [Type in keyof Fields]: { type: Type; stmt: Fields[Type] & Location } }[keyof Fields];

export interface Func {
  name: string;
  /** The first two are `input` and `data`. */
  params: Local[];
  return: Local;
  blocks: Block[];
  path?: string[];
}

export interface Plan {
  static: { strings?: { value: string }[]; files?: { value: string }[] };
  plans: { plans: { blocks: Block[] | null }[] };
  funcs: { funcs?: Func[] };
}

export const INPUT: Local = 0;
export const DATA: Local = 1;

export function blocksIn({ stmt }: Statement): Block[] {
  if ('block' in stmt) return [stmt.block as Block];
  return 'blocks' in stmt ? ((stmt.blocks as Block[] | null) ?? []) : [];
}

/** At every depth, in the order written. */
export function statementsIn(blocks: readonly Block[]): Statement[] {
  return blocks.flatMap(({ stmts }) => (stmts ?? []).flatMap((each) => [each, ...statementsIn(blocksIn(each))]));
}

export function allStatements({ funcs }: Plan): Statement[] {
  return statementsIn((funcs.funcs ?? []).flatMap(({ blocks }) => blocks));
}

export function stringAt(plan: Plan, index: number): string {
  return plan.static.strings?.[index]?.value ?? '';
}

/** The text of an operand that is a constant string. */
export function textOf(plan: Plan, operand: Operand | undefined): string | undefined {
  return operand?.type === 'string_index' ? stringAt(plan, operand.value) : undefined;
}

export function holdsText(plan: Plan, text: string): boolean {
  return plan.static.strings?.some(({ value }) => value === text) ?? false;
}
