import { join, resolve } from 'node:path';
import type { Fleet } from '../../lib/fleet/fleet.ts';
import type { Target } from '../../lib/installation/url.ts';
import { eksAccessNotes } from '../deploy/aws/eks-access.ts';
import { authorizationFiles } from '../deploy/manifests/authorization.ts';
import { manifestsOf, targetFor } from '../deploy/manifests/cluster-objects.ts';
import { type ApiServerCredential, admissionFiles, type ControlPlaneSetup } from '../deploy/manifests/control-plane.ts';
import type { TargetOptions } from '../deploy/manifests/target.ts';
import { relayAdvice } from '../deploy/manifests/target.ts';
import { UserError } from '../input/diagnostics.ts';
import { writeSecretFile } from '../input/private-files.ts';
import { toYaml } from '../input/to-yaml.ts';
import type { ClusterEntry } from '../project/fleet-schema.ts';
import { instantiate } from '../project/instantiate.ts';
import type { Project } from '../project/project.ts';
import { addressesOf } from '../project/regions.ts';
import { selectClusters } from '../project/select-clusters.ts';
import { stageOf } from '../project/stages.ts';
import { findToken, missingToken, pullTokens } from '../project/tokens.ts';
import { oneClusterOption, regionOption } from './cluster-options.ts';
import { type Command, projectOf } from './command.ts';
import { type FolderOptions, type Written, withFolderOptions, writeFor } from './folder-options.ts';

interface Options extends TargetOptions, FolderOptions {
  tokenPlaceholder?: string;
  relaySecret?: boolean;
  apiServerDir?: string;
  installDir?: string;
  clientCert?: string;
  clientKey?: string;
}

export function register(program: Command): void {
  withFolderOptions(program.command('manifests').description("print a cluster's webhook configurations"))
    .option('--token-placeholder <text>', "write this in place of the URL token; {cluster} in it is the cluster's name")
    .option('--url <base>', 'the endpoint (default: as fleet.yaml says)')
    .option('--service <namespace/name[:port]>', 'a Service in front of "pratique serve", in place of a URL')
    .addOption(regionOption())
    .addOption(
      oneClusterOption(
        '--relay-secret',
        "print only the relay's namespace and Secret, which --out leaves out",
      ).conflicts(['out', 'tokenPlaceholder']),
    )
    .option('--ca-file <file>', "the CA of the endpoint's certificate, unless it is publicly trusted")
    .addOption(
      oneClusterOption(
        '--api-server-dir <dir>',
        "also write the API server's own files there, for a bearer token or a certificate",
      ),
    )
    .option('--install-dir <dir>', 'where the API server will find those files (default: where they are written)')
    .option('--client-cert <path>', "the API server's client certificate, as a path on its machine")
    .option('--client-key <path>', 'its key')
    .examples(
      'pratique manifests --cluster prod-eu | kubectl --context prod-eu apply -f -',
      'pratique manifests --all --out clusters --token-placeholder TOKEN',
      'pratique manifests --cluster local --url https://127.0.0.1:8443 --ca-file .pratique/ca.pem',
      'pratique manifests --cluster metal --api-server-dir .pratique/metal --install-dir /etc/kubernetes/pratique',
    )
    .action(manifests);
}

async function manifests(options: Options, command: Command): Promise<void> {
  const project = await projectOf(command);
  const clusters = selectClusters(project.fleet, options);
  const { fleet } = await instantiate(project);
  await writeFor(clusters, options, 'manifests', (cluster) => generate(project, fleet, cluster, options));
}

async function generate(project: Project, fleet: Fleet, cluster: ClusterEntry, options: Options): Promise<Written> {
  const target = targetFor(project, cluster, options);
  if (options.apiServerDir) await pullTokens(project.dir, project.fleet.value.tokens, cluster);
  const { tokenPlaceholder: placeholder, relaySecret, out } = options;
  if (relaySecret && !cluster.relay) throw new UserError(`cluster "${cluster.name}" has no relay`);
  const all = await manifestsOf(project, fleet, cluster, target, { placeholder, withoutSecrets: out !== undefined });
  const objects = relaySecret ? all.filter(({ kind }) => kind === 'Namespace' || kind === 'Secret') : all;
  const hasUrlToken = Boolean(cluster.relay) || cluster.credentials?.some(({ url }) => url) === true;
  const notes = eksAccessNotes(project, cluster);
  const advice = relayAdvice(cluster, target);
  if (advice) notes.push(`note: ${advice}`);
  if (cluster.relay && (out || placeholder))
    notes.push(
      `note: the relay's Secret is left out: apply "pratique manifests --cluster ${cluster.name} --relay-secret" first`,
    );
  if (options.apiServerDir) writeApiServerFiles(project, cluster, target, options.apiServerDir, options);
  else if (!hasUrlToken && cluster.credentials?.length) {
    notes.push(
      `note: before you apply these, the API server of "${cluster.name}" needs its credential: see --api-server-dir`,
    );
  }
  return { yaml: toYaml(objects), notes, holdsToken: hasUrlToken && !options.tokenPlaceholder };
}

function writeApiServerFiles(
  project: Project,
  cluster: ClusterEntry,
  target: Target,
  folder: string,
  options: Options,
): void {
  const setup: ControlPlaneSetup = {
    target,
    regionUrls: addressesOf(project.fleet.value, stageOf(project.fleet.value, cluster)).map(({ url }) => url),
    credential: credentialFor(project, cluster, options),
    installDir: options.installDir ?? resolve(folder),
  };
  const authorization = authorizationFiles(setup, cluster, project.authorizers.chainOf(cluster));
  for (const { files, instructions } of [admissionFiles(setup), authorization]) {
    for (const [name, content] of Object.entries(files)) writeSecretFile(join(folder, name), toYaml([content]));
    for (const line of instructions) console.error(line);
  }
}

function credentialFor(
  project: Project,
  cluster: ClusterEntry,
  { clientCert, clientKey }: Options,
): ApiServerCredential {
  if (clientCert && clientKey) return { 'client-certificate': clientCert, 'client-key': clientKey };
  const newest = cluster.credentials?.findLast(({ url }) => !url);
  if (clientCert || clientKey || newest?.clientCertificate)
    throw new UserError('give both --client-cert and --client-key', "they are paths on the API server's machine");
  if (!cluster.credentials?.length) return {};
  if (!newest) {
    throw new UserError(
      `cluster "${cluster.name}" has only a URL token, which needs no files`,
      `for a bearer token, run "pratique cluster rotate ${cluster.name} --credential bearer"`,
    );
  }
  const token = findToken(project.dir, cluster, 'bearer');
  if (!token) throw missingToken(project.dir, cluster, 'bearer');
  return { token };
}
