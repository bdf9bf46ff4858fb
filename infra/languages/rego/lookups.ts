// Where a plan reads by key, and OPA's own evaluator does more than look the key up.

import { additionOf } from './literals.ts';
import { type Block, DATA, type Func, type Local, type Operand, type Statement, statementsIn } from './plan.ts';
import { spineOf } from './rule-index.ts';

type Call = Extract<Statement, { type: 'CallStmt' }>;

/** A rule that makes a set or an object. */
export function isPartial({ params, blocks, return: result }: Func): boolean {
  const [first] = blocks[0]?.stmts ?? [];
  const isMade = first?.type === 'MakeObjectStmt' || first?.type === 'MakeSetStmt';
  return params.length === 2 && isMade && first.stmt.target === result;
}

/** Each step that takes one key of such a rule, with the call that is made only for it. */
export function keyedCallsIn(definition: Block, isKeyed: (name: string) => boolean): Map<Statement, Call> {
  const all = statementsIn([definition]);
  const found = new Map<Statement, Call>();
  for (const [index, call] of all.entries()) {
    if (call.type !== 'CallStmt' || !isKeyed(call.stmt.func)) continue;
    const next = all.slice(index + 1).find(({ type }) => !/^(Make|ArrayAppend|ObjectInsertStmt|SetAdd)/.test(type));
    if (next?.type === 'DotStmt' && next.stmt.source.type === 'local' && next.stmt.source.value === call.stmt.result)
      found.set(next, call);
  }
  return found;
}

/** For one definition of such a rule: the statement from which on its key is known, with that key. */
export function keyStepOf(definition: Block, result: Local): [Statement, Operand] | undefined {
  const spine = spineOf(definition);
  const addition = spine.find((each) => additionOf(each)?.[0] === result);
  const key = addition && additionOf(addition)?.[1];
  if (!addition || !key) return undefined;
  if (key.type !== 'local') return [spine[0] as Statement, key];
  const binding = spine.findIndex(({ type, stmt }) => type === 'AssignVarStmt' && stmt.target === key.value);
  return [binding < 0 ? addition : (spine[binding + 1] as Statement), key];
}

/** The locals that stand for a path into `data`. OPA reads those from its store, whose paths are texts. */
export function storedIn(definition: Block): Set<Local> {
  const stored = new Set([DATA]);
  for (const { type, stmt } of statementsIn([definition])) {
    if (type === 'DotStmt' && stmt.source.type === 'local' && stored.has(stmt.source.value)) stored.add(stmt.target);
    if (type === 'ScanStmt' && stored.has(stmt.source)) stored.add(stmt.value);
  }
  return stored;
}
