import type { TargetOptions } from '../deploy/manifests/target.ts';
import { readCertificates } from '../input/certificates.ts';
import { UserError } from '../input/diagnostics.ts';
import { readText } from '../input/files.ts';
import { connect } from '../kubernetes/kubeconfig/connect.ts';
import { checkCredential } from '../operate/doctor/credential.ts';
import { checkMutationOrder } from '../operate/doctor/mutation-order.ts';
import { unfinishedRollout } from '../operate/installation/checkpoint.ts';
import { checkConfiguration, checkReader } from '../operate/installation/configuration.ts';
import type { Diagnosis } from '../operate/installation/diagnosis.ts';
import { fail, warn } from '../operate/installation/diagnosis.ts';
import { checkBuild, checkCertificate } from '../operate/installation/endpoint.ts';
import type { Installation } from '../operate/installation/installation.ts';
import { examine } from '../operate/installation/installation.ts';
import { probeCluster } from '../operate/installation/probe.ts';
import { regionStatuses } from '../operate/installation/regions.ts';
import { checkRelay } from '../operate/installation/relay.ts';
import { RUN_PASSES, unattendedNote } from '../project/background.ts';
import { instantiate } from '../project/instantiate.ts';
import { isFleetWide, selectClusters } from '../project/select-clusters.ts';
import { pullTokens } from '../project/tokens.ts';
import { paint, printable, type Style } from '../terminal/output.ts';
import { plural } from '../terminal/words.ts';
import {
  type ClusterOptions,
  type ClusterReport,
  contextOrCurrent,
  oneClusterOption,
  reportOn,
  withKubeconfigOptions,
  withTargetOptions,
} from './cluster-options.ts';
import { type Command, EXIT, projectOf } from './command.ts';

interface Options extends ClusterOptions, TargetOptions {
  clientCert?: string;
  clientKey?: string;
  output: 'text' | 'json';
}

const STYLES: Record<Diagnosis['status'], Style> = { ok: 'green', skip: 'dim', warn: 'yellow', fail: 'red' };

export function register(program: Command): void {
  withTargetOptions(withKubeconfigOptions(program.command('doctor')))
    .description('check that a cluster, the endpoint and this project fit together')
    .addOption(
      oneClusterOption('--client-cert <file>', "the cluster's client certificate, for an endpoint with mutual TLS"),
    )
    .option('--client-key <file>', 'its key')
    .outputs('text', 'json')
    .examples(
      'pratique doctor --all',
      'pratique doctor --cluster local --url https://127.0.0.1:8443 --ca-file .pratique/ca.pem',
    )
    .action(doctor);
}

async function doctor(options: Options, command: Command): Promise<void> {
  const project = await projectOf(command);
  const clusters = selectClusters(project.fleet, options);
  const identity = identityOf(options);
  const { fleet } = await instantiate(project);
  await reportOn(clusters, options, 'Examining', async (cluster) => {
    const { client, description, context } = await connect(contextOrCurrent(cluster, options));
    if (!isFleetWide(options)) console.error(`Examining ${printable(description)} as ${cluster.name}`);
    await pullTokens(project.dir, project.fleet.value.tokens, cluster);
    const installation = await examine({
      project,
      fleet,
      cluster,
      client,
      options: { ...options, context },
      keepsRegion: true,
    });
    return diagnose({ ...installation, identity });
  });
}

async function diagnose(installation: Installation): Promise<ClusterReport> {
  const { name } = installation.cluster;
  const probe = await probeCluster(installation);
  const unfinished = await unfinishedRollout(installation);
  const unattended = unattendedNote(installation.project, [installation.cluster]);
  const diagnoses = [
    ...(unfinished ? [fail('rollout', unfinished, 'unless it is still running, run "pratique rollout" again')] : []),
    await checkCertificate(installation),
    await checkCredential(installation),
    await checkBuild(installation, probe.build),
    checkConfiguration(installation),
    ...(await checkMutationOrder(installation)),
    ...(await checkReader(installation)),
    ...(await checkRelay(installation)),
    ...(await regionStatuses(installation)).flatMap(({ name, state }) =>
      state === 'current' ? [] : fail('region', `${name} is ${state}`, `once it is up, run "pratique rollout"`),
    ),
    ...probe.diagnoses,
    ...(unattended ? [warn('generation', unattended, RUN_PASSES)] : []),
  ];
  const failures = diagnoses.filter(({ status }) => status === 'fail').length;
  const summary = `${name}: ${failures > 0 ? `${plural(failures, 'check')} failed` : 'no check failed'}`;
  return {
    text: `${diagnoses.map(format).join('\n')}\n\n${summary}`,
    json: { cluster: name, checks: diagnoses },
    exitCode: failures > 0 ? EXIT.denied : EXIT.fine,
  };
}

function format({ status, subject, message, fix }: Diagnosis): string {
  const line = `${paint(STYLES[status], status.padEnd(4))}  ${subject.padEnd(13)}  ${printable(message)}`;
  return fix ? `${line}\n      fix: ${printable(fix)}` : line;
}

function identityOf({ clientCert, clientKey }: Options): Installation['identity'] {
  if (!clientCert && !clientKey) return undefined;
  if (!clientCert || !clientKey) throw new UserError('give both --client-cert and --client-key');
  return { cert: readCertificates(clientCert), key: readText(clientKey) };
}
