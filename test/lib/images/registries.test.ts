// How registries are signed in to, and what a hostile one cannot make us do. Every host here is a server of the test's own.

import assert from 'node:assert/strict';
import dns from 'node:dns';
import { Agent as SecureAgent } from 'node:https';
import { connect, isIP } from 'node:net';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { createAuthority, issueCertificate } from '../../../infra/operate/serve/certificates.ts';
import { RegistryHosts } from '../../../lib/images/hosts.ts';
import { parseCanonical, repositoryMatcher } from '../../../lib/images/names.ts';
import { BY_KEY, podWith, SLSA, startSignedRegistry, verifyingFleet } from '../../support/images.ts';
import { run } from '../../support/processes.ts';
import { listen, MANIFEST } from '../../support/registry.ts';
import { reviewOf } from '../../support/reviews.ts';
import { scratch } from '../../support/scratch.ts';
import { loadVerifier } from './harness.ts';

const BASIC = `Basic ${btoa('robot:s3:cret')}`;
const CREDENTIALS = { credentials: { file: 'login' } };
const LOGIN = { login: 'robot:s3:cret\r\n' };

async function stopping(t, starting) {
  const server = await starting;
  t.after(server.stop);
  return server;
}

const answer = (response, status, headers = {}, body = '') => Boolean(response.writeHead(status, headers).end(body));
const demanding = (authorization, challenge) => (request, response) =>
  request.headers.authorization !== authorization && answer(response, 401, { 'www-authenticate': challenge });
const redirecting = (to) => (request, response) =>
  request.url.includes('/blobs/') && answer(response, 307, { location: `http://${to}${request.url}` });

describe('signing in', () => {
  test('with a password in any form that a secret has, over TLS from a CA of its own', async (t) => {
    const authority = await createAuthority();
    const registry = await stopping(t, startSignedRegistry({ tls: await issueCertificate(authority, ['127.0.0.1']) }));
    registry.intercept = demanding(BASIC, 'Basic realm="registry"');
    const judge = async (login, entry: object = { caFile: 'ca.pem' }) => {
      const fleet = verifyingFleet(registry, BY_KEY, { ...CREDENTIALS, insecure: false, ...entry });
      return (await loadVerifier(fleet, {}, { login, 'ca.pem': authority.cert })).judge(
        registry.pinned('bundle-signed'),
      );
    };
    const config = { auths: { [`https://${registry.host}/v2/`]: { auth: BASIC.slice(6) } } };
    for (const login of [LOGIN.login, '{"username":"robot","password":"s3:cret"}', JSON.stringify(config)]) {
      assert.equal(await judge(login), 'allowed');
    }
    assert.match(await judge('robot:wrong'), /HTTP 401, so check the credentials/);
    assert.match(await judge('only-a-token'), /its credentials could not be read: the secret is not user:password/);
    assert.match(await judge(LOGIN.login, {}), /could not ask the registry: UNABLE_TO_VERIFY/);
  });

  test('with a token from its token host, which is kept until it is refused', async (t) => {
    let token = 'first';
    const tokens = await stopping(
      t,
      listen(({ headers }, response) =>
        answer(response, headers.authorization === BASIC ? 200 : 401, {}, JSON.stringify({ token })),
      ),
    );
    const [registry, storage] = [await stopping(t, startSignedRegistry()), await stopping(t, startSignedRegistry())];
    const challenge = `Bearer realm="http://${tokens.host}/token",service="here",scope="repository:all:push"`;
    registry.intercept = (...call) =>
      demanding(`Bearer ${token}`, challenge)(...call) || redirecting(storage.host)(...call);
    const entry = { ...CREDENTIALS, tokenHost: tokens.host, blobHosts: [storage.host] };
    const { judge } = await loadVerifier(verifyingFleet(registry, BY_KEY, entry), {}, LOGIN);

    assert.equal(await judge(registry.pinned('bundle-recursive')), 'allowed');
    assert.equal(await judge(registry.pinned('bundle-recursive', 'arm64')), 'allowed');
    assert.deepEqual(
      tokens.requests.map(({ url }) => decodeURIComponent(url)),
      ['/token?service=here&scope=repository:bundle-recursive:pull'],
    );
    token = 'second';
    assert.equal(await judge(registry.pinned('bundle-recursive', 'amd64')), 'allowed');
    assert.deepEqual(
      storage.requests.map(({ headers }) => headers.authorization),
      [undefined, undefined, undefined],
    );
  });
});

