import { once } from 'node:events';
import { createServer } from 'node:https';
import { createAuthority, issueCertificate } from '../../infra/operate/serve/certificates.ts';

/** An HTTPS server on loopback, for faults that a real one will not show on demand. `answer` gives `[status, body, headers]`, or nothing to hang. */
export async function startStandIn(answer) {
  const authority = await createAuthority();
  const requests = [];
  const server = createServer(await issueCertificate(authority, ['127.0.0.1']), async (request, response) => {
    requests.push(request);
    const [status, body, headers] = (await answer(request)) ?? [];
    if (status) response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  // The API server does not send a call again when an idle connection is closed under it.
  server.keepAliveTimeout = 0;
  await once(server, 'listening');
  return {
    url: `https://127.0.0.1:${(server.address() as any).port}`,
    ca: authority.cert,
    requests,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
