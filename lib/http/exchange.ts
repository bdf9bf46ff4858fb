import { type Agent, type IncomingHttpHeaders, request as plainRequest } from 'node:http';
import { type RequestOptions, request as secureRequest } from 'node:https';
import { parseJson } from '../json/json.ts';
import type { Retryable } from './retry.ts';

export interface RawAnswer extends Retryable {
  headers: IncomingHttpHeaders;
  content: Buffer;
}

export interface Answer extends Retryable {
  /** Undefined when the answer is not JSON. */
  body: unknown;
  bytes: number;
  /** The `Warning` headers, in one text. */
  warnings?: string;
}

export interface ExchangeOptions extends RequestOptions {
  body?: string | Uint8Array;
  maxBytes: number;
}

/** Load balancers and NAT gateways forget an idle connection in silence, and a call over it would hang. */
const MAX_IDLE_MS = 60_000;

const idleSince = new WeakMap<object, number>();

/** One HTTP call that is safe to repeat, for an answer in JSON. */
export async function exchange(url: URL, options: ExchangeOptions): Promise<Answer> {
  const { status, retryAfter, headers, content } = await exchangeBytes(url, options);
  return { status, retryAfter, body: readJson(content.toString()), bytes: content.length, warnings: headers.warning };
}

/** One HTTP call that is safe to repeat. A redirect is an answer like any other: no credential follows it. */
export function exchangeBytes(url: URL, options: ExchangeOptions): Promise<RawAnswer> {
  const { body, maxBytes, ...given } = options;
  // As in Go, a CA that was named is trusted even if it is an intermediate.
  const settings = { ...given, allowPartialTrustChain: given.ca !== undefined };
  if (typeof given.agent === 'object') dropIdleSockets(given.agent);
  return new Promise((resolve, reject) => {
    let answered = false;
    const request = (url.protocol === 'http:' ? plainRequest : secureRequest)(url, settings, (response) => {
      answered = true;
      const { statusCode: status = 0, headers, socket } = response;
      const chunks: Buffer[] = [];
      let bytes = 0;
      response.on('data', (chunk: Buffer) => {
        bytes += chunk.length;
        if (bytes <= maxBytes) chunks.push(chunk);
        else {
          reject(new Error(`the answer is larger than ${maxBytes} bytes`));
          request.destroy();
        }
      });
      response.on('error', reject).on('end', () => {
        idleSince.set(socket, Date.now());
        resolve({ status, retryAfter: headers['retry-after'], headers, content: Buffer.concat(chunks) });
      });
    });
    request.on('error', (error: NodeJS.ErrnoException) => {
      // A kept connection may have been closed at the other end, as happens while a Lambda is frozen.
      const wasStale = !answered && request.reusedSocket && (error.code === 'ECONNRESET' || error.code === 'EPIPE');
      if (wasStale) resolve(exchangeBytes(url, options));
      else reject(error);
    });
    request.end(body);
  });
}

/** By the clock and before each call, because no timer runs while a Lambda is frozen. */
function dropIdleSockets({ freeSockets }: Agent): void {
  const oldest = Date.now() - MAX_IDLE_MS;
  for (const socket of Object.values(freeSockets).flat()) {
    if (socket && (idleSince.get(socket) ?? 0) <= oldest) socket.destroy();
  }
}

function readJson(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    // The parser's message would quote the answer.
    return undefined;
  }
}
