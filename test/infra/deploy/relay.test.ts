import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { after, before, describe, test } from 'node:test';
import { relayCredentials } from '../../../infra/deploy/relay/credentials.ts';
import { nginxConfiguration, nginxSecrets } from '../../../infra/deploy/relay/nginx.ts';
import { createAuthority, issueCertificate } from '../../../infra/operate/serve/certificates.ts';
import { call } from '../../support/https.ts';
import { startNginx } from '../../support/nginx.ts';
import { eventually, freePort } from '../../support/processes.ts';
import { needs } from '../../support/tools.ts';

const EXPIRES = new Date('2036-01-01');

test('the credentials follow from the token alone, and a later expiry keeps the authority', async () => {
  const first = await relayCredentials('token', 'relay.test', EXPIRES);
  assert.deepEqual(await relayCredentials('token', 'relay.test', EXPIRES), first);
  const renewed = await relayCredentials('token', 'relay.test', new Date('2040-01-01'));
  assert.ok(new X509Certificate(renewed.cert).verify(new X509Certificate(first.ca).publicKey));
  assert.deepEqual([renewed.ca, renewed.pathSecret], [first.ca, first.pathSecret]);
  const other = await relayCredentials('other', 'relay.test', EXPIRES);
  for (const key of Object.keys(first)) assert.notEqual(other[key], first[key], key);
});

test('text that nginx would read as configuration is refused', () => {
  const settings = { hasCa: false, resolver: 'dns', timeoutSeconds: 10 };
  for (const url of ['https://a.test/$host', 'https://a.test/a;b', 'https://10.0.0.1'])
    assert.throws(() => nginxConfiguration({ ...settings, urls: [url] }), /a relay cannot call/);
  assert.throws(() => nginxSecrets('a', ['s'], '"; return 200 "', 'k.0'), /cannot stand in/);
});

describe('a real nginx with the configuration', needs('nginx'), () => {
  const SCOPE = 's3.abc.0.def';
  const addresses = { 'a.test': '127.0.0.2', 'b.test': '127.0.0.3' };
  /** By the address that a call arrives at. */
  const behaviours = {};
  const servers = [];
  let dns, nginx, post, secret;

  before(async () => {
    dns = createSocket('udp4').on('message', (query, { port, address }) => {
      const question = query.subarray(12, query.indexOf(0, 12) + 5);
      const ip = addresses[`${String.fromCharCode(question[1])}.test`].split('.').map(Number);
      const header = [query[0], query[1], 0x81, 0x80, 0, 1, 0, 1, 0, 0, 0, 0];
      dns.send(Buffer.from([...header, ...question, 0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 1, 0, 4, ...ip]), port, address);
    });
    await once(dns.bind(0, '127.0.0.1'), 'listening');
    const [authority, port, own] = [await createAuthority(), await freePort(), await freePort()];
    const names = { '127.0.0.2': 'a.test', '127.0.0.3': 'b.test', '127.0.0.4': 'a.test', '127.0.0.5': 'other.test' };
    for (const [at, name] of Object.entries(names)) {
      const server = createServer(await issueCertificate(authority, [name]), async (request, response) => {
        const seen = {
          at,
          url: request.url,
          token: request.headers.authorization,
          bytes: (await text(request)).length,
        };
        if (behaviours[at] !== 'silent') response.writeHead(behaviours[at] ?? 200).end(JSON.stringify(seen));
      });
      servers.push(server);
      await once(server.listen(port, at), 'listening');
    }
    const { ca, cert, key, pathSecret } = await relayCredentials('token', 'localhost', EXPIRES);
    const urls = ['a', 'b'].map((name) => `https://${name}.test:${port}`);
    const resolver = `127.0.0.1:${dns.address().port}`;
    const files = {
      'nginx.conf': nginxConfiguration({ urls, hasCa: true, resolver, timeoutSeconds: 6 }).replace('=10s', '=1s'),
      'secrets.conf': nginxSecrets('prod.eu', [pathSecret], 'token', 'k.1'),
      'ca.pem': authority.cert,
      'tls.crt': cert,
      'tls.key': key,
    };
    nginx = await startNginx(files, '127.0.0.1', own);
    secret = pathSecret;
    post = (path = `/validate/prod.eu/${secret}/${SCOPE}`, body = '{}') =>
      call(`https://localhost:${own}${path}`, { body, ca, family: 4 });
    await eventually(async () => assert.equal(await answerer(), '127.0.0.2'));
  });
  after(async () => {
    await nginx?.stop();
    dns?.close();
    for (const server of servers) server.close().closeAllConnections();
  });
  const answerer = async () => JSON.parse((await post()).text).at;

  test('swaps the secret for the bearer token', async () => {
    const { url, token } = JSON.parse((await post()).text);
    assert.match(url, new RegExp(`^/validate/prod.eu/k.1/${SCOPE}\\?timeout=\\d+ms$`));
    assert.equal(token, 'Bearer token');
  });

  test("refuses all but this cluster's admission paths with the secret", async () => {
    for (const path of [
      '/healthz',
      '/validate/prod.eu',
      `/validate/prod.eu/${SCOPE}`,
      `/validate/prod.eu/relay-0/${SCOPE}`,
      `/validate/prodxeu/${secret}/${SCOPE}`,
      `/authorize/prod.eu/${secret}/${SCOPE}`,
      `/validate/prod.eu/${secret}/${SCOPE}%0a`,
      `/validate/prod.eu/${secret}/${SCOPE}/more`,
    ])
      assert.equal((await post(path)).status, 403, path);
    assert.ok(!nginx.stderr.includes(secret));
  });

  test('sends the whole review to the next region when one fails, throttles or is silent', async () => {
    for (const behaviour of [500, 503, 429, 'silent']) {
      behaviours['127.0.0.2'] = behaviour;
      const { at, bytes } = JSON.parse((await post(undefined, 'x'.repeat(3_000_000))).text);
      assert.deepEqual([at, bytes], ['127.0.0.3', 3_000_000], String(behaviour));
    }
    behaviours['127.0.0.2'] = behaviours['127.0.0.3'] = 503;
    assert.equal((await post()).status, 503);
    behaviours['127.0.0.2'] = behaviours['127.0.0.3'] = undefined;
  });

  test("follows DNS, and gives no token to a server with another name's certificate", async () => {
    addresses['a.test'] = '127.0.0.4';
    await eventually(async () => assert.equal(await answerer(), '127.0.0.4'));
    addresses['a.test'] = '127.0.0.5';
    await eventually(async () => assert.equal(await answerer(), '127.0.0.3'));
  });
});
