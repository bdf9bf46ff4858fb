// Log lines from files, standard input or CloudWatch, one at a time, so that memory does not grow with the log.

import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { silenceSdkWarning } from '../../input/aws-keys.ts';
import { UserError } from '../../input/diagnostics.ts';
import { listFiles } from '../../input/files.ts';

export interface CloudWatchQuery {
  logGroups: readonly string[];
  region?: string;
  profile?: string;
  /** Before the first deploy there are no log groups. */
  mayBeMissing?: boolean;
  since: number;
  until?: number;
  /** Only lines with this word are fetched. */
  containing?: string;
}

/** `-` is standard input, and a folder stands for its files. */
export async function* readFiles(paths: readonly string[]): AsyncGenerator<string> {
  for (const path of new Set(paths.flatMap((given) => (given === '-' ? given : listFiles(given))))) {
    try {
      yield* createInterface({ input: open(path), crlfDelay: Number.POSITIVE_INFINITY });
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      throw new UserError(code === 'ENOENT' ? 'no such file' : message, undefined, { file: path });
    }
  }
}

function open(path: string): Readable {
  if (path === '-') return process.stdin;
  // A failure reaches the reader through the last stream.
  return path.endsWith('.gz') ? pipeline(createReadStream(path), createGunzip(), () => {}) : createReadStream(path);
}

export async function* readCloudWatch({
  logGroups,
  region,
  profile,
  mayBeMissing,
  since,
  until,
  containing,
}: CloudWatchQuery): AsyncGenerator<string> {
  silenceSdkWarning();
  const { CloudWatchLogsClient, paginateFilterLogEvents } = await import('@aws-sdk/client-cloudwatch-logs');
  const client = new CloudWatchLogsClient({ region, profile });
  for (const logGroupName of logGroups) {
    const query = { logGroupName, startTime: since, endTime: until, filterPattern: `"${containing ?? 'event'}"` };
    try {
      for await (const { events = [] } of paginateFilterLogEvents({ client }, query)) {
        for (const { message = '' } of events) yield message;
      }
    } catch (error) {
      const { name, message } = error as Error;
      if (mayBeMissing && name === 'ResourceNotFoundException') continue;
      const help =
        name === 'ResourceNotFoundException'
          ? 'check --stack and --region'
          : 'it needs a region, and AWS credentials that allow logs:FilterLogEvents';
      throw new UserError(`cannot read the log group ${logGroupName}: ${message}`, help);
    }
  }
}
