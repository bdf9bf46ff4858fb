import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { Option } from 'commander';
import { nextScanRecord, type ScanOutcome } from '../../lib/background/scan-record.ts';
import type { ServedType } from '../../lib/cluster/client.ts';
import { registryOf } from '../../lib/kubernetes/registry/index.ts';
import { type Connection, connect } from '../kubernetes/kubeconfig/connect.ts';
import { printProposal } from '../offline/proposal.ts';
import { formatPolicyReports } from '../operate/scan/policy-report.ts';
import { writeRecord } from '../operate/scan/record-files.ts';
import { formatScanSarif } from '../operate/scan/sarif.ts';
import { type ScanReport, scanCluster } from '../operate/scan/scan.ts';
import { writeSnapshot } from '../operate/scan/snapshot.ts';
import { countRefused, formatFindings, formatSpared, formatSummary } from '../operate/scan/text.ts';
import { findCluster } from '../project/find-cluster.ts';
import type { ClusterEntry } from '../project/fleet-schema.ts';
import { instantiate } from '../project/instantiate.ts';
import { loadProject } from '../project/load.ts';
import { needsIn } from '../project/needs.ts';
import { isFleetWide, selectClusters } from '../project/select-clusters.ts';
import { printable } from '../terminal/output.ts';
import { failureOf } from '../terminal/side-by-side.ts';
import { plural } from '../terminal/words.ts';
import {
  type ClusterOptions,
  type ClusterReport,
  contextOrCurrent,
  contextToWrite,
  oneClusterOption,
  reportOn,
  withKubeconfigOptions,
} from './cluster-options.ts';
import { type Command, EXIT, projectDirOf, projectOf, wholeNumber } from './command.ts';

interface Options extends ClusterOptions {
  namespace?: string;
  output: 'text' | 'json' | 'policyreport' | 'sarif';
  proposeExceptions?: boolean;
  expiresIn: number;
  writeState?: string;
  writeRecords?: string;
}

export function register(program: Command): void {
  withKubeconfigOptions(program.command('scan').description('find what is already in a cluster that would be refused'))
    .option('-n, --namespace <name>', 'only this namespace, as far as you may list it')
    .outputs('text', 'json', 'policyreport', 'sarif')
    .addOption(
      new Option(
        '--propose-exceptions',
        'print the exceptions that would make deny safe, in place of the findings',
      ).conflicts('output'),
    )
    .option('--expires-in <days>', 'how long those exceptions last', wholeNumber(1, 3650), 30)
    .addOption(oneClusterOption('--write-state <file>', 'also write a snapshot of the kinds that the policies read'))
    .addOption(
      new Option('--write-records <dir>', 'also keep each scan in this folder, for "report --scans"').conflicts(
        'namespace',
      ),
    )
    .examples(
      'pratique scan -l env=prod',
      'pratique scan --all --write-records records',
      'pratique scan --cluster prod-eu -o policyreport | kubectl apply -f -',
      'pratique scan --cluster prod-eu --propose-exceptions --expires-in 60',
      'pratique scan --cluster prod-eu --write-state prod-eu-state.yaml',
    )
    .action(scan);
}

