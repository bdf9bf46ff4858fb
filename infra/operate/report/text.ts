import { truncate } from '../../../lib/admission/messages.ts';
import { paint, printable } from '../../terminal/output.ts';
import { type TableCell, tableLines } from '../../terminal/table.ts';
import type { Report } from './report.ts';
import { type Cell, formatMinute, formatNumber, type Table, tablesOf, textOf, totalsOf } from './tables.ts';

const STYLES = { good: 'green', bad: 'red', warn: 'yellow' } as const;
const MAX_CELL_LENGTH = 160;

export function reportText(report: Report): string {
  const totals = totalsOf(report).map(([label, count]) => `${label}: ${formatNumber(count)}`);
  const heading = `${formatMinute(report.from)} to ${formatMinute(report.to)} UTC\n${totals.join(', ')}`;
  const tables = Object.values(tablesOf(report)).flat();
  return `${[heading, ...tables.map(tableText)].join('\n\n')}\n`;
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
  return [paint('bold', title), ...body, ...(note ? [`  ${note}`] : [])].join('\n');
}
