// The result of a check as JSON or JUnit, and for several clusters in each format.

import { stringifyJson } from '../../../lib/json/json.ts';
import { diffJson } from '../../../lib/json/patch.ts';
import { remembered } from '../../../lib/support/remembered.ts';
import { type Diagnostic, formatDiagnostic } from '../../input/diagnostics.ts';
import { printable } from '../../terminal/output.ts';
import { firstFew } from '../../terminal/words.ts';
import { describeRemark, remarksOf } from '../lines.ts';
import type { Checked } from './check.ts';

export type Format = (checked: readonly Checked[], cluster: string, unread: readonly Diagnostic[]) => string;

/** By cluster name. */
export type CheckedByCluster = ReadonlyMap<string, readonly Checked[]>;

export function severalAsJson(all: CheckedByCluster): string {
  return stringifyJson({ clusters: [...all].map(([name, checked]) => ({ name, ...toJsonReport(checked, name) })) });
}

/** Clusters with the same result share one report. */
export function severalAsText(all: CheckedByCluster, format: Format): string {
  const groups = new Map<string, { checked: readonly Checked[]; names: string[] }>();
  for (const [name, checked] of all)
    remembered(groups, format(checked, '', []), () => ({ checked, names: [] })).names.push(name);
  const reports = [...groups].flatMap(([text, { checked, names }]) => {
    return text ? `${groups.size > 1 ? `In ${names.join(', ')}:\n` : ''}${format(checked, firstFew(names), [])}` : [];
  });
  return reports.join('\n\n');
}

/** For formats that a tool reads as one list, where each title then names its cluster. */
export function severalAsOne(all: CheckedByCluster, format: Format, unread: readonly Diagnostic[]): string {
  const checked = [...all].flatMap(([name, objects]) =>
    objects.map((each) => ({ ...each, title: `${each.title} in ${name}` })),
  );
  return format(checked, firstFew([...all.keys()]), unread);
}

export function formatJson(checked: readonly Checked[], cluster: string): string {
  return stringifyJson(toJsonReport(checked, cluster));
}

function toJsonReport(checked: readonly Checked[], cluster: string): object {
  const objects = checked.map(({ source, verdict, results, before, after, gaps, notes }) => ({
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
    patch: diffJson(before, after),
    object: after,
  }));
  return { cluster, objects };
}

/** One test case an object: a denial is a failure, and what could not be read or evaluated is an error. */
export function formatJunit(checked: readonly Checked[], cluster: string, unread: readonly Diagnostic[]): string {
  const cases = checked.map(({ source, title, verdict, results, gaps }) => {
    const remarks = remarksOf(results);
    const denials = remarks.filter(({ action }) => action === 'deny').map(describeRemark);
    const others = remarks
      .filter(({ action }) => action !== 'deny')
      .map((remark) => `${remark.action} ${describeRemark(remark)}`);
    const errors = gaps.map(({ message }) => message);
    const { file, line } = source.at();
    const body = [
      verdict === 'denied' ? problem('failure', denials) : '',
      verdict === 'unevaluated' ? problem('error', errors) : '',
      others.length > 0 ? `<system-out>${others.map(asXml).join('\n')}</system-out>` : '',
    ];
    return `<testcase name="${asXml(title)}" classname="${asXml(file)}" file="${asXml(file)}" line="${line}">${body.join('')}</testcase>`;
  });
  const broken = unread.map(
    (diagnostic) =>
      `<testcase name="${asXml(diagnostic.at?.file ?? 'input')}" classname="input">${problem('error', formatDiagnostic(diagnostic).split('\n'))}</testcase>`,
  );
  const count = (wanted: Checked['verdict']): number => checked.filter(({ verdict }) => verdict === wanted).length;
  const totals = `tests="${cases.length + broken.length}" failures="${count('denied')}" errors="${count('unevaluated') + broken.length}"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${totals}>`,
    `  <testsuite name="${asXml(cluster)}" ${totals}>`,
    ...[...cases, ...broken].map((line) => `    ${line}`),
    '  </testsuite>',
    '</testsuites>',
  ].join('\n');
}

function problem(tag: string, lines: readonly string[]): string {
  return `<${tag} message="${asXml(lines[0] ?? '')}">${lines.map(asXml).join('\n')}</${tag}>`;
}

/** XML cannot hold control characters or noncharacters at all, not even escaped. */
function asXml(text: string): string {
  return printable(text)
    .replace(/[\ufffe\uffff]/g, '\ufffd')
    .replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
