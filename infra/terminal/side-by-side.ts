import pMap from 'p-map';
import { messageOf } from '../../lib/support/errors.ts';
import { UserError } from '../input/diagnostics.ts';
import { printable } from './output.ts';

/** What the work on one cluster gave, or why it stopped. */
export type ClusterResult<C, T> = { cluster: C } & (
  | { value: T; failure?: undefined }
  | { value?: undefined; failure: Failure }
);

export interface Failure {
  message: string;
  help?: string;
}

/** Each may start a credential plugin, which is a process of its own. */
const AT_ONCE = 8;

/**
 * Works on several clusters at once, and gives their results in the same order. One that fails stops no other.
 * With an `activity`, such as "Scanning", progress goes to standard error.
 */
export async function sideBySide<C extends { name: string }, T>(
  clusters: readonly C[],
  activity: string | undefined,
  work: (cluster: C) => T | Promise<T>,
): Promise<ClusterResult<C, T>[]> {
  let done = 0;
  const attempt = async (cluster: C): Promise<ClusterResult<C, T>> => {
    try {
      return { cluster, value: await work(cluster) };
    } catch (error) {
      return { cluster, failure: failureOf(error) };
    } finally {
      if (activity && clusters.length > 1) showProgress(activity, ++done, clusters.length, cluster.name);
    }
  };
  return pMap(clusters, attempt, { concurrency: AT_ONCE });
}

export function failureOf(error: unknown): Failure {
  const [first] = error instanceof UserError ? error.diagnostics : [];
  if (!first) return { message: messageOf(error) || String((error as NodeJS.ErrnoException).code) };
  return { message: first.at ? `${first.at.file}: ${first.message}` : first.message, help: first.help };
}

/** A terminal gets one line that counts up. A log gets one line a cluster. */
function showProgress(activity: string, done: number, total: number, name: string): void {
  const line = `${activity}: ${done} of ${total} (${printable(name)})`;
  process.stderr.write(process.stderr.isTTY ? `\r\x1b[K${done < total ? line : ''}` : `${line}\n`);
}
