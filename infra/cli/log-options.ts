// Where `report` and `explain` read the decision log from.

import { InvalidArgumentError, Option } from 'commander';
import { UserError } from '../input/diagnostics.ts';
import { type DecisionLine, type FailureLine, parseLine } from '../operate/report/lines.ts';
import { readCloudWatch, readFiles } from '../operate/report/sources.ts';
import { FUNCTIONS } from '../project/project.ts';
import { printWarning } from '../terminal/output.ts';
import { plural } from '../terminal/words.ts';
import { type Command, collect } from './command.ts';

export interface LogOptions {
  file?: string[];
  cloudwatch?: boolean;
  stack: string;
  region?: string;
  since?: number;
  until?: number;
}

const UNIT_MS: Record<string, number> = { m: 60_000, h: 3_600_000, d: 86_400_000 };
const CLOUDWATCH_SINCE = '7d';

export function withLogOptions(command: Command): Command {
  return command
    .argument('[paths...]', 'more files, as for --file')
    .option('-f, --file <path>', 'a log file, also gzipped, or a folder; "-" or none for standard input', collect)
    .addOption(new Option('--cloudwatch', "read the deployed functions' log groups"))
    .addOption(
      new Option('--stack <name>', 'the deployment, as SERVICE-STAGE')
        .default('pratique-prod')
        .implies({ cloudwatch: true }),
    )
    .option('--region <region>', 'its AWS region (default: as the AWS CLI would choose)')
    .option(
      '--since <time>',
      `such as 30m, 12h, 7d or 2027-03-01 (default for CloudWatch: ${CLOUDWATCH_SINCE})`,
      toTime,
    )
    .option('--until <time>', 'in the same forms', toTime);
}

function toTime(text: string): number {
  const [, amount, unit = ''] = /^(\d{1,5})([mhd])$/.exec(text) ?? [];
  if (amount) return Date.now() - Number(amount) * (UNIT_MS[unit] ?? 0);
  const time = /^\d{4}-\d\d-\d\d(T[\d:.]+(Z|[+-]\d\d:\d\d))?$/.test(text) ? Date.parse(text) : Number.NaN;
  if (Number.isNaN(time)) throw new InvalidArgumentError('Write it as 30m, 12h, 7d, 2027-03-01 or 2027-03-01T12:00Z.');
  return time;
}

/** Calls `visit` for each of our lines in the time asked for, and warns of those that could not be read. */
export async function readLog(
  paths: readonly string[],
  options: LogOptions,
  visit: (line: DecisionLine | FailureLine) => void,
  containing?: string,
): Promise<void> {
  const files = [...(options.file ?? []), ...paths];
  const { cloudwatch, stack, region, since, until } = options;
  if (files.length > 0 && cloudwatch) throw new UserError('give files or --cloudwatch, not both');
  if (files.length === 0 && !cloudwatch && process.stdin.isTTY) {
    throw new UserError('say where the decision log is', 'give -f FILE or --cloudwatch, or pipe it in');
  }
  const logGroups = FUNCTIONS.map((name) => `/aws/lambda/${stack}-${name}`);
  const texts = cloudwatch
    ? readCloudWatch({ logGroups, region, since: since ?? toTime(CLOUDWATCH_SINCE), until, containing })
    : readFiles(files.length > 0 ? files : ['-']);
  let damaged = 0;
  for await (const text of texts) {
    const line = containing && !text.includes(containing) ? 'foreign' : parseLine(text);
    if (line === 'damaged') damaged++;
    if (typeof line === 'string') continue;
    const time = Date.parse(line.time);
    if (time >= (since ?? time) && time <= (until ?? time)) visit(line);
  }
  if (damaged > 0) printWarning(`skipped ${plural(damaged, 'log line')} that had been cut or changed`);
}
