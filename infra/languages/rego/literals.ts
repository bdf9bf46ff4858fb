// The plan builds a literal member by member, each time it is reached. One of constants is made only once.

import { fromText } from '../../../lib/languages/rego/decimal.ts';
import { startMeter } from '../../../lib/languages/rego/meter.ts';
import type { ModuleWriter } from '../../codegen/module-writer.ts';
import { type Local, type Operand, type Plan, type Statement, statementsIn, stringAt, textOf } from './plan.ts';

export interface Literal {
  code: string;
  target: Local;
  /** The index of the statement after it. */
  next: number;
  isEmpty?: boolean;
}

/** The collection that a statement adds to, and what it adds. */
export function additionOf({ type, stmt }: Statement): [Local, ...Operand[]] | undefined {
  if (type === 'ArrayAppendStmt') return [stmt.array, stmt.value];
  if (type === 'SetAddStmt') return [stmt.set, stmt.value];
  return type === 'ObjectInsertStmt' || type === 'ObjectInsertOnceStmt'
    ? [stmt.object, stmt.key, stmt.value]
    : undefined;
}

export function constantCode(operand: Operand, plan: Plan, module: ModuleWriter): string | undefined {
  return operand.type === 'local' ? undefined : module.data(textOf(plan, operand) ?? operand.value);
}

/** Gives a function that reads the literal which starts at one of a block's statements, if one does. */
export function literalsIn(
  stmts: Statement[],
  plan: Plan,
  module: ModuleWriter,
): (index: number) => Literal | undefined {
  const additions = new Map<Local, number>();
  for (const [target] of statementsIn([{ stmts }]).map((each) => additionOf(each) ?? [])) {
    if (target !== undefined) additions.set(target, (additions.get(target) ?? 0) + 1);
  }

  function literalAt(index: number): Literal | undefined {
    if (index >= stmts.length) return undefined;
    const { type, stmt } = stmts[index] as Statement;
    if (type === 'MakeNullStmt') return { code: 'null', target: stmt.target, next: index + 1 };
    if (type === 'MakeNumberRefStmt') {
      return {
        code: numberCode(stringAt(plan, stmt.index ?? stmt.Index ?? 0), module),
        target: stmt.target,
        next: index + 1,
      };
    }
    if (type !== 'MakeArrayStmt' && type !== 'MakeSetStmt' && type !== 'MakeObjectStmt') return undefined;
    const members: string[] = [];
    const inner = new Map<unknown, string>();
    let next = index + 1;
    while (members.length < (additions.get(stmt.target) ?? 0)) {
      const nested = literalAt(next);
      if (nested) inner.set(nested.target, nested.code);
      else {
        const [target, ...operands] = (stmts[next] && additionOf(stmts[next] as Statement)) ?? [];
        const codes = operands.map((operand) => constantCode(operand, plan, module) ?? inner.get(operand.value));
        if (target !== stmt.target || codes.includes(undefined)) return undefined;
        members.push(type === 'MakeObjectStmt' ? `[${codes}]` : String(codes));
      }
      next = nested?.next ?? next + 1;
    }
    const make =
      type === 'MakeArrayStmt'
        ? ''
        : module.own('lib/languages/rego/values', type === 'MakeSetStmt' ? 'setOf' : 'objectOf');
    return { code: `${make}([${members}])`, target: stmt.target, next, isEmpty: members.length === 0 };
  }
  return literalAt;
}

function numberCode(text: string, module: ModuleWriter): string {
  startMeter();
  const value = fromText(text);
  return typeof value === 'object'
    ? `new ${module.own('lib/languages/rego/decimal', 'Decimal')}(${module.data(text)})`
    : module.data(value);
}
