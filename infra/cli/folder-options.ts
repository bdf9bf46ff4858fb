// Where `manifests` and `export` write: standard output for one cluster, or a folder for each.

import { writeClusterFolder } from '../deploy/manifests/cluster-folder.ts';
import { UserError } from '../input/diagnostics.ts';
import type { ClusterEntry } from '../project/fleet-schema.ts';
import { type ClusterChoice, isFleetWide } from '../project/select-clusters.ts';
import { printable } from '../terminal/output.ts';
import { sideBySide } from '../terminal/side-by-side.ts';
import { plural } from '../terminal/words.ts';
import { printFailures, withClusterOptions } from './cluster-options.ts';
import type { Command } from './command.ts';

export interface FolderOptions extends ClusterChoice {
  out?: string;
}

export interface Written {
  yaml: string;
  notes: string[];
  holdsToken?: boolean;
}

export function withFolderOptions(command: Command): Command {
  return withClusterOptions(command).option('--out <dir>', 'write a folder with a kustomization for each cluster');
}

export async function writeFor(
  clusters: readonly ClusterEntry[],
  options: FolderOptions,
  command: 'manifests' | 'export',
  generate: (cluster: ClusterEntry) => Written | Promise<Written>,
): Promise<void> {
  const { out } = options;
  if (!out && clusters.length > 1) {
    // Piped into kubectl, the last cluster's objects would replace all the others'.
    throw new UserError('the objects of several clusters have the same names', 'give --out DIR, for a folder each');
  }
  const write = async (cluster: ClusterEntry): Promise<Written> => {
    const written = await generate(cluster);
    if (out) writeClusterFolder(out, cluster.name, command, written.yaml, written.holdsToken === true);
    else process.stdout.write(written.yaml);
    return written;
  };
  const [only] = clusters as [ClusterEntry];
  const outcomes = isFleetWide(options)
    ? await sideBySide(clusters, undefined, write)
    : [{ cluster: only, value: await write(only) }];
  const written = outcomes.flatMap(({ value }) => value ?? []);
  for (const note of new Set(written.flatMap(({ notes }) => notes))) console.error(printable(note));
  if (out) console.error(`Wrote ${plural(written.length, 'folder')} to ${out}`);
  if (out && written.some(({ holdsToken }) => holdsToken)) {
    console.error('note: they hold URL tokens, so keep them out of git, or use --token-placeholder');
  }
  printFailures(outcomes);
}
