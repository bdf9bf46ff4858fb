import { X509Certificate } from 'node:crypto';
import { resolve } from 'node:path';
import { Option } from 'commander';
import { hashCredential } from '../../lib/fleet/credentials.ts';
import type { Credential, CredentialKind } from '../../lib/fleet/definition.ts';
import { isLabel } from '../../lib/kubernetes/labels.ts';
import { readCertificates } from '../input/certificates.ts';
import { Diagnostics, UserError } from '../input/diagnostics.ts';
import { withProjectLock } from '../input/lock.ts';
import { FleetEditor } from '../project/edit-fleet.ts';
import { findCluster } from '../project/find-cluster.ts';
import { fleetFileName, readFleetFile } from '../project/fleet-file.ts';
import { CLUSTER_NAME, type ClusterEntry } from '../project/fleet-schema.ts';
import { findStage } from '../project/stages.ts';
import { secretNameOf, type TokenStore } from '../project/token-store.ts';
import {
  newToken,
  pushTokens,
  storedTokens,
  storeTokens,
  type TokenKind,
  tokenFile,
  tokenVariable,
} from '../project/tokens.ts';
import { plural } from '../terminal/words.ts';
import { type Command, collect, projectDirOf } from './command.ts';

interface Options {
  credential?: TokenKind;
  certificate?: string;
  label?: string[];
  stage?: string;
  context?: string;
  relay?: boolean;
  retire?: boolean;
}

export function register(program: Command): void {
  const cluster = program.command('cluster').description('add a cluster, or rotate its credential');
  const withCredential = (command: Command, byDefault: string): Command =>
    command
      .addOption(
        new Option(
          '--credential <kind>',
          `url works everywhere; bearer needs API-server flags (default: ${byDefault})`,
        ).choices(['url', 'bearer']),
      )
      .addOption(
        new Option('--certificate <file>', 'a client certificate in PEM, in place of a token').conflicts('credential'),
      );

  withCredential(cluster.command('add <name>').description('add a cluster in audit, with a new credential'), 'url')
    .option('--label <key=value>', 'a label for clusterSelector; repeatable', collect)
    .option('--stage <name>', 'its stage (default: the last)')
    .addOption(
      new Option('--relay', 'call through a relay in the cluster, with a bearer token').conflicts([
        'credential',
        'certificate',
      ]),
    )
    .option('--context <name>', 'its context in the kubeconfig (default: its name)')
    .examples('pratique cluster add prod-eu --label env=prod', 'pratique cluster add metal --credential bearer')
    .action(locked(add));
  withCredential(
    cluster.command('rotate <name>').description('add a second credential, and later retire the first'),
    'as now',
  )
    .addOption(new Option('--retire', 'keep only the newest credential').conflicts(['credential', 'certificate']))
    .examples('pratique cluster rotate prod-eu', 'pratique cluster rotate prod-eu --retire')
    .action(locked((name, options, command) => (options.retire ? retire : rotate)(name, options, command)));
  cluster
    .command('share')
    .description('copy the tokens on this machine to the store that "tokens" in fleet.yaml names')
    .action((_: unknown, command: Command) => share(resolve(projectDirOf(command))));
}

type Edit = (name: string, options: Options, command: Command) => void | Promise<void>;

function locked(edit: Edit): Edit {
  return (name, options, command) => {
    const dir = resolve(projectDirOf(command));
    // Throws in a folder that is no project, before a lock is made there.
    fleetFileName(dir);
    return withProjectLock(dir, () => edit(name, options, command));
  };
}

async function add(name: string, options: Options, command: Command): Promise<void> {
  const dir = resolve(projectDirOf(command));
  if (!new RegExp(CLUSTER_NAME).test(name))
    throw new UserError(
      `a cluster cannot be named ${JSON.stringify(name)}`,
      'use up to 100 letters, digits and inner "-_."',
    );
  const fleet = readFleetFile(dir, new Diagnostics()).value;
  const { clusters, tokens: store } = fleet;
  const { stage, context } = options;
  if (stage !== undefined) findStage(fleet, stage);
  const index = clusters.findIndex((cluster) => cluster.name === name);
  const existing = clusters[index];
  if (existing?.credentials?.length)
    throw new UserError(
      `cluster "${name}" already has a credential`,
      `for a new one, run "pratique cluster rotate ${name}"`,
    );
  if (existing && (options.label || stage || context || options.relay))
    throw new UserError(`cluster "${name}" is already in fleet.yaml`, 'set its labels, stage, context and relay there');
  const labels = options.label && Object.fromEntries(options.label.map(parseLabel));

  const kind = await addCredential(
    dir,
    store,
    name,
    options,
    options.relay || existing?.relay ? 'bearer' : 'url',
    (editor, credential) => {
      if (existing) editor.addCredential(index, [], credential);
      else
        editor.addCluster({
          name,
          enforcement: 'audit',
          prefilter: true,
          labels,
          stage,
          context: context || undefined,
          relay: options.relay,
          credentials: [credential],
        });
    },
  );
  console.log(
    `${existing ? `Gave cluster "${name}" a credential` : `Added cluster "${name}" in audit`}. Next, in this order:`,
  );
  const rollout = ['npx pratique rollout --watch 30s', `npx pratique status --cluster ${name}`];
  printSteps(kind === 'url' || options.relay || existing?.relay ? rollout : stepsByHand(name, kind));
}

