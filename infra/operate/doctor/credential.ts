import { X509Certificate } from 'node:crypto';
import { authenticate, hashCredential } from '../../../lib/fleet/credentials.ts';
import { allWebhooks } from '../../../lib/installation/applied.ts';
import { webhookAddress } from '../../../lib/installation/url.ts';
import { isLoopback } from '../../input/loopback.ts';
import { findToken, missingToken, storedTokens, tokenVariable } from '../../project/tokens.ts';
import type { Diagnosis } from '../installation/diagnosis.ts';
import { fail, ok, skip } from '../installation/diagnosis.ts';
import { callEndpoint, DEPLOY } from '../installation/endpoint.ts';
import type { Installation } from '../installation/installation.ts';

/** Both the fleet file and the deployed build must know the credential: the one is the next deploy, the other is now. */
export async function checkCredential(installation: Installation): Promise<Diagnosis> {
  const { project, cluster, applied, target, identity, reapply } = installation;
  const { credentials = [] } = cluster;
  if (credentials.length === 0) {
    if (isLoopback(new URL(target.baseUrl).hostname)) return ok('credential', 'none is needed on loopback');
    return fail(
      'credential',
      'the cluster has none, so the endpoint answers it 401',
      `run "pratique cluster add ${cluster.name}" and deploy`,
    );
  }
  // A relay's URLs hold a secret of its own.
  const tokens = (cluster.relay ? [] : allWebhooks(applied)).map((webhook) => webhookAddress(webhook).token);
  const isUrlOnly = credentials.every(({ url }) => url);
  if (tokens.some((url) => (url ? !authenticate(cluster, { url }) : isUrlOnly))) {
    return fail('credential', "the applied URL does not hold a token of this cluster's in fleet.yaml", reapply);
  }
  const newest = credentials.findLast(({ url }) => url)?.url?.toLowerCase();
  if (tokens.some((url) => url && hashCredential(url) !== newest)) {
    return fail('credential', 'the applied URL holds an older token, which a rotation will retire', reapply);
  }

  const stored = checkStoredToken(installation);
  if (stored) return stored;

  const route = `/validate/${cluster.name}`;
  const urlToken = tokens[0] ?? findToken(project.dir, cluster, 'url');
  const bearerToken = findToken(project.dir, cluster, 'bearer');
  if (identity && !authenticate(cluster, { clientCertificate: new X509Certificate(identity.cert).raw })) {
    return fail(
      'credential',
      'the client certificate is not in fleet.yaml',
      `add it with "pratique cluster rotate ${cluster.name} --certificate FILE"`,
    );
  }
  const answers = Object.entries({
    'URL token': urlToken && (await callEndpoint(installation, `${route}/${urlToken}`)),
    'bearer token': bearerToken && (await callEndpoint(installation, route, bearerToken)),
    'client certificate': identity && (await callEndpoint(installation, route)),
  }).flatMap(([kind, answer]) => (answer ? { kind, status: answer.status } : []));
  // A good credential gets as far as the complaint that the body is no review.
  const refused = answers.find(({ status }) => status !== 400);
  if (refused)
    return fail('credential', `the endpoint answers the ${refused.kind} with HTTP ${refused.status}`, DEPLOY);
  if (answers.length === 0) return skip('credential', 'it cannot be tried from here; the probe covers it');
  return ok('credential', `the endpoint accepts the ${answers.map(({ kind }) => kind).join(' and the ')}`);
}

/** A machine may have no token at all. One that has the wrong token could not write the configurations again. */
function checkStoredToken({ project: { dir }, cluster }: Installation): Diagnosis | undefined {
  const kind = (['url', 'bearer'] as const).find((each) => cluster.credentials?.at(-1)?.[each]);
  const hasAny = process.env[tokenVariable(cluster.name)] || storedTokens(dir, cluster.name).length > 0;
  if (!kind || !hasAny || findToken(dir, cluster, kind)) return undefined;
  const [{ message, help = '' } = { message: '' }] = missingToken(dir, cluster, kind).diagnostics;
  return fail('credential', message, help);
}
