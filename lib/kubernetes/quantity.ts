// Resource quantities such as `500m` and `1.5Gi`, exact, with the API server's rounding and spelling.

export interface Quantity {
  /** The amount is `digits` × 10^`scale`. */
  readonly digits: bigint;
  readonly scale: number;
  readonly notation: 'decimal' | 'binary' | 'exponent';
  /** The API server holds it in arbitrary precision, and then never calls it an integer. */
  readonly wide: boolean;
  /** The text as given, where the API server takes it for canonical and keeps it. */
  readonly text?: string;
}

const FORM = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d+))?$/;
const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY_PREFIXES = ' KMGTPE';
const NANO = -9;
const MAX_INT64 = 0x7fffffffffffffffn;
/** `1e999999999` is a legal quantity, and no memory holds it written out. */
const MAX_SHIFT = 10_000;

/** Undefined when the text is no quantity. Amounts below a billionth are rounded away from zero. */
export function parseQuantity(text: string): Quantity | undefined {
  const [matched, sign, whole = '', fraction = '', binary, decimal = '', exponent] = FORM.exec(text) ?? [];
  if (!matched || (exponent && !fitsInt64(BigInt(exponent)))) return undefined;
  const significant = (whole.replace(/^0+/, '') || '0') + fraction;
  const written = BigInt(significant);
  const power = binary ? BINARY_PREFIXES.indexOf(binary) : 0;
  const digits = (sign === '-' ? -written : written) << BigInt(10 * power);
  const shift = exponent ? Number(BigInt.asIntN(32, BigInt(exponent))) : DECIMAL_SUFFIXES.indexOf(decimal) * 3 + NANO;
  const scale = shift - fraction.length;
  const notation = binary ? 'binary' : exponent ? 'exponent' : 'decimal';

  const narrow = binary ? !fraction && significant.length + 3 * power <= 14 : significant.length <= 18 && scale >= NANO;
  if (!narrow) return whole || fraction ? rounded({ digits, scale, notation, wide: true }) : undefined;
  const kept = binary ? written % 8n !== 0n : scale % 3 === 0 && !/^0|000$/.test(significant);
  return { digits, scale, notation, wide: false, ...(kept && { text }) };
}

function rounded(exact: Quantity): Quantity {
  if (exact.digits === 0n || exact.scale > MAX_SHIFT) return exact;
  const quantity = exact.scale < NANO ? roundUpQuantity(exact, NANO) : rescaled(exact, NANO);
  if (quantity.notation !== 'binary') return quantity;
  const size = magnitude(quantity.digits);
  if (size > MAX_INT64 * 1_000_000_000n)
    return { ...quantity, digits: exact.digits < 0n ? -MAX_INT64 : MAX_INT64, scale: 0 };
  return size < 1_000_000_000n ? { ...quantity, notation: 'decimal' } : quantity;
}

/** Rounds away from zero to a multiple of 10^`scale`. The API server keeps resource lists at -3. */
export function roundUpQuantity(quantity: Quantity, scale: number): Quantity {
  if (quantity.scale >= scale) return quantity;
  const { digits, notation, wide } = quantity;
  const unit = 10n ** BigInt(Math.min(scale - quantity.scale, String(digits).length));
  const size = (magnitude(digits) + unit - 1n) / unit;
  return { digits: digits < 0n ? -size : size, scale, notation, wide };
}

export function compareQuantities(a: Quantity, b: Quantity): -1 | 0 | 1 {
  const sign = signOf(a.digits);
  if (sign === 0 || sign !== signOf(b.digits)) return signOf(sign - signOf(b.digits));
  if (a.scale === b.scale) return signOf(a.digits - b.digits);
  const orders = String(a.digits).length + a.scale - String(b.digits).length - b.scale;
  if (orders !== 0) return signOf(orders * sign);
  const scale = Math.min(a.scale, b.scale);
  return signOf(rescaled(a, scale).digits - rescaled(b, scale).digits);
}

/** Throws a RangeError when the two are more than 10,000 orders of magnitude apart. */
export function addQuantities(a: Quantity, b: Quantity): Quantity {
  const wide = a.wide || b.wide;
  const notation = a.digits === 0n ? b.notation : a.notation;
  if (!wide && (a.digits === 0n || b.digits === 0n)) {
    const { digits, scale } = b.digits === 0n ? a : b;
    return { digits, scale, notation, wide };
  }
  if (Math.abs(a.scale - b.scale) > MAX_SHIFT) throw new RangeError('quantities are too far apart to add');
  const scale = Math.min(a.scale, b.scale);
  const left = rescaled(a, scale).digits;
  const right = rescaled(b, scale).digits;
  return { digits: left + right, scale, notation, wide: wide || ![left, right, left + right].every(fitsInt64) };
}

/** The text that the API server stores: `1.5Gi` becomes `1536Mi`, and `0.5` becomes `500m`. */
export function formatQuantity(quantity: Quantity): string {
  if (quantity.text !== undefined) return quantity.text;
  if (quantity.digits === 0n) return '0';
  const all = String(quantity.digits);
  let end = all.length;
  while (all[end - 1] === '0') end--;
  const scale = quantity.scale + all.length - end;

  if (quantity.notation === 'binary' && scale >= 0) {
    let amount = BigInt(all.slice(0, end) + '0'.repeat(scale));
    if (magnitude(amount) >= 1024n) {
      let power = 0;
      for (; amount % 1024n === 0n && power < 6; power++) amount /= 1024n;
      return power === 0 ? String(amount) : `${amount}${BINARY_PREFIXES[power]}i`;
    }
  }
  const thousands = Math.floor(scale / 3) * 3;
  const mantissa = all.slice(0, end) + '0'.repeat(scale - thousands);
  if (quantity.notation === 'exponent') return thousands === 0 ? mantissa : `${mantissa}e${thousands}`;
  return mantissa + (DECIMAL_SUFFIXES[(thousands - NANO) / 3] ?? `e${thousands}`);
}

/** To a smaller scale, which is exact. */
function rescaled({ digits, scale: from, notation, wide }: Quantity, scale: number): Quantity {
  return { digits: digits * 10n ** BigInt(from - scale), scale, notation, wide };
}

function fitsInt64(value: bigint): boolean {
  return BigInt.asIntN(64, value) === value;
}

function magnitude(value: bigint): bigint {
  return value < 0n ? -value : value;
}

function signOf(value: number | bigint): -1 | 0 | 1 {
  return value < 0 ? -1 : value > 0 ? 1 : 0;
}
