import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { Ajv } from 'ajv';
import type { AdmissionRecord, LogEnvelope } from '../../../lib/admission/log-record.ts';
import type { AccessRecord } from '../../../lib/authorization/chain.ts';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import { silenceSdkWarning } from '../../input/aws-keys.ts';
import { UserError } from '../../input/diagnostics.ts';
import { listFiles } from '../../input/files.ts';
import { anyText, flag, having, listOf, when } from '../../input/schema-parts.ts';

export type AdmissionLine = LogEnvelope & AdmissionRecord & { phase: 'mutate' | 'validate' };
export type AccessLine = LogEnvelope & AccessRecord & { phase: 'authorize' };
export type DecisionLine = AdmissionLine | AccessLine;

/** A call that got no decision. */
export interface FailureLine {
  event: 'rejected' | 'fault';
  time: string;
  cluster?: string;
}

// Other keys are allowed throughout, so that a log of a newer build can be read.

const words = (names: string): Record<string, JsonSchema> =>
  Object.fromEntries(names.split(' ').map((name) => [name, anyText]));

const policy = having(words('name outcome'), {
  ...words('action binding exception ignoredError'),
  violations: listOf(having(words('message'), words('field'))),
  paths: listOf(anyText),
});
const admission = having({ ...words('operation resource enforcement'), policies: listOf(policy) }, { dryRun: flag });
const step = having(words('authorizer verdict'), words('reason error waived'));
const access = having({ verb: anyText, groups: listOf(anyText), steps: listOf(step) });
const decision = {
  ...having(
    { ...words('phase cluster build uid user verdict'), durationMs: { type: 'number', minimum: 0 } },
    words('group resource subResource namespace name path rule'),
  ),
  ...when({ properties: { phase: { const: 'authorize' } } }, access, admission),
};

const isLine = new Ajv({ strict: false, meta: false, validateSchema: false }).compile<DecisionLine | FailureLine>({
  ...having(
    { time: { ...anyText, pattern: '^\\d{4}-' }, event: { enum: ['decision', 'rejected', 'fault'] } },
    words('cluster'),
  ),
  ...when({ properties: { event: { const: 'decision' } } }, decision),
});

/**
 * `foreign` for the other lines that share a log, such as Lambda's own, and `damaged` for one of ours that was cut or
 * edited. What stands before the JSON is skipped, since `aws logs tail` and `kubectl logs` put a prefix there.
 */
export function parseLine(text: string): DecisionLine | FailureLine | 'foreign' | 'damaged' {
  if (!/"event": ?"(decision|rejected|fault)"/.test(text)) return 'foreign';
  try {
    const line: unknown = JSON.parse(text.slice(text.indexOf('{')));
    return isLine(line) && !Number.isNaN(Date.parse(line.time)) ? line : 'damaged';
  } catch {
    return 'damaged';
  }
}

/** Such as `deployments.apps/scale web`, or a path. */
export function targetOf(line: DecisionLine): string {
  if (line.phase === 'authorize' && line.path) return line.path;
  const { resource = '', group, subResource, name } = line;
  return `${resource}${group ? `.${group}` : ''}${subResource ? `/${subResource}` : ''}${name ? ` ${name}` : ''}`;
}

// Log lines from files, standard input or CloudWatch, one at a time, so that memory does not grow with the log.
export interface CloudWatchQuery {
  logGroups: readonly string[];
  region?: string;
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
  since,
  until,
  containing,
}: CloudWatchQuery): AsyncGenerator<string> {
  silenceSdkWarning();
  const { CloudWatchLogsClient, paginateFilterLogEvents } = await import('@aws-sdk/client-cloudwatch-logs');
  const client = new CloudWatchLogsClient({ region });
  for (const logGroupName of logGroups) {
    const query = { logGroupName, startTime: since, endTime: until, filterPattern: `"${containing ?? 'event'}"` };
    try {
      for await (const { events = [] } of paginateFilterLogEvents({ client }, query)) {
        for (const { message = '' } of events) yield message;
      }
    } catch (error) {
      const { name, message } = error as Error;
      const help =
        name === 'ResourceNotFoundException'
          ? 'check --stack and --region'
          : 'it needs a region, and AWS credentials that allow logs:FilterLogEvents';
      throw new UserError(`cannot read the log group ${logGroupName}: ${message}`, help);
    }
  }
}