async function rotate(name: string, options: Options, command: Command): Promise<void> {
  const { dir, store, cluster, index } = locate(name, command);
  const { credentials = [] } = cluster;
  const [current] = Object.keys(credentials.at(-1) ?? {}) as CredentialKind[];
  if (!current)
    throw new UserError(`cluster "${name}" has no credential to rotate`, `run "pratique cluster add ${name}"`);
  if (current === 'clientCertificate' && !options.certificate && !options.credential)
    throw new UserError('give the new certificate with --certificate');
  const kind = await addCredential(dir, store, name, options, current as TokenKind, (editor, credential) =>
    editor.addCredential(index, credentials, credential),
  );
  console.log(
    `Cluster "${name}" now has ${plural(credentials.length + 1, 'credential')}, and all of them work. Next, in this order:`,
  );
  printSteps([...stepsByHand(name, cluster.relay ? 'url' : kind), `pratique cluster rotate ${name} --retire`]);
}

async function retire(name: string, _: Options, command: Command): Promise<void> {
  const { dir, store, cluster, index } = locate(name, command);
  const { credentials = [] } = cluster;
  if (credentials.length < 2)
    throw new UserError(
      `cluster "${name}" has no older credential to retire`,
      `first run "pratique cluster rotate ${name}"`,
    );
  const editor = new FleetEditor(dir);
  editor.keepCredentials(index, credentials, credentials.slice(-1));
  editor.save();
  const kept = hashesOf(credentials.slice(-1));
  if (storedTokens(dir, name).length > 0) storeTokens(dir, name, tokensWith(kept, dir, name));
  const retired = hashesOf(credentials).filter((hash) => !kept.includes(hash));
  if (store) await pushTokens(store, name, [], retired);
  console.log(
    `Retired ${plural(credentials.length - 1, 'credential')} of "${name}". Once "pratique doctor --cluster ${name}" passes, run:\n  serverless deploy`,
  );
}

async function share(dir: string): Promise<void> {
  const { clusters, tokens: store } = readFleetFile(dir, new Diagnostics()).value;
  if (!store)
    throw new UserError('fleet.yaml names no store', 'add "tokens: { ssm: /pratique/tokens, region: REGION }"');
  for (const { name, credentials = [] } of clusters) {
    const tokens = tokensWith(hashesOf(credentials), dir, name);
    if (tokens.length > 0) await pushTokens(store, name, tokens);
    console.log(
      `${name}: ${tokens.length > 0 ? `shared in ${secretNameOf(store, name)}` : 'no token on this machine'}`,
    );
  }
}

function hashesOf(credentials: readonly Credential[]): string[] {
  return credentials.flatMap((credential) => Object.values(credential).map((hash) => hash.toLowerCase()));
}

/** Those of the cluster's tokens on this machine that have one of these hashes. */
function tokensWith(hashes: readonly string[], dir: string, cluster: string): string[] {
  return storedTokens(dir, cluster).filter((token) => hashes.includes(hashCredential(token)));
}

function locate(
  name: string,
  command: Command,
): { dir: string; store?: TokenStore; cluster: ClusterEntry; index: number } {
  const dir = resolve(projectDirOf(command));
  const fleet = readFleetFile(dir, new Diagnostics());
  const cluster = findCluster(fleet, name);
  return { dir, store: fleet.value.tokens, cluster, index: fleet.value.clusters.indexOf(cluster) };
}

/** The token is stored before its hash, so that a failure in between never leaves a hash with no token. */
async function addCredential(
  dir: string,
  store: TokenStore | undefined,
  name: string,
  options: Options,
  usual: TokenKind,
  edit: (editor: FleetEditor, credential: Credential) => void,
): Promise<CredentialKind> {
  const kind = options.certificate ? 'clientCertificate' : (options.credential ?? usual);
  const secret = options.certificate ? new X509Certificate(readCertificates(options.certificate)).raw : newToken();
  const editor = new FleetEditor(dir);
  edit(editor, { [kind]: hashCredential(secret) });
  if (typeof secret === 'string') {
    if (store) await pushTokens(store, name, [secret]);
    storeTokens(dir, name, [...storedTokens(dir, name), secret]);
    const elsewhere = store
      ? `Others get it from ${secretNameOf(store, name)}`
      : `In CI, set ${tokenVariable(name)} to it`;
    console.log(`The token is in ${tokenFile(dir, name)}, which git ignores. ${elsewhere}.`);
  }
  editor.save();
  return kind;
}

/** A bearer token or a certificate takes a restart of the API server before the apply, which `rollout` cannot do. */
function stepsByHand(name: string, kind: CredentialKind): string[] {
  const certificate = kind === 'clientCertificate' ? ' --client-cert PATH --client-key PATH' : '';
  const files = `pratique manifests --cluster ${name} --api-server-dir .pratique/${name}${certificate}   # then restart the API server with these files`;
  const apply = `pratique manifests --cluster ${name} | kubectl apply -f -`;
  return ['serverless deploy', ...(kind === 'url' ? [] : [files]), apply];
}

function printSteps(steps: readonly string[]): void {
  for (const step of steps) console.log(`  ${step}`);
}

function parseLabel(text: string): [string, string] {
  const [, key = '', value = ''] = /^([^=]*)=(.*)$/.exec(text) ?? [];
  if (isLabel(key, [value])) return [key, value];
  throw new UserError(`--label cannot be ${JSON.stringify(text)}`, 'write key=value, as for a Kubernetes label');
}
