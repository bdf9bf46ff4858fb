import type { Cleanups } from '../../lib/background/cleanup/pass.ts';
import { runCleanups } from '../../lib/background/cleanup/pass.ts';
import type { PassEvent } from '../../lib/background/generation/event.ts';
import { type Generations, runPass } from '../../lib/background/generation/pass.ts';
import { prune } from '../../lib/background/generation/prune.ts';
import { readApplied } from '../../lib/installation/applied.ts';
import { messageOf } from '../../lib/support/errors.ts';
import { UserError } from '../input/diagnostics.ts';
import { connect } from '../kubernetes/kubeconfig/connect.ts';
import { refuseOtherCluster } from '../operate/installation/installation.ts';
import { formatEvent, formatSummary } from '../operate/reconcile/text.ts';
import type { ClusterEntry } from '../project/fleet-schema.ts';
import { instantiateCleanups, instantiateGenerations } from '../project/instantiate.ts';
import type { Project } from '../project/project.ts';
import { selectClusters } from '../project/select-clusters.ts';
import {
  type ClusterOptions,
  type ClusterReport,
  contextToWrite,
  reportOn,
  withKubeconfigOptions,
} from './cluster-options.ts';
import { type Command, EXIT, projectOf, wholeNumber } from './command.ts';

interface Options extends ClusterOptions {
  output: 'text' | 'json';
  dryRun?: boolean;
  prune?: boolean;
  adopt?: boolean;
  maxDeletions?: number;
  ignoreSchedules?: boolean;
}

export function register(program: Command): void {
  withKubeconfigOptions(
    program.command('reconcile').description('make and repair generated objects, and run cleanups, in one pass'),
  )
    .option('--dry-run', 'say what would change, and write nothing')
    .option('--prune', 'also delete the objects of policies that the cluster no longer has')
    .option('--adopt', 'also take over what Kyverno generated for the same policy, rule and trigger')
    .option(
      '--max-deletions <count>',
      'the most that cleanups may delete (default: as fleet.yaml says, or 100)',
      wholeNumber(0, 1_000_000),
    )
    .option('--ignore-schedules', 'run each cleanup now, whether or not it is due')
    .outputs('text', 'json')
    .examples('pratique reconcile --cluster prod-eu --dry-run', 'pratique reconcile -l env=prod --prune')
    .action(reconcile);
}

async function reconcile(options: Options, command: Command): Promise<void> {
  const project = await projectOf(command);
  const clusters = selectClusters(project.fleet, options);
  const generations = await instantiateGenerations(project);
  const own = project.cleanups.length > 0 ? await instantiateCleanups(project) : undefined;
  const cleanups = own && { ...own, maxDeletions: options.maxDeletions ?? own.maxDeletions };
  await reportOn(clusters, options, 'Reconciling', (cluster) =>
    reconcileOne(project, generations, cleanups, cluster, options),
  );
}

async function reconcileOne(
  project: Project,
  generations: Generations,
  cleanups: Cleanups | undefined,
  cluster: ClusterEntry,
  options: Options,
): Promise<ClusterReport> {
  const { dryRun = false } = options;
  const choice = contextToWrite(project.fleet.value, cluster, options);
  // Even in a fleet of one, the default kubeconfig's current context could be any cluster.
  const orCurrent = choice.orCurrent && (dryRun || options.kubeconfig !== undefined);
  const { client, description } = await connect({ ...choice, orCurrent });
  // The kubeconfig's user need not be allowed to see the configurations.
  const applied = await readApplied(client).catch(() => undefined);
  if (applied) refuseOtherCluster({ project, cluster, applied });

  const outcomes: PassEvent[] = [];
  const report = (outcome: PassEvent): void => void outcomes.push(outcome);
  const pass = { client, generations, cluster, dryRun, adopts: options.adopt, report, now: new Date() };
  const asUserError = (error: unknown): never => {
    throw new UserError(`${description}: ${messageOf(error)}`);
  };
  if (cleanups) await runCleanups({ ...pass, cleanups, ignoresSchedules: options.ignoreSchedules });
  const { unchanged } = await (options.prune ? prune : runPass)(pass).catch(asUserError);

  const errors = outcomes.filter(({ action }) => action === 'error');
  const isShort = outcomes.some(({ action }) => ['conflict', 'missing', 'halted'].includes(action));
  const reason = dryRun ? 'a dry run' : cluster.enforcement === 'audit' ? 'it is at audit' : undefined;
  const lines = outcomes.filter(({ action }) => action !== 'error').map(formatEvent);
  return {
    text: [...lines, formatSummary(cluster.name, outcomes, unchanged, reason)].join('\n'),
    json: { cluster: cluster.name, dryRun, unchanged, outcomes },
    errors: errors.map(formatEvent),
    exitCode: errors.length > 0 ? EXIT.unevaluated : isShort ? EXIT.denied : EXIT.fine,
  };
}
