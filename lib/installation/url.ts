// The URL of a webhook entry: <base>/<phase>/<cluster>[/<token>][/<route key>][/<scope>].

import type { Phase } from '../fleet/plan.ts';
import { isScope } from './scope.ts';

/** Where a cluster's API server finds the endpoint. */
export interface Target {
  /** With no final slash. For a service, the address that its certificate must name. */
  baseUrl: string;
  service?: { namespace: string; name: string; port: number };
  /** In PEM. Without it the API server trusts its system's roots. */
  ca?: string;
}

export interface ClientConfig {
  url?: string;
  service?: NonNullable<Target['service']> & { path?: string };
  caBundle?: string;
}

export interface WebhookAddress {
  target: Target;
  cluster?: string;
  token?: string;
  /** What tells the endpoint which entry is calling. */
  scope?: string;
}

/** Chooses the cluster's own route in API Gateway, and with it its own throttle. The handlers pass it over. */
const ROUTE_KEY = /^k\.[0-9a-f]{16}$/;

export function webhookPath(phase: Phase, cluster: string, ...segments: (string | undefined)[]): string {
  return `/${[phase, cluster, ...segments].filter(Boolean).join('/')}`;
}

/** The segments after the cluster's name. */
export function readSegments(segments: readonly string[]): Pick<WebhookAddress, 'token' | 'scope'> {
  return {
    token: segments.find((segment) => segment !== '' && !isScope(segment) && !ROUTE_KEY.test(segment)),
    scope: segments.filter(isScope).join('/') || undefined,
  };
}

export function webhookAddress({ clientConfig }: { clientConfig: ClientConfig }): WebhookAddress {
  const { url = '', service, caBundle } = clientConfig;
  const address = service
    ? `https://${service.name}.${service.namespace}.svc:${service.port}${service.path ?? ''}`
    : url;
  const [, base, cluster, rest = ''] = /^(https:\/\/.+?)\/(?:mutate|validate)\/([^/]+)(.*)$/.exec(address) ?? [];
  return {
    target: {
      baseUrl: base ?? new URL(address).origin,
      service: service && { namespace: service.namespace, name: service.name, port: service.port },
      ca: caBundle && Buffer.from(caBundle, 'base64').toString(),
    },
    cluster,
    ...readSegments(rest.split('/')),
  };
}