describe("7. the requester's registry does not steer us", () => {
  test('a Pod, a redirect, a realm or a link that names another host causes no connection', async (t) => {
    const [registry, other] = [await stopping(t, startSignedRegistry()), await stopping(t, startSignedRegistry())];
    const fleet = verifyingFleet(registry, { ...BY_KEY, images: ['**'], failurePolicy: 'Ignore' }, CREDENTIALS);
    const lenient = await loadVerifier(fleet, {}, LOGIN);
    assert.equal((await lenient.mutate(reviewOf(podWith(other.tagged('bundle-signed'))))).patch, undefined);
    for (const image of [other.tagged('bundle-signed'), other.pinned('bundle-signed')]) {
      assert.match(await lenient.judge(image), /is not under "registries" in fleet.yaml, so it was not asked/);
    }

    const { judge } = await loadVerifier(verifyingFleet(registry, BY_KEY, CREDENTIALS), {}, LOGIN);
    const image = registry.pinned('bundle-signed');
    registry.intercept = redirecting(other.host);
    assert.match(await judge(image), /it redirects to "http:\/\/127.0.0.1:\d+", which its "blobHosts"/);
    registry.intercept = ({ url }, response) =>
      url.includes('/referrers/') &&
      answer(response, 200, { link: `<http://${other.host}${url}?n=2>; rel="next"` }, '{}');
    assert.match(await judge(image), /more than 10 pages/);
    registry.intercept = demanding('never', `Bearer realm="http://${other.host}/token"`);
    assert.match(await judge(image), /it takes tokens from "http:\/\/127.0.0.1:\d+", which its "tokenHost"/);
    assert.equal(other.connections, 0);
  });

  test('a blob host gets no credential by asking, and no body is echoed', async (t) => {
    const registry = await stopping(t, startSignedRegistry());
    const storage = await stopping(
      t,
      listen((_, response) => answer(response, 401, { 'www-authenticate': 'Basic' }, 'planted')),
    );
    registry.intercept = redirecting(storage.host);
    const fleet = verifyingFleet(registry, BY_KEY, { ...CREDENTIALS, blobHosts: [storage.host] });
    const { response, logText } = await (await loadVerifier(fleet, {}, LOGIN)).validate(
      reviewOf(podWith(registry.pinned('bundle-signed'))),
    );
    assert.match(response.status.message, /HTTP 401/);
    assert.doesNotMatch(response.status.message + logText, /planted|s3:cret/);
    assert.deepEqual(
      storage.requests.map(({ headers }) => headers.authorization),
      [undefined],
    );
  });

  test('a name that only fits a pattern may not lead to this machine', async (t) => {
    const [registry, storage] = [await stopping(t, startSignedRegistry()), await stopping(t, startSignedRegistry())];
    registry.intercept = redirecting(`localhost:${storage.port}`);
    const { judge } = await loadVerifier(verifyingFleet(registry, BY_KEY, { blobHosts: [`local*:${storage.port}`] }));
    assert.match(await judge(registry.pinned('bundle-signed')), /it sends us to a local address/);
    assert.equal(storage.connections, 0);
  });

  test('a token host is built in or listed, over HTTPS, and no look-alike', () => {
    for (const [host, url, tokens] of [
      ['docker.io', 'https://registry-1.docker.io/v2/', true],
      ['docker.io', 'https://auth.docker.io/token', true],
      ['docker.io', 'https://production.cloudflare.docker.com/x', false],
      ['docker.io', 'http://auth.docker.io/token', false],
      ['docker.io', 'https://auth.docker.io.example/token', false],
      ['docker.io', 'https://auth.docker.io:8443/token', false],
      ['ghcr.io', 'https://user@ghcr.io/token', false],
      ['ghcr.io', 'https://auth.docker.io/token', false],
    ] as const) {
      assert.equal(new RegistryHosts({ host }, []).givesTokens(new URL(url)), tokens, url);
    }
  });

  test('a listed registry may redirect to any public name, which may not redirect to a third', () => {
    const hosts = new RegistryHosts({ host: 'quay.io' }, []);
    const BUCKET = 'https://quayio-production-s3.s3.us-east-1.amazonaws.com/x';
    for (const [from, to, isAllowed] of [
      ['https://quay.io', BUCKET, true],
      ['https://quay.io', 'https://s3.amazonaws.com/quayio-production-s3/x', true],
      ['https://quay.io', 'https://storage.of-next-year.example/x', true],
      [BUCKET, `${BUCKET}/again`, true],
      [BUCKET, 'https://third.example/x', false],
      ['https://quay.io', 'http://storage.example/x', false],
      ['https://quay.io', 'https://storage.example:6443/x', false],
      ['https://quay.io', 'https://user@storage.example/x', false],
      ['https://quay.io', 'https://intranet/x', false],
      ['https://quay.io', 'https://10.0.0.1/x', false],
      ['https://quay.io', 'https://0x7f.1/x', false],
      ['https://quay.io', 'https://[::ffff:10.0.0.1]/x', false],
    ] as const) {
      assert.equal(hosts.mayRedirect(new URL(from), new URL(to)), isAllowed, to);
    }
    const ecr = new RegistryHosts({ host: '111122223333.dkr.ecr.eu-west-1.amazonaws.com' }, []);
    const reachOf = (bucket) => ecr.reachOf(new URL(`https://${bucket}.s3.eu-west-1.amazonaws.com/x`));
    assert.deepEqual(['prod-eu-west-1-starport-layer-bucket', 'other'].map(reachOf), ['private', 'public']);
  });

  test('such a name is connected to only at a public address, and is sent no login', async (t) => {
    const registry = await stopping(t, startSignedRegistry());
    const storage = await stopping(t, startSignedRegistry());
    const demand = demanding(BASIC, 'Basic realm="registry"');
    registry.intercept = (request, response) =>
      demand(request, response) ||
      (request.url.includes('/blobs/') && answer(response, 307, { location: `https://storage.example${request.url}` }));
    let addresses: string[];
    const chosen = [];
    t.mock.method(dns, 'lookup', (_host, _options, done) =>
      done(
        null,
        addresses.map((address) => ({ address, family: isIP(address) })),
      ),
    );
    // Whatever the lookup gives, the socket goes to the test's own server.
    t.mock.method(SecureAgent.prototype as any, 'createConnection', ({ host, lookup }, done) => {
      lookup(host, { all: true }, (error, found) => {
        chosen.push(...found.map(({ address }) => address));
        setImmediate(() => done(error, error ? undefined : connect(storage.port, '127.0.0.1')));
      });
    });
    const { judge } = await loadVerifier(verifyingFleet(registry, BY_KEY, CREDENTIALS), {}, LOGIN);

    addresses = `127.0.0.1 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1
      ::1 fd12::1 fe80::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::`.split(/\s+/);
    assert.match(await judge(registry.pinned('bundle-signed')), /it sends us to a private address/);
    assert.equal(storage.connections, 0);
    addresses = ['10.1.2.3', '52.0.0.1', '2600::1'];
    assert.equal(await judge(registry.pinned('bundle-signed')), 'allowed');
    assert.deepEqual(chosen, ['52.0.0.1', '2600::1']);
    assert.deepEqual(
      storage.requests.map(({ headers }) => headers.authorization),
      [undefined],
    );
  });

  test('a layer that says where it is kept is never asked for', async (t) => {
    const registry = await stopping(t, startSignedRegistry());
    const layer = registry.store.put('{}', 'application/vnd.dev.sigstore.bundle.v0.3+json', {
      urls: ['https://storage.example/x'],
    });
    registry.store.attach('bundle-unsigned', registry.digest('bundle-unsigned'), [layer]);
    const { judge } = await loadVerifier(verifyingFleet(registry));
    assert.match(await judge(registry.pinned('bundle-unsigned')), /is not signed/);
    assert.deepEqual(
      registry.requests.filter(({ url }) => url.includes('/blobs/')),
      [],
    );
  });
});

