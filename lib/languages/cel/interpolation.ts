// `'%s has %d'.format([name, count])`, as version 2 of CEL's string library does it, in its en-US locale.

import { entryOf, isMap, keysOf } from './access.ts';
import { compareText } from './compare.ts';
import { bytes, string } from './conversions.ts';
import { chargeText, step } from './meter.ts';
import {
  amountOf,
  Bytes,
  Duration,
  Failure,
  isList,
  type List,
  Timestamp,
  TypeValue,
  typeName,
  type Value,
} from './values.ts';

export const CLAUSE = /%(?:%|(?:\.(\d*))?(.?))/gs;

/** The types that each verb takes. `%f` and `%e` take only the strings NaN, Infinity and -Infinity. */
export const VERBS: Readonly<Record<string, string>> = {
  s: 'string int uint double bool bytes list map null_type type google.protobuf.Timestamp google.protobuf.Duration',
  d: 'int uint',
  o: 'int uint',
  b: 'int uint bool',
  x: 'int uint string bytes',
  X: 'int uint string bytes',
  f: 'double string',
  e: 'double string',
};

export function format(template: string, values: List): Value {
  chargeText(template.length);
  let used = 0;
  try {
    return template.replace(CLAUSE, (clause, precision: string | undefined, verb: string) => {
      if (clause === '%%') return '%';
      const value = values[used++];
      if (value === undefined) throw new Misformat(`index ${used - 1} out of range`);
      if (!Object.hasOwn(VERBS, verb) || precision === '') throw new Misformat('could not parse formatting clause');
      const text = applyVerb(verb, checked(verb, value), Number(precision ?? 6));
      step(text.length);
      return text;
    });
  } catch (thrown) {
    if (thrown instanceof Misformat) return thrown;
    throw thrown;
  }
}

/** Apart from the Failure that the meter throws, which no `||` may absorb. */
class Misformat extends Failure {}

function checked(verb: string, value: Value): Value {
  const number = typeof value !== 'string' || !'fe'.includes(verb) || /^(NaN|-?Infinity)$/.test(value);
  if (number && VERBS[verb]?.split(' ').includes(typeName(value))) return value;
  throw new Misformat(`error during formatting: %${verb} cannot be used on ${typeName(value)}`);
}

function applyVerb(verb: string, value: Value, precision: number): string {
  if (verb === 's') return plain(value);
  if (verb === 'X') return applyVerb('x', value, precision).toUpperCase();
  if (verb === 'f' || verb === 'e') {
    const amount = Number(amountOf(value) ?? value);
    const special = !Number.isFinite(amount) && String(amount).replace('Infinity', '∞');
    // What looks like the precision of `%e` is taken for a width.
    if (verb === 'e') return (special || scientific(amount)).padStart(Math.min(precision, 999));
    return special || fixed(amount + 0, precision).replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));
  }
  const octets = typeof value === 'string' ? bytes(value) : value;
  if (octets instanceof Bytes) return Buffer.from(octets.value, 'latin1').toString('hex');
  return BigInt(amountOf(value) ?? (value as boolean)).toString({ b: 2, o: 8, x: 16 }[verb] ?? 10);
}

/** Rounds a tie to the even digit, where `toFixed` rounds it up. */
function fixed(amount: number, precision: number): string {
  const size = Math.abs(amount);
  const digits = Math.min(precision, 99);
  let text = size < 1e21 ? size.toFixed(digits) : `${BigInt(size)}${(0).toFixed(digits).slice(1)}`;
  const isTie = Number.isInteger(size * 2 ** (digits + 1)) && !Number.isInteger(size * 2 ** digits);
  const lower = isTie && size.toFixed(digits + 1).replace(/\.?5$/, '');
  if (lower && Number(lower.at(-1)) % 2 === 0) text = lower;
  return (amount < 0 || Object.is(amount, -0) ? '-' : '') + text;
}

function scientific(amount: number): string {
  const [mantissa, exponent] = amount.toExponential(6).split('e');
  const raised = String(Math.abs(Number(exponent)))
    .padStart(2, '0')
    .replace(/\d/g, (digit) => '⁰¹²³⁴⁵⁶⁷⁸⁹'[Number(digit)] as string);
  return `${mantissa}×10${Number(exponent) < 0 ? '⁻' : ''}${raised}`;
}

function plain(value: Value): string {
  step(8);
  if (isList(value)) return `[${value.map(member).join(', ')}]`;
  if (isMap(value)) {
    if (keysOf(value).some((key) => !/^(string|bool|u?int)$/.test(typeName(key)))) {
      throw new Misformat('no formatting function for this map key');
    }
    const entries = keysOf(value).map((key) => [member(key), member(entryOf(value, key) as Value)] as const);
    return `{${entries
      .sort(([a], [b]) => compareText(a, b))
      .map((entry) => entry.join(':'))
      .join(', ')}}`;
  }
  const text = value === null ? 'null' : value instanceof TypeValue ? value.value : string(value);
  if (typeof text !== 'string') throw new Misformat(text.cause);
  return text;
}

/** Inside a list or map, a value is written much as it would be in CEL. */
function member(value: Value): string {
  if (typeName(value) === 'double') {
    const amount = Number(amountOf(value));
    return Number.isFinite(amount) ? fixed(amount, 6) : `"${plain(value)}"`;
  }
  const text = plain(checked('s', value));
  if (value instanceof Timestamp) return `timestamp("${text}")`;
  if (value instanceof Duration) return `duration("${text}")`;
  if (value instanceof Bytes) return `b${goQuote(text)}`;
  return typeof value === 'string' ? goQuote(text) : text;
}

/** As Go's `%q`. */
export function goQuote(text: string): string {
  step(text.length);
  const escaped = text.replace(/["\\]|[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu, (character) => {
    const known = '\x07\b\f\n\r\t\v\\"'.indexOf(character);
    if (known >= 0) return `\\${'abfnrtv\\"'[known]}`;
    const code = character.codePointAt(0) as number;
    const [letter, width] = code < 0x80 ? ['x', 2] : code < 0x10000 ? ['u', 4] : ['U', 8];
    return `\\${letter}${code.toString(16).padStart(width, '0')}`;
  });
  return `"${escaped}"`;
}
