// YAML's syntax as Go's library reads it, for kubectl, OPA and Kyverno alike.

import type { Document, CST as Syntax } from 'yaml';
import { once } from '../support/remembered.ts';
import loadLibrary from './yaml-library.cts';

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

const lenientLexer = /* @__PURE__ */ once(
  (): (new () => LexerInternals) =>
    class extends (loadLibrary().Lexer as unknown as new () => LexerInternals) {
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
    },
);

/** Syntax trees in which every scalar is text. `check` sees each token, and may throw. */
export function parseLeniently(
  text: string,
  check: (token: Token) => void = () => {},
  options: { merge?: boolean; logLevel?: 'silent' } = {},
): Document.Parsed[] {
  const { Composer, CST, Parser } = loadLibrary();
  const parser = new Parser();
  const trees: Syntax.Token[] = [];
  let previous = '';
  let depth = 0;
  for (const source of new (lenientLexer())().lex(text)) {
    const type = previous === CST.SCALAR ? 'text' : CST.tokenType(source);
    if (type === 'flow-map-start' || type === 'flow-seq-start') depth++;
    if (type === 'flow-map-end' || type === 'flow-seq-end') depth--;
    check({ source, type, offset: parser.offset, inBrackets: depth > 0, text });
    trees.push(...parser.next(source));
    previous = source;
  }
  const composer = new Composer({
    schema: 'failsafe',
    resolveKnownTags: false,
    uniqueKeys: false,
    strict: false,
    ...options,
  });
  return [...composer.compose([...trees, ...parser.end()])];
}

export interface Token {
  source: string;
  /** `text` is an unquoted scalar, or the lines of a block. */
  type: Syntax.TokenType | 'text' | null;
  offset: number;
  inBrackets: boolean;
  /** The whole document. */
  text: string;
}
