// Where kubectl's YAML syntax differs from the standard's: we follow it where the parser can, and otherwise refuse.

import { Composer, CST, type Document, Lexer, Parser } from 'yaml';
import { UnreadableYaml } from './kubectl-values.ts';

/** The lexer's state and steps that we adjust, which its type keeps private. The test against kubectl holds them. */
interface LexerInternals {
  indentNext: number;
  flowLevel: number;
  peek(length: number): string;
  pushIndicators(): Generator<string, number>;
  lex(text: string): Iterable<string>;
  parseQuotedScalar(): Generator<string, string>;
  parseFlowCollection(): Generator<string, string>;
}

class LenientLexer extends (Lexer as unknown as new () => LexerInternals) {
  override parseQuotedScalar(): Generator<string, string> {
    return this.#atAnyDepth(super.parseQuotedScalar());
  }

  override parseFlowCollection(): Generator<string, string> {
    return this.#atAnyDepth(super.parseFlowCollection());
  }

  /** To kubectl, the dash in `[cat, -]` is text. */
  override *pushIndicators(): Generator<string, number> {
    return this.flowLevel > 0 && /^-[,\]}]/.test(this.peek(2)) ? 0 : yield* super.pushIndicators();
  }

  /** To kubectl, indentation means nothing between quotes or brackets. */
  *#atAnyDepth(step: Generator<string, string>): Generator<string, string> {
    const { indentNext } = this;
    this.indentNext = 0;
    const next = yield* step;
    this.indentNext = indentNext;
    return next;
  }
}

/** kubectl ends a line at each of these, and the standard does not. */
const HIDDEN_BREAK = /[\u0085\u2028\u2029]/;
/** Between quotes both keep a separator as it is, unless white space or a backslash touches it. */
const FOLDED_BREAK = /\u0085|[\s\\][\u2028\u2029]|[\u2028\u2029]\s/;

/** Syntax trees in which every scalar is text. `check` sees each token, and may throw. */
export function parseLeniently(text: string, check: (token: Token) => void = () => {}): Document.Parsed[] {
  const parser = new Parser();
  const trees: CST.Token[] = [];
  let previous = '';
  let depth = 0;
  for (const source of new LenientLexer().lex(text)) {
    const type = previous === CST.SCALAR ? 'text' : CST.tokenType(source);
    if (type === 'flow-map-start' || type === 'flow-seq-start') depth++;
    if (type === 'flow-map-end' || type === 'flow-seq-end') depth--;
    check({ source, type, offset: parser.offset, inBrackets: depth > 0, text });
    trees.push(...parser.next(source));
    previous = source;
  }
  const composer = new Composer({ schema: 'failsafe', resolveKnownTags: false, uniqueKeys: false, strict: false });
  return [...composer.compose([...trees, ...parser.end()])];
}

interface Token {
  source: string;
  /** `text` is an unquoted scalar, or the lines of a block. */
  type: CST.TokenType | 'text' | null;
  offset: number;
  inBrackets: boolean;
  /** The whole document. */
  text: string;
}

/** Throws at a token that kubectl accepts with another meaning. */
export function refuseAmbiguity({ source, type, offset, inBrackets, text }: Token): void {
  const isQuoted = type === 'single-quoted-scalar' || type === 'double-quoted-scalar';
  const hidden = source.search(HIDDEN_BREAK);
  const isHarmless = (): boolean =>
    isQuoted ? !FOLDED_BREAK.test(source) : type === 'comment' && /^[\s\u0085]*$/.test(source.slice(hidden));
  if (hidden >= 0 && !isHarmless()) {
    const code = source.charCodeAt(hidden).toString(16).padStart(4, '0');
    throw new UnreadableYaml(
      offset + hidden,
      `kubectl ends the line at the invisible character U+${code}, and other tools do not`,
      `remove it, or write it as \\u${code} between double quotes`,
    );
  }
  if (type === 'double-quoted-scalar' && /\\\r?\n[ \t]*\r?\n/.test(source.replaceAll('\\\\', ''))) {
    throw new UnreadableYaml(offset, 'tools disagree on an empty line after a backslash', 'write \\n in its place');
  }
  if ((type === 'anchor' || type === 'alias') && /[?:%@`]/.test(source)) {
    throw new UnreadableYaml(offset, `kubectl reads only a part of the name ${source}`, 'use letters, digits and "-_"');
  }
  if (type === 'tag' && inBrackets && /[,\]]/.test(text.charAt(offset + source.length))) {
    throw new UnreadableYaml(offset, `kubectl reads what follows ${source} as part of that tag`, 'add a space');
  }
  if (type !== 'text' || !inBrackets) return;
  if (/^[?:]/.test(source) || /^\s*:[,[\]{}]/.test(text.slice(offset + source.length, offset + source.length + 80))) {
    throw new UnreadableYaml(
      offset,
      'between brackets, kubectl reads a "?" or ":" that touches this text in its own way',
      'put the text in quotes, or add a space',
    );
  }
}
