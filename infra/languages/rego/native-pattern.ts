// Loading the RE2 engine costs a cold start more than all its policies do. So a constant pattern runs as a RegExp
// where that means the same and cannot backtrack far: where the next character always decides what comes next.

/** A set of ASCII characters, one bit each. The bit after them stands for all others. */
type Characters = bigint;

/** A part of a pattern. */
interface Piece {
  source: string;
  /** What it can start with. */
  first: Characters;
  /** What it can take next at a point where it could also end. */
  further: Characters;
  canBeEmpty: boolean;
  isBounded: boolean;
}

class Unsuitable extends Error {}

const EMPTY: Piece = { source: '', first: 0n, further: 0n, canBeEmpty: true, isBounded: true };

const ATOM = /^(?:\[\^?(?:\\[dw]|\\[^\da-zA-Z]|[^\\[\]])+\]|\\[dwDW]|\\[^\da-zA-Z]|[^\\[\](){}|*+?^$])/;

/** The source of a RegExp for the `u` flag, or undefined if the pattern needs RE2. */
export function nativePattern(pattern: string): string | undefined {
  if (!/^[ -~]{1,500}$/.test(pattern)) return undefined;
  const isAnchored = pattern.startsWith('^');
  let rest = pattern.slice(isAnchored ? 1 : 0);
  const take = (form: RegExp): string | undefined => {
    const found = form.exec(rest)?.[0];
    rest = rest.slice(found?.length);
    return found;
  };
  function sequence(): Piece {
    let piece = EMPTY;
    while (!/^(\$?$|[|)])/.test(rest)) {
      const inner = take(/^\((\?:)?/) ? group() : atom(take(ATOM));
      piece = followed(piece, repeated(inner, take(/^([*+?]|\{(0|[1-9]\d?)(,([1-9]\d?)?)?\})/)));
    }
    return piece;
  }
  function group(): Piece {
    let piece = sequence();
    while (take(/^\|/)) piece = either(piece, sequence());
    if (!take(/^\)/)) throw new Unsuitable();
    return { ...piece, source: `(?:${piece.source})` };
  }
  try {
    const { source, isBounded } = sequence();
    // An open-ended search from every position would be quadratic.
    if ((rest !== '' && rest !== '$') || !(isAnchored || isBounded)) return undefined;
    return new RegExp(`${isAnchored ? '^' : ''}${source}${rest}`, 'u').source;
  } catch (error) {
    if (error instanceof Unsuitable || error instanceof SyntaxError) return undefined;
    throw error;
  }
}

function atom(written: string | undefined): Piece {
  if (!written) throw new Unsuitable();
  const source =
    written === '.'
      ? '[^\\n]'
      : written.replace(/\\([^a-zA-Z])/g, (_, mark) => `\\x${mark.charCodeAt(0).toString(16)}`);
  const form = new RegExp(source, 'u');
  let first = 0n;
  for (let code = 0; code <= 128; code++) if (form.test(String.fromCharCode(code))) first |= 1n << BigInt(code);
  return { source, first, further: 0n, canBeEmpty: false, isBounded: true };
}

function apart(a: Characters, b: Characters): void {
  if ((a & b) !== 0n) throw new Unsuitable();
}

function followed(a: Piece, b: Piece): Piece {
  apart(a.further, b.first);
  return {
    source: a.source + b.source,
    first: a.first | (a.canBeEmpty ? b.first : 0n),
    further: b.further | (b.canBeEmpty ? a.further : 0n),
    canBeEmpty: a.canBeEmpty && b.canBeEmpty,
    isBounded: a.isBounded && b.isBounded,
  };
}

function either(a: Piece, b: Piece): Piece {
  apart(a.first, b.first);
  if (a.canBeEmpty || b.canBeEmpty) throw new Unsuitable();
  const first = a.first | b.first;
  const further = a.further | b.further;
  return {
    source: `${a.source}|${b.source}`,
    first,
    further,
    canBeEmpty: false,
    isBounded: a.isBounded && b.isBounded,
  };
}

function repeated(piece: Piece, quantifier: string | undefined): Piece {
  if (!quantifier) return piece;
  // RE2 refuses counts that multiply beyond a thousand.
  if (piece.canBeEmpty || (quantifier[0] === '{' && piece.source.includes('{'))) throw new Unsuitable();
  if (quantifier !== '?') apart(piece.further, piece.first);
  const isFixed = /^\{[1-9]\d?\}/.test(quantifier);
  return {
    source: piece.source + quantifier,
    first: piece.first,
    further: piece.further | (isFixed ? 0n : piece.first),
    canBeEmpty: /^([*?]|\{0)/.test(quantifier),
    isBounded: piece.isBounded && !/[*+]|,\}/.test(quantifier),
  };
}
