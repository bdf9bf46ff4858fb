// Where `report` and `explain` read the decision log from.

import { resolve } from 'node:path';
import { InvalidArgumentError, Option } from 'commander';
import { readStagesLeniently, regionNamesIn } from '../deploy/aws/stage-choice.ts';
import { UserError } from '../input/diagnostics.ts';
import { type DecisionLine, type FailureLine, parseLine } from '../operate/report/lines.ts';
import type { CloudWatchQuery } from '../operate/report/sources.ts';
import { readCloudWatch, readFiles } from '../operate/report/sources.ts';
import { FUNCTIONS } from '../project/project.ts';
import { printWarning } from '../terminal/output.ts';
import { plural } from '../terminal/words.ts';
import { type Command, collect } from './command.ts';

export interface LogOptions {
  file?: string[];
  cloudwatch?: boolean;
  stack: string;
  region?: string[];
  since?: number;
  until?: number;
  /** The folder whose fleet file names the regions. */
  project?: string;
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
    .option(
      '--region <region>',
      "its AWS region; repeatable (default: its stage's regions, or as the AWS CLI would choose)",
      collect,
    )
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

/** Home comes first. The project is only a help here, and need not be there or build. */
export function regionsFor({ region, stack, project = '.' }: LogOptions): (string | undefined)[] {
  const stages = region ? [] : readStagesLeniently(resolve(project));
  const regions = region ?? regionNamesIn(stages.find(({ name }) => stack.endsWith(`-${name}`)) ?? stages.at(-1));
  return regions.length > 0 ? regions : [undefined];
}

async function* inRegions(query: CloudWatchQuery, regions: readonly (string | undefined)[]): AsyncGenerator<string> {
  for (const region of regions) yield* readCloudWatch({ ...query, region });
}

/** Calls `visit` for each of our lines in the time asked for, and warns of those that could not be read. */
export async function readLog(
  paths: readonly string[],
  options: LogOptions,
  visit: (line: DecisionLine | FailureLine) => void,
  containing?: string,
): Promise<void> {
  const files = [...(options.file ?? []), ...paths];
  const { cloudwatch, stack, since, until } = options;
  if (files.length > 0 && cloudwatch) throw new UserError('give files or --cloudwatch, not both');
  if (files.length === 0 && !cloudwatch && process.stdin.isTTY) {
    throw new UserError('say where the decision log is', 'give -f FILE or --cloudwatch, or pipe it in');
  }
  const logGroups = FUNCTIONS.map((name) => `/aws/lambda/${stack}-${name}`);
  const texts = cloudwatch
    ? inRegions({ logGroups, since: since ?? toTime(CLOUDWATCH_SINCE), until, containing }, regionsFor(options))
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
