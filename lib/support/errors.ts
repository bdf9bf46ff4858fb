const ERROR_TYPES = ['TypeError', 'RangeError', 'SyntaxError', 'ReferenceError', 'AbortError'];

/** An error with a second text that holds nothing of a request or of a cluster's objects, and so may be logged. */
export class SummarizedError extends Error {
  readonly summary: string;

  constructor(summary: string, message: string = summary, options?: ErrorOptions) {
    super(message, options);
    this.summary = summary;
  }
}

/**
 * What a log may say of anything thrown: its type and its line in the bundle. Its message may quote a Secret.
 * A SummarizedError is known by its field, since the CLI and each bundle have their own copy of the class.
 */
export function summarizeError(thrown: unknown): string {
  try {
    if (!(thrown instanceof Error)) return 'threw a value that is no Error';
    if ('summary' in thrown && typeof thrown.summary === 'string') return thrown.summary;
    const line = /(?:mutate|validate|authorize)\.mjs:\d+/.exec(thrown.stack ?? '');
    return `threw ${ERROR_TYPES.includes(thrown.name) ? thrown.name : 'Error'}${line ? ` at ${line[0]}` : ''}`;
  } catch {
    return 'threw';
  }
}

/** For the requester's eyes only. */
export function messageOf(thrown: unknown): string {
  try {
    return String(typeof thrown === 'object' && thrown !== null && 'message' in thrown ? thrown.message : thrown);
  } catch {
    return 'unknown error';
  }
}

/** What may be logged of a failed call: the system's code for it, or else its summary. */
export function causeOf(error: unknown): string {
  const { code } = Object(error) as { code?: unknown };
  return typeof code === 'string' && /^E[A-Z_]{3,30}$/.test(code) ? code : summarizeError(error);
}

/** A copy that `failurePolicy: Ignore` does not let pass, of an error that the requester may have brought about. */
export function inexcusable<E extends SummarizedError>(error: E, why: string): E {
  const { name, summary, message } = error;
  const copy = new SummarizedError(`${summary}, ${why}`, `${message}, ${why}`);
  return Object.assign(copy, { name, isInexcusable: true }) as SummarizedError as E;
}

export function isInexcusable(thrown: unknown): boolean {
  return thrown instanceof Error && 'isInexcusable' in thrown;
}
