// To OPA a number is its text: it is compared exactly, and printed as it was written.

import { step } from './meter.ts';

/** A numerator, and a denominator above zero. */
export type Ratio = readonly [bigint, bigint];

/** A number whose text JavaScript would not write, such as `1.0` or twenty digits of a third. */
export class Decimal {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** A `number` stands for the text that JavaScript gives it, and not for its binary value. */
export type Numeric = number | bigint | Decimal;

export function isNumeric(value: unknown): value is Numeric {
  return typeof value === 'number' || typeof value === 'bigint' || value instanceof Decimal;
}

export function numberText(value: Numeric): string {
  return value instanceof Decimal ? value.text : String(value);
}

export function fromInteger(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

export function fromText(text: string): Numeric {
  step(text.length * (1 + (text.length >> 8)));
  const value = Number(text);
  if (!/^(0|-?[1-9]\d*)$/.test(text)) return String(value) === text ? value : new Decimal(text);
  return Number.isSafeInteger(value) ? value : BigInt(text);
}

export function ratioOf(value: Numeric): Ratio {
  if (typeof value === 'bigint') return [value, 1n];
  return Number.isSafeInteger(value) ? [BigInt(value as number), 1n] : ratioOfText(numberText(value));
}

/** For a valid decimal or hexadecimal number. */
export function ratioOfText(text: string): Ratio {
  const isHex = /x/i.test(text);
  const [digits = '', exponent = '0'] = text.replace(/^[-+]?(0x)?|_/gi, '').split(isHex ? /p/i : /e/i);
  const [whole, fraction = ''] = digits.split('.');
  const power = Number(exponent) - fraction.length * (isHex ? 4 : 1);
  const size = digits.length + Math.abs(power);
  step(50 + size * (1 + size / 256));
  const mantissa = BigInt(`${isHex ? '0x' : ''}0${whole}${fraction}`) * (text[0] === '-' ? -1n : 1n);
  const scale = (isHex ? 2n : 10n) ** BigInt(Math.abs(power));
  return power < 0 ? [mantissa, scale] : [mantissa * scale, 1n];
}

export function compareNumbers(left: Numeric, right: Numeric): number {
  if (typeof left === 'number' && typeof right === 'number') return left - right;
  const [a, b] = ratioOf(left);
  const [c, d] = ratioOf(right);
  return Math.sign(Number(a * d - c * b));
}

/** An operand that may be written as `2.0`. */
export function wholeOf(value: unknown): bigint | undefined {
  if (!isNumeric(value)) return undefined;
  const [numerator, denominator] = ratioOf(value);
  return numerator % denominator === 0n ? numerator / denominator : undefined;
}

/** An operand that must be written as an integer of 64 bits, such as an index. Beyond 2^53 it is not exact. */
export function intOf(value: unknown): number | undefined {
  if (Number.isSafeInteger(value)) return value as number;
  const text = isNumeric(value) ? numberText(value) : '';
  return /^[-+]?\d+$/.test(text) && Math.abs(Number(text)) <= 2 ** 63 ? Number(text) : undefined;
}
