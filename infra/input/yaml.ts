import { relative } from 'node:path';
import { type Document, LineCounter, parseAllDocuments } from 'yaml';
import { isRecord, nestsDeeperThan, parseJson, stringifyJson } from '../../lib/json/json.ts';
import { MAX_NESTING } from '../../lib/kubernetes/limits.ts';
import { parseLeniently } from '../../lib/kubernetes/yaml-syntax.ts';
import type { Diagnostics, Position } from './diagnostics.ts';
import { readText } from './files.ts';
import { type Piece, splitDocuments } from './kubectl-documents.ts';
import { refuseAmbiguity } from './kubectl-syntax.ts';
import { UnreadableYaml, ValueReader } from './kubectl-values.ts';
import { locateIn, type Source, sourceOf } from './source.ts';

/** What comes along when a file is pasted from a page, and the parser's message does not name. */
const PASTED: [RegExp, string][] = [
  [/^```/, 'remove the lines of the Markdown fence'],
  [/^\s*\/[/*]/, 'JSON has no comments, and those of YAML start with "#"'],
  [/\u00a0/, 'this line has a no-break space (U+00A0): replace it with a plain one'],
];

type PositionOf = (offset: number) => Position;

/**
 * The documents of a YAML or JSON text. Empty ones are left out, and broken ones are reported and left out.
 * A manifest means what it means to kubectl. Our own files are strict YAML 1.2, where a cluster called `no` stays text.
 */
export function parseDocuments(
  text: string,
  file: string,
  diagnostics: Diagnostics,
  dialect: 'kubernetes' | 'pratique' = 'kubernetes',
): Source[] {
  const positionOf = positionsIn(text, file);
  const attempt = (start: number, read: (positionOf: PositionOf) => Source[]): Source[] => {
    try {
      const sources = read((offset) => positionOf(start + offset)).filter(({ value }) => value !== null);
      if (!sources.some(({ value }) => nestsDeeperThan([value], MAX_NESTING))) return sources;
      throw new Error(`it nests deeper than ${MAX_NESTING} levels`);
    } catch (error) {
      if (error instanceof UnreadableYaml)
        diagnostics.error(positionOf(start + error.offset), error.message, error.help);
      else diagnostics.error(positionOf(start), `cannot read this document: ${(error as Error).message}`);
      return [];
    }
  };
  if (dialect === 'kubernetes') {
    return splitDocuments(text).flatMap((piece) => attempt(piece.offset, (at) => readAsKubectl(piece, at)));
  }
  const options = { version: '1.2', merge: true, intAsBigInt: true, prettyErrors: false } as const;
  return parseAllDocuments(text, options).flatMap((document) => attempt(0, (at) => [readStrictly(document, text, at)]));
}

/** Like `parseDocuments`, with each list replaced by its items. */
export function parseObjects(text: string, file: string, diagnostics: Diagnostics): Source[] {
  return parseDocuments(text, file, diagnostics).flatMap(itemsOf);
}

/** The objects of a file in the project, which errors name from there. */
export function readObjects(path: string, projectDir: string, diagnostics: Diagnostics): Source[] {
  const file = relative(projectDir, path);
  return parseObjects(readText(path, file), file, diagnostics);
}

/** To kubectl, whatever has `items` is a list. The API server leaves the type out of the items of one, as in a PodList. */
function itemsOf(source: Source): Source[] {
  const { value: list } = source;
  if (!isRecord(list)) return [source];
  if (!Array.isArray(list.items)) return list.items === null && String(list.kind).endsWith('List') ? [] : [source];
  const kind = typeof list.kind === 'string' && list.kind.replace(/List$/, '');
  return list.items.flatMap((item, index) => {
    if (kind && isRecord(item) && !item.kind && !item.apiVersion) {
      Object.assign(item, { apiVersion: list.apiVersion, kind });
    }
    return itemsOf(source.child('items', index));
  });
}

function readAsKubectl(piece: Piece, positionOf: PositionOf): Source[] {
  // kubectl ends the last line, which shows in a block of text.
  const text = piece.text.endsWith('\n') ? piece.text : `${piece.text}\n`;
  if (piece.json) {
    // Only positions need the syntax tree, and a snapshot of many megabytes may never be asked for one.
    let tree: Document | undefined;
    const parsed = (): Document => (tree ??= parseLeniently(text)[0] as Document);
    return [sourceOf(piece.json, (path, part) => locateIn(parsed(), text, positionOf)(path, part))];
  }
  return parseLeniently(text, refuseAmbiguity).map((document, index) => {
    refuseErrors(document, text);
    if (index > 0 && !document.directives.docStart) {
      throw new UnreadableYaml(
        document.range[0],
        'kubectl ignores what follows "..."',
        'start the document with "---"',
      );
    }
    return sourceOf(new ValueReader().read(document.contents), locateIn(document, text, positionOf));
  });
}

function readStrictly(document: Document, text: string, positionOf: PositionOf): Source {
  refuseErrors(document, text);
  // The way through JSON gives numbers the form that they have in a review, and copies what anchors share.
  const value = parseJson(stringifyJson(document.toJS({ maxAliasCount: 10_000 }) ?? null));
  return sourceOf(value, locateIn(document, text, positionOf));
}

function refuseErrors({ errors: [error] }: Document, text: string): void {
  if (!error) return;
  const [offset] = error.pos;
  const [line = ''] = text.slice(text.lastIndexOf('\n', offset) + 1).split('\n', 1);
  const [, help] = PASTED.find(([pattern]) => pattern.test(line)) ?? [];
  throw new UnreadableYaml(offset, `not valid YAML: ${error.message}`, help);
}

export function positionsIn(text: string, file: string): PositionOf {
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of text.matchAll(/\n/g)) lines.addNewLine(index + 1);
  return (offset) => {
    const { line, col } = lines.linePos(Math.min(offset, text.length));
    return { file, line, column: col };
  };
}
