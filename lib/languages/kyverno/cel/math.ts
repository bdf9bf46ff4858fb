// The `math` library of cel-go, and the rounding to places that Kyverno adds to it.

import { compare } from '../../cel/compare.ts';
import { step } from '../../cel/meter.ts';
import {
  amountOf,
  type Double,
  doubleOf,
  Failure,
  type Int,
  intOf,
  isInt,
  isList,
  noOverload,
  Uint,
  type Value,
} from '../../cel/values.ts';

type Whole = Int | Uint;

const amount = (value: Value): number => Number(amountOf(value));
const awayFromZero = (value: number): number => Math.sign(value) * Math.round(Math.abs(value));

function extreme(args: Value[], direction: number): Value {
  const values = args.length === 1 && isList(args[0]) ? args[0] : args;
  step(values.length);
  if (values.length === 0 || values.some((value) => amountOf(value) === undefined)) return noOverload();
  return values.reduce((best, value) => (compare(value, best) === direction ? value : best));
}

export const greatest = (...args: Value[]): Value => extreme(args, 1);
export const least = (...args: Value[]): Value => extreme(args, -1);
export const ceil = (value: Double): Value => doubleOf(Math.ceil(amount(value)));
export const floor = (value: Double): Value => doubleOf(Math.floor(amount(value)));
export const trunc = (value: Double): Value => doubleOf(Math.trunc(amount(value)));
export const sqrt = (value: Value): Value => doubleOf(Math.sqrt(amount(value)));
export const isNan = (value: Double): boolean => Number.isNaN(amount(value));
export const hasLimit = (value: Double): boolean => Number.isFinite(amount(value));
export const isInf = (value: Double): boolean => !isNan(value) && !hasLimit(value);

export function round(value: Double, places: Int = 0): Value {
  const shift = 10 ** Number(places);
  return doubleOf(awayFromZero(amount(value) * shift) / shift);
}

export function abs(value: Value): Value {
  if (isInt(value)) return intOf(value < 0 ? -BigInt(value) : BigInt(value));
  return value instanceof Uint ? value : doubleOf(Math.abs(amount(value)));
}

export function sign(value: Value): Value {
  const result = Math.sign(amount(value));
  return isInt(value) ? result : value instanceof Uint ? new Uint(BigInt(result)) : doubleOf(result);
}

const bitsOf = (value: Whole): bigint => BigInt.asUintN(64, value instanceof Uint ? value.value : BigInt(value));

function like(model: Whole, bits: bigint): Value {
  return model instanceof Uint ? new Uint(BigInt.asUintN(64, bits)) : intOf(BigInt.asIntN(64, bits));
}

function shifted(value: Whole, by: Int, direction: bigint): Value {
  return by < 0
    ? new Failure('negative offset')
    : like(value, by < 64 ? bitsOf(value) << (BigInt(by) * direction) : 0n);
}

export const bitAnd = (a: Whole, b: Whole): Value => like(a, bitsOf(a) & bitsOf(b));
export const bitOr = (a: Whole, b: Whole): Value => like(a, bitsOf(a) | bitsOf(b));
export const bitXor = (a: Whole, b: Whole): Value => like(a, bitsOf(a) ^ bitsOf(b));
export const bitNot = (value: Whole): Value => like(value, ~bitsOf(value));
export const bitShiftLeft = (value: Whole, by: Int): Value => shifted(value, by, 1n);
export const bitShiftRight = (value: Whole, by: Int): Value => shifted(value, by, -1n);
