import { once } from 'node:events';
import type { Server } from 'node:https';
import { type AddressInfo, isIPv6, Server as NetServer } from 'node:net';
import { createSecureContext } from 'node:tls';
import { surviveStrayErrors } from '../../functions/stray-errors.ts';
import { readCertificates } from '../input/certificates.ts';
import { UserError } from '../input/diagnostics.ts';
import { readText } from '../input/files.ts';
import { isLoopback } from '../input/loopback.ts';
import type { KeyPair } from '../operate/serve/certificates.ts';
import { exampleCall } from '../operate/serve/example.ts';
import { ServedProject } from '../operate/serve/served-project.ts';
import { createGateway } from '../operate/serve/server.ts';
import { DEPARTING_VARIABLE } from '../project/departing-clusters.ts';
import { printError } from '../terminal/output.ts';
import { type Command, collect, projectDirOf, wholeNumber } from './command.ts';

const DEFAULT_PORT = 8443;
/** As long as any caller waits for an answer. */
const DRAIN_MS = 30_000;
/** A connection in use gets a request within this time, and is then closed by its answer. */
const IDLE_GRACE_MS = 2000;
const REPORT_INTERVAL_MS = 60_000;

interface Options {
  host: string;
  port: number;
  tlsCert?: string;
  tlsKey?: string;
  tlsName?: string[];
  clientCa?: string;
  example?: boolean;
  stage?: string;
  watch?: boolean;
}

export function register(program: Command): void {
  program
    .command('serve')
    .description('run the bundled handlers over HTTPS, with the decision log on stdout')
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option('--port <port>', 'the port, or 0 for a free one', wholeNumber(0, 65535), DEFAULT_PORT)
    .option('--tls-cert <file>', 'the certificate to serve (default: one from a CA kept in .pratique)')
    .option('--tls-key <file>', 'its key')
    .option('--tls-name <host>', 'a further name for the generated certificate; repeatable', collect)
    .option('--client-ca <file>', 'accept client certificates from these CAs')
    .option('--example', 'print a curl line to try')
    .option('--stage <name>', `serve only this stage's clusters, and those in $${DEPARTING_VARIABLE}`)
    .option('-w, --watch', 'build again after each edit, without dropping a request')
    .examples(
      'pratique serve --example',
      'pratique serve --host 0.0.0.0 --tls-cert tls.crt --tls-key tls.key > decisions.jsonl',
    )
    .action(serve);
}

async function serve(options: Options, command: Command): Promise<void> {
  const project = new ServedProject({ projectDir: projectDirOf(command), stage: options.stage });
  const { handlers, importKept } = project;
  const { buildId, dir, openCluster } = await project.build();

  const { tls, caFile } = await tlsFor(options, dir);
  const isLocal = isLoopback(options.host);
  const clientCa = options.clientCa && readCertificates(options.clientCa);
  const server = createGateway({ handlers, tls, clientCa, host: { openWithoutCredentials: isLocal, importKept } });
  await once(server.listen(options.port, options.host), 'listening').catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EADDRINUSE'
      ? new UserError(`port ${options.port} is in use`, 'choose another with --port')
      : error;
  });
  surviveStrayErrors();
  keepServingWithoutLog();
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => drain(server));

  const url = `https://${isIPv6(options.host) ? `[${options.host}]` : options.host}:${(server.address() as AddressInfo).port}`;
  console.error(`Serving build ${buildId} on ${url}${caFile ? `, with the CA in ${caFile}` : ''}`);
  if (openCluster && !isLocal)
    console.error(
      `Clusters with no credential, such as "${openCluster}", get 401 here: they are open on loopback only.`,
    );
  if (openCluster && isLocal && options.example)
    console.log(`Try a Pod that is named after its creator:\n${exampleCall(url, openCluster, caFile)}`);
  while (options.watch) {
    await project.nextEdit();
    try {
      console.error(`Now serving build ${(await project.build()).buildId}`);
    } catch (error) {
      printError(error);
      console.error('The last good build is still being served');
    }
  }
}

async function tlsFor(
  { host, tlsCert, tlsKey, tlsName = [] }: Options,
  projectDir: string,
): Promise<{ tls: KeyPair; caFile?: string }> {
  if (!tlsCert && !tlsKey)
    return (await import('../operate/serve/local-tls.ts')).localTls(projectDir, [host, ...tlsName]);
  if (!tlsCert || !tlsKey) throw new UserError('give both --tls-cert and --tls-key');
  const tls = { cert: readText(tlsCert), key: readText(tlsKey) };
  try {
    createSecureContext(tls);
  } catch (error) {
    throw new UserError(
      `cannot serve with ${tlsCert} and ${tlsKey}: ${(error as Error).message}`,
      'give a certificate and its own key, both in PEM',
    );
  }
  return { tls };
}

/** Answers what has arrived and takes nothing new. It exits outright, since a policy may have left a timer running. */
function drain(server: Server): void {
  // The HTTPS server's own close would cut idle connections at once, and with them a request that is on its way.
  NetServer.prototype.close.call(server, () => process.stdout.write('', () => process.exit()));
  setInterval(() => server.closeIdleConnections(), IDLE_GRACE_MS).unref();
  setTimeout(() => server.closeAllConnections(), DRAIN_MS).unref();
}

/** A full disk or a log reader that has gone must not become an outage of every cluster. */
function keepServingWithoutLog(): void {
  let lastReport = 0;
  process.stdout.removeAllListeners('error').on('error', ({ code, message }: NodeJS.ErrnoException) => {
    if (Date.now() - lastReport < REPORT_INTERVAL_MS) return;
    lastReport = Date.now();
    console.error(`error: cannot write the decision log (${code ?? message}). Reviews are answered, but not logged.`);
  });
}
