import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { authenticate } from '../lib/fleet/credentials.ts';
import type { Cluster } from '../lib/fleet/definition.ts';
import type { Fleet } from '../lib/fleet/fleet.ts';
import type { Routing } from '../lib/installation/routing.ts';
import { readSegments } from '../lib/installation/url.ts';
import { getOwn } from '../lib/json/json.ts';
import type { ImportKept } from './builds.ts';
import type { Call, Route } from './route.ts';

/** The parts of an HTTP API event that the handlers read. */
export type GatewayEvent = Partial<
  Pick<
    APIGatewayProxyEventV2,
    'rawPath' | 'headers' | 'pathParameters' | 'queryStringParameters' | 'body' | 'isBase64Encoded'
  >
> & { requestContext?: { authentication?: { clientCert?: { clientCertPem: string } } } };

/** Lambda's context, which no caller can influence. */
export interface HostContext {
  getRemainingTimeInMillis?(): number;
  /** Set by `serve` on loopback alone: a cluster with no credentials needs none. */
  openWithoutCredentials?: boolean;
  /** Set by `serve`, whose kept builds are no files. */
  importKept?: ImportKept;
}

/** The caller gets the same answer for an unknown cluster and a wrong credential. */
export class Unauthorized extends Error {
  readonly status = 401;
  /** Only a known name is logged: an unknown one could be a token in the wrong place. */
  readonly cluster: string | undefined;

  constructor(cluster: Pick<Cluster, 'name'> | undefined) {
    super('unknown cluster or wrong credential');
    this.cluster = cluster?.name;
  }
}

const DEFAULT_TIMEOUT_MS = 10_000;
/** The longest that the API server and API Gateway wait. */
const MAX_TIMEOUT_MS = 30_000;

export function readCall(
  fleet: Fleet,
  { credentials }: Routing,
  route: Route,
  event: GatewayEvent,
  host: HostContext,
): Call {
  const [, , named = '', ...rest] = (event.rawPath ?? '').split('/');
  const name = event.pathParameters?.cluster ?? named;
  const newest = getOwn(credentials, name);
  const cluster = credentials ? newest && { name, credentials: newest } : fleet.cluster(name);
  const { token, scope } = readSegments(event.pathParameters?.proxy?.split('/') ?? rest);
  const certificate = event.requestContext?.authentication?.clientCert?.clientCertPem;
  const isOpen = host.openWithoutCredentials === true && !cluster?.credentials?.length;
  const strength = isOpen
    ? 'strong'
    : authenticate(cluster, {
        bearer: /^Bearer +(.+)$/i.exec(event.headers?.authorization ?? '')?.[1],
        clientCertificate: certificate && derOf(certificate),
        url: route.acceptsUrlToken ? token : undefined,
      });
  if (!cluster || !strength) throw new Unauthorized(cluster);

  const body = event.isBase64Encoded ? Buffer.from(event.body ?? '', 'base64').toString() : (event.body ?? '');
  const asked = parseTimeout(event.queryStringParameters?.timeout) || DEFAULT_TIMEOUT_MS;
  const timeoutMs = Math.min(asked, host.getRemainingTimeInMillis?.() ?? asked, route.maxTimeoutMs ?? MAX_TIMEOUT_MS);
  return { cluster: name, strength, scope, entry: undefined, body, now: new Date(), timeoutMs };
}

function derOf(pem: string): Buffer {
  return Buffer.from(pem.split('-----')[2] ?? '', 'base64');
}

/** A Go duration as the API server writes it, such as `10s` or `500ms`. */
function parseTimeout(text: string | undefined): number | undefined {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)(ms|s)$/.exec(text ?? '') ?? [];
  return amount === undefined ? undefined : Number(amount) * (unit === 's' ? 1000 : 1);
}
