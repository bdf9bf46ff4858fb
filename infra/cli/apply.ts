import { resolve } from 'node:path';
import { Option } from 'commander';
import { isConfiguration } from '../../lib/installation/names.ts';
import { eksAccessNotes } from '../deploy/aws/eks-access.ts';
import type { TargetOptions } from '../deploy/manifests/target.ts';
import { Diagnostics } from '../input/diagnostics.ts';
import { connect } from '../kubernetes/kubeconfig/connect.ts';
import { applyTo, wantedObjects } from '../operate/apply/apply.ts';
import { formatApplication, formatChanges } from '../operate/apply/text.ts';
import { isHealthy } from '../operate/installation/diagnosis.ts';
import { examine, refuseOtherCluster } from '../operate/installation/installation.ts';
import { pruneObjects, readOwnObjects } from '../operate/installation/own-objects.ts';
import { readFleetFile } from '../project/fleet-file.ts';
import { instantiate } from '../project/instantiate.ts';
import { selectClusters } from '../project/select-clusters.ts';
import {
  type ClusterOptions,
  contextOf,
  regionOption,
  reportOn,
  withKubeconfigOptions,
  withTargetOptions,
} from './cluster-options.ts';
import { type Command, EXIT, projectDirOf, projectOf } from './command.ts';

interface Options extends ClusterOptions, TargetOptions {
  off?: boolean;
  dryRun?: boolean;
  output: 'text' | 'json';
}

export function register(program: Command): void {
  withTargetOptions(withKubeconfigOptions(program.command('apply')))
    .description("bring clusters' webhook configurations up to date, and probe them")
    .addOption(new Option('--off', 'remove the configurations, so that the clusters stop calling the endpoint'))
    .addOption(regionOption())
    .option('--dry-run', 'only say what would change')
    .outputs('text', 'json')
    .examples(
      'pratique apply --all',
      'pratique apply --cluster local --context kind-kind --url https://127.0.0.1:8443 --ca-file .pratique/ca.pem',
      'pratique apply --off -l env=prod',
    )
    .action((options: Options, command: Command) => (options.off ? switchOff : apply)(options, command));
}

async function apply(options: Options, command: Command): Promise<void> {
  const project = await projectOf(command);
  const clusters = selectClusters(project.fleet, options);
  const { fleet } = await instantiate(project);
  await reportOn(clusters, options, 'Applying', async (cluster) => {
    const { client, context } = await connect(contextOf(cluster, options));
    const installation = await examine({ project, fleet, cluster, client, options: { ...options, context } });
    refuseOtherCluster(installation);
    const application = await applyTo(installation, await wantedObjects(installation), options.dryRun);
    const hasNewBinding = application.changes.some(({ object }) => object.startsWith('clusterrolebinding/'));
    for (const line of hasNewBinding ? eksAccessNotes(project, cluster) : []) console.error(line);
    return {
      text: formatApplication(cluster.name, application, options.dryRun),
      json: application,
      exitCode: isHealthy(application.checks) ? EXIT.fine : EXIT.denied,
    };
  });
}

/** Reads only the fleet file, so that it works when the policies do not build. */
async function switchOff(options: Options, command: Command): Promise<void> {
  const clusters = selectClusters(readFleetFile(resolve(projectDirOf(command)), new Diagnostics()), options);
  await reportOn(clusters, options, 'Switching off', async (cluster) => {
    const { client } = await connect(contextOf(cluster, options));
    const configurations = (await readOwnObjects({ cluster, client })).filter(isConfiguration);
    const changes = await pruneObjects({ cluster, client }, configurations, [], options.dryRun);
    const heading = `${cluster.name}: ${changes.length > 0 ? 'switched off' : 'was off'}${options.dryRun ? ' (dry run)' : ''}`;
    return {
      text: [heading, ...formatChanges(changes)].join('\n'),
      json: { result: 'off', changes },
      exitCode: EXIT.fine,
    };
  });
}
