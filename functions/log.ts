import { type Counter, METRIC_DIMENSION, METRIC_NAMESPACE } from '../lib/fleet/metrics.ts';

export type Counts = Partial<Record<Counter, number>>;

export interface LogLine {
  event: 'decision' | 'rejected' | 'fault' | 'hint' | 'reconcile';
  durationMs?: number;
  [field: string]: unknown;
}

const functionName = process.env.AWS_LAMBDA_FUNCTION_NAME ?? 'local';

/**
 * One JSON line, which is also its own metrics in CloudWatch's embedded format.
 * It goes to stdout directly, because Lambda's console puts a prefix before the JSON.
 */
export function writeLog(time: Date, line: LogLine, counts: Counts, details?: object): void {
  const record: Record<string, unknown> = {
    time: time.toISOString(),
    ...line,
    ...details,
    [METRIC_DIMENSION]: functionName,
  };
  const Metrics = line.durationMs === undefined ? [] : [{ Name: 'durationMs', Unit: 'Milliseconds' }];
  for (const [Name, count] of Object.entries(counts)) {
    if (!count) continue;
    record[Name] = count;
    Metrics.push({ Name, Unit: 'Count' });
  }
  const directive = { Namespace: METRIC_NAMESPACE, Dimensions: [[METRIC_DIMENSION]], Metrics };
  record._aws = { Timestamp: time.getTime(), CloudWatchMetrics: [directive] };
  process.stdout.write(`${JSON.stringify(record)}\n`);
}
