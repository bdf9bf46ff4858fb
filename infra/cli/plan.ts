import { registryOf } from '../../lib/kubernetes/registry/index.ts';
import { Diagnostics, UserError } from '../input/diagnostics.ts';
import { connect } from '../kubernetes/kubeconfig/connect.ts';
import { readManifests } from '../offline/manifests.ts';
import { withEarlierProject } from '../operate/plan/earlier-project.ts';
import { PLAN_FORMATS } from '../operate/plan/formats.ts';
import { type ClusterPlan, outlinePlan, type PlanInputs, planCluster } from '../operate/plan/plan.ts';
import type { Version } from '../operate/plan/verdicts.ts';
import type { ClusterEntry } from '../project/fleet-schema.ts';
import { instantiate } from '../project/instantiate.ts';
import { loadProject } from '../project/load.ts';
import type { Project } from '../project/project.ts';
import { selectClusters } from '../project/select-clusters.ts';
import { printDiagnostics } from '../terminal/output.ts';
import { sideBySide } from '../terminal/side-by-side.ts';
import { type ClusterOptions, contextOrCurrent, withKubeconfigOptions } from './cluster-options.ts';
import { type Command, EXIT, projectOf } from './command.ts';

interface Options extends ClusterOptions {
  against: string;
  filename?: string[];
  live?: boolean;
  namespace: string;
  output: keyof typeof PLAN_FORMATS;
}

export function register(program: Command): void {
  withKubeconfigOptions(program.command('plan'), 'only this cluster')
    .description('show what a change to this project would change in the clusters')
    .requiredOption('--against <ref-or-dir>', 'the earlier project: a git ref, or another folder')
    .option('-f, --filename <path...>', 'manifests to compare on: files, folders, or - for standard input')
    .option('--live', "compare on what is in the clusters (default, without -f: on each cluster's snapshot)")
    .option('-n, --namespace <name>', 'for manifests that name none', 'default')
    .outputs(...Object.keys(PLAN_FORMATS))
    .examples('pratique plan --against main --live', 'pratique plan --against origin/main -f ../apps -o markdown')
    .action(plan);
}

async function plan(options: Options, command: Command): Promise<void> {
  const { against, filename = [], namespace } = options;
  const project = await projectOf(command);
  const clusters = selectClusters(project.fleet, { ...options, all: !options.cluster && !options.context });
  const diagnostics = new Diagnostics();
  const manifests = readManifests(filename, diagnostics);
  diagnostics.throwIfErrors();
  if (filename.length > 0 && manifests.length === 0) throw new UserError(`no objects in ${filename.join(', ')}`);

  const now = new Date();
  const after = await versionOf(project, now);
  const outcome = await withEarlierProject(against, project.dir, async (dir) => {
    const before = await loadProject(dir).then((earlier) => versionOf(earlier, now), blame(against));
    const isKept = ({ name }: ClusterEntry): boolean => project.fleet.value.clusters.some((each) => each.name === name);
    const removedClusters = before.project.fleet.value.clusters.filter((each) => !isKept(each)).map(({ name }) => name);
    return {
      against,
      clusters: await planAll({ before, after, manifests, namespace }, clusters, options),
      removedClusters,
    };
  });

  console.log(PLAN_FORMATS[options.output](outcome));
  printDiagnostics(diagnostics.all);
  const any = (...lists: ('newlyDenied' | 'podsNewlyDenied' | 'unevaluated' | 'errors')[]): boolean =>
    outcome.clusters.some((cluster) => lists.some((list) => cluster[list].length > 0));
  if (any('newlyDenied', 'podsNewlyDenied')) process.exitCode = EXIT.denied;
  else if (any('unevaluated', 'errors')) process.exitCode = EXIT.unevaluated;
}

async function planAll(
  inputs: PlanInputs,
  clusters: readonly ClusterEntry[],
  options: Options,
): Promise<ClusterPlan[]> {
  const plans: ClusterPlan[] = [];
  if (!options.live) {
    // One after the other, since judging is work for the processor, and each review has a deadline.
    for (const cluster of clusters) plans.push(await planCluster(inputs, cluster));
    return plans;
  }
  const reach = { ...options, all: clusters.length > 1 };
  const outcomes = await sideBySide(clusters, 'Comparing', async (cluster) =>
    planCluster(inputs, cluster, (await connect(contextOrCurrent(cluster, reach))).client),
  );
  return outcomes.map(
    ({ cluster, value, failure }) => value ?? { ...outlinePlan(inputs, cluster), errors: [failure.message] },
  );
}

async function versionOf(project: Project, now: Date): Promise<Version> {
  return { project, fleet: (await instantiate(project)).fleet, registry: registryOf(project.crds), now };
}

/** The earlier project's files have the same names as this one's. */
function blame(against: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof UserError)) throw error;
    throw new UserError([
      { severity: 'error', message: `the project at ${against} does not build:` },
      ...error.diagnostics,
    ]);
  };
}
