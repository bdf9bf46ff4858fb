// Stands in for API Gateway's HTTP API. Unlike `serve`, it takes its routes from the template and sends whole 2.0 events.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { createAuthority, issueCertificate } from '../../infra/operate/serve/certificates.ts';

/** Each route of a template, with the logical id of its function. */
export function routesIn(resources) {
  const named = (value, type) =>
    JSON.stringify(value)
      .match(/\w+/g)
      .find((word) => resources[word]?.Type === type);
  return (
    Object.values<any>(resources)
      .filter(({ Type }) => Type === 'AWS::ApiGatewayV2::Route')
      .map(({ Properties: { RouteKey, Target } }) => {
        const integration = resources[named(Target, 'AWS::ApiGatewayV2::Integration')];
        const pattern = RouteKey.replace(/\{(\w+)\+\}/, '(?<$1>.+)').replace(/\{(\w+)\}/g, '(?<$1>[^/]+)');
        return {
          key: RouteKey,
          pattern: new RegExp(`^${pattern}$`),
          id: named(integration.Properties.IntegrationUri, 'AWS::Lambda::Function'),
        };
      })
      // A greedy route is taken last.
      .sort((a, b) => Number(a.key.includes('+}')) - Number(b.key.includes('+}')))
  );
}

export async function startGateway(routes, functions) {
  const authority = await createAuthority();
  let calls = 0;
  const server = createServer(await issueCertificate(authority, ['127.0.0.1']), async (request, response) => {
    const { pathname, search, searchParams } = new URL(request.url, 'https://127.0.0.1');
    const line = `${request.method} ${pathname}`;
    const route = routes.find(({ pattern }) => pattern.test(line));
    if (!route) return void response.writeHead(404).end('{"message":"Not Found"}');
    const body = await buffer(request);
    // API Gateway chooses the encoding by content type. Here both get their turn.
    const isBase64Encoded = calls++ % 2 === 1;
    const event = {
      version: '2.0',
      routeKey: route.key,
      rawPath: pathname,
      rawQueryString: search.slice(1),
      headers: request.headers,
      queryStringParameters: search ? Object.fromEntries(searchParams) : undefined,
      pathParameters: route.pattern.exec(line).groups,
      requestContext: { stage: '$default', requestId: randomUUID(), http: { method: request.method, path: pathname } },
      body: body.length > 0 ? body.toString(isBase64Encoded ? 'base64' : 'utf8') : undefined,
      isBase64Encoded,
    };
    const answer = await functions[route.id].invoke(event).catch(({ message }) => ({ statusCode: 500, body: message }));
    response.writeHead(answer.statusCode, answer.headers).end(answer.body);
  }).listen(0, '127.0.0.1');
  // The API server does not send a call again when an idle connection is closed under it.
  server.keepAliveTimeout = 0;
  await once(server, 'listening');
  return {
    url: `https://127.0.0.1:${(server.address() as any).port}`,
    ca: authority.cert,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
