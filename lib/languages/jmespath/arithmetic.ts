// Arithmetic on numbers, quantities and durations. A text that could be either, as `5m` could, is a quantity.

import type { Json } from '../../json/json.ts';
import { addQuantities, formatQuantity, type Quantity } from '../../kubernetes/quantity.ts';
import { durationIn, formatDuration, quantityIn } from './amounts.ts';
import { EvaluationError } from './meter.ts';
import { isNumber } from './operators.ts';

/** A bigint is a duration. */
type Operand = number | bigint | Quantity;

/** `1e999999999` is a quantity too, which no memory holds written out. */
const MAX_SCALE = 300;

function operand(value: Json, name: string): Operand {
  if (isNumber(value)) return Number(value);
  const amount = typeof value === 'string' ? (quantityIn(value) ?? durationIn(value)) : undefined;
  if (amount !== undefined && !(isQuantity(amount) && Math.abs(amount.scale) > MAX_SCALE)) return amount;
  throw new EvaluationError(`${name}: invalid operand`);
}

function isQuantity(value: Operand): value is Quantity {
  return typeof value === 'object';
}

function operation(name: string, work: (a: Operand, b: Operand) => Operand | undefined): (a: Json, b: Json) => Json {
  return (left, right) => {
    const a = operand(left, name);
    const b = operand(right, name);
    if ((name === 'divide' || name === 'modulo') && approximate(b) === 0) {
      throw new EvaluationError(`${name}: zero divisor passed`);
    }
    const result = work(a, b);
    if (result === undefined) throw new EvaluationError(`${name}: types mismatch`);
    if (typeof result === 'number') return finite(result);
    return isQuantity(result) ? formatQuantity(result) : formatDuration(result);
  };
}

function finite(value: number): number {
  if (Number.isFinite(value)) return value;
  throw new EvaluationError('the result of a calculation is not finite');
}

function approximate(value: Operand): number {
  return isQuantity(value) ? Number(`${value.digits}e${value.scale}`) : Number(value);
}

function exact(value: number): Quantity {
  return operand(String(value), 'arithmetic') as Quantity;
}

function like({ notation }: Quantity, digits: bigint, scale: number): Quantity {
  return { digits, scale, notation, wide: true };
}

function plus(a: Operand, b: Operand): Operand | undefined {
  if (typeof a !== typeof b) return undefined;
  return isQuantity(a) ? addQuantities(a, b as Quantity) : (a as number) + (b as number);
}

function times(a: Operand, b: Operand): Operand | undefined {
  if (typeof b !== 'number') return typeof a === 'number' ? times(b, a) : undefined;
  if (typeof a === 'number') return a * b;
  if (typeof a === 'bigint') return BigInt(Math.trunc(finite(Number(a) * b)));
  const { digits, scale } = exact(b);
  return like(a, a.digits * digits, a.scale + scale);
}

function over(a: Operand, b: Operand): Operand | undefined {
  if (typeof a === typeof b) return approximate(a) / approximate(b);
  if (typeof b !== 'number') return undefined;
  if (!isQuantity(a)) return BigInt(Math.trunc(finite(Number(a) / b)));
  // The quotient is cut to the finer of the two scales.
  const divisor = exact(b);
  const scale = Math.min(a.scale, divisor.scale);
  const shift = a.scale - divisor.scale - scale;
  const power = 10n ** BigInt(Math.abs(shift));
  return like(a, shift >= 0 ? (a.digits * power) / divisor.digits : a.digits / (divisor.digits * power), scale);
}

function remainder(a: Operand, b: Operand): Operand | undefined {
  if (typeof a !== typeof b) return undefined;
  if (typeof a === 'bigint') return a % (b as bigint);
  const x = approximate(a);
  const y = approximate(b);
  if (!Number.isInteger(x) || !Number.isInteger(y)) throw new EvaluationError('modulo: non-integer argument passed');
  return isQuantity(a) ? like(a, BigInt(x % y), 0) : x % y;
}

export const add = /* @__PURE__ */ operation('add', plus);
export const multiply = /* @__PURE__ */ operation('multiply', times);
export const divide = /* @__PURE__ */ operation('divide', over);
export const modulo = /* @__PURE__ */ operation('modulo', remainder);
export const subtract = /* @__PURE__ */ operation('subtract', (a, b) =>
  plus(a, isQuantity(b) ? like(b, -b.digits, b.scale) : -b),
);

export function sum(amounts: Json[]): Json {
  if (amounts.length === 0) throw new EvaluationError('sum: at least one element in the array is required');
  return amounts.reduce((total, amount) => add(total, amount));
}

export const abs = (value: number): number => Math.abs(value);
export const ceil = (value: number): number => Math.ceil(value);
export const floor = (value: number): number => Math.floor(value);
export const avg = (list: number[]): Json => (list.length > 0 ? Number(sum(list)) / list.length : null);

/** Halves go away from zero. */
export function round(value: number, places: number): number {
  if (!Number.isInteger(places) || places < 0) throw new EvaluationError('round: the places must be 0, 1, 2 or so on');
  return finite((Math.sign(value) * Math.round(Math.abs(value) * 10 ** places)) / 10 ** places);
}
