import { isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import { VERSION } from '../../codegen/own-files.ts';
import type { Diagnostic, Position } from '../../input/diagnostics.ts';
import { annotationsOf } from './annotations.ts';
import type { Checked } from './check.ts';

/** SARIF 2.1.0. */
export function formatSarif(checked: readonly Checked[], _cluster: string, unread: readonly Diagnostic[]): string {
  return sarifLog(
    annotationsOf(checked, unread).map(({ rule, level, text, at }) => sarifResult(rule, level, text, at)),
  );
}

export function sarifLog(results: readonly { ruleId: string }[]): string {
  const rules = [...new Set(results.map(({ ruleId }) => ruleId))].map((id) => ({ id, shortDescription: { text: id } }));
  const run = { tool: { driver: { name: 'pratique', version: VERSION, rules } }, results };
  return JSON.stringify(
    { $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] },
    null,
    2,
  );
}

export function sarifResult(
  ruleId: string,
  level: string,
  text: string,
  at: Position | undefined,
): { ruleId: string; [key: string]: unknown } {
  const physicalLocation = at && {
    artifactLocation: { uri: uriOf(at.file) },
    region: { startLine: at.line ?? 1, startColumn: at.column },
  };
  return { ruleId, level, message: { text }, locations: physicalLocation ? [{ physicalLocation }] : [] };
}

function uriOf(file: string): string {
  return isAbsolute(file) ? pathToFileURL(file).href : file.split(/[\\/]/).map(encodeURIComponent).join('/');
}
