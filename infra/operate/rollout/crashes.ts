// A call that Lambda throttles or cuts off writes no decision, and shows only in the functions' metrics.

import { sendToAws } from '../../../functions/aws.ts';
import { messageOf } from '../../../lib/support/errors.ts';
import { awsKeys } from '../../input/aws-keys.ts';
import { UserError } from '../../input/diagnostics.ts';

export interface FunctionsPlace {
  /** Their names in AWS. */
  functions: string[];
  region: string;
  profile?: string;
}

const MINUTE_MS = 60_000;
const TIMEOUT_MS = 30_000;

/** From the first whole minute, since the one before may hold the failures of the earlier build. */
export async function countCrashes({ functions, region, profile }: FunctionsPlace, since: number): Promise<number> {
  const start = Math.ceil(since / MINUTE_MS) * MINUTE_MS;
  const end = Math.max(start, Date.now()) + MINUTE_MS;
  const sumOf = async (name: string, metric: string): Promise<number> => {
    const query = new URLSearchParams({
      Action: 'GetMetricStatistics',
      Version: '2010-08-01',
      Namespace: 'AWS/Lambda',
      MetricName: metric,
      'Dimensions.member.1.Name': 'FunctionName',
      'Dimensions.member.1.Value': name,
      'Statistics.member.1': 'Sum',
      StartTime: new Date(start).toISOString(),
      EndTime: new Date(end).toISOString(),
      // One answer holds at most 1,440 periods.
      Period: String(60 * Math.ceil((end - start) / MINUTE_MS / 1000)),
    });
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    const request = { keys: await awsKeys(profile), region, service: 'monitoring', headers, body: String(query) };
    const answer = await sendToAws(
      { ...request, action: `read the metrics of ${name}` },
      AbortSignal.timeout(TIMEOUT_MS),
    );
    return [...answer.matchAll(/<Sum>([^<]+)</g)].reduce((total, [, sum]) => total + Number(sum), 0);
  };
  try {
    const sums = await Promise.all(functions.flatMap((name) => [sumOf(name, 'Errors'), sumOf(name, 'Throttles')]));
    return sums.reduce((total, sum) => total + sum, 0);
  } catch (error) {
    throw new UserError(messageOf(error), 'it needs AWS credentials that allow cloudwatch:GetMetricStatistics');
  }
}
