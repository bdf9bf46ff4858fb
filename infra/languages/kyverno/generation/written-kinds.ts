// Which kinds a CEL expression gives objects of. The writer's role is made at build time, so the text must tell.

import type { KindInfo } from '../../../../lib/kubernetes/registry/kinds.ts';
import type { ResourceType } from '../../../../lib/kubernetes/resources.ts';
import { parse } from '../../cel/parse.ts';
import { CompileError, dottedName, type Expr } from '../../cel/syntax.ts';
import { findKind } from '../../native/schemas.ts';
import { CEL_LIBRARIES } from '../cel/libraries.ts';
import { typeOnly } from '../common/index.ts';

export interface Surroundings {
  variables: readonly { name: string; expression: string }[];
  kinds: readonly KindInfo[];
  /** What `object` may be. */
  triggers: readonly ResourceType[];
}

/** Calls whose result holds only what their operands do, by the first operand that counts. */
const PASSING: Record<string, number> = { dyn: 0, '_+_': 0, '_?_:_': 1, orValue: 0, flatten: 0, value: 0 };

/** Throws a CompileError where they cannot be told. `at` is where that is reported. */
export function kindsGivenBy(root: Expr, at: number, { variables, kinds, triggers }: Surroundings): ResourceType[] {
  // A variable can name only earlier ones, so this ends.
  const resolve = (expr: Expr, before = variables.length): Expr => {
    if (expr.kind === 'call' && expr.name === 'dyn' && expr.args[0]) return resolve(expr.args[0], before);
    const index = variables.findIndex(({ name }) => `variables.${name}` === dottedName(expr));
    return index >= 0 && index < before ? resolve(parse(variables[index]?.expression as string), index) : expr;
  };
  const unknown = (): never => {
    const help = 'write its apiVersion and kind as literals, or pass on what resource.Get or resource.List gives';
    throw new CompileError(at, 'the kind that this writes must be known at build time', help);
  };
  const visit = (written: Expr, loops: ReadonlyMap<string, Expr>, depth: number): readonly ResourceType[] => {
    const expr = depth < 100 ? resolve(written) : unknown();
    const within = (inner: Expr, bound = loops): readonly ResourceType[] => visit(inner, bound, depth + 1);
    if (expr.kind === 'list') return expr.entries.flatMap(({ value }) => within(value));
    if (expr.kind === 'select' && expr.field === 'items') return within(expr.operand);
    if (expr.kind === 'name')
      return loops.has(expr.name)
        ? within(loops.get(expr.name) as Expr)
        : expr.name === 'object'
          ? triggers
          : unknown();
    if (expr.kind === 'macro') {
      const bound = new Map([...loops, ...expr.variables.map((name) => [name, expr.range] as const)]);
      return expr.name === 'filter' ? within(expr.range) : within(expr.body, bound);
    }
    if (expr.kind === 'map') {
      const [apiVersion, kind] = ['apiVersion', 'kind'].map((field) => {
        const entry = expr.entries.find(({ key }) => key?.kind === 'literal' && key.value === field);
        const value = entry && resolve(entry.value);
        return value?.kind === 'literal' ? String(value.value) : unknown();
      }) as [string, string];
      return [{ apiVersion, kind, resource: findKind(kinds, apiVersion, kind)?.resource }];
    }
    if (expr.kind !== 'call') return unknown();
    const operands = [...(expr.target ? [expr.target] : []), ...expr.args];
    if (expr.name === '_[_]') return within(operands[0] as Expr);
    if (Object.hasOwn(PASSING, expr.name)) return operands.slice(PASSING[expr.name]).flatMap((each) => within(each));
    if (!/^(Get|List)$/i.test(expr.name)) return unknown();
    const library = CEL_LIBRARIES.find(({ handle }) => handle === 'resource');
    const { reads = [] } =
      library?.needsOf?.({ export: 'get', args: operands, at, kinds, resolve: (each) => resolve(each) }) ?? {};
    if (reads.every(({ kind, resource }) => kind !== resource)) return reads.map(typeOnly);
    const help = 'put its CustomResourceDefinition under policies/';
    throw new CompileError(at, 'the kind that this writes must be known at build time', help);
  };
  return [...visit(root, new Map(), 0)];
}
