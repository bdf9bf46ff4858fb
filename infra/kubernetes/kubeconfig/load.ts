// Finds a context in kubeconfig files, by kubectl's rules.

import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { JsonSchema } from '../../../lib/policy/policy.ts';
import { Diagnostics, didYouMean, UserError } from '../../input/diagnostics.ts';
import { readText } from '../../input/files.ts';
import { checkSchema } from '../../input/schema.ts';
import { parseDocuments } from '../../input/yaml.ts';

export interface KubeconfigOptions {
  kubeconfig?: string;
  context?: string;
  /** If there is no such context, use the current one. */
  orCurrent?: boolean;
}

export interface ClusterSettings {
  server?: string;
  'certificate-authority'?: string;
  'certificate-authority-data'?: string;
  'insecure-skip-tls-verify'?: boolean;
  'tls-server-name'?: string;
  'proxy-url'?: string;
  extensions?: { name: string; extension: unknown }[] | null;
}

export interface ExecSettings {
  apiVersion: string;
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  installHint?: string;
  interactiveMode?: 'Never' | 'IfAvailable' | 'Always';
  provideClusterInfo?: boolean;
}

export interface UserSettings {
  token?: string;
  tokenFile?: string;
  'client-certificate'?: string;
  'client-certificate-data'?: string;
  'client-key'?: string;
  'client-key-data'?: string;
  exec?: ExecSettings | null;
  'auth-provider'?: { name?: string; config?: { 'id-token'?: string } | null } | null;
  username?: string;
  password?: string;
  'as-uid'?: string;
  'as-user-extra'?: Record<string, string[]> | null;
  as?: string;
  'as-groups'?: string[] | null;
}

/** Paths in `settings` start from `dir`, the folder of the file that it came from. */
export interface Entry<T> {
  settings: T;
  dir: string;
}

export interface KubeContext {
  name: string;
  cluster: Entry<ClusterSettings>;
  user: Entry<UserSettings>;
}

type Section = 'cluster' | 'user' | 'context';
type Kubeconfig = { [S in Section as `${S}s`]?: Record<string, unknown>[] | null } & { 'current-context'?: string };

const strings = (...keys: string[]): JsonSchema =>
  Object.fromEntries(keys.map((key) => [key, { type: ['string', 'null'] }]));
const section = (name: Section, properties: JsonSchema): JsonSchema => ({
  type: ['array', 'null'],
  items: { type: 'object', required: ['name'], properties: { [name]: { type: ['object', 'null'], properties } } },
});

const exec = {
  type: ['object', 'null'],
  required: ['apiVersion', 'command'],
  properties: { command: { type: 'string' }, args: { type: ['array', 'null'] }, env: { type: ['array', 'null'] } },
};

/** Other keys are kubectl's business. */
const schema: JsonSchema = {
  type: 'object',
  properties: {
    clusters: section('cluster', strings('server', 'certificate-authority', 'certificate-authority-data')),
    users: section('user', { ...strings('token', 'tokenFile', 'client-certificate', 'client-key'), exec }),
    contexts: section('context', {}),
  },
};

export function loadContext({ kubeconfig, context, orCurrent }: KubeconfigOptions): KubeContext {
  const files = (kubeconfig ? [kubeconfig] : defaultFiles()).map(readKubeconfig);
  // Of several files, the first that has a name decides.
  const find = <T>(kind: Section, name: string): Entry<T> => {
    const entries = files.flatMap(({ settings, dir }) => (settings[`${kind}s`] ?? []).map((entry) => ({ entry, dir })));
    const found = entries.find(({ entry }) => String(entry.name) === name);
    if (found) return { settings: (found.entry[kind] ?? {}) as T, dir: found.dir };
    const help = didYouMean(
      name,
      entries.map(({ entry }) => String(entry.name)),
    );
    const usual = kind === 'context' ? 'give the cluster its "context" in fleet.yaml, or use --context' : undefined;
    throw new UserError(`the kubeconfig has no ${kind} named ${JSON.stringify(name)}`, help ?? usual);
  };
  const isKnown = files.some(({ settings }) => settings.contexts?.some((entry) => String(entry.name) === context));
  const name =
    (isKnown || !orCurrent ? context : undefined) ??
    files.map(({ settings }) => settings['current-context']).find(Boolean);
  if (!name) throw new UserError('the kubeconfig has no current context', 'choose one with --context');
  const { cluster = '', user } = find<{ cluster?: string; user?: string }>('context', String(name)).settings;
  return {
    name: String(name),
    cluster: find('cluster', String(cluster)),
    user: user ? find('user', String(user)) : { settings: {}, dir: '.' },
  };
}

function defaultFiles(): string[] {
  const wanted = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  if (wanted.length === 0) wanted.push(join(homedir(), '.kube', 'config'));
  const found = wanted.filter((file) => existsSync(file));
  if (found.length === 0) throw new UserError(`no kubeconfig at ${wanted.join(' or ')}`, 'name one with --kubeconfig');
  return found;
}

function readKubeconfig(file: string): Entry<Kubeconfig> {
  const diagnostics = new Diagnostics();
  const [document] = parseDocuments(readText(file), file, diagnostics);
  if (document) checkSchema(document, schema, diagnostics);
  diagnostics.throwIfErrors();
  return { settings: (document?.value ?? {}) as Kubeconfig, dir: dirname(resolve(file)) };
}
