// Whether one cluster's old engines can be removed now. It changes nothing.

import type { Generations } from '../../../lib/background/generation/pass.ts';
import type { Fleet } from '../../../lib/fleet/fleet.ts';
import type { TargetOptions } from '../../deploy/manifests/target.ts';
import { connect } from '../../kubernetes/kubeconfig/connect.ts';
import type { KubeconfigOptions } from '../../kubernetes/kubeconfig/load.ts';
import type { ClusterEntry } from '../../project/fleet-schema.ts';
import { shellLine } from '../../terminal/shell.ts';
import { failureOf } from '../../terminal/side-by-side.ts';
import { compare } from '../import/changes.ts';
import type { ProjectDocuments } from '../import/documents.ts';
import { gather } from '../import/gather.ts';
import { liveOrigin } from '../import/origin.ts';
import { checkBackground } from './background.ts';
import { type Blocker, type Findings, unknown } from './blocker.ts';
import { checkEndpoint } from './endpoint.ts';
import { checkPolicies } from './policies.ts';
import { checkVerdicts } from './verdicts.ts';

export interface ClusterCutover extends Findings {
  name: string;
  safe: boolean;
  /** Those that have objects in the cluster. */
  engines: string[];
  /** Only once it is safe. */
  steps: { text: string; commands: string[] }[];
}

export interface Inputs {
  documents: ProjectDocuments;
  fleet: Fleet;
  generations: Generations;
  unnarrowed(): Promise<Fleet>;
  options: TargetOptions;
}

export async function examineCutover(
  cluster: ClusterEntry,
  choice: KubeconfigOptions,
  inputs: Inputs,
): Promise<ClusterCutover> {
  const { documents, fleet, generations, unnarrowed, options } = inputs;
  const { client, context } = await connect(choice);
  const origin = liveOrigin(client);
  const examined = { project: documents.project, cluster, client, origin };
  // Every exception is looked at, since the old engine may be heeding any of them.
  const comparison = await compare(await gather(origin), documents, cluster, () => true);
  const { items } = comparison;
  const checks: (() => Findings | Promise<Findings>)[] = [
    () => checkPolicies(comparison, examined),
    () => checkEndpoint(examined, fleet, { ...options, context }),
    () => checkVerdicts(examined, items, unnarrowed),
    () => checkBackground(examined, items, generations),
  ];
  const blockers: Blocker[] = [];
  const notes: string[] = [];
  for (const check of checks) {
    try {
      const found = await check();
      blockers.push(...found.blockers);
      notes.push(...found.notes);
    } catch (error) {
      const { message, help } = failureOf(error);
      blockers.push(unknown(cluster, message, help));
    }
  }
  const safe = blockers.length === 0;
  const engines = [...new Set(items.flatMap(({ importer }) => importer.engine ?? []))];
  const removals = await Promise.all(
    (safe ? engines : []).map((engine) => engine.removalIn(origin, cluster.name, context ?? cluster.name)),
  );
  const steps = removals.flat().map(({ text, commands = [] }) => ({ text, commands: commands.map(shellLine) }));
  return { name: cluster.name, safe, engines: engines.map(({ name }) => name), blockers, notes, steps };
}
