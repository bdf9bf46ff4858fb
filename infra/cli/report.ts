import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { InvalidArgumentError, Option } from 'commander';
import type { ScanRecord } from '../../lib/background/scan-record.ts';
import { UserError } from '../input/diagnostics.ts';
import type { ReportData } from '../operate/report/model/data.ts';
import { figuresOf } from '../operate/report/model/figures.ts';
import { fleetPage } from '../operate/report/page.ts';
import { Reading } from '../operate/report/reading.ts';
import { type Report, toReport } from '../operate/report/report.ts';
import { bucketOfStack } from '../operate/report/scan-bucket.ts';
import { readScans } from '../operate/report/scans.ts';
import { reportText } from '../operate/report/text.ts';
import { loadProject } from '../project/load.ts';
import { asSeenBy } from '../project/narrow.ts';
import type { Project } from '../project/project.ts';
import { type ClusterChoice, selectClusters } from '../project/select-clusters.ts';
import { printWarning } from '../terminal/output.ts';
import { firstFew } from '../terminal/words.ts';
import { withClusterOptions } from './cluster-options.ts';
import { type Command, collect, projectDirOf, wholeNumber } from './command.ts';
import { type LogOptions, readLog, regionsFor, withLogOptions } from './log-options.ts';

const FORMATS = {
  table: { ending: 'txt', write: reportText },
  json: { ending: 'json', write: (report: Report): string => `${JSON.stringify(report, null, 2)}\n` },
  html: { ending: 'html', write: (report: Report, data: ReportData): string => fleetPage(data, report) },
};

interface Options extends LogOptions, ClusterChoice {
  dryRuns: boolean;
  top: number;
  output: keyof typeof FORMATS;
  namespace?: string[];
  splitBy?: string;
  out?: string;
  scans?: string[];
  storedScans?: boolean;
}

export function register(program: Command): void {
  withLogOptions(
    withClusterOptions(program.command('report'), 'only this cluster').description(
      'sum up the decision log and the scans, and say which clusters are ready for deny',
    ),
  )
    .option('-n, --namespace <name>', 'only this namespace; repeatable, and "*" stands for any text', namespacePatterns)
    .addOption(
      new Option('--split-by <label>', 'write one report for each value of this namespace label').conflicts(
        'namespace',
      ),
    )
    .option('--out <dir>', 'the folder for the reports of --split-by')
    .option('--no-dry-runs', 'leave out dry runs, such as those of "kubectl diff" and "pratique doctor"')
    .option('--top <count>', 'how many offenders to list', wholeNumber(1, 1000), 10)
    .option('--scans <path>', 'scan records in a file, a folder or s3://BUCKET', collect)
    .option('--stored-scans', 'the scan records that the deployed stack has stored')
    .outputs(...Object.keys(FORMATS))
    .examples(
      'pratique report --cloudwatch --since 14d',
      'pratique report -f decisions.log -o html > report.html',
      'pratique report --stored-scans --cloudwatch -o html > fleet.html',
      'pratique report --scans records -o html > fleet.html',
      "pratique report --stored-scans -n shop -n 'shop-*'",
      'pratique report --stored-scans --cloudwatch --split-by team --out pages -o html',
      'kubectl logs deploy/pratique | pratique report --cluster prod-eu -o json',
    )
    .action(report);
}

function namespacePatterns(text: string, earlier: string[] | undefined): string[] {
  if (/^[-a-z0-9*]+$/.test(text)) return collect(text, earlier);
  throw new InvalidArgumentError('Give one namespace, with "*" for any text. Repeat the option for more.');
}

async function report(paths: string[], given: Options, command: Command): Promise<void> {
  const options = { ...given, project: projectDirOf(command) };
  const { cluster, dryRuns, namespace: namespaces, splitBy, out, since } = options;
  if ((splitBy === undefined) !== (out === undefined)) throw new UserError('--split-by and --out go together');
  const wantsScans = options.scans !== undefined || options.storedScans === true;
  const isNarrowed = options.selector !== undefined || options.stage !== undefined;
  const whole = await optionalProject(command, isNarrowed);
  const project = whole && narrowed(whole, options, isNarrowed);
  const names = isNarrowed ? project?.fleet.value.clusters.map(({ name }) => name) : cluster && [cluster];
  const isWanted = (name = ''): boolean => !names || names.includes(name);
  const records = wantsScans ? await scansOf(options, isWanted) : [];
  const now = new Date(Math.min(options.until ?? Number.POSITIVE_INFINITY, Date.now()));
  const reading = new Reading({ project, records, cluster, namespaces, splitBy, since, now });
  // Scans alone are enough for a report, so with them standard input is read only when it is asked for.
  if (!wantsScans || paths.length > 0 || options.file || options.cloudwatch) {
    reading.expectLog();
    await readLog(paths, options, (line) => {
      if (isWanted(line.cluster) && (dryRuns || !('dryRun' in line && line.dryRun))) reading.add(line);
    });
    if (reading.parts.every(({ tally }) => tally.isEmpty)) {
      const [message, help] = explainEmptyLog(reading, options);
      if (!wantsScans) throw new UserError(message, help);
      printWarning(message, help);
    }
  }
  for (const pattern of reading.unknownPatterns()) {
    printWarning(`no namespace that was scanned or logged matches "${pattern}"`, 'check its spelling');
  }
  if (reading.departed.size > 0) {
    printWarning(`left out what the fleet file no longer has: ${firstFew([...reading.departed])}`, NAME_IT);
  }
  write(reading, options);
}

const NAME_IT = 'for a report on such a cluster, name it with --cluster';

function explainEmptyLog({ parts, departed }: Reading, options: Options): [message: string, help: string] {
  const { rejected = 0, fault = 0 } = parts[0]?.tally.failures ?? {};
  const where = `${ofCluster(options)}${options.namespace ? ` in ${options.namespace.join(', ')}` : ''}`;
  if (departed.size > 0)
    return [
      `found no decisions${where}, other than of ${firstFew([...departed])}, which the fleet file does not have`,
      NAME_IT,
    ];
  return [
    `found no decisions${where}${rejected + fault > 0 ? `, but calls rejected: ${rejected}, faults: ${fault}` : ''}`,
    'a log is UTF-8 with one JSON object a line, as "pratique serve" writes it; check --since too',
  ];
}

function write(reading: Reading, { output, top, out }: Options): void {
  const format = FORMATS[output];
  const names = reading.parts.map(({ name }) => name.toLowerCase());
  const twin = reading.parts.find(({ name }, index) => names.indexOf(name.toLowerCase()) < index);
  // On some file systems, one team would be given the other's report.
  if (twin) throw new UserError(`two values of the label differ only in case, such as "${twin.name}"`, 'relabel one');
  if (out !== undefined) mkdirSync(out, { recursive: true });
  for (const part of reading.parts) {
    const data = reading.dataOf(part);
    const text = format.write(toReport(figuresOf(data), part.tally, top), data);
    if (out === undefined) {
      process.stdout.write(text);
      continue;
    }
    const file = join(out, `${part.name}.${format.ending}`);
    writeFileSync(file, output === 'table' ? stripVTControlCharacters(text) : text);
    console.log(file);
  }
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
  const { scans = [], storedScans, stack } = options;
  const [region] = regionsFor(options);
  const places = storedScans ? [...scans, await bucketOfStack(stack, region)] : scans;
  const records = (await readScans(places, { ...options, region })).filter(({ cluster }) => isWanted(cluster));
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
