import { createRequire } from 'node:module';
import type * as Parser from '@bufbuild/cel';
import { getOwn } from '../../../lib/json/json.ts';
import { disguise } from './disguise.ts';
import { type Aggregate, CompileError, dottedName, type Expr, type Literal, MACROS, type Macro } from './syntax.ts';
import { syntaxError } from './syntax-error.ts';

type Parsed = NonNullable<ReturnType<typeof Parser.parse>['expr']>;
type Constant = Extract<Parsed['exprKind'], { case: 'constExpr' }>['value']['constantKind'];

/** The API server's limits. */
const MAX_LENGTH = 100_000;
const MAX_DEPTH = 250;

export function parse(source: string): Expr {
  if (source.length > MAX_LENGTH) throw new CompileError(0, `the expression is longer than ${MAX_LENGTH} characters`);
  const { text, marker, originalOffset } = disguise(source);
  let parsed: ReturnType<typeof Parser.parse>;
  try {
    // Loaded here, since it takes a tenth of a second that a project without CEL need not wait.
    parsed = (createRequire(import.meta.url)('@bufbuild/cel') as typeof Parser).parse(text);
  } catch (error) {
    throw syntaxError(error as Error, source, originalOffset);
  }
  const offsetOf = (id: bigint): number => originalOffset(parsed.sourceInfo?.positions[String(id)] ?? 0);
  const unmarked = (name: string): string => name.replace(marker, '').replace(/^\./, '');

  /** The expression behind the `?` of an optional entry, if it has one. */
  function behindMarker({ exprKind }: Parsed): Parsed | undefined {
    const [condition, , rest] = exprKind.case === 'callExpr' ? exprKind.value.args : [];
    return condition?.exprKind.case === 'identExpr' && condition.exprKind.value.name === marker ? rest : undefined;
  }

  function convert(node: Parsed | undefined, depth: number): Expr {
    const { id, exprKind } = node as Parsed;
    const at = offsetOf(id);
    if (depth > 2 * MAX_DEPTH) throw new CompileError(at, 'the expression nests too deeply');
    const child = (inner: Parsed | undefined): Expr => convert(inner, depth + 1);
    switch (exprKind.case) {
      case 'constExpr':
        return literal(exprKind.value.constantKind, at);
      case 'identExpr':
        return { kind: 'name', at, name: unmarked(exprKind.value.name) };
      case 'selectExpr': {
        const { operand, field, testOnly } = exprKind.value;
        const optional = field.startsWith(marker);
        if (optional && testOnly) throw new CompileError(at, 'has() takes a plain field, as in has(a.?b.c)');
        const mode = testOnly ? 'test' : optional ? 'optional' : 'plain';
        return { kind: 'select', at, operand: child(operand), field: unmarked(field), mode };
      }
      case 'listExpr': {
        const entries = exprKind.value.elements.map((item) => {
          return { value: child(behindMarker(item) ?? item), optional: behindMarker(item) !== undefined };
        });
        return { kind: 'list', at, entries };
      }
      case 'structExpr': {
        const entries = exprKind.value.entries.map(({ id, keyKind, value }): Aggregate['entries'][number] => {
          if (keyKind.case === 'fieldKey') {
            const key: Literal = { kind: 'literal', at: offsetOf(id), type: 'string', value: unmarked(keyKind.value) };
            return { key, value: child(value), optional: keyKind.value.startsWith(marker) };
          }
          const key = behindMarker(keyKind.value as Parsed);
          return { key: child(key ?? keyKind.value), value: child(value), optional: key !== undefined };
        });
        const typeName = unmarked(exprKind.value.messageName);
        return typeName ? { kind: 'struct', at, typeName, entries } : { kind: 'map', at, entries };
      }
      case 'callExpr': {
        const { function: name, target, args } = exprKind.value;
        const key = name === '_[_]' ? behindMarker(args[1] as Parsed) : undefined;
        if (key) return { kind: 'call', at, name: '_[?_]', args: [child(args[0]), child(key)] };
        return callOrMacro(unmarked(name), target && child(target), args.map(child), at);
      }
      default:
        throw new CompileError(at, 'syntax error');
    }
  }
  return convert(parsed.expr, 0);
}

function literal(constant: Constant, at: number): Literal {
  const inRange = (fits: boolean, type: Literal['type']): Literal => {
    if (!fits) throw new CompileError(at, `this number is out of range for ${type}`);
    return { kind: 'literal', at, type, value: constant.value as Literal['value'] };
  };
  switch (constant.case) {
    case 'int64Value':
      return inRange(BigInt.asIntN(64, constant.value) === constant.value, 'int');
    case 'uint64Value':
      return inRange(BigInt.asUintN(64, constant.value) === constant.value, 'uint');
    case 'doubleValue':
      return inRange(Number.isFinite(constant.value), 'double');
    case 'boolValue':
      return inRange(true, 'bool');
    case 'stringValue':
      return { kind: 'literal', at, type: 'string', value: constant.value };
    case 'bytesValue':
      return { kind: 'literal', at, type: 'bytes', value: Buffer.from(constant.value).toString('latin1') };
    default:
      return { kind: 'literal', at, type: 'null_type', value: null };
  }
}

function callOrMacro(name: string, target: Expr | undefined, args: Expr[], at: number): Expr {
  if (name === 'has' && !target)
    throw new CompileError(at, 'has() takes one field, as in has(a.b)', "for a key, write 'b' in a");
  if (name === 'bind' && target && dottedName(target) === 'cel' && args.length === 3) {
    const [variable, range, body] = args as [Expr, Expr, Expr];
    return { kind: 'macro', at, name: 'cel.bind', range, variables: variableNames([variable]), body };
  }
  const count = target && getOwn<Record<number, number>>(MACROS, name)?.[args.length];
  if (!target || !count) return { kind: 'call', at, name, target, args };
  const [body, test] = args.slice(count).reverse() as [Expr, Expr?];
  return {
    kind: 'macro',
    at,
    name: name as Macro['name'],
    range: target,
    variables: variableNames(args.slice(0, count)),
    test,
    body,
  };
}

function variableNames(args: Expr[]): string[] {
  return args.map((arg, i) => {
    if (arg.kind !== 'name') throw new CompileError(arg.at, 'this argument must be a simple name');
    if (i > 0 && dottedName(args[0] as Expr) === arg.name)
      throw new CompileError(arg.at, `duplicate variable "${arg.name}"`);
    return arg.name;
  });
}
