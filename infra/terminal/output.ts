import { styleText } from 'node:util';
import { type Diagnostic, diagnosticsOf, formatDiagnostic } from '../input/diagnostics.ts';

export type Style = 'red' | 'yellow' | 'green' | 'cyan' | 'dim' | 'bold';

/** Colours only for a terminal that wants them. */
export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return stream.isTTY && !process.env.NO_COLOR && stream.hasColors() ? styleText(style, text) : text;
}

/** Keeps users' text from moving the cursor or posing as another line of output. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (control) =>
    control === '\n' ? '\\n' : `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`,
  );
}

export function printDiagnostics(diagnostics: readonly Diagnostic[]): void {
  for (const diagnostic of diagnostics) {
    const { severity, message } = diagnostic;
    const label = paint(severity === 'error' ? 'red' : 'yellow', `${severity}:`, process.stderr);
    console.error(formatDiagnostic({ ...diagnostic, message: printable(message) }).replace(`${severity}:`, label));
  }
}

export function printWarning(message: string, help?: string): void {
  printDiagnostics([{ severity: 'warning', message, help }]);
}

/** Only a fault of ours is printed with its stack. */
export function printError(error: unknown): void {
  const diagnostics = diagnosticsOf(error);
  if (diagnostics) printDiagnostics(diagnostics);
  else console.error(error);
}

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
