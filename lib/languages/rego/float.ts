// OPA's arithmetic is that of Go's big.Float: each operand and result is rounded to 64 binary digits.

import { fromInteger, fromText, type Numeric, type Ratio } from './decimal.ts';
import { step } from './meter.ts';

const LIMIT = 1n << 64n;

export const magnitude = (value: bigint): bigint => (value < 0n ? -value : value);

const bitLength = (value: bigint): number => value.toString(2).length;

/** A tie goes to the even integer. Neither number may be negative. */
export function nearest(numerator: bigint, denominator: bigint): bigint {
  const quotient = numerator / denominator;
  const twice = (numerator % denominator) * 2n;
  return twice > denominator || (twice === denominator && quotient % 2n === 1n) ? quotient + 1n : quotient;
}

export function scaled([numerator, denominator]: Ratio, base: bigint, power: number): Ratio {
  const factor = base ** BigInt(Math.abs(power));
  return power < 0 ? [numerator, denominator * factor] : [numerator * factor, denominator];
}

/** The 64 leading binary digits of a positive ratio, and the power of two of the last. */
function split(ratio: Ratio): [bigint, number] {
  const above = bitLength(ratio[0]);
  const below = bitLength(ratio[1]);
  step(200 + (above + below) * (1 + ((above + below) >> 10)));
  let power = above - below - 64;
  const [numerator, denominator] = scaled(ratio, 2n, -power);
  if (numerator / denominator >= LIMIT) power++;
  const mantissa = nearest(...scaled(ratio, 2n, -power));
  return mantissa === LIMIT ? [mantissa / 2n, power + 1] : [mantissa, power];
}

export function rounded([numerator, denominator]: Ratio): Ratio {
  if (numerator === 0n || (denominator === 1n && magnitude(numerator) < LIMIT)) return [numerator, 1n];
  const [mantissa, power] = split([magnitude(numerator), denominator]);
  return scaled([numerator < 0n ? -mantissa : mantissa, 1n], 2n, power);
}

/** The result of a calculation, in the fewest decimal digits that tell it from its neighbours. */
export function fromRatio(exact: Ratio): Numeric {
  const [numerator, denominator] = rounded(exact);
  const isWhole = numerator % denominator === 0n;
  if (isWhole && magnitude(numerator / denominator) < LIMIT) return fromInteger(numerator / denominator);
  const [digits, point] = shortest(...split([magnitude(numerator), denominator]));
  return fromText((numerator < 0n ? '-' : '') + (isWhole ? digits.padEnd(point, '0') : compactForm(digits, point)));
}

function shortest(mantissa: bigint, power: number): [digits: string, point: number] {
  let canRoundUp = true;
  // From a unit that is too large, down to the first whose multiple lies within half a binary digit.
  for (let unit = Math.ceil((power + 64) * Math.log10(2)); ; unit--) {
    step(100 + Math.abs(power));
    const [half, denominator] = scaled(scaled([1n, 2n], 2n, power), 10n, -unit);
    const value = mantissa * 2n * half;
    const down = value / denominator;
    const isNear = (gap: bigint): boolean => gap < half || (gap === half && mantissa % 2n === 0n);
    const gapUp = (down + 1n) * denominator - value;
    // Once Go has refused to round up to the very edge, it rounds up at no later digit.
    canRoundUp &&= gapUp !== half || isNear(gapUp);
    const downFits = isNear(value - down * denominator);
    const upFits = canRoundUp && isNear(gapUp);
    if (!downFits && !upFits) continue;
    const text = String(downFits && upFits ? nearest(value, denominator) : downFits ? down : down + 1n);
    return [text.replace(/0+$/, ''), text.length + unit];
  }
}

export function exponentForm(digits: string, point: number): string {
  const exponent = String(Math.abs(point - 1)).padStart(2, '0');
  return `${digits[0]}${digits.length > 1 ? '.' : ''}${digits.slice(1)}e${point < 1 ? '-' : '+'}${exponent}`;
}

/** Go's `%g`, for significant digits and the number of places before the decimal point. */
export function compactForm(digits: string, point: number, widest = 6): string {
  if (point < -3 || point > widest) return exponentForm(digits, point);
  if (point <= 0) return `0.${'0'.repeat(-point)}${digits}`;
  return digits.length <= point ? digits.padEnd(point, '0') : `${digits.slice(0, point)}.${digits.slice(point)}`;
}

/** With so many places, for a count of the smallest of them. */
export function fixedForm(units: bigint, places: number): string {
  const digits = String(units).padStart(places + 1, '0');
  return places === 0 ? digits : `${digits.slice(0, -places)}.${digits.slice(-places)}`;
}
