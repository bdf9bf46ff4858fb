import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { Option } from 'commander';
import { describeObject } from '../../lib/background/offline/object-name.ts';
import { nextScanRecord, type ScanOutcome } from '../../lib/background/scan-record.ts';
import type { ServedType } from '../../lib/cluster/client.ts';
import type { Exception } from '../../lib/fleet/definition.ts';
import { registryOf } from '../../lib/kubernetes/registry/index.ts';
import { toYaml } from '../input/to-yaml.ts';
import { type Connection, connect } from '../kubernetes/kubeconfig/connect.ts';
import { formatPolicyReports } from '../operate/scan/policy-report.ts';
import { proposeExceptions } from '../operate/scan/proposal.ts';
import { writeRecord } from '../operate/scan/record-files.ts';
import { formatScanSarif } from '../operate/scan/sarif.ts';
import { type ScanReport, scanCluster } from '../operate/scan/scan.ts';
import { writeSnapshot } from '../operate/scan/snapshot.ts';
import { countRefused, formatFindings, formatSummary } from '../operate/scan/text.ts';
import { findCluster } from '../project/find-cluster.ts';
import type { ClusterEntry } from '../project/fleet-schema.ts';
import { instantiate } from '../project/instantiate.ts';
import { loadProject } from '../project/load.ts';
import { needsIn } from '../project/needs.ts';
import type { Project } from '../project/project.ts';
import { isFleetWide, selectClusters } from '../project/select-clusters.ts';
import { printable, printWarning } from '../terminal/output.ts';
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

const DAY_MS = 86_400_000;

export function register(program: Command): void {
  withKubeconfigOptions(program.command('scan').description('find what is already in a cluster that would be refused'))
    .option('-n, --namespace <name>', 'only this namespace')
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
  if (options.proposeExceptions) printProposal(reports, project, options.expiresIn);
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
  const { judged, findings, gaps, unscanned } = report;
  return {
    text: [...formatFindings(findings), formatSummary(report, cluster)].join('\n'),
    json: { cluster, judged, refused, findings, gaps, unscanned },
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

function printProposal(reports: ReadonlyMap<ClusterEntry, ScanReport>, project: Project, days: number): void {
  const expires = new Date(Date.now() + days * DAY_MS).toISOString().slice(0, 10);
  const { clusters, exceptions: existing = [] } = project.fleet.value;
  const exceptions: Exception[] = [];
  const uncovered = clusters.flatMap((cluster) => {
    const report = reports.get(cluster);
    // Each cluster's proposal sees the earlier ones, so that no name is used twice.
    const proposal = report && proposeExceptions(report, cluster.name, expires, [...existing, ...exceptions]);
    exceptions.push(...(proposal?.exceptions ?? []));
    return proposal?.uncovered ?? [];
  });
  process.stdout.write(toYaml([{ exceptions }]));
  for (const { policy, workload } of uncovered) {
    const message = `no exception proposed for ${describeObject(workload)} under ${policy}, since it has no namespace`;
    printWarning(message, 'fix it, or write one with its name and the users who write it');
  }
}
