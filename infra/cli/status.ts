import { appliedTarget, readApplied } from '../../lib/installation/applied.ts';
import { remembered } from '../../lib/support/remembered.ts';
import { targetFor } from '../deploy/manifests/cluster-objects.ts';
import type { TargetOptions } from '../deploy/manifests/target.ts';
import { readCertificates } from '../input/certificates.ts';
import { connect } from '../kubernetes/kubeconfig/connect.ts';
import type { Health } from '../operate/apply/status.ts';
import { healthFromCluster, type State, staleness } from '../operate/apply/status.ts';
import { unfinishedRollout } from '../operate/installation/checkpoint.ts';
import { examine } from '../operate/installation/installation.ts';
import type { RegionStatus } from '../operate/installation/regions.ts';
import { deployedBuild, regionStatuses } from '../operate/installation/regions.ts';
import { RUN_PASSES, unattendedIn, unattendedNote } from '../project/background.ts';
import { instantiate } from '../project/instantiate.ts';
import { selectClusters } from '../project/select-clusters.ts';
import { stageOf } from '../project/stages.ts';
import type { Style } from '../terminal/output.ts';
import { printWarning } from '../terminal/output.ts';
import { sideBySide } from '../terminal/side-by-side.ts';
import { type TableCell, tableLines } from '../terminal/table.ts';
import { type ClusterOptions, contextOf, withKubeconfigOptions, withTargetOptions } from './cluster-options.ts';
import { type Command, EXIT, projectOf } from './command.ts';

interface Options extends ClusterOptions, TargetOptions {
  output: 'text' | 'json';
}

interface ClusterStatus {
  state: State;
  /** The one that the cluster's endpoint runs. */
  build?: string;
  /** The one that `apply --region` has pointed it at. */
  region?: string;
  /** Absent where the cluster calls none. */
  endpoint?: Health;
  /** Says so if one is running, or was interrupted. */
  rollout?: string;
  reasons: string[];
}

interface Row extends ClusterStatus {
  name: string;
  stage?: string;
  enforcement: string;
  /** Says so if it generates, and nothing runs its passes. */
  passes?: string;
}

const STYLES: Record<string, Style> = {
  'STATE current': 'green',
  'STATE stale': 'yellow',
  'STATE missing': 'red',
  'STATE unreachable': 'red',
  'ENDPOINT down': 'red',
};

export function register(program: Command): void {
  withTargetOptions(withKubeconfigOptions(program.command('status'), 'only this cluster'))
    .description("say which clusters' configurations are current, and which build each calls")
    .outputs('text', 'json')
    .examples('pratique status', 'pratique status -l env=prod -o json')
    .action(status);
}

async function status(options: Options, command: Command): Promise<void> {
  const project = await projectOf(command);
  const clusters = selectClusters(project.fleet, { ...options, all: !options.cluster && !options.context });
  // A mistake in the options must not pass for clusters that are out of reach.
  if (options.caFile) readCertificates(options.caFile);
  if (options.url || options.service) for (const cluster of clusters) targetFor(project, cluster, options);
  const { fleet } = await instantiate(project);
  const builds = new Map<string, Promise<string | undefined>>();
  const regions = new Map<string, Promise<RegionStatus[]>>();
  const outcomes = await sideBySide(clusters, 'Reading', async (cluster): Promise<ClusterStatus> => {
    const { client } = await connect(contextOf(cluster, options));
    const applied = await readApplied(client);
    const rollout = await unfinishedRollout({ cluster, client });
    if (!applied.mutate && !applied.validate) return { state: 'missing', rollout, reasons: [] };
    // Configurations with no entries hold no address, and then any will do for the comparison.
    const address =
      appliedTarget(applied) || options.url || options.service ? options : { url: 'https://pratique.invalid' };
    const installation = await examine({
      project,
      fleet,
      cluster,
      client,
      applied,
      options: address,
      keepsRegion: true,
    });
    const { called, region } = installation;
    await remembered(regions, stageOf(project.fleet.value, cluster).name, () => regionStatuses(installation));
    const calling = called && { ...installation, target: called };
    const build = calling && (await remembered(builds, JSON.stringify(called), () => deployedBuild(calling)));
    const endpoint = calling && (build ? 'up' : await healthFromCluster(calling));
    const reasons = await staleness(installation);
    return { state: reasons.length > 0 ? 'stale' : 'current', build, region, endpoint, rollout, reasons };
  });
  const rows = outcomes.map(
    ({ cluster, value, failure }): Row => ({
      name: cluster.name,
      stage: stageOf(project.fleet.value, cluster).name || undefined,
      enforcement: cluster.enforcement,
      passes: unattendedIn(project, cluster).length > 0 ? 'not run' : undefined,
      ...(value ?? { state: 'unreachable', reasons: [failure.message] }),
    }),
  );
  const unattended = unattendedNote(project, clusters);
  if (unattended) printWarning(unattended, RUN_PASSES);
  const { buildId } = fleet.definition;
  const inStages = await Promise.all(
    [...regions].map(async ([stage, each]) => (await each).map((region) => ({ stage, ...region }))),
  );
  const allRegions = inStages.flat();
  const troubled = allRegions.filter(({ state }) => state !== 'current');
  const lines = troubled.map(
    ({ stage, name, state, build }) => `Region ${name} of ${stage} is ${state}${build ? `, with build ${build}` : ''}.`,
  );
  const json = { build: buildId, clusters: rows, regions: allRegions.length > 0 ? allRegions : undefined };
  console.log(options.output === 'json' ? JSON.stringify(json, null, 2) : [table(rows, buildId), ...lines].join('\n'));
  if (troubled.length > 0) process.exitCode = EXIT.denied;
  if (rows.some(({ state }) => state === 'unreachable')) process.exitCode = EXIT.unevaluated;
  else if (rows.some(({ state, endpoint, rollout }) => state !== 'current' || endpoint === 'down' || rollout))
    process.exitCode = EXIT.denied;
}

function table(rows: readonly Row[], buildId: string): string {
  const columns: Record<string, (row: Row) => string | undefined> = {
    CLUSTER: ({ name }) => name,
    STAGE: ({ stage }) => stage,
    ENFORCEMENT: ({ enforcement }) => enforcement,
    STATE: ({ state }) => state,
    REGION: ({ region }) => region,
    ENDPOINT: ({ endpoint }) => endpoint,
    BUILD: ({ build }) => (build ? `${build}${build === buildId ? '' : ' (other)'}` : '-'),
    PASSES: ({ passes }) => passes,
    WHY: ({ reasons, rollout }) => [...reasons, ...(rollout ? [rollout] : [])].join('; '),
  };
  const shown = Object.entries(columns).filter(([, cell]) => rows.some(cell));
  const cellsOf = (row: Row): TableCell[] =>
    shown.map(([title, cell]) => ({ text: cell(row) ?? '', style: STYLES[`${title} ${cell(row)}`] }));
  const lines = tableLines([shown.map(([title]) => title), ...rows.map(cellsOf)]);
  const current = rows.filter(({ state }) => state === 'current').length;
  return `${lines.join('\n')}\n\n${current} of ${rows.length} current. This project's build is ${buildId}.`;
}
