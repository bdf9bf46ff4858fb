import { fromInteger, fromText, type Ratio, ratioOfText } from '../decimal.ts';
import { fixedForm, magnitude, rounded } from '../float.ts';
import { stepText } from '../meter.ts';
import type { Result, Value } from '../values.ts';

const AMOUNT = /^([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,6})?)([a-z]{0,3})$/i;

/** OPA's thousandth is the float64 nearest to it, so `1000m` is not quite an integer. */
const MILLI: Ratio = [1152921504606847n, 1152921504606846976n];

function partsOf(text: Value): [amount: Ratio, unit: string] | undefined {
  const [, amount, unit = ''] = (typeof text === 'string' && AMOUNT.exec(stepText(text).replaceAll('"', ''))) || [];
  return amount ? [ratioOfText(amount), unit] : undefined;
}

function factorOf(unit: string): Ratio | undefined {
  if (unit === '') return [1n, 1n];
  if (!/^[kmgtpe]i?$/.test(unit)) return undefined;
  return [(unit[1] ? 1024n : 1000n) ** BigInt(' kmgtpe'.indexOf(unit[0] as string)), 1n];
}

export function unitsParse(text: Value): Result {
  const [amount, unit = ''] = partsOf(text) ?? [];
  const factor = unit === 'm' ? MILLI : factorOf(unit.toLowerCase());
  if (!amount || !factor) return undefined;
  const numerator = amount[0] * factor[0];
  const denominator = amount[1] * factor[1];
  if (numerator % denominator === 0n) return fromInteger(numerator / denominator);
  const units = (magnitude(numerator) * 20_000_000_000n + denominator) / (2n * denominator);
  return fromText((numerator < 0n ? '-' : '') + fixedForm(units, 10));
}

export function unitsParseBytes(text: Value): Result {
  const [amount, unit = ''] = partsOf(text) ?? [];
  const factor = factorOf(unit.toLowerCase().replace(/(?<=.)b$/, ''));
  if (!amount || !factor) return undefined;
  const [above, below] = rounded(amount);
  const [numerator, denominator] = rounded([above * factor[0], below]);
  return fromInteger(numerator / denominator);
}
