import { resolve } from 'node:path';
import { checkServerIdentity } from 'node:tls';
import { KubernetesClient } from '../../../lib/cluster/client.ts';
import { type ClientCredential, type ClientSettings, JsonClient } from '../../../lib/http/client.ts';
import { UserError } from '../../input/diagnostics.ts';
import { readText } from '../../input/files.ts';
import { runExecPlugin } from './exec-plugin.ts';
import { type Entry, type KubeContext, type KubeconfigOptions, loadContext, type UserSettings } from './load.ts';
import { agentFor } from './proxy.ts';

export interface Connection {
  client: KubernetesClient;
  /** Such as `context prod (https://10.0.0.1)`. */
  description: string;
  /** The name of the context that was used. */
  context: string;
}

const VIA_KUBECTL = 'run "kubectl proxy", and use a kubeconfig whose server is the address that it prints';

/** A client for the user's own kubeconfig, once the API server has accepted its credential. */
export async function connect(options: KubeconfigOptions): Promise<Connection> {
  const context = loadContext(options);
  const { server = '', 'tls-server-name': serverName, ...cluster } = context.cluster.settings;
  if (!URL.canParse(server) || !/^https?:/.test(server)) {
    throw new UserError(`the server of context "${context.name}" is not an https URL`);
  }
  const url = new URL(server);
  const ca = pemOf(context.cluster, 'certificate-authority');
  const isPlain = server.startsWith('http:');
  // Read ahead of the first call, whose timeout would cut a login short. Like kubectl, never send one in the clear.
  const ahead = isPlain ? [] : [await credentialOf(context, ca)];
  const settings: ClientSettings = {
    url: server,
    ca,
    serverName,
    credential: isPlain ? undefined : async () => ahead.pop() ?? credentialOf(context, ca),
    headers: isPlain
      ? impersonation(context.user.settings)
      : { ...password(context.user.settings), ...impersonation(context.user.settings) },
    agent: await agentFor(url, cluster['proxy-url']),
    verification: {
      rejectUnauthorized: cluster['insecure-skip-tls-verify'] !== true,
      // Through a proxy, Node would look for the proxy's address in the certificate.
      checkServerIdentity: (_, cert) => checkServerIdentity(serverName || url.hostname.replace(/^\[|\]$/g, ''), cert),
    },
    timeoutMs: 70_000,
    isPatient: true,
    maxBytes: 256 * 1024 * 1024,
  };
  const client = new KubernetesClient(new JsonClient(settings));
  const description = `context ${context.name} (${url.origin})`;
  try {
    await client.read('/api', 'read its API', AbortSignal.timeout(30_000));
  } catch (error) {
    if (error instanceof UserError) throw error;
    const { message, code } = error as NodeJS.ErrnoException;
    throw new UserError(`${description}: ${message || code}`, 'check that kubectl works with that context');
  }
  return { client, description, context: context.name };
}

async function credentialOf({ name, cluster, user }: KubeContext, ca: string | undefined): Promise<ClientCredential> {
  const { tokenFile, exec, 'auth-provider': provider } = user.settings;
  const token = tokenFile ? readText(resolve(user.dir, tokenFile)).trim() : user.settings.token;
  const cert = pemOf(user, 'client-certificate');
  const key = pemOf(user, 'client-key');
  if (token || cert) return { token, cert, key };
  if (exec) return inTurn(() => runExecPlugin(exec, user.dir, cluster.settings, ca));
  if (provider?.config?.['id-token']) return { token: provider.config['id-token'] };
  if (provider) throw new UserError(`the auth-provider of context "${name}" is not supported`, VIA_KUBECTL);
  return {};
}

let lastLogin: Promise<unknown> = Promise.resolve();

/** On a terminal a plugin may ask for a code, and the first login may serve the other clusters too. */
function inTurn<T>(login: () => Promise<T>): Promise<T> {
  if (!process.stdin.isTTY) return login();
  const result = lastLogin.then(login);
  lastLogin = result.catch(() => {});
  return result;
}

function password({ username, password = '' }: UserSettings): Record<string, string> {
  return username ? { authorization: `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}` } : {};
}

function impersonation(user: UserSettings): Record<string, string | string[]> {
  const parts = { user: user.as, uid: user['as-uid'], group: user['as-groups'] };
  const headers: Record<string, string | string[]> = {};
  for (const [key, value] of Object.entries(parts)) if (value?.length) headers[`impersonate-${key}`] = value;
  for (const [key, values] of Object.entries(user['as-user-extra'] ?? {})) {
    headers[`impersonate-extra-${encodeURIComponent(key)}`] = values;
  }
  return headers;
}

function pemOf({ settings, dir }: Entry<object>, key: string): string | undefined {
  const { [key]: file, [`${key}-data`]: data } = settings as Record<string, string | undefined>;
  if (data) return Buffer.from(String(data), 'base64').toString();
  return file ? readText(resolve(dir, file)) : undefined;
}
