import { chargeText, step } from './meter.ts';
import {
  amountOf,
  Bytes,
  Duration,
  doubleOf,
  durationOf,
  Failure,
  intOf,
  isInt,
  isList,
  type List,
  noOverload,
  Struct,
  Timestamp,
  timestampOf,
  typeName,
  Uint,
  uintOf,
  type Value,
} from './values.ts';

type Operation<T, Result = T> = (left: T, right: T) => Result;

/** Both sides must have one type: CEL never converts a number by itself. */
function calculate(
  left: Value,
  right: Value,
  exact: Operation<bigint, bigint | Failure>,
  floating?: Operation<number>,
): Value {
  const type = typeName(left);
  const a = amountOf(left);
  const b = amountOf(right);
  if (a === undefined || b === undefined || type !== typeName(right)) return noOverload(left, right);
  if (type === 'double') return floating ? doubleOf(floating(Number(a), Number(b))) : noOverload();
  const result = exact(BigInt(a), BigInt(b));
  if (result instanceof Failure) return result;
  return left instanceof Uint ? uintOf(result) : intOf(result);
}

/** For an operator that JavaScript has for both integers and doubles. */
function calculateAlike(left: Value, right: Value, operate: Operation<bigint>): Value {
  return calculate(left, right, operate, operate as unknown as Operation<number>);
}

const joined = /* @__PURE__ */ new WeakSet<List>();

/** Whether `+` made this list of structs. */
export function isJoined(list: List): boolean {
  return joined.has(list);
}

function areSmallInts(left: Value, right: Value): boolean {
  return Number.isSafeInteger(left) && Number.isSafeInteger(right);
}

export function add(left: Value, right: Value): Value {
  if (typeof left === 'string' && typeof right === 'string') {
    step((left.length + right.length) >> 2);
    return left + right;
  }
  if (areSmallInts(left, right)) {
    const sum = (left as number) + (right as number);
    if (Number.isSafeInteger(sum)) return sum;
  }
  if (isList(left) && isList(right)) {
    step((left.length + right.length) * 4);
    if (left.length === 0 || right.length === 0) return left.length === 0 ? right : left;
    const list = [...left, ...right];
    if (left[0] instanceof Struct) joined.add(list);
    return list;
  }
  if (left instanceof Bytes && right instanceof Bytes) return new Bytes(add(left.value, right.value) as string);
  if (right instanceof Duration) {
    if (left instanceof Duration) return durationOf(left.value + right.value);
    if (left instanceof Timestamp) return timestampOf(left.value + right.value, left.offset);
  }
  if (left instanceof Duration && right instanceof Timestamp) return add(right, left);
  return calculateAlike(left, right, (a, b) => a + b);
}

/** `+`, where an operand is known to be a string. Only then does the API server charge by length. */
export function concatenate(left: Value, right: Value): Value {
  if (typeof left === 'string' && typeof right === 'string') chargeText(left.length + right.length);
  return add(left, right);
}

export function subtract(left: Value, right: Value): Value {
  if (left instanceof Timestamp && right instanceof Duration) return timestampOf(left.value - right.value, left.offset);
  if ((left instanceof Timestamp || left instanceof Duration) && typeName(right) === left.type) {
    return durationOf(left.value - (right as Duration).value);
  }
  return calculateAlike(left, right, (a, b) => a - b);
}

export function multiply(left: Value, right: Value): Value {
  return calculateAlike(left, right, (a, b) => a * b);
}

export function divide(left: Value, right: Value): Value {
  return calculate(
    left,
    right,
    (a, b) => (b === 0n ? new Failure('division by zero') : a / b),
    (a, b) => a / b,
  );
}

export function remainder(left: Value, right: Value): Value {
  return calculate(left, right, (a, b) => {
    if (b === 0n) return new Failure('modulus by zero');
    return b === -1n && a === -(2n ** 63n) ? new Failure('integer overflow') : a % b;
  });
}

export function negate(value: Value): Value {
  if (isInt(value)) return intOf(-BigInt(value));
  if (value instanceof Duration) return durationOf(-value.value);
  return typeName(value) === 'double' ? doubleOf(-Number(amountOf(value))) : noOverload(value);
}
