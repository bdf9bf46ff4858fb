// The relay's certificates and the secret in its paths all follow from the cluster's bearer token. So every machine that has
// the token writes the same objects, and there is nothing else to store, share or lose.

import 'reflect-metadata';
import { createPrivateKey, createPublicKey, hkdfSync, type KeyObject, webcrypto } from 'node:crypto';
import { p256 } from '@noble/curves/nist.js';
import * as x509 from '@peculiar/x509';

export interface RelayCredentials {
  /** These three in PEM. */
  ca: string;
  cert: string;
  key: string;
  pathSecret: string;
}

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const VALID_FROM = new Date('2026-01-01');
/** The certificate can be renewed up to then without a change to the webhook configurations. */
const AUTHORITY_EXPIRES = new Date('2100-01-01');

export async function relayCredentials(token: string, host: string, expires: Date): Promise<RelayCredentials> {
  const derive = (purpose: string, bytes: number): Buffer =>
    Buffer.from(hkdfSync('sha256', token, 'pratique relay', purpose, bytes));
  const authority = p256.keygen(derive('authority', 48)).secretKey;
  const own = p256.keygen(derive('server', 48)).secretKey;
  const issuer = `CN=Pratique relay CA ${derive('name', 4).toString('hex')}`;
  // Node's own signatures are random. These follow RFC 6979, and so are the same each time.
  const sign = async (_: unknown, __: unknown, data: ArrayBuffer): Promise<ArrayBuffer> =>
    Uint8Array.from(p256.sign(new Uint8Array(data), authority)).buffer;
  const signer = { subtle: { sign } } as unknown as webcrypto.Crypto;
  const signingKey = await webcrypto.subtle.importKey(
    'jwk',
    keyOf(authority).export({ format: 'jwk' }),
    ALGORITHM,
    false,
    ['sign'],
  );
  const issue = async (
    serialNumber: string,
    subject: string,
    secretKey: Uint8Array,
    notAfter: Date,
    extensions: x509.Extension[],
  ): Promise<string> => {
    const publicKey = createPublicKey(keyOf(secretKey)).export({ type: 'spki', format: 'der' });
    const settings = {
      serialNumber,
      subject,
      issuer,
      publicKey,
      signingKey,
      notBefore: VALID_FROM,
      notAfter,
      extensions,
    };
    return `${(await x509.X509CertificateGenerator.create({ ...settings, signingAlgorithm: ALGORITHM }, signer)).toString('pem')}\n`;
  };
  return {
    ca: await issue('01', issuer, authority, AUTHORITY_EXPIRES, [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ]),
    cert: await issue(`1${expires.getTime().toString(16)}`, 'CN=Pratique relay', own, expires, [
      new x509.SubjectAlternativeNameExtension([{ type: 'dns', value: host }]),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
    ]),
    key: keyOf(own).export({ type: 'pkcs8', format: 'pem' }).toString(),
    pathSecret: `relay-${derive('path', 24).toString('hex')}`,
  };
}

function keyOf(secretKey: Uint8Array): KeyObject {
  const point = Buffer.from(p256.getPublicKey(secretKey, false));
  const [d, x, y] = [Buffer.from(secretKey), point.subarray(1, 33), point.subarray(33)].map((part) =>
    part.toString('base64url'),
  );
  return createPrivateKey({ format: 'jwk', key: { kty: 'EC', crv: 'P-256', d, x, y } });
}