test('a pattern goes by whole segments, and by any spelling of the host', () => {
  for (const [glob, image, matches] of [
    ['ghcr.io/acme/**', 'ghcr.io/acme/a/b:1', true],
    ['ghcr.io/acme/**', 'GHCR.io:443/acme/a', true],
    ['ghcr.io/acme/**', 'ghcr.io/acme-evil/a', false],
    ['ghcr.io/acme/**', 'ghcrxio.example/acme/a', false],
    ['ghcr.io/acme/*', 'ghcr.io/acme/a/b', false],
    ['docker.io/nginx', 'nginx:1', true],
    ['docker.io/library/*', 'registry-1.docker.io/nginx', true],
    ['index.docker.io/acme/**', 'acme/a', true],
  ] as const) {
    assert.equal(repositoryMatcher([glob])(parseCanonical(image)), matches, `${glob} ${image}`);
  }
});

describe('8. a slow, endless or lying registry gets a clear answer, in under 256 MB', () => {
  const MEGABYTE = Buffer.alloc(1 << 20, ' ');
  const endless = (response) => {
    const pour = () => response.write(MEGABYTE, (error) => error || pour());
    response.writeHead(200);
    pour();
    return true;
  };

  test('in one process, which answers them all', async (t) => {
    const registry = await stopping(t, startSignedRegistry());
    const { store } = registry;
    const ENVELOPE = 'application/vnd.dsse.envelope.v1+json';
    const nested = `[${'[],'.repeat(2_500_000)}[]]`;
    const bombs = [
      `{"a":${nested}}`,
      { payloadType: 'application/vnd.in-toto+json', payload: btoa(`{"a":${nested}}`) },
    ];
    const digest = registry.digest('bundle-signed');
    const layers = Array(50)
      .fill(bombs.map((bomb) => store.put(bomb, ENVELOPE)))
      .flat();
    store.putManifest('bombs', { mediaType: MANIFEST, layers }, `${digest.replace(':', '-')}.att`);

    const FAULTS = {
      silent: [() => true, /could not ask the registry: it did not answer in time/],
      dripping: [(_, response) => Boolean(response.writeHead(200).write('{')) || true, /did not answer in time/],
      endless: [
        (_, response) => endless(response),
        /is not signed \(the registry is not to be believed: the answer is larger/,
      ],
      circling: [({ url }, response) => answer(response, 302, { location: url }), /redirects more than 4 times/],
      resetting: [({ socket }) => Boolean(socket.destroy()), /could not ask the registry: ECONNRESET/],
      babbling: [
        (_, response) => answer(response, 200, {}, '<html>'),
        /is not signed \(the registry gave something that is not JSON/,
      ],
      bombs: [() => false, /is not signed \(.*too large to read/],
    } as const;
    registry.intercept = (request, response) => FAULTS[request.url.split('/')[2]]?.[0](request, response);

    const { code } = await loadVerifier(verifyingFleet(registry, { ...BY_KEY, attestations: [{ type: SLSA }] }));
    const events = Object.keys(FAULTS).map((name) => ({
      rawPath: '/validate/test',
      queryStringParameters: { timeout: ['silent', 'dripping'].includes(name) ? '1s' : '29s' },
      body: JSON.stringify(reviewOf(podWith(`${registry.host}/${name}@${digest}`))),
    }));
    const folder = scratch({ 'validate.mjs': code.validate });
    const script = `import { handler } from ${JSON.stringify(pathToFileURL(join(folder, 'validate.mjs')))};
      const messages = [];
      for (const event of ${JSON.stringify(events)}) {
        messages.push(JSON.parse((await handler(event, { openWithoutCredentials: true })).body).response.status.message);
      }
      console.error(JSON.stringify({ messages, peakMb: process.resourceUsage().maxRSS / 1024 }));`;
    // Through a shell, since a process that is forked from this one would start with this one's peak.
    const { stderr } = await run('sh', ['-c', '"$0" --input-type=module; exit', process.execPath], { input: script });
    const { messages, peakMb } = JSON.parse(stderr);
    for (const [index, [, expected]] of Object.values(FAULTS).entries()) assert.match(messages[index], expected);
    t.diagnostic(`peak ${peakMb.toFixed(0)} MB`);
    assert.ok(peakMb < 256, `${peakMb} MB`);
  });
});
