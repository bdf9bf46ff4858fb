import { fromInteger, isNumeric, type Numeric, type Ratio, ratioOf, wholeOf } from '../decimal.ts';
import { fromRatio, magnitude, rounded } from '../float.ts';
import { MEMBER_STEPS, step } from '../meter.ts';
import { membersOf, RegoSet, type Result, type Value } from '../values.ts';
import { setDiff } from './collections.ts';

const isSmall = (value: unknown): value is number => Number.isSafeInteger(value);
const operand = (value: Numeric): Ratio => rounded(ratioOf(value));

const add = ([a, b]: Ratio, [c, d]: Ratio): Ratio => [a * d + c * b, b * d];
const multiply = ([a, b]: Ratio, [c, d]: Ratio): Ratio => [a * c, b * d];

function calculate(left: Value, right: Value, operate: (a: Ratio, b: Ratio) => Ratio | undefined): Result {
  step(20);
  const result = isNumeric(left) && isNumeric(right) ? operate(operand(left), operand(right)) : undefined;
  return result && fromRatio(result);
}

export function plus(a: Value, b: Value): Result {
  return isSmall(a) && isSmall(b) && isSmall(a + b) ? a + b : calculate(a, b, add);
}

export function minus(a: Value, b: Value): Result {
  if (isSmall(a) && isSmall(b) && isSmall(a - b)) return a - b;
  return a instanceof RegoSet ? setDiff(a, b) : calculate(a, b, (left, [c, d]) => add(left, [-c, d]));
}

export function mul(a: Value, b: Value): Result {
  return isSmall(a) && isSmall(b) && isSmall(a * b) ? a * b + 0 : calculate(a, b, multiply);
}

export function div(a: Value, b: Value): Result {
  if (isSmall(a) && isSmall(b) && a % b === 0) return a / b + 0;
  return calculate(a, b, (left, [c, d]) => (c === 0n ? undefined : multiply(left, c < 0n ? [-d, -c] : [d, c])));
}

function onIntegers(left: Value, right: Value, operate: (a: bigint, b: bigint) => bigint | undefined): Result {
  step(10);
  const a = wholeOf(left);
  const b = wholeOf(right);
  const result = a === undefined || b === undefined ? undefined : operate(a, b);
  return result === undefined ? undefined : fromInteger(result);
}

function shift(value: bigint, places: bigint): bigint {
  step(Number(places) ** 2 / 1024);
  return value << places;
}

export const rem = (x: Value, y: Value): Result => onIntegers(x, y, (a, b) => (b === 0n ? undefined : a % b));
export const bitsOr = (x: Value, y: Value): Result => onIntegers(x, y, (a, b) => a | b);
export const bitsAnd = (x: Value, y: Value): Result => onIntegers(x, y, (a, b) => a & b);
export const bitsXor = (x: Value, y: Value): Result => onIntegers(x, y, (a, b) => a ^ b);
export const bitsNegate = (x: Value): Result => bitsXor(x, -1);
export const bitsLsh = (x: Value, y: Value): Result => onIntegers(x, y, (a, b) => (b < 0n ? undefined : shift(a, b)));
export const bitsRsh = (x: Value, y: Value): Result => onIntegers(x, y, (a, b) => (b < 0n ? undefined : a >> b));

export const abs = (value: Value): Result => calculate(value, 0, ([a, b]) => [magnitude(a), b]);

function toInteger(value: Value, choose: (ratio: Ratio) => bigint): Result {
  step(20);
  return isNumeric(value) ? fromInteger(choose(operand(value))) : undefined;
}

// OPA goes by the sign of the whole part, so it takes a number between -1 and 0 for a positive one.
export const ceil = (value: Value): Result =>
  toInteger(value, ([a, b]) => a / b + (a % b !== 0n && a / b >= 0n ? 1n : 0n));
export const floor = (value: Value): Result =>
  toInteger(value, ([a, b]) => a / b - (a % b !== 0n && a / b < 0n ? 1n : 0n));

export function round(value: Value): Result {
  return toInteger(value, (ratio) => {
    const [a, b] = rounded(add(ratio, [ratio[0] < 0n ? -1n : 1n, 2n]));
    return a / b;
  });
}

function fold(collection: Value, start: bigint, operate: (a: Ratio, b: Ratio) => Ratio): Result {
  const members = membersOf(collection);
  if (!members?.every(isNumeric)) return undefined;
  step(20 * members.length);
  return fromRatio(members.reduce<Ratio>((total, member) => rounded(operate(total, operand(member))), [start, 1n]));
}

export const sum = (collection: Value): Result => fold(collection, 0n, add);
export const product = (collection: Value): Result => fold(collection, 1n, multiply);

export const numbersRange = (from: Value, to: Value): Result => numbersRangeStep(from, to, 1);

export function numbersRangeStep(from: Value, to: Value, by: Value): Result {
  const first = wholeOf(from);
  const last = wholeOf(to);
  const stride = wholeOf(by);
  if (first === undefined || last === undefined || stride === undefined || stride <= 0n) return undefined;
  const length = Number(magnitude(last - first) / stride) + 1;
  step(length * MEMBER_STEPS);
  return Array.from({ length }, (_, i) => fromInteger(first + BigInt(i) * (first < last ? stride : -stride)));
}

export function formatInt(value: Value, base: Value): Result {
  if (!isNumeric(value) || (base !== 2 && base !== 8 && base !== 10 && base !== 16)) return undefined;
  const [numerator, denominator] = operand(value);
  return (numerator / denominator).toString(base);
}
