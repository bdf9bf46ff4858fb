// OPA's rule index passes over a definition whose tests of `input` cannot hold, wherever in its body they stand. A plan
// runs the body in order, and could meet a conflict first. So such tests are repeated at the definition's start.

import { type Block, type Func, INPUT, type Local, type Operand, type Statement, statementsIn } from './plan.ts';

/** The statements that must all hold, going on into each loop. */
export function spineOf({ stmts }: Block): Statement[] {
  return (stmts ?? []).flatMap((each) => (each.type === 'ScanStmt' ? [each, ...spineOf(each.stmt.block)] : each));
}

/** Beyond the locals of a plan, and those of a join. */
const FIRST_FREE = 2_000_000;

/** `canConflict` is asked of single statements. */
export function withIndexTests(func: Func, canConflict: (statement: Statement) => boolean): Func {
  const blocks = func.blocks.map((definition) => {
    const tests = indexTestsIn(definition, func.params.slice(2), canConflict);
    return tests.length > 0 ? { stmts: [...tests, ...(definition.stmts ?? [])] } : definition;
  });
  return { ...func, blocks };
}

/** A value that needs nothing else of the body: a constant, a fixed path into `input`, or a variable for one or for a parameter. */
interface Known {
  operand: Operand;
  steps: Statement[];
  origin: 'constant' | 'variable' | 'input';
}

function indexTestsIn(definition: Block, params: Local[], canConflict: (statement: Statement) => boolean): Statement[] {
  const given = (value: Local, origin: Known['origin']): Known => ({
    operand: { type: 'local', value },
    steps: [],
    origin,
  });
  const known = new Map([
    [INPUT, given(INPUT, 'input')],
    ...params.map((each) => [each, given(each, 'variable')] as const),
  ]);
  const find = (operand: Operand): Known | undefined =>
    operand.type === 'local' ? known.get(operand.value) : { operand, steps: [], origin: 'constant' };
  const tests = new Set<Statement>();
  let isLate = false;
  for (const statement of spineOf(definition)) {
    const { type, stmt } = statement;
    const add = (...steps: Statement[]): void => {
      for (const step of isLate ? steps : []) tests.add(step);
    };
    if (type === 'MakeNumberRefStmt' || type === 'MakeNullStmt') {
      const target = FIRST_FREE + stmt.target;
      known.set(stmt.target, {
        ...given(target, 'constant'),
        steps: [{ type, stmt: { ...stmt, target } } as Statement],
      });
    } else if (type === 'DotStmt') {
      const source = find(stmt.source);
      const key = find(stmt.key);
      if (source?.origin !== 'input' || key?.origin !== 'constant') continue;
      const target = FIRST_FREE + stmt.target;
      const step: Statement = { type, stmt: { ...stmt, source: source.operand, key: key.operand, target } };
      known.set(stmt.target, { ...given(target, 'input'), steps: [...source.steps, ...key.steps, step] });
    } else if (type === 'AssignVarStmt') {
      const source = find(stmt.source);
      if (source) known.set(stmt.target, source.origin === 'input' ? { ...source, origin: 'variable' } : source);
      add(...(source?.origin === 'input' ? source.steps : []));
    } else if (type === 'EqualStmt' || type === 'NotEqualStmt') {
      const a = find(stmt.a);
      const b = find(stmt.b);
      if (!a || !b || (a.origin === 'constant') === (b.origin === 'constant')) continue;
      add(...a.steps, ...b.steps);
      // Of a reference that stands alone, the index asks only that it is there.
      if (type === 'EqualStmt') add({ type, stmt: { ...stmt, a: a.operand, b: b.operand } });
    } else if (type !== 'ScanStmt') isLate ||= statementsIn([{ stmts: [statement] }]).some(canConflict);
  }
  return [...tests];
}
