import { type Diagnostic, formatDiagnostic } from '../../input/diagnostics.ts';
import { printable } from '../../terminal/output.ts';
import { describeRemark, remarksOf } from '../lines.ts';
import type { Checked } from './check.ts';

/** One test case an object: a denial is a failure, and what could not be read or evaluated is an error. */
export function formatJunit(checked: readonly Checked[], cluster: string, unread: readonly Diagnostic[]): string {
  const cases = checked.map(({ source, title, verdict, results, gaps }) => {
    const remarks = remarksOf(results);
    const denials = remarks.filter(({ action }) => action === 'deny').map(describeRemark);
    const others = remarks
      .filter(({ action }) => action !== 'deny')
      .map((remark) => `${remark.action} ${describeRemark(remark)}`);
    const { file, line } = source.at();
    const body = [
      verdict === 'denied' ? problem('failure', denials) : '',
      verdict === 'unevaluated'
        ? problem(
            'error',
            gaps.map(({ message }) => message),
          )
        : '',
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
