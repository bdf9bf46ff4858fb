// How a command chooses its clusters, reaches them, and reports on several.

import { Option } from 'commander';
import type { KubeconfigOptions } from '../kubernetes/kubeconfig/load.ts';
import type { ClusterEntry } from '../project/fleet-schema.ts';
import { type ClusterChoice, isFleetWide } from '../project/select-clusters.ts';
import { printDiagnostics } from '../terminal/output.ts';
import { type ClusterResult, sideBySide } from '../terminal/side-by-side.ts';
import { type Command, EXIT } from './command.ts';

export interface ClusterOptions extends ClusterChoice {
  kubeconfig?: string;
  context?: string;
}

/** What a command has to say of one cluster. */
export interface ClusterReport {
  text: string;
  json: object;
  exitCode: number;
  /** What could not be evaluated. */
  errors?: readonly string[];
}

const SETS = ['all', 'selector', 'stage'];

export function withClusterOptions(command: Command, single = 'the cluster, unless the fleet has only one'): Command {
  return command
    .addOption(new Option('--cluster <name>', single).conflicts(SETS))
    .option('--all', 'every cluster')
    .option('-l, --selector <labels>', 'the clusters with these labels, as in env=prod')
    .option('--stage <name>', 'the clusters of this stage');
}

/** For a command that reaches clusters through the user's kubeconfig. */
export function withKubeconfigOptions(command: Command, single?: string): Command {
  return withClusterOptions(command, single)
    .option('--kubeconfig <file>', 'the kubeconfig (default: $KUBECONFIG, or ~/.kube/config)')
    .addOption(oneClusterOption('--context <name>', "its context (default: the cluster's own, or its name)"));
}

/** For a command that must know where the endpoint is. */
export function withTargetOptions(command: Command): Command {
  return command
    .option('--url <base>', 'the endpoint (default: as fleet.yaml says, or as the cluster has applied)')
    .option('--service <namespace/name[:port]>', 'a Service in front of "pratique serve", in place of a URL')
    .option('--ca-file <file>', "the CA of the endpoint's certificate (default: likewise)");
}

/** An option that makes no sense for a set of clusters. */
export function oneClusterOption(flags: string, description: string): Option {
  return new Option(flags, description).conflicts(SETS);
}

/** Never the current context, which could be any cluster. */
export function contextOf({ name, context }: ClusterEntry, options: ClusterOptions): KubeconfigOptions {
  return { kubeconfig: options.kubeconfig, context: options.context ?? context ?? name };
}

/** For commands that change nothing: one cluster that the kubeconfig does not know by name is the current one. */
export function contextOrCurrent(cluster: ClusterEntry, options: ClusterOptions): KubeconfigOptions {
  const isNamed = options.context !== undefined || cluster.context !== undefined;
  return { ...contextOf(cluster, options), orCurrent: !isNamed && !isFleetWide(options) };
}

/** For commands that change a cluster, or store something under its name: only a fleet of one may fall back. */
export function contextToWrite(
  fleet: { clusters: readonly ClusterEntry[] },
  cluster: ClusterEntry,
  options: ClusterOptions,
): KubeconfigOptions {
  return fleet.clusters.length > 1 ? contextOf(cluster, options) : contextOrCurrent(cluster, options);
}

/** Prints one cluster's report as it is, and those of a set together, as `{ clusters: [{ name, ... }] }` in JSON. */
export async function reportOn(
  clusters: readonly ClusterEntry[],
  options: ClusterChoice & { output?: string; quiet?: boolean },
  activity: string | undefined,
  work: (cluster: ClusterEntry) => Promise<ClusterReport>,
): Promise<void> {
  const isSet = isFleetWide(options);
  const [only] = clusters as [ClusterEntry];
  const results = isSet ? await sideBySide(clusters, activity, work) : [{ cluster: only, value: await work(only) }];
  const reports = results.map(({ cluster: { name }, value, failure }) => ({
    name,
    ...(value?.json ?? { error: failure?.message }),
  }));
  const texts = results.flatMap(({ value }) => value?.text || []);
  const json = JSON.stringify(isSet ? { clusters: reports } : results[0]?.value?.json, null, 2);
  const output =
    options.output === 'json' ? json : texts.join(texts.some((text) => text.includes('\n')) ? '\n\n' : '\n');
  if (output && !options.quiet) console.log(output);
  for (const { cluster, value } of results) {
    const prefix = isSet ? `${cluster.name}: ` : '';
    printDiagnostics((value?.errors ?? []).map((message) => ({ severity: 'error', message: prefix + message })));
  }
  printFailures(results);
  process.exitCode = Math.max(...results.map(({ value }) => value?.exitCode ?? EXIT.unevaluated));
}

export function printFailures(results: readonly ClusterResult<ClusterEntry, unknown>[]): void {
  for (const { cluster, failure } of results) {
    if (!failure) continue;
    printDiagnostics([{ severity: 'error', message: `${cluster.name}: ${failure.message}`, help: failure.help }]);
    process.exitCode = EXIT.unevaluated;
  }
}

export function regionOption(): Option {
  return new Option('--region <name>', "that region's own address, in place of the stage's").conflicts([
    'url',
    'service',
  ]);
}
