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
