export { didYouMean } from '../../lib/support/did-you-mean.ts';

/** Lines and columns count from 1. `file` is as the user would type it. */
export interface Position {
  file: string;
  line?: number;
  column?: number;
}

export interface Diagnostic {
  severity: 'error' | 'warning';
  at?: Position;
  /** One lower-case line. */
  message: string;
  /** Advice, kept apart from the cause. */
  help?: string;
  /** The offending text, shown with a caret under `column`. */
  excerpt?: { text: string; column: number };
}

/** Something that the user can put right. The CLI prints it without a stack and exits 2. */
export class UserError extends Error {
  readonly diagnostics: readonly Diagnostic[];

  constructor(cause: string | readonly Diagnostic[], help?: string, at?: Position) {
    const diagnostics: readonly Diagnostic[] =
      typeof cause === 'string' ? [{ severity: 'error', ...(at && { at }), message: cause, help }] : cause;
    super(diagnostics.map(formatDiagnostic).join('\n'));
    this.diagnostics = diagnostics;
  }
}

/** What to tell the user of their own mistake, or of the system's refusal. Undefined for a fault of ours. */
export function diagnosticsOf(error: unknown): readonly Diagnostic[] | undefined {
  if (error instanceof UserError) return error.diagnostics;
  return error instanceof Error && 'syscall' in error ? [{ severity: 'error', message: error.message }] : undefined;
}

/** Collects findings, so that one run reports them all. */
export class Diagnostics {
  readonly all: Diagnostic[] = [];

  add(diagnostic: Diagnostic): void {
    const text = formatDiagnostic(diagnostic);
    if (!this.all.some((other) => other.message === diagnostic.message && formatDiagnostic(other) === text)) {
      this.all.push(diagnostic);
    }
  }

  error(at: Position | undefined, message: string, help?: string): void {
    this.add({ severity: 'error', at, message, help });
  }

  warn(at: Position | undefined, message: string, help?: string): void {
    this.add({ severity: 'warning', at, message, help });
  }

  throwIfErrors(): void {
    if (this.all.some(({ severity }) => severity === 'error')) throw new UserError(this.all);
  }
}

export function formatPosition({ file, line, column }: Position): string {
  return [file, line, line && column].filter(Boolean).join(':');
}

export function formatDiagnostic({ severity, at, message, help, excerpt }: Diagnostic): string {
  const lines = [`${at ? `${formatPosition(at)}: ` : ''}${severity}: ${message}`];
  if (excerpt) lines.push(`  | ${excerpt.text}`, `  | ${'^'.padStart(excerpt.column)}`);
  if (help) lines.push(`  help: ${help}`);
  return lines.join('\n');
}
