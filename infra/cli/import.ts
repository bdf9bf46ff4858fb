import { resolve } from 'node:path';
import { Option } from 'commander';
import type { Unstructured } from '../../lib/kubernetes/types.ts';
import { Diagnostics, UserError } from '../input/diagnostics.ts';
import { withProjectLock } from '../input/lock.ts';
import { connect } from '../kubernetes/kubeconfig/connect.ts';
import { readManifests } from '../offline/check/inputs.ts';
import { assess, type Item, isTaken } from '../operate/import/assess.ts';
import { gather } from '../operate/import/gather.ts';
import { dumpOrigin, liveOrigin, type Origin } from '../operate/import/origin.ts';
import { waitingForState, writeImport } from '../operate/import/write.ts';
import { findCluster } from '../project/find-cluster.ts';
import type { ClusterEntry } from '../project/fleet-schema.ts';
import { loadProject } from '../project/load.ts';
import type { Project } from '../project/project.ts';
import { printable } from '../terminal/output.ts';
import { tableLines } from '../terminal/table.ts';
import { firstFew, plural } from '../terminal/words.ts';
import { contextToWrite } from './cluster-options.ts';
import { type Command, collect, projectDirOf } from './command.ts';

interface Options {
  cluster?: string;
  file?: string[];
  kubeconfig?: string;
  context?: string;
  exceptionsFrom?: string[];
  dryRun?: boolean;
  output: 'text' | 'json';
}

const STATUSES = {
  runs: 'runs as it is',
  'needs-state': 'needs state',
  'cannot-run': 'cannot run',
  'not-trusted': 'not trusted',
};

export function register(program: Command): void {
  program
    .command('import')
    .description("copy a cluster's policies, exceptions and params into policies/")
    .option('--cluster <name>', 'the cluster that they come from and will apply to, unless the fleet has only one')
    .addOption(
      new Option('-f, --file <path>', 'a dump of the cluster, a folder of them, or - for stdin; repeatable')
        .argParser(collect)
        .conflicts(['kubeconfig', 'context']),
    )
    .option('--kubeconfig <file>', 'the kubeconfig (default: $KUBECONFIG, or ~/.kube/config)')
    .option('--context <name>', "its context (default: the cluster's own, or its name)")
    .option('--exceptions-from <namespace>', 'take the exceptions of this namespace; repeatable', collect)
    .option('--dry-run', 'print the table, and write nothing')
    .outputs('text', 'json')
    .examples(
      'pratique import --cluster prod-eu --exceptions-from kyverno',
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
  console.error(`Reading ${printable(description)} as ${cluster.name}`);
  return liveOrigin(client);
}

async function importPolicies(options: Options, command: Command): Promise<void> {
  const dir = resolve(projectDirOf(command));
  const before = await loadProject(dir);
  const source = findCluster(before.fleet, options.cluster);
  const found = await gather(await originOf(before, source, options), source.name);
  if (found.length === 0)
    throw new UserError('found no policies to import', 'check the context, or the kinds in the dump');
  const trusted = (options.exceptionsFrom ?? []).flatMap((names) => names.split(','));
  await withProjectLock(dir, async () => {
    const project = await loadProject(dir);
    const cluster = findCluster(project.fleet, source.name);
    const assessment = await assess(found, project, cluster.name, trusted);
    if (!options.dryRun) writeImport(assessment, project, cluster);
    const { items, files } = assessment;
    const objects = items.map(({ object: { kind, metadata }, status, reason, ...item }) => {
      return {
        kind,
        namespace: metadata.namespace,
        name: metadata.name,
        status,
        reason,
        file: isTaken({ status }) ? item.file : undefined,
      };
    });
    console.log(options.output === 'json' ? JSON.stringify({ cluster: cluster.name, objects }, null, 2) : table(items));
    console.error(
      `\n${options.dryRun ? 'Would write' : 'Wrote'} ${plural(files.size, 'file')}. What is imported applies to ${cluster.name} alone, until you widen its entry in fleet.yaml.`,
    );
    const waiting = [...waitingForState(items, project, cluster)];
    if (waiting.length > 0)
      console.error(
        `Not in force until you give ${cluster.name} "state" and import again: ${printable(firstFew(waiting))}`,
      );
  });
}

function table(items: readonly Item[]): string {
  const order = Object.keys(STATUSES);
  const rows = items
    .toSorted((a, b) => order.indexOf(a.status) - order.indexOf(b.status))
    .map(({ object: { kind, metadata }, status, reason = '' }) => {
      return [kind, [metadata.namespace, metadata.name].filter(Boolean).join('/'), STATUSES[status], reason];
    });
  return tableLines([['KIND', 'NAME', 'STATUS', 'WHY'], ...rows]).join('\n');
}
