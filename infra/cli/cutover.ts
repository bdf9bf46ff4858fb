import { once } from '../../lib/support/remembered.ts';
import type { TargetOptions } from '../deploy/manifests/target.ts';
import { readCertificates } from '../input/certificates.ts';
import { isSettings } from '../languages/migration.ts';
import { unknown } from '../operate/cutover/blocker.ts';
import { type ClusterCutover, examineCutover } from '../operate/cutover/cutover.ts';
import { formatCutover } from '../operate/cutover/text.ts';
import { ProjectDocuments } from '../operate/import/documents.ts';
import { instantiate, instantiateGenerations } from '../project/instantiate.ts';
import { loadProject } from '../project/load.ts';
import { selectClusters } from '../project/select-clusters.ts';
import { sideBySide } from '../terminal/side-by-side.ts';
import { type ClusterOptions, contextToWrite, withKubeconfigOptions, withTargetOptions } from './cluster-options.ts';
import { type Command, EXIT, projectOf } from './command.ts';

interface Options extends ClusterOptions, TargetOptions {
  output: 'text' | 'json';
}

export function register(program: Command): void {
  withTargetOptions(withKubeconfigOptions(program.command('cutover'), 'only this cluster'))
    .description('say whether Kyverno and Gatekeeper can be removed from each cluster, and how')
    .outputs('text', 'json')
    .examples('pratique cutover', 'pratique cutover -l env=prod -o json')
    .action(cutover);
}

async function cutover(options: Options, command: Command): Promise<void> {
  const project = await projectOf(command);
  const clusters = selectClusters(project.fleet, { ...options, all: !options.cluster && !options.context });
  if (options.caFile) readCertificates(options.caFile);
  const documents = new ProjectDocuments(project);
  const { fleet } = await instantiate(project);
  const unnarrowed = once(async () =>
    documents.all.some(({ value }) => isSettings(value))
      ? (await instantiate(await loadProject(project.dir, { withoutSettings: true }))).fleet
      : fleet,
  );
  const inputs = { documents, fleet, unnarrowed, options, generations: await instantiateGenerations(project) };
  const outcomes = await sideBySide(clusters, 'Examining', (cluster) =>
    examineCutover(cluster, contextToWrite(project.fleet.value, cluster, options), inputs),
  );
  const reports = outcomes.map(({ cluster, value, failure }): ClusterCutover => {
    if (value) return value;
    const blockers = [unknown(cluster, failure.message, failure.help)];
    return { name: cluster.name, safe: false, engines: [], blockers, notes: [], steps: [] };
  });
  console.log(options.output === 'json' ? JSON.stringify({ clusters: reports }, null, 2) : formatCutover(reports));
  if (reports.some(({ blockers }) => blockers.some(({ check }) => check === 'unknown')))
    process.exitCode = EXIT.unevaluated;
  else if (reports.some(({ safe }) => !safe)) process.exitCode = EXIT.denied;
}
