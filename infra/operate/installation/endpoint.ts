// Checks made by calling the endpoint from this machine.

import { once } from 'node:events';
import { isIP } from 'node:net';
import { connect } from 'node:tls';
import { JsonClient } from '../../../lib/http/client.ts';
import type { Answer } from '../../../lib/http/exchange.ts';
import { allWebhooks } from '../../../lib/installation/applied.ts';
import { webhookAddress } from '../../../lib/installation/url.ts';
import { isRecord } from '../../../lib/json/json.ts';
import { type Diagnosis, fail, ok, skip, warn } from './diagnosis.ts';
import type { Installation } from './installation.ts';

const TIMEOUT_MS = 10_000;
const DAY_MS = 86_400_000;
const WARN_DAYS = 14;

export const OTHER_CA = "with the endpoint's own CA as --ca-file, or none for a public one";
export const DEPLOY = 'deploy this project ("serverless deploy", or restart "pratique serve")';

/** Judged as the API server will: by the applied `caBundle`, if there is an applied configuration. */
export async function checkCertificate({
  cluster,
  target,
  applied,
  identity,
  reapply,
}: Installation): Promise<Diagnosis> {
  if (target.service) return skip('certificate', 'a Service cannot be reached from here; the probe covers it');
  const trusted = (cluster.relay ? [] : allWebhooks(applied)).map((webhook) => webhookAddress(webhook).target.ca);
  let expires = 0;
  for (const ca of new Set(trusted.length > 0 ? trusted : [target.ca])) {
    const { hostname, port, host: address } = new URL(target.baseUrl);
    const host = hostname.replace(/^\[|\]$/g, '');
    const socket = connect({
      host,
      port: Number(port || 443),
      servername: isIP(host) ? undefined : host,
      ca,
      ...identity,
    });
    try {
      await once(socket, 'secureConnect', { signal: AbortSignal.timeout(TIMEOUT_MS) });
      expires = Date.parse(socket.getPeerCertificate().valid_to);
    } catch (error) {
      return explainHandshake(error as NodeJS.ErrnoException, address, ca !== undefined, reapply);
    } finally {
      socket.destroy();
    }
  }
  const until = `valid until ${new Date(expires).toISOString().slice(0, 10)}`;
  if (expires - Date.now() < WARN_DAYS * DAY_MS) return warn('certificate', `trusted, but only ${until}`, 'renew it');
  return ok('certificate', `trusted, and ${until}`);
}

function explainHandshake(
  { code = '' }: NodeJS.ErrnoException,
  address: string,
  hasCa: boolean,
  reapply: string,
): Diagnosis {
  const failure = (message: string, fix: string): Diagnosis => fail('certificate', message, fix);
  if (code === 'CERT_HAS_EXPIRED') return failure(`that of ${address} has expired`, 'renew it');
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID')
    return failure(`it does not name ${address}`, 'use the name that it has, or have it issued for this one');
  if (/CERT|SIGNATURE|INVALID_CA|PURPOSE/.test(code)) {
    const signer = hasCa ? 'the CA in caBundle' : 'a public CA, and there is no caBundle';
    return failure(`that of ${address} is not signed by ${signer} (${code})`, `${OTHER_CA}, run: ${reapply}`);
  }
  const cause = code === 'ABORT_ERR' ? 'no answer' : code;
  return failure(`cannot connect to ${address}: ${cause}`, 'check the address, and that the endpoint is up');
}

/** Undefined when no answer comes, as behind mutual TLS without a certificate. A POST has no review, so nothing is judged. */
export function callEndpoint(
  { target, identity }: Installation,
  path: string,
  token?: string,
): Promise<Answer | undefined> {
  if (target.service) return Promise.resolve(undefined);
  const client = new JsonClient({
    url: target.baseUrl,
    ca: target.ca,
    credential: async () => ({ token, ...identity }),
    timeoutMs: TIMEOUT_MS,
  });
  return (path === '/healthz' ? client.call('GET', path, undefined) : client.call('POST', path, {})).catch(
    () => undefined,
  );
}

/** `probed` is the build that answered the probe, which stands in where this machine cannot ask. */
export async function checkBuild(installation: Installation, probed: string | undefined): Promise<Diagnosis> {
  const answer = await callEndpoint(installation, '/healthz');
  const deployed = (isRecord(answer?.body) && answer.body.build) || probed;
  if (deployed === installation.buildId) return ok('build', `the endpoint runs this project's build, ${deployed}`);
  if (deployed)
    return fail('build', `the endpoint runs build ${deployed}, and this project is ${installation.buildId}`, DEPLOY);
  if (!answer) return skip('build', 'the endpoint cannot be asked from here');
  return fail(
    'build',
    `${installation.target.baseUrl} is no Pratique endpoint (HTTP ${answer.status})`,
    'give the address that the deploy printed as --url',
  );
}
