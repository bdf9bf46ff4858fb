import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import type { ClientCredential } from '../../../lib/http/client.ts';
import { UserError } from '../../input/diagnostics.ts';
import type { ClusterSettings, ExecSettings } from './load.ts';

interface ExecCredential {
  status?: { token?: string; clientCertificateData?: string; clientKeyData?: string };
}

const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';

/** Runs a credential plugin, such as `aws eks get-token`, as kubectl does. It may prompt on the terminal. */
export async function runExecPlugin(
  exec: ExecSettings,
  dir: string,
  cluster: ClusterSettings,
  ca: string | undefined,
): Promise<ClientCredential> {
  const { apiVersion, command, args, env, interactiveMode, installHint, provideClusterInfo } = exec;
  const plugin = `the kubeconfig's credential plugin ${JSON.stringify(command)}`;
  const interactive = interactiveMode !== 'Never' && process.stdin.isTTY === true;
  if (interactiveMode === 'Always' && !interactive) throw new UserError(`${plugin} needs a terminal`);
  const spec = { interactive, cluster: provideClusterInfo ? clusterInfo(cluster, ca) : undefined };
  const child = spawn(basename(command) === command ? command : resolve(dir, command), (args ?? []).map(String), {
    env: {
      ...process.env,
      ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec }),
    },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
  });
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]).catch((error) => {
    throw new UserError(`cannot run ${plugin}: ${error.code}`, installHint ?? 'install it, or put it on PATH');
  });
  if (code !== 0) throw new UserError(`${plugin} failed`, 'log in again, and check that kubectl works');
  const { token, clientCertificateData: cert, clientKeyData: key } = statusIn(output) ?? {};
  if (!token && !(cert && key))
    throw new UserError(`${plugin} printed no ExecCredential with a token or a certificate`);
  return { token, cert, key };
}

function clusterInfo(cluster: ClusterSettings, ca: string | undefined): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'],
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    config: cluster.extensions?.find(({ name }) => name === CLUSTER_EXTENSION)?.extension,
  };
}

function statusIn(output: string): ExecCredential['status'] {
  try {
    return (JSON.parse(output) as ExecCredential).status;
  } catch {
    // The parser's message would quote the credential.
    return undefined;
  }
}
