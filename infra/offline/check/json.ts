import { stringifyJson } from '../../../lib/json/json.ts';
import { diffJson } from '../../../lib/json/patch.ts';
import { remarksOf } from '../lines.ts';
import type { Checked } from './check.ts';

export function formatJson(checked: readonly Checked[], cluster: string, more?: object): string {
  return stringifyJson({ ...toJsonReport(checked, cluster), ...more });
}

export function toJsonReport(checked: readonly Checked[], cluster: string): object {
  const objects = checked.map(({ source, verdict, results, before, after, gaps, notes, unjudged }) => ({
    allowed: verdict === 'allowed',
    verdict,
    file: source.at().file,
    line: source.at().line,
    apiVersion: before.apiVersion,
    kind: before.kind,
    namespace: before.metadata.namespace,
    name: before.metadata.name,
    findings: remarksOf(results),
    errors: gaps.map(({ message }) => message),
    notes: notes.map(({ message }) => message),
    notJudged: unjudged && [...new Set(unjudged.map(({ policy }) => policy))],
    patch: diffJson(before, after),
    object: after,
  }));
  return { cluster, objects };
}
