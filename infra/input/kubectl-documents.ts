// Cuts a file into documents as kubectl does, before any of them is parsed.

import { parseJson } from '../../lib/json/json.ts';

export interface Piece {
  text: string;
  /** Where it starts in the file. */
  offset: number;
  /** Its value, if it is JSON. */
  json?: unknown;
}

const SEPARATOR = /(?<=^|\n)---[^\S\n]*(?:#[^\n]*)?(?:\n|$)/g;

export function splitDocuments(text: string): Piece[] {
  const pieces: Piece[] = [];
  let offset = 0;
  for (const { index, 0: separator } of text.matchAll(SEPARATOR)) {
    // With nothing before it, the line is handed to the YAML parser along with what follows.
    if (index === offset) continue;
    pieces.push({ text: text.slice(offset, index), offset });
    offset = index + separator.length;
  }
  pieces.push({ text: text.slice(offset), offset });
  return [...(jsonObjects((pieces[0] as Piece).text) ?? pieces.slice(0, 1)), ...pieces.slice(1)];
}

/** JSON objects that follow one another, as jq prints them. Undefined for any other text. */
function jsonObjects(text: string): Piece[] | undefined {
  if (!/^\s*\{/.test(text)) return undefined;
  const pieces: Piece[] = [];
  let offset = 0;
  let depth = 0;
  let isQuoted = false;
  for (const { index, 0: token } of text.matchAll(/\\.|["{}]/g)) {
    if (token === '"') isQuoted = !isQuoted;
    if (isQuoted) continue;
    if (token === '{') depth++;
    if (token !== '}' || --depth > 0) continue;
    pieces.push({ text: text.slice(offset, index + 1), offset });
    offset = index + 1;
  }
  if (text.slice(offset).trim() !== '') return undefined;
  try {
    return pieces.map((piece) => ({ ...piece, json: parseJson(piece.text) }));
  } catch {
    return undefined;
  }
}
