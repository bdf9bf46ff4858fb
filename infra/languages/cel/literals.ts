// The API server also refuses literals that could only fail: bad patterns, conversions and formats, and mixed lists.

import * as conversions from '../../../lib/languages/cel/conversions.ts';
import { CLAUSE, VERBS } from '../../../lib/languages/cel/interpolation.ts';
import { Account, evaluate } from '../../../lib/languages/cel/program.ts';
import { compilePattern } from '../../../lib/languages/cel/regex.ts';
import { duration, timestamp } from '../../../lib/languages/cel/time.ts';
import {
  amountOf,
  Bytes,
  doubleOf,
  Failure,
  intOf,
  typeName,
  Uint,
  type Value,
} from '../../../lib/languages/cel/values.ts';
import type { Environment, TypedExpression } from './environment.ts';
import { type Aggregate, type Call, CompileError, type Expr, type Literal } from './syntax.ts';
import { formatType } from './types.ts';

const { int, uint, double, bool, bytes, string, dyn, type } = conversions;
const CONVERSIONS = new Map(Object.entries({ int, uint, double, bool, bytes, string, dyn, type, duration, timestamp }));

export function checkLiterals(checked: TypedExpression, { lenient }: Environment): void {
  const walk = (expr: Expr | undefined, mayMix: boolean): void => {
    if (!expr) return;
    if (expr.kind === 'select') walk(expr.operand, mayMix);
    else if (expr.kind === 'macro') for (const part of [expr.range, expr.test, expr.body]) walk(part, mayMix);
    else if (expr.kind === 'call') {
      const args = checked.calls.get(expr)?.args ?? [];
      for (const arg of args) walk(arg, mayMix || expr.name === 'format');
      checkCall(expr, args, checked);
    } else if ('entries' in expr) {
      for (const { key, value } of expr.entries) for (const part of [key, value]) walk(part, mayMix);
      if (!mayMix && expr.kind !== 'struct') checkAlike(expr, checked);
    }
  };
  walk(checked.root, lenient ?? false);
}

/** Whether the API server works it out once, when it compiles. It then costs nothing. */
export function isConstant(expr: Expr): boolean {
  if (expr.kind === 'list' || expr.kind === 'map') {
    return expr.entries.every(({ key, value }) => (!key || isConstant(key)) && isConstant(value));
  }
  return expr.kind === 'literal' || (isConversion(expr) && isConstant(expr.args[0] as Expr));
}

function isConversion(expr: Expr): expr is Call {
  return expr.kind === 'call' && !expr.target && CONVERSIONS.has(expr.name);
}

/** The value of a constant, with any list or map left empty. */
function constantOf(expr: Expr): Value | undefined {
  if (expr.kind === 'literal') return literalValue(expr);
  if ('entries' in expr) return isConstant(expr) ? (expr.kind === 'list' ? [] : {}) : undefined;
  const argument = isConversion(expr) ? constantOf(expr.args[0] as Expr) : undefined;
  if (argument === undefined) return undefined;
  return evaluate(CONVERSIONS.get((expr as Call).name) as (value: Value) => Value, argument, new Account());
}

function literalValue({ type, value }: Literal): Value {
  if (typeof value === 'bigint') return type === 'uint' ? new Uint(value) : intOf(value);
  if (typeof value === 'number') return doubleOf(value);
  return type === 'bytes' ? new Bytes(value as string) : value;
}

function checkCall(call: Call, [first, second]: Expr[], checked: TypedExpression): void {
  const converted = constantOf(call);
  if (converted instanceof Failure)
    throw new CompileError((first as Expr).at, `invalid ${call.name}: ${converted.message}`);
  const key = call.name.startsWith('_[') ? constantOf(second as Expr) : undefined;
  if (typeof key === 'object' && amountOf(key) === undefined) {
    throw new CompileError((second as Expr).at, `an index or key cannot be ${typeName(key)}`);
  }
  const pattern = /^(matches|find|findAll)$/.test(call.name) && constantOf(second as Expr);
  const compiled = typeof pattern === 'string' && compilePattern(pattern);
  if (compiled instanceof Failure) {
    const help = 'patterns are RE2, which has no look-around and no back-references';
    throw new CompileError((second as Expr).at, `invalid pattern: ${compiled.detail}`, help);
  }
  if (call.name === 'format' && first?.kind === 'literal' && second?.kind === 'list')
    checkFormat(first, second, checked);
}

function checkFormat(template: Literal, { entries, at }: Aggregate, { typeOf }: TypedExpression): void {
  const clauses = [...String(template.value).matchAll(CLAUSE)].filter(([clause]) => clause !== '%%');
  if (clauses.length !== entries.length) {
    throw new CompileError(at, `the format takes ${clauses.length} values, and is given ${entries.length}`);
  }
  for (const [i, { value }] of entries.entries()) {
    const [clause, precision, verb = ''] = clauses[i] ?? [];
    if (!Object.hasOwn(VERBS, verb) || precision === '')
      throw new CompileError(template.at, `unknown clause "${clause}"`);
    for (const part of partsOf(value)) {
      const { name } = typeOf(part);
      if (name === 'dyn' || VERBS[verb]?.split(' ').includes(name)) continue;
      throw new CompileError(part.at, `${clause} cannot format ${formatType(typeOf(part))}`);
    }
  }
}

/** An expression, and the members of a list or map that it spells out. */
function partsOf(expr: Expr): Expr[] {
  const entries = expr.kind === 'list' || expr.kind === 'map' ? expr.entries : [];
  return [expr, ...entries.flatMap(({ key, value }) => [key ?? [], value].flat().flatMap(partsOf))];
}

function checkAlike({ entries }: Aggregate, { typeOf }: TypedExpression): void {
  const keys = entries.flatMap(({ key }) => (key ? [{ at: key.at, type: typeOf(key) }] : []));
  const values = entries.map(({ value, optional }) => {
    return { at: value.at, type: (optional && typeOf(value).params[0]) || typeOf(value) };
  });
  for (const members of [keys, values]) {
    const [wanted, ...others] = members.map(({ type }) => formatType(type));
    const odd = others.findIndex((other) => other !== wanted);
    if (odd < 0) continue;
    const help = 'the members of a literal must have one type: convert them, or wrap each in dyn()';
    throw new CompileError(members[odd + 1]?.at as number, `expected ${wanted}, but this is ${others[odd]}`, help);
  }
}
