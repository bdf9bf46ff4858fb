// Finds the loops that only look for the members which equal something from outside. OPA indexes those, and so must we.

import { BUILT_INS } from './built-ins.ts';
import { additionOf } from './literals.ts';
import type { Func, Local, Operand, Statement } from './plan.ts';

export type Scan = Extract<Statement, { type: 'ScanStmt' }>['stmt'];

export interface Join {
  /** What the loop compares its members with. */
  wanted: Local[];
  /** What else the comparison reads from outside the loop. An index holds while these stay the same. */
  given: Local[];
  /** From a member's key, its value and `given`, to the set of all the `wanted` lists that it would equal. */
  keysOfMember: Func;
}

/** Beyond any local of a plan. */
const FOUND = 1_000_000;
const KEY = 1_000_001;

const localsOf = (operands: readonly Operand[]): Local[] =>
  operands.flatMap((operand) => (operand.type === 'local' ? operand.value : []));

/** Only for a statement that cannot raise an error, and changes nothing but the locals that it `sets` or `fills`. */
function effectOf(statement: Statement): { reads: Local[]; sets?: Local[]; fills?: Local } | undefined {
  const { type, stmt } = statement;
  const [fills, ...added] = additionOf(statement) ?? [];
  if (fills !== undefined && type !== 'ObjectInsertOnceStmt') return { reads: localsOf(added), fills };
  switch (type) {
    case 'DotStmt':
      return { reads: localsOf([stmt.source, stmt.key]), sets: [stmt.target] };
    case 'LenStmt':
      return { reads: localsOf([stmt.source]), sets: [stmt.target] };
    case 'CallStmt':
      return BUILT_INS.has(stmt.func) ? { reads: localsOf(stmt.args ?? []), sets: [stmt.result] } : undefined;
    case 'ScanStmt':
      return { reads: [stmt.source], sets: [stmt.key, stmt.value] };
    case 'EqualStmt':
    case 'NotEqualStmt':
      return { reads: localsOf([stmt.a, stmt.b]) };
    case 'IsArrayStmt':
    case 'IsObjectStmt':
    case 'IsSetStmt':
      return { reads: localsOf([stmt.source]) };
    case 'MakeArrayStmt':
    case 'MakeNullStmt':
    case 'MakeNumberIntStmt':
    case 'MakeNumberRefStmt':
    case 'MakeObjectStmt':
    case 'MakeSetStmt':
      return { reads: [], sets: [stmt.target] };
    default:
      return undefined;
  }
}

/** A loop's statements in the order that they run, going on into each loop that ends a block. */
function spineOf({ block }: Scan): Statement[] {
  const stmts = block.stmts ?? [];
  const at = stmts.findIndex(({ type }) => type === 'ScanStmt');
  if (at < 0) return stmts;
  return at === stmts.length - 1 ? [...stmts, ...spineOf(stmts[at]?.stmt as Scan)] : stmts.slice(0, at);
}

function nest([first, ...rest]: readonly Statement[]): Statement[] {
  if (!first) return [];
  if (first.type !== 'ScanStmt') return [first, ...nest(rest)];
  return [{ type: first.type, stmt: { ...first.stmt, block: { stmts: nest(rest) } } }];
}

/** `copies` are those of the definition that the loop stands in. */
export function joinOf(scan: Scan, copies: ReadonlyMap<Local, Local>): Join | undefined {
  const original = (local: Local): Local => copies.get(local) ?? local;
  const inner = new Set([scan.key, scan.value]);
  const wanted: Local[] = [];
  const compared: Local[] = [];
  const given: Local[] = [];
  const before: Statement[] = [];
  let lengths = { before: 0, given: 0 };
  for (const statement of spineOf(scan)) {
    if (statement.type === 'AssignVarStmt' && copies.has(statement.stmt.target)) continue;
    const effect = effectOf(statement);
    if (!effect || (effect.fills !== undefined && !inner.has(effect.fills))) break;
    const reads = effect.reads.map(original);
    const outer = reads.filter((local) => !inner.has(local));
    if (statement.type === 'EqualStmt' && reads.length === 2 && outer.length === 1) {
      wanted.push(...outer);
      compared.push(...reads.filter((local) => inner.has(local)));
      lengths = { before: before.length, given: given.length };
      continue;
    }
    // The index would hold for one value of it alone.
    if (outer.some((local) => wanted.includes(local))) break;
    given.push(...outer);
    before.push(statement);
    for (const local of effect.sets ?? []) inner.add(local);
  }
  if (wanted.length === 0) return undefined;
  const needed = [...new Set(given.slice(0, lengths.given))];
  const at = { file: scan.file, row: scan.row, col: scan.col };
  const keep: Statement[] = [
    { type: 'MakeArrayStmt', stmt: { ...at, target: KEY } },
    ...compared.map(
      (value): Statement => ({ type: 'ArrayAppendStmt', stmt: { ...at, array: KEY, value: { type: 'local', value } } }),
    ),
    { type: 'SetAddStmt', stmt: { ...at, set: FOUND, value: { type: 'local', value: KEY } } },
  ];
  const body = { stmts: nest([...before.slice(0, lengths.before), ...keep]) };
  const stmts: Statement[] = [
    { type: 'MakeSetStmt', stmt: { ...at, target: FOUND } },
    { type: 'BlockStmt', stmt: { ...at, blocks: [body] } },
    { type: 'ReturnLocalStmt', stmt: { ...at, source: FOUND } },
  ];
  const params = [scan.key, scan.value, ...needed];
  return { wanted, given: needed, keysOfMember: { name: '', params, return: FOUND, blocks: [{ stmts }] } };
}
