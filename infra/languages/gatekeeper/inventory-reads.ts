// Which parts of `data` a plan can reach, so that a template is given only the kinds that it looks at.

import type { ResourceType } from '../../../lib/kubernetes/resources.ts';
import {
  type Block,
  blocksIn,
  DATA,
  type Local,
  type Location,
  type Operand,
  type Plan,
  type Statement,
  statementsIn,
  textOf,
} from '../rego/plan.ts';

/** A path from `data`. A step that is not a constant is undefined. */
interface DataRead {
  path: (string | undefined)[];
  at: Location;
  /** The block that ends if nothing is there. */
  scope: Block;
}

/** The locals that a statement uses whole. */
function usedBy({ type, stmt }: Statement): Local[] {
  const operands = Object.values(stmt).flat() as Partial<Operand>[];
  const locals = operands.flatMap((operand) => (operand?.type === 'local' ? (operand.value as Local) : []));
  return type === 'ObjectMergeStmt' ? [stmt.a] : locals;
}

/** The planner wraps a step into `data` in blocks, which pass on its failure. Others catch it, as `not` and `every` do. */
function catchesFailure(statement: Statement): boolean {
  if (statement.type !== 'BlockStmt') return statement.type === 'NotStmt';
  return !statementsIn(blocksIn(statement)).every(({ type }) =>
    /^(Block|Break|Dot|Make\w+|CallDynamic)Stmt$/.test(type),
  );
}

/** Each statement, with the block that ends when it fails. */
function scoped(block: Block, scope: Block): [Statement, Block][] {
  return (block.stmts ?? []).flatMap((statement): [Statement, Block][] => [
    [statement, scope],
    ...blocksIn(statement).flatMap((inner) => scoped(inner, catchesFailure(statement) ? inner : scope)),
  ]);
}

/**
 * A path counts where it ends, and wherever its value is used other than to go deeper. So does one that goes deeper
 * only under a `not` or in a comprehension, since it then matters that it is there at all.
 */
export function dataReads(plan: Plan): DataRead[] {
  const all = [] as DataRead[];
  const passed = new Set<DataRead>();
  const used = new Set<DataRead>();
  // Each definition of a rule numbers its locals afresh.
  for (const definition of (plan.funcs.funcs ?? []).flatMap(({ blocks }) => blocks)) {
    const root: DataRead = { path: [], at: { file: 0, row: 1, col: 1 }, scope: definition };
    const held = new Map<unknown, DataRead | undefined>([[DATA, root]]);
    const from = (operand: Operand): DataRead | undefined =>
      operand.type === 'local' ? held.get(operand.value) : undefined;
    for (const [statement, scope] of scoped(definition, definition)) {
      const deeper = (parent: DataRead | undefined, key: string | undefined, at: Location): DataRead | undefined => {
        if (!parent) return undefined;
        // `data.inventory` itself is always there.
        if (parent.scope === scope || parent.path.length < 2) passed.add(parent);
        return all[all.push({ path: [...parent.path, key], at, scope }) - 1];
      };
      const { type, stmt } = statement;
      if (type === 'DotStmt') held.set(stmt.target, deeper(from(stmt.source), textOf(plan, stmt.key), stmt));
      else if (type === 'ScanStmt') held.set(stmt.value, deeper(held.get(stmt.source), undefined, stmt));
      else if (type === 'AssignVarStmt' && from(stmt.source)) held.set(stmt.target, from(stmt.source));
      else for (const read of usedBy(statement).map((local) => held.get(local))) if (read) used.add(read);
    }
  }
  return all.filter((read) => used.has(read) || !passed.has(read));
}

/** The inventory is `cluster[apiVersion][kind]` and `namespace[name][apiVersion][kind]`. */
export function canReach({ path }: DataRead, { apiVersion, kind }: ResourceType): boolean {
  const fits = (wanted: readonly (string | undefined)[]): boolean =>
    wanted.every((step, i) => (step ?? path[i]) === (path[i] ?? step));
  return (
    fits(['inventory', 'cluster', apiVersion, kind]) || fits(['inventory', 'namespace', undefined, apiVersion, kind])
  );
}
