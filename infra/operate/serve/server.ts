// Stands in for API Gateway: turns HTTPS requests into its events, for the same bundles that Lambda runs.

import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { TLSSocket } from 'node:tls';
import type { GatewayEvent, HostContext } from '../../../functions/call.ts';
import type { Handler, Response } from '../../../functions/edge.ts';
import { MAX_EVENT_BYTES } from '../../../lib/kubernetes/limits.ts';
import type { KeyPair } from './certificates.ts';

/** Longer than the API server keeps an idle connection, so that it never writes into one that is closing. */
const KEEP_ALIVE_MS = 120_000;

export interface ServerSettings {
  /** By the first segment of their routes. */
  handlers: ReadonlyMap<string, Handler>;
  tls: KeyPair;
  /** The CAs whose client certificates are passed on. */
  clientCa?: string;
  host: HostContext;
}

export function createGateway({ handlers, tls, clientCa, host }: ServerSettings): Server {
  // A certificate is optional, since clusters with tokens share the port.
  const options = { ...tls, ca: clientCa, requestCert: clientCa !== undefined, rejectUnauthorized: false };
  const server = createServer(options, (request, response) => {
    const send = (answer: Response): void => reply(response, answer, !server.listening);
    const [rawPath = '', query] = (request.url ?? '').split('?', 2);
    const [, route = '', cluster] = rawPath.split('/', 3);
    const isHealthCheck = rawPath === '/healthz' || rawPath === '/healthz/mutate';
    const handler = handlers.get(isHealthCheck ? (cluster ?? 'validate') : route);
    if (!handler || (!cluster && !isHealthCheck))
      return send(refusal(404, 'not found: POST to /mutate, /validate or /authorize, followed by /<cluster>'));
    if (request.method !== (isHealthCheck ? 'GET' : 'POST'))
      return send(refusal(405, `use ${isHealthCheck ? 'GET' : 'POST'}`));
    readBody(request, (body) => {
      const event = toEvent(request, rawPath, query, body);
      if (isTooLarge(event)) return send(refusal(413, 'Request Entity Too Large'));
      handler(event, host).then(send, () => send(refusal(500, 'internal error')));
    });
  });
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  return server;
}

/** Keeps just enough of a body that is too large to show that it is. */
function readBody(request: IncomingMessage, done: (body: string) => void): void {
  const chunks: Buffer[] = [];
  let size = 0;
  request.on('data', (chunk: Buffer) => {
    if (size <= MAX_EVENT_BYTES) chunks.push(chunk);
    size += chunk.length;
  });
  request.on('end', () =>
    done((chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks.splice(0))).toString()),
  );
}

function toEvent(request: IncomingMessage, rawPath: string, query: string | undefined, body: string): GatewayEvent {
  const socket = request.socket as TLSSocket;
  const clientCertPem = socket.authorized ? socket.getPeerX509Certificate()?.toString() : undefined;
  return {
    rawPath,
    headers: request.headers as GatewayEvent['headers'],
    queryStringParameters: { timeout: /(?:^|&)timeout=([^&]*)/.exec(query ?? '')?.[1] },
    requestContext: clientCertPem ? { authentication: { clientCert: { clientCertPem } } } : {},
    body,
  };
}

/** As for Lambda. Most bodies are so short that they need no counting. */
function isTooLarge(event: GatewayEvent): boolean {
  const length = event.body?.length ?? 0;
  return length * 7 > MAX_EVENT_BYTES && Buffer.byteLength(JSON.stringify(event)) > MAX_EVENT_BYTES;
}

function refusal(statusCode: number, message: string): Response {
  return { statusCode, body: JSON.stringify({ message }) };
}

function reply(response: ServerResponse, { statusCode = 200, body = '' }: Response, isDraining: boolean): void {
  if (isDraining) response.setHeader('connection', 'close');
  response.writeHead(statusCode, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(body) });
  response.end(body);
}
