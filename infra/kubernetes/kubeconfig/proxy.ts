// Which proxy kubectl would use for a server, and an agent that goes through it.

import { Agent as PlainAgent } from 'node:http';
import { Agent } from 'node:https';
import { BlockList, isIP } from 'node:net';
import { UserError } from '../../input/diagnostics.ts';
import { isLoopback } from '../../input/loopback.ts';

/** `named` is the kubeconfig's `proxy-url`, which comes before the environment. */
export async function agentFor(server: URL, named: string | undefined): Promise<PlainAgent> {
  const proxy = named || proxyFromEnvironment(server, process.env);
  const options = { keepAlive: true };
  if (!proxy) return server.protocol === 'http:' ? new PlainAgent(options) : new Agent(options);
  const url = proxy.includes('://') ? proxy : `http://${proxy}`;
  if (URL.canParse(url) && /^https?:/.test(url))
    return new (await import('https-proxy-agent')).HttpsProxyAgent(url, options);
  if (URL.canParse(url) && /^socks5h?:/.test(url)) {
    // To kubectl both schemes mean that the proxy looks the name up.
    return new (await import('socks-proxy-agent')).SocksProxyAgent(url.replace(/^socks5:/, 'socks5h:'), options);
  }
  // The URL may hold a password.
  throw new UserError(`the proxy for ${server.host} is not an http, https or socks5 URL`);
}

/** By Go's rules, in which NO_PROXY may also name networks. */
export function proxyFromEnvironment(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const variable = (name: string): string | undefined => env[name] || env[name.toLowerCase()];
  const isPlain = server.protocol === 'http:';
  const host = server.hostname.replace(/^\[|\]$/g, '');
  const port = server.port || (isPlain ? '80' : '443');
  const exempt = (variable('NO_PROXY') ?? '').toLowerCase().split(',');
  if (isLoopback(host) || exempt.some((entry) => covers(entry.trim(), host, port))) return undefined;
  return variable(isPlain ? 'HTTP_PROXY' : 'HTTPS_PROXY');
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*' || entry === host) return true;
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (isIP(network)) {
    const [family, most] = isIP(network) === 6 ? (['ipv6', 128] as const) : (['ipv4', 32] as const);
    if (isIP(host) !== isIP(network) || Number(bits) > most) return false;
    const list = new BlockList();
    list.addSubnet(network, Number(bits), family);
    return list.check(host, family);
  }
  const [, name = '', onlyPort = port] = /^\*?\[?(.*?)\]?(?::(\d+))?$/.exec(entry) ?? [];
  if (name === '' || onlyPort !== port) return false;
  return host === name || (!isIP(host) && host.endsWith(name.startsWith('.') ? name : `.${name}`));
}
