import type { Figures } from './figures.ts';

type Row = (string | undefined)[];

const FINDING_HEADINGS =
  'cluster,scan,policy,action,namespace,kind,name,field,message,owner,exception,expires,first seen,last seen';
const REQUEST_HEADINGS = 'cluster,namespace,result,policies,exceptions,requests';

/** Where a spreadsheet would see a formula start. Some split a line at semicolons or tabs, whatever the quotes say. */
const BEFORE_FORMULA = /(?<=^|[;\t])(?=[\s"]*[-=+@＝＋－＠])/g;
const STARTS_FORMULA = /^[\s"]*[-=+@＝＋－＠]/;
/** An item of a list, with none of the signs that a formula needs to call something. */
const PLAIN_ITEM = /^ *[-+] [^(|!（｜！]*$/;

/** A row for each violation, and one for each cluster that was not fully scanned, which must not pass for clean. */
export function findingsCsv({ data, clusters, findings }: Figures): string {
  const scans = new Map(clusters.map(({ cluster }) => [cluster.name, cluster.scan]));
  const expiries = new Map(data.exceptions.map(({ name, expires }) => [name, expires]));
  const doubts = [...scans]
    .filter(([, { status }]) => status !== 'complete')
    .map(([name, { status, causes }]) => [name, status, '', '', '', '', '', '', causes.join(' '), '', '', '', '', '']);
  const rows = findings.flatMap((finding) => {
    const { cluster, policy, action, namespace, kind, name, owner, exception, firstSeen, lastSeen } = finding;
    const where = [cluster, scans.get(cluster)?.status, policy, action, namespace, kind, name];
    const rest = [owner, exception, expiries.get(exception ?? ''), firstSeen, lastSeen];
    return finding.violations.map(({ field, message }) => [...where, field, message, ...rest]);
  });
  return csvOf(FINDING_HEADINGS, [...doubts, ...rows]);
}

/** No request is in two rows, so the last column may be added up. */
export function requestsCsv({ requestRows }: Figures): string {
  const rows = requestRows.map(({ cluster, namespace, result, policies, exceptions, count }) => [
    cluster,
    namespace,
    result,
    policies.join(', '),
    exceptions.join(', '),
    String(count),
  ]);
  return csvOf(REQUEST_HEADINGS, rows);
}

function csvOf(headings: string, rows: readonly Row[]): string {
  // Without the byte order mark, Excel does not take the file for UTF-8.
  return `\ufeff${[headings, ...rows.map((row) => row.map(quoted).join(','))].join('\r\n')}\r\n`;
}

function quoted(text = ''): string {
  // The spreadsheets that ignore quotes start a row at a line break too, so a line that could be a formula gets none.
  const joined = text
    .split(/\r\n?|\n/)
    .reduce((all, line) => all + (STARTS_FORMULA.test(line) && !PLAIN_ITEM.test(line) ? ' ' : '\n') + line);
  return `"${joined.replace(BEFORE_FORMULA, "'").replaceAll('"', '""')}"`;
}
