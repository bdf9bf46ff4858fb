import { paint, printable, type Style } from './output.ts';

export interface TableCell {
  text: string;
  style?: Style;
  alignsRight?: boolean;
}

/** One line for each row, in columns as wide as their widest cell. The cells may hold users' text. */
export function tableLines(rows: readonly (readonly (string | TableCell)[])[]): string[] {
  const widths: number[] = [];
  const measured = rows.map((row) =>
    row.map((given, column): TableCell => {
      const cell = typeof given === 'string' ? { text: given } : given;
      const text = printable(cell.text);
      widths[column] = Math.max(widths[column] ?? 0, text.length);
      return { ...cell, text };
    }),
  );
  const padded = ({ text, style, alignsRight }: TableCell, column: number): string => {
    const gap = ' '.repeat((widths[column] ?? 0) - text.length);
    const shown = style && text ? paint(style, text) : text;
    return alignsRight ? gap + shown : shown + gap;
  };
  return measured.map((row) => row.map(padded).join('  ').trimEnd());
}