async function scan(options: Options, command: Command): Promise<void> {
  let connection: Connection | undefined;
  if (options.writeState) connection = await writeState(options, options.writeState, projectDirOf(command));
  const project = await projectOf(command);
  const clusters = selectClusters(project.fleet, options);
  const { fleet } = await instantiate(project);
  const isSet = isFleetWide(options);
  const reports = new Map<ClusterEntry, ScanReport>();
  const outcomes = new Map<ClusterEntry, ScanOutcome>();
  const keep = (cluster: ClusterEntry, result: ScanOutcome['result']): void => {
    const outcome = { cluster, time: new Date(), build: fleet.definition.buildId, result };
    outcomes.set(cluster, outcome);
    if (options.writeRecords) writeRecord(options.writeRecords, outcome);
  };
  const isDocuments = options.output === 'policyreport' || options.output === 'sarif';
  const scanOne = async (cluster: ClusterEntry): Promise<ScanReport> => {
    const context = options.writeRecords
      ? contextToWrite(project.fleet.value, cluster, options)
      : contextOrCurrent(cluster, options);
    const { client, description } = connection ?? (await connect(context));
    if (!isSet) console.error(`Scanning ${printable(description)} as ${cluster.name}`);
    return scanCluster({
      client,
      fleet,
      cluster,
      registry: registryOf(project.crds),
      now: new Date(),
      namespace: options.namespace,
      onProgress: isSet ? () => {} : onProgress,
    });
  };
  await reportOn(clusters, options, 'Scanning', async (cluster) => {
    const report = await scanOne(cluster).catch((error: unknown) => {
      keep(cluster, { failure: failureOf(error).message });
      throw error;
    });
    const policies = report.policies
      .map(({ policy }) => policy.name)
      .filter((name) => !report.unscanned.includes(name));
    keep(cluster, { ...report, policies });
    reports.set(cluster, report);
    if (!options.proposeExceptions && !isDocuments) return describeScan(report, cluster.name);
    console.error(formatSummary(report, cluster.name));
    return { ...describeScan(report, cluster.name), text: '' };
  });
  const unscanned = new Set([...reports.values()].flatMap((report) => report.unscanned));
  if (unscanned.size > 0)
    console.error(`note: a scan says nothing of ${[...unscanned].join(', ')}, which judge no CREATE`);
  for (const [{ name }, { unread }] of reports) {
    for (const what of unread) console.error(`note: ${isSet ? `${name}: ` : ''}not judged: ${printable(what)}`);
  }
  if (options.proposeExceptions) {
    const inOrder = clusters.map((cluster) => [cluster.name, reports.get(cluster) ?? { findings: [] }] as const);
    printProposal(inOrder, fleet.definition.exceptions, options.expiresIn, 'scan');
  }
  if (!isDocuments) return;
  const records = clusters.map((cluster) => nextScanRecord(outcomes.get(cluster) as ScanOutcome));
  const names = project.fleet.value.clusters.map(({ name }) => name);
  process.stdout.write(
    options.output === 'sarif'
      ? formatScanSarif(records, (cluster) => project.fleet.at('clusters', names.indexOf(cluster)))
      : formatPolicyReports(records),
  );
}

function describeScan(report: ScanReport, cluster: string): ClusterReport {
  const refused = countRefused(report);
  const { judged, findings, gaps, unread, unscanned, prefilter } = report;
  return {
    text: [...formatFindings(findings), formatSummary(report, cluster), ...formatSpared(report)].join('\n'),
    json: { cluster, judged, refused, findings, gaps, unread, unscanned, prefilter },
    errors: gaps,
    exitCode: gaps.length > 0 ? EXIT.unevaluated : refused > 0 ? EXIT.denied : EXIT.fine,
  };
}

/** A project whose snapshot is missing does not load, so an empty file stands in while the first is written. */
async function writeState(options: Options, file: string, projectDir: string): Promise<Connection> {
  const isFirst = !existsSync(file);
  if (isFirst) writeFileSync(file, '');
  const project = await loadProject(projectDir).finally(() => isFirst && rmSync(file));
  const cluster = findCluster(project.fleet, options.cluster);
  const needs = needsIn(project, cluster).reads;
  const connection = await connect(contextToWrite(project.fleet.value, cluster, options));
  const count = await writeSnapshot(connection.client, [{ apiVersion: 'v1', kind: 'Namespace' }, ...needs], file);
  console.error(`Wrote ${plural(count, 'object')} to ${file}`);
  return connection;
}

/** A terminal gets one line a kind that counts up. A log gets one line a page. */
function onProgress({ resource, group }: ServedType, read: number, remaining: number | undefined): void {
  if (read === 0) return;
  const line = `  ${printable([resource, group].filter(Boolean).join('.'))}: ${read}${remaining ? ` of ${read + remaining}` : ''}`;
  process.stderr.write(process.stderr.isTTY ? `\r\x1b[K${line}${remaining ? '' : '\n'}` : `${line}\n`);
}
