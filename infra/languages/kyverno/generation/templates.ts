// A GeneratingPolicy's YAML template, written as the expression that gives the same objects.

import { isRecord } from '../../../../lib/json/json.ts';
import { Diagnostics } from '../../../input/diagnostics.ts';
import type { Source } from '../../../input/source.ts';
import { parseDocuments } from '../../../input/yaml.ts';

export interface YamlTemplate {
  value: string;
  interpolate?: string;
}

export function templateExpression(source: Source<YamlTemplate>, diagnostics: Diagnostics): string {
  const faults = new Diagnostics();
  const documents = parseDocuments(source.value.value, 'template', faults);
  for (const { message } of faults.all) diagnostics.error(source.at('value'), `the template is ${message}`);
  const write = (value: unknown): string => {
    if (Array.isArray(value)) return `dyn([${value.map(write)}])`;
    if (isRecord(value))
      return `dyn({${Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${write(member)}`)}})`;
    if (typeof value !== 'string') return `dyn(${value ?? null})`;
    const parts = source.value.interpolate === 'cel' ? cutPlaceholders(value) : [value];
    if (!parts) diagnostics.error(source.at('value'), 'a "((" in the template has no "))"');
    const [before, lone, after] = parts ?? [];
    if (parts?.length === 3 && !before && !after) return `dyn(${lone})`;
    return `dyn(${(parts ?? ['']).map((part, i) => (i % 2 ? `string(dyn(${part}))` : JSON.stringify(part))).join('+')})`;
  };
  return `generator.Apply("", [${documents.map(({ value }) => write(value))}])`;
}

/** Text and expressions by turns. Undefined if a placeholder is not closed. */
function cutPlaceholders(text: string): string[] | undefined {
  const start = text.search(/(?<!\\)\(\(/);
  const plain = (start < 0 ? text : text.slice(0, start)).replaceAll('\\((', '((');
  if (start < 0) return [plain];
  const rest = text.slice(start + 2);
  let depth = 0;
  for (const { 0: token, index } of rest.matchAll(/"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[()]/g)) {
    if (depth === 0 && rest.startsWith('))', index)) {
      const others = cutPlaceholders(rest.slice(index + 2));
      return others && [plain, rest.slice(0, index), ...others];
    }
    depth += token === '(' ? 1 : token === ')' ? -1 : 0;
  }
  return undefined;
}
