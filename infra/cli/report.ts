import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { ScanRecord } from '../../lib/background/scan-record.ts';
import { UserError } from '../input/diagnostics.ts';
import { fleetPage } from '../operate/report/page.ts';
import { mayDenyIn, type Report, toReport } from '../operate/report/report.ts';
import { bucketOfStack } from '../operate/report/scan-bucket.ts';
import { readScans } from '../operate/report/scans.ts';
import { Tally } from '../operate/report/tally.ts';
import { reportText } from '../operate/report/text.ts';
import { loadProject } from '../project/load.ts';
import { asSeenBy } from '../project/narrow.ts';
import type { Project } from '../project/project.ts';
import { type ClusterChoice, selectClusters } from '../project/select-clusters.ts';
import { printWarning } from '../terminal/output.ts';
import { withClusterOptions } from './cluster-options.ts';
import { type Command, collect, projectDirOf, wholeNumber } from './command.ts';
import { type LogOptions, readLog, withLogOptions } from './log-options.ts';

const FORMATS = {
  table: reportText,
  json: (report: Report): string => `${JSON.stringify(report, null, 2)}\n`,
};

interface Options extends LogOptions, ClusterChoice {
  dryRuns: boolean;
  top: number;
  output: keyof typeof FORMATS | 'html';
  scans?: string[];
  storedScans?: boolean;
}

export function register(program: Command): void {
  withLogOptions(
    withClusterOptions(program.command('report'), 'only this cluster').description(
      'sum up the decision log, and say which clusters are ready for deny',
    ),
  )
    .option('--no-dry-runs', 'leave out dry runs, such as those of "kubectl diff" and "pratique doctor"')
    .option('--top <count>', 'how many offenders to list', wholeNumber(1, 1000), 10)
    .option('--scans <path>', 'for the page: scan records in a file, a folder or s3://BUCKET', collect)
    .option('--stored-scans', 'for the page: the scan records that the deployed stack has stored')
    .outputs(...Object.keys(FORMATS), 'html')
    .examples(
      'pratique report --cloudwatch --since 14d',
      'pratique report -f decisions.log -o html > report.html',
      'pratique report --stored-scans --cloudwatch -o html > fleet.html',
      'pratique report --scans records -o html > fleet.html',
      'kubectl logs deploy/pratique | pratique report --cluster prod-eu -o json',
    )
    .action(report);
}

async function report(paths: string[], options: Options, command: Command): Promise<void> {
  const { cluster, dryRuns, top, output } = options;
  const wantsScans = options.scans !== undefined || options.storedScans === true;
  if (wantsScans && output !== 'html') throw new UserError('only the page shows scans', 'add -o html');
  const isNarrowed = options.selector !== undefined || options.stage !== undefined;
  const whole = await optionalProject(command, isNarrowed);
  const project = whole && narrowed(whole, options, isNarrowed);
  const names = isNarrowed ? project?.fleet.value.clusters.map(({ name }) => name) : cluster && [cluster];
  const isWanted = (name = ''): boolean => !names || names.includes(name);
  const records = wantsScans ? await scansOf(options, isWanted) : [];
  const tally = new Tally(mayDenyIn(project));
  // Scans alone are enough for a page, so with them standard input is read only when it is asked for.
  if (!wantsScans || paths.length > 0 || options.file || options.cloudwatch) {
    await readLog(paths, options, (line) => {
      if (isWanted(line.cluster) && (dryRuns || !('dryRun' in line && line.dryRun))) tally.add(line);
    });
    if (tally.clusters.size === 0) {
      const { rejected, fault } = tally.failures;
      const message = `found no decisions${ofCluster(options)}${rejected + fault > 0 ? `, but calls rejected: ${rejected}, faults: ${fault}` : ''}`;
      const help = 'a log is UTF-8 with one JSON object a line, as "pratique serve" writes it; check --since too';
      if (!wantsScans) throw new UserError(message, help);
      printWarning(message, help);
    }
  }
  const settings = { project, cluster, top, now: new Date() };
  if (output === 'html') {
    const report = tally.clusters.size > 0 ? toReport(tally, settings) : undefined;
    const now = new Date(Math.min(options.until ?? Number.POSITIVE_INFINITY, Date.now()));
    process.stdout.write(fleetPage({ report, records, project, cluster, now }));
  } else process.stdout.write(FORMATS[output](toReport(tally, settings)));
}

function narrowed(project: Project, options: Options, isSelected: boolean): Project {
  if (isSelected) return asSeenBy(project, selectClusters(project.fleet, options));
  if (options.cluster === undefined) return project;
  // A log may be of a cluster that the fleet file no longer has.
  return asSeenBy(
    project,
    project.fleet.value.clusters.filter(({ name }) => name === options.cluster),
  );
}

async function scansOf(options: Options, isWanted: (cluster: string) => boolean): Promise<ScanRecord[]> {
  const { scans = [], storedScans, stack, region } = options;
  const places = storedScans ? [...scans, await bucketOfStack(stack, region)] : scans;
  const records = (await readScans(places, options)).filter(({ cluster }) => isWanted(cluster));
  if (records.length > 0) return records;
  throw new UserError(
    `found no scan records${ofCluster(options)} in ${places.join(', ')}`,
    '"pratique scan --all --write-records DIR" writes them; check --until too',
  );
}

function ofCluster({ cluster }: Options): string {
  return cluster ? ` of cluster ${JSON.stringify(cluster)}` : '';
}

/** A log can be read anywhere. The project adds exceptions, silent clusters and each policy's own enforcement. */
async function optionalProject(command: Command, isNeeded: boolean): Promise<Project | undefined> {
  const folder = projectDirOf(command);
  const isNamed = command.getOptionValueSourceWithGlobals('project') === 'cli';
  return isNeeded || isNamed || existsSync(join(folder, 'fleet.yaml')) ? loadProject(folder) : undefined;
}
