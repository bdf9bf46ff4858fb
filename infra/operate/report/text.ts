import { truncate } from '../../../lib/admission/messages.ts';
import { paint, printable } from '../../terminal/output.ts';
import { type TableCell, tableLines } from '../../terminal/table.ts';
import { count, formatMinute } from './model/words.ts';
import type { Report } from './report.ts';
import { type Cell, type Table, tablesOf, textOf, totalsOf } from './tables.ts';

const STYLES = { good: 'green', bad: 'red', warn: 'yellow' } as const;
const MAX_CELL_LENGTH = 240;

export function reportText(report: Report): string {
  const { audience, from, to, findings } = report;
  const totals = totalsOf(report).map(([label, total]) => `${label}: ${count(total)}`);
  const heading = [
    audience && `Only ${printable(audience)}`,
    from && to && `${formatMinute(from)} to ${formatMinute(to)} UTC\n${totals.join(', ')}`,
    findings &&
      `findings refused under deny: ${count(findings.deny)}, warn or audit only: ${count(findings.warn + findings.audit)}, excepted: ${count(findings.excepted)}`,
  ];
  const all = tablesOf(report);
  const tables = from ? Object.values(all).flat() : [all.readiness, all.exceptions];
  return `${[heading.filter(Boolean).join('\n'), ...tables.map(tableText)].join('\n\n')}\n`;
}

function tableText({ title, columns, rows, note }: Table): string {
  const shown = (cell: Cell, column: number): TableCell => ({
    text: truncate(printable(textOf(cell)), MAX_CELL_LENGTH),
    style: typeof cell === 'object' && cell.tone ? STYLES[cell.tone] : undefined,
    alignsRight: typeof rows[0]?.[column] === 'number',
  });
  const titles = columns.map((column) => column.toUpperCase());
  const [header = '', ...lines] = tableLines([titles, ...rows].map((row) => row.map(shown))).map((line) => `  ${line}`);
  const body = rows.length > 0 ? [paint('dim', header), ...lines] : [];
  return [paint('bold', title), ...body, ...(note ? [`  ${printable(note)}`] : [])].join('\n');
}
