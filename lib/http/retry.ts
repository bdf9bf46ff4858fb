export interface Retryable {
  status: number;
  /** The `Retry-After` header. */
  retryAfter?: string;
}

const PAUSES_MS = [50, 250, 750];
/** A review has seconds in all, so a server that asks for longer is tried sooner. */
const MAX_PAUSE_MS = 1000;
const MAX_ASKED_RETRIES = 10;
const PASSING_STATUSES = [429, 500, 502, 503, 504];
/** A refused connection is not among them: that server is down, and the caller should hear so at once. */
const PASSING_CODES = ['ECONNRESET', 'EPIPE', 'ETIMEDOUT', 'EAI_AGAIN'];

export function isBusy({ status }: Retryable): boolean {
  return PASSING_STATUSES.includes(status);
}

interface RetryRules<T> {
  mayPass?(answer: T): boolean;
  isPatient?: boolean;
}

/**
 * Makes a call again, up to three times, while the server is busy or the connection fails. A patient caller does as
 * client-go does with a `Retry-After`: it waits for all of that time, up to ten times.
 * When the tries or the time run out, the last answer or error stands, so that the caller can name the cause.
 */
export async function withRetries<T extends Retryable>(
  call: () => Promise<T>,
  signal: AbortSignal | undefined,
  { mayPass = isBusy, isPatient }: RetryRules<T> = {},
): Promise<T> {
  for (let retries = 0; ; retries++) {
    const usualMs = PAUSES_MS[retries];
    try {
      const answer = await call();
      if (!mayPass(answer)) return answer;
      const askedMs = Number(answer.retryAfter) * 1000 || 0;
      const isHeeded = isPatient && askedMs > 0 && retries < MAX_ASKED_RETRIES;
      const pauseMs = isHeeded ? askedMs : usualMs && Math.max(usualMs, Math.min(askedMs, MAX_PAUSE_MS));
      if (!pauseMs || !(await pause(pauseMs, signal))) return answer;
    } catch (error) {
      const { code = '' } = error as NodeJS.ErrnoException;
      if (!PASSING_CODES.includes(code) || !usualMs || !(await pause(usualMs, signal))) throw error;
    }
  }
}

/** False when the signal cuts it short. The length varies, so that callers refused together do not return together. */
function pause(ms: number, signal: AbortSignal | undefined): Promise<boolean> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', end);
      resolve(!signal?.aborted);
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : ms * (1 + Math.random() / 4));
    signal?.addEventListener('abort', end);
  });
}
