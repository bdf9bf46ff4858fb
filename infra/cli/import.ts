import { resolve } from 'node:path';
import type { Unstructured } from '../../lib/kubernetes/types.ts';
import { Diagnostics, UserError } from '../input/diagnostics.ts';
import { withProjectLock } from '../input/lock.ts';
import { connect } from '../kubernetes/kubeconfig/connect.ts';
import type { Origin } from '../languages/migration.ts';
import { readManifests } from '../offline/manifests.ts';
import { type Comparison, compare } from '../operate/import/changes.ts';
import { ProjectDocuments } from '../operate/import/documents.ts';
import { type Found, gather } from '../operate/import/gather.ts';
import { layOut } from '../operate/import/layout.ts';
import { dumpOrigin, liveOrigin } from '../operate/import/origin.ts';
import { formatRows, type Row, rowsOf } from '../operate/import/rows.ts';
import { editsFor, writeImport } from '../operate/import/write.ts';
import { findCluster } from '../project/find-cluster.ts';
import type { ClusterEntry } from '../project/fleet-schema.ts';
import { loadProject } from '../project/load.ts';
import type { Project } from '../project/project.ts';
import { isFleetWide, selectClusters } from '../project/select-clusters.ts';
import { printable } from '../terminal/output.ts';
import { type ClusterResult, sideBySide } from '../terminal/side-by-side.ts';
import { plural } from '../terminal/words.ts';
import {
  type ClusterOptions,
  contextToWrite,
  oneClusterOption,
  printFailures,
  withKubeconfigOptions,
} from './cluster-options.ts';
import { type Command, collect, EXIT, projectDirOf } from './command.ts';

interface Options extends ClusterOptions {
  file?: string[];
  exceptionsFrom?: string[];
  update?: boolean;
  dryRun?: boolean;
  output: 'text' | 'json';
}

type Reading = ClusterResult<ClusterEntry, Found[]>;

export function register(program: Command): void {
  withKubeconfigOptions(program.command('import'))
    .description("copy the clusters' policies, exceptions and settings into policies/")
    .addOption(
      oneClusterOption('-f, --file <path>', 'a dump of the cluster, a folder of them, or - for stdin; repeatable')
        .argParser(collect)
        .conflicts(['kubeconfig', 'context']),
    )
    .option('--exceptions-from <namespace>', 'take the exceptions of this namespace; repeatable', collect)
    .option('--update', 'also take what has changed or gone since the last import')
    .option('--dry-run', 'print the table, and write nothing')
    .outputs('text', 'json')
    .examples(
      'pratique import --all --exceptions-from kyverno',
      'pratique import --all --update',
      'pratique import --cluster prod-eu -f dump.yaml --dry-run',
    )
    .action(importPolicies);
}

async function originOf({ fleet }: Project, cluster: ClusterEntry, options: Options): Promise<Origin> {
  if (options.file) {
    const diagnostics = new Diagnostics();
    const objects = readManifests(options.file, diagnostics).map(({ value }) => value as Unstructured);
    diagnostics.throwIfErrors();
    return dumpOrigin(objects.filter(({ metadata }) => metadata?.name));
  }
  const { client, description } = await connect(contextToWrite(fleet.value, cluster, options));
  if (!isFleetWide(options)) console.error(`Reading ${printable(description)} as ${cluster.name}`);
  return liveOrigin(client);
}

async function importPolicies(options: Options, command: Command): Promise<void> {
  const project = await loadProject(resolve(projectDirOf(command)));
  const clusters = selectClusters(project.fleet, options);
  const read = async (cluster: ClusterEntry): Promise<Found[]> => gather(await originOf(project, cluster, options));
  const [only] = clusters as [ClusterEntry];
  const isSet = isFleetWide(options);
  const readings: Reading[] = isSet
    ? await sideBySide(clusters, 'Reading', read)
    : [{ cluster: only, value: await read(only) }];
  if (!readings.some(({ value }) => value?.length)) {
    printFailures(readings);
    throw new UserError('found no policies to import', 'check the context, or the kinds in the dump');
  }
  const { rows, written } = await withProjectLock(project.dir, () => take(project.dir, readings, options));
  const reports = readings.map(({ cluster: { name }, failure }) => ({
    cluster: name,
    objects: rows.get(name),
    error: failure?.message,
  }));
  const json = isSet ? { clusters: reports.map((report) => ({ name: report.cluster, ...report })) } : reports[0];
  console.log(options.output === 'json' ? JSON.stringify(json, null, 2) : formatRows(rows, isSet));
  const short = [...rows].filter(([, own]) => own.some(({ leftOut }) => leftOut)).map(([name]) => name);
  console.error(`\n${options.dryRun ? 'Would change' : 'Changed'} ${plural(written, 'file')} under policies/.`);
  if (short.length > 0) {
    console.error(`Something was left out for ${short.join(', ')}.`);
    process.exitCode = EXIT.denied;
  }
  printFailures(readings);
}

/** Loads the project again, since another command may have changed it while the clusters were read. */
async function take(
  dir: string,
  readings: readonly Reading[],
  { exceptionsFrom = [], update = false, dryRun }: Options,
): Promise<{ rows: Map<string, Row[]>; written: number }> {
  const documents = new ProjectDocuments(await loadProject(dir));
  const trusted = exceptionsFrom.flatMap((names) => names.split(','));
  const comparisons: Comparison[] = [];
  for (const { cluster, value: found } of readings) {
    const entry = findCluster(documents.project.fleet, cluster.name);
    if (found) comparisons.push(await compare(found, documents, entry, (namespace) => trusted.includes(namespace)));
  }
  const layout = layOut(documents, comparisons, update);
  const written = editsFor(layout, documents).size;
  if (!dryRun) await writeImport(layout, documents);
  return { rows: new Map(comparisons.map((each) => [each.cluster.name, rowsOf(each, layout, update)])), written };
}
