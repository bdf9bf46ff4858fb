// Go's fmt.Sprintf, for the operands that OPA gives it: integers, floats, and text for everything else.

import { isNumeric, numberText, type Ratio, ratioOf } from '../decimal.ts';
import { compactForm, exponentForm, fixedForm, magnitude, nearest, scaled } from '../float.ts';
import { step, stepText } from '../meter.ts';
import { escapeCharacter, print, quote } from '../print.ts';
import type { Result, Value } from '../values.ts';
import { lengthOf, substring } from './strings.ts';

/** A `number` is a float64. */
type Operand = string | number | bigint;

interface Spec {
  flags: string;
  width?: number;
  precision?: number;
}

const DIRECTIVE = /%([-+# 0]*)(\[[^\]]*\])?(\*|\d+)?(?:(\.)(\[[^\]]*\])?(\*|\d*))?(\[[^\]]*\])?(.?)/gsu;
const MAX_WIDTH = 1e6;

export function sprintf(format: Value, values: Value): Result {
  if (typeof format !== 'string' || !Array.isArray(values)) return undefined;
  step(20 + format.length);
  const operands = values.map(operandOf);
  return formatPlainly(format, operands) ?? formatFully(format, operands);
}

function operandOf(value: Value): Operand {
  if (typeof value === 'string') return value;
  if (!isNumeric(value)) return print(value);
  const text = numberText(value);
  if (/^[-+]?\d+$/.test(text)) return BigInt(text);
  const float = /[x_]/i.test(text)
    ? ratioOf(value)
        .map(Number)
        .reduce((a, b) => a / b)
    : Number(text);
  return Number.isFinite(float) ? float : text;
}

/** Nearly every message has only `%v`, once for each operand. */
function formatPlainly(format: string, operands: readonly Operand[]): string | undefined {
  let result = '';
  let copied = 0;
  for (const operand of operands) {
    const at = format.indexOf('%', copied);
    if (at < 0 || format[at + 1] !== 'v' || typeof operand === 'number') return undefined;
    result += format.slice(copied, at) + stepText(String(operand));
    copied = at + 2;
  }
  return format.includes('%', copied) ? undefined : result + format.slice(copied);
}

function formatFully(format: string, operands: readonly Operand[]): string {
  let next = 0;
  let isReordered = false;
  const text = format.replace(DIRECTIVE, (_, flags, first, width, point, second, precision, third, verb) => {
    let faults = '';
    let isIndexGood = true;
    const spec: Spec = { flags };
    const seek = (index: string | undefined): void => {
      if (!index) return;
      const position = /^\[\d+\]$/.test(index) ? Number(index.slice(1, -1)) : 0;
      isReordered = true;
      if (position >= 1 && position <= operands.length) next = position - 1;
      else isIndexGood = false;
    };
    const amount = (written: string, fault: string): number | undefined => {
      const given = written !== '*' ? BigInt(written) : next < operands.length ? operands[next++] : undefined;
      if (typeof given === 'bigint' && magnitude(given) <= MAX_WIDTH && (given >= 0 || fault === 'WIDTH'))
        return Number(given);
      faults += `%!(BAD${fault})`;
      return undefined;
    };
    seek(first);
    if (first && width !== '*' && (width || point)) isIndexGood = false;
    if (width) spec.width = amount(width, 'WIDTH');
    if (spec.width && spec.width < 0) Object.assign(spec, { flags: `${flags}-`, width: -spec.width });
    seek(second);
    if (point && verb === '' && !precision) verb = '.';
    else if (point) spec.precision = amount(precision, 'PREC');
    seek(third);
    step(50 + (spec.width ?? 0) + (spec.precision ?? 0) ** 2 / 64);
    if (verb === '' || verb === '%') return faults + (verb || '%!(NOVERB)');
    if (!isIndexGood || next >= operands.length) return `${faults}%!${verb}(${isIndexGood ? 'MISSING' : 'BADINDEX'})`;
    return faults + stepText(formatOne(operands[next++] as Operand, verb, spec));
  });
  const extra = isReordered ? [] : operands.slice(next);
  return extra.length === 0
    ? text
    : `${text}%!(EXTRA ${extra.map((operand) => typed(operand, { flags: '' })).join(', ')})`;
}

function typeOf(operand: Operand): string {
  if (typeof operand !== 'bigint') return typeof operand === 'string' ? 'string' : 'float64';
  return BigInt.asIntN(64, operand) === operand ? 'int' : '*big.Int';
}

const typed = (operand: Operand, spec: Spec): string => `${typeOf(operand)}=${formatAs(operand, 'v', spec)}`;

function formatOne(operand: Operand, verb: string, spec: Spec): string {
  if (verb === 'T') return formatOne(typeOf(operand), 's', spec);
  // With `%v`, these two flags ask for field names and for Go's own syntax.
  const plain = verb === 'v' ? { ...spec, flags: spec.flags.replace(/[+#]/g, '') } : spec;
  const isQuoted = verb === 'v' && spec.flags.includes('#') && typeof operand === 'string';
  const isBig = typeOf(operand) === '*big.Int';
  if (isBig && !'boOdsvxX'.includes(verb)) return `%!${verb}(big.Int=${operand})`;
  return (
    formatAs(operand, isQuoted ? 'q' : isBig && verb === 's' ? 'd' : verb, plain) ??
    `%!${verb}(${typed(operand, spec)})`
  );
}

function formatAs(operand: Operand, verb: string, spec: Spec): string | undefined {
  if (typeof operand === 'string') return formatText(operand, verb, spec);
  return typeof operand === 'bigint' ? formatInteger(operand, verb, spec) : formatFloat(operand, verb, spec);
}

const padsWithZeros = ({ flags }: Spec): boolean => flags.includes('0') && !flags.includes('-');

function pad(text: string, spec: Spec, filler: string = padsWithZeros(spec) ? '0' : ' '): string {
  const padding = filler.repeat(spec.width ? Math.max(0, spec.width - lengthOf(text)) : 0);
  return spec.flags.includes('-') ? text + padding : padding + text;
}

function signOf(isNegative: boolean, { flags }: Spec): string {
  return isNegative ? '-' : (['+', ' '].find((sign) => flags.includes(sign)) ?? '');
}

function formatText(text: string, verb: string, spec: Spec): string | undefined {
  const { flags, precision } = spec;
  if (verb === 'x' || verb === 'X') {
    const prefix = flags.includes('#') ? '0x' : '';
    const isSpaced = flags.includes(' ');
    step(text.length * 8);
    const bytes = Buffer.from(text).subarray(0, precision).toString('hex').match(/../g) ?? [];
    const hex = bytes.map((byte, i) => (isSpaced || i === 0 ? prefix + byte : byte)).join(isSpaced ? ' ' : '');
    return pad(verb === 'X' ? hex.toUpperCase() : hex, spec);
  }
  const cut = precision === undefined ? text : (substring(text, 0, precision) as string);
  if (verb !== 'q') return verb === 's' || verb === 'v' ? pad(cut, spec) : undefined;
  const isRaw = flags.includes('#') && !/[`\ufeff]|(?=[^\t\x80-\x9f])\p{Cc}/u.test(cut);
  return pad(isRaw ? `\`${cut}\`` : quote(cut, flags.includes('+')), spec);
}

const BASES: Record<string, [number, string]> = {
  v: [10, ''],
  d: [10, ''],
  b: [2, '0b'],
  o: [8, '0'],
  O: [8, '0'],
  x: [16, '0x'],
  X: [16, '0x'],
};

function formatInteger(value: bigint, verb: string, spec: Spec): string | undefined {
  if (verb === 'U') {
    const code = BigInt.asUintN(64, value).toString(16).toUpperCase();
    return pad(`U+${code.padStart(Math.max(4, spec.precision ?? 0), '0')}`, spec, ' ');
  }
  if (verb === 'c' || verb === 'q') {
    const isValid = value >= 0n && value <= 0x10ffffn && value >> 11n !== 0x1bn;
    const character = String.fromCodePoint(isValid ? Number(value) : 0xfffd);
    const isPlain = /[ -&(-[\]-~]/.test(character);
    return pad(
      verb === 'c' ? character : `'${isPlain ? character : escapeCharacter(character, spec.flags.includes('+'))}'`,
      spec,
    );
  }
  const [base, prefix = ''] = BASES[verb] ?? [];
  if (!base) return undefined;
  if (value === 0n && spec.precision === 0) return pad('', spec, ' ');
  const sign = signOf(value < 0n, spec);
  const least = spec.precision ?? (padsWithZeros(spec) ? (spec.width ?? 0) - sign.length : 0);
  const digits = magnitude(value).toString(base).padStart(least, '0');
  const marked = spec.flags.includes('#') && !(base === 8 && digits[0] === '0') ? prefix + digits : digits;
  return pad(sign + (verb === 'O' ? '0o' : '') + (verb === 'X' ? marked.toUpperCase() : marked), spec, ' ');
}

function formatFloat(value: number, verb: string, spec: Spec): string | undefined {
  if (!'veEfFgG'.includes(verb)) return undefined;
  const size = Math.abs(value);
  const { precision = 6 } = spec;
  let text: string;
  if (verb === 'f' || verb === 'F') text = fixedForm(nearest(...scaled(exactly(size), 10n, precision)), precision);
  else if (verb === 'e' || verb === 'E') text = exponentForm(...digitsOf(size, precision + 1));
  else {
    const [digits, point] = digitsOf(size, spec.precision === undefined ? undefined : precision || 1);
    text = compactForm(digits.replace(/(?<=.)0+$/, ''), point, precision || 1);
  }
  const sign = signOf(value < 0 || Object.is(value, -0), spec);
  const filled = padsWithZeros(spec) ? text.padStart((spec.width ?? 0) - sign.length, '0') : text;
  return pad(sign + (verb === 'E' || verb === 'G' ? filled.toUpperCase() : filled), spec);
}

function exactly(value: number): Ratio {
  let whole = value;
  let denominator = 1n;
  for (; !Number.isInteger(whole); whole *= 2) denominator *= 2n;
  step(500);
  return [BigInt(whole), denominator];
}

/** So many significant digits, or the fewest that will do. JavaScript's own rounding does not take ties to even. */
function digitsOf(value: number, count: number | undefined): [digits: string, point: number] {
  const [mantissa = '', exponent] = value.toExponential(count === undefined ? undefined : 30).split('e');
  const point = Number(exponent) + 1;
  if (count === undefined) return [mantissa.replace('.', ''), point];
  const digits = String(nearest(...scaled(exactly(value), 10n, count - point))).padEnd(count, '0');
  return [digits.slice(0, count), point + digits.length - count];
}
