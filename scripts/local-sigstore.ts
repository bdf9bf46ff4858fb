// Fulcio with its certificate log, Rekor v1 and a timestamp authority on loopback, enough for real cosign to sign with.

import { execFileSync } from 'node:child_process';
import { generateKeyPairSync, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { digestOf, listen } from '../test/support/registry.ts';
import { writeFiles } from '../test/support/scratch.ts';

const newKeys = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });
const hashOf = (content) => ({ algorithm: 'sha256', value: digestOf(content).slice('sha256:'.length) });

/** Rekor keeps only hashes of an envelope, where the mock would keep the request as it came. */
function asStored(entry) {
  if (entry.kind === 'hashedrekord') return entry;
  const { envelope } = entry.spec.proposedContent ?? entry.spec.content;
  const { payload, signatures } = JSON.parse(envelope);
  const hash = hashOf(envelope);
  const payloadHash = hashOf(Buffer.from(payload, 'base64'));
  if (entry.kind === 'intoto')
    return { ...entry, spec: { content: { hash, payloadHash }, publicKey: entry.spec.publicKey } };
  const signature = { signature: signatures[0].sig, verifier: entry.spec.proposedContent.verifiers[0] };
  return { ...entry, spec: { envelopeHash: hash, payloadHash, signatures: [signature] } };
}

/** Writes fulcio.pem, ctlog.pub, rekor.pub and tsa-chain.pem into the folder. */
export async function startSigstore(folder) {
  // Installed apart, because it does not load beside the project's own copy of its ASN.1 library.
  execFileSync('npm', ['install', '--ignore-scripts', `--prefix=${folder}`, '@sigstore/mock@0.12.1']);
  const mock = createRequire(join(folder, 'package.json'))('@sigstore/mock');
  const { fulcioHandler, initializeCA, initializeCTLog, initializeTLog } = mock;
  const openssl = (line) => execFileSync('openssl', line.split(' '), { cwd: folder, stdio: 'pipe' });
  const issue = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 -config /dev/null';
  openssl(
    `${issue} -subj /CN=tsa-root -keyout tsa-root.key -out tsa-root.pem -addext basicConstraints=critical,CA:true -addext keyUsage=critical,keyCertSign`,
  );
  openssl(
    `${issue} -subj /CN=tsa -CA tsa-root.pem -CAkey tsa-root.key -keyout tsa.key -out tsa.pem -addext keyUsage=critical,digitalSignature -addext extendedKeyUsage=critical,timeStamping`,
  );

  const certify = async (publicKeyRequest, { authorization }) => {
    const credentials = { oidcIdentityToken: authorization.slice('Bearer '.length) };
    return (await fulcioHandler(authority).fn(JSON.stringify({ publicKeyRequest, credentials }))).response;
  };
  const routes = {
    '/api/v2/signingCert': async (body, headers) => [
      200,
      {},
      await certify(JSON.parse(body).publicKeyRequest, headers),
    ],
    async '/api/v1/signingCert'(body, headers) {
      const answer = await certify({ publicKey: { content: atob(JSON.parse(body).publicKey.content) } }, headers);
      const chain = JSON.parse(answer).signedCertificateEmbeddedSct.chain.certificates.join('');
      return [201, { 'content-type': 'application/pem-certificate-chain' }, chain];
    },
    async '/api/v1/log/entries'(body) {
      const [entry] = Object.values(await log.log(asStored(JSON.parse(body))));
      const etag = entry.verification.inclusionProof.rootHash;
      return [201, { etag }, JSON.stringify({ [etag]: entry })];
    },
    '/api/v1/timestamp'(body) {
      writeFiles(folder, { 'query.tsq': body });
      const reply = openssl('ts -reply -config tsa.cnf -queryfile query.tsq');
      return [201, { 'content-type': 'application/timestamp-reply' }, reply];
    },
  };
  const listening = await listen(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    const [status, headers, answer] = (await routes[request.url]?.(body, request.headers)) ?? [404];
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(answer);
  });

  const url = `http://${listening.host}`;
  const certificateLogKeys = newKeys();
  const logKeys = newKeys();
  const authority = await initializeCA(newKeys(), await initializeCTLog(certificateLogKeys));
  const log = await initializeTLog(url, logKeys);
  const read = (name) => readFileSync(join(folder, name), 'utf8');
  writeFiles(folder, {
    'fulcio.pem': new X509Certificate(authority.rootCertificate).toString(),
    'ctlog.pub': certificateLogKeys.publicKey.export({ type: 'spki', format: 'pem' }),
    'rekor.pub': logKeys.publicKey.export({ type: 'spki', format: 'pem' }),
    'tsa-chain.pem': read('tsa.pem') + read('tsa-root.pem'),
    'tsa.cnf':
      '[tsa]\ndefault_tsa=t\n[t]\nserial=tsa.serial\nsigner_cert=tsa.pem\nsigner_key=tsa.key\nsigner_digest=sha256\ndefault_policy=1.3.6.1.4.1.57264.2\ndigests=sha256,sha384,sha512\ness_cert_id_alg=sha256\n',
  });
  return { url, stop: listening.stop };
}
