// A timestamp authority of the test's own gives a signature from the fixtures any time.

import 'reflect-metadata';
import assert from 'node:assert/strict';
import { createHash, KeyObject, sign, webcrypto } from 'node:crypto';
import { test } from 'node:test';
import * as x509 from '@peculiar/x509';
import { readSigned } from '../../../lib/images/forms.ts';
import { examine } from '../../../lib/images/genuine.ts';
import { fixture } from '../../support/images.ts';
import { Store } from '../../support/registry.ts';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest();

function der(tag, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const { length } = body;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

const sequence = (...parts) => der(0x30, ...parts);
const oid = (hex) => der(6, Buffer.from(hex, 'hex'));
const ONE = der(2, [1]);
const SHA256 = sequence(oid('608648016503040201'));
const TST_INFO = oid('2a864886f70d0109100104');

async function timestampAuthority() {
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const newKeys = () => webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const rootKeys = await newKeys();
  const keys = await newKeys();
  const issue = (subject, publicKey, extensions) =>
    x509.X509CertificateGenerator.create({
      serialNumber: '01',
      subject,
      issuer: 'CN=root',
      publicKey,
      signingKey: rootKeys.privateKey,
      signingAlgorithm: algorithm,
      notBefore: new Date('2020-01-01'),
      notAfter: new Date('2049-01-01'),
      extensions,
    });
  const leaf = await issue('CN=tsa', keys.publicKey, [
    new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.timeStamping], true),
  ]);
  const root = await issue('CN=root', rootKeys.publicKey, [
    new x509.BasicConstraintsExtension(true, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
  ]);
  const certificates = [leaf, root].map((each) => ({ rawBytes: each.toString('base64') }));
  return {
    entry: { uri: 'tsa', certChain: { certificates }, validFor: { start: '2020-01-01T00:00:00Z' } },
    /** An answer as in RFC 3161. */
    stamp(signature, time) {
      const when = der(0x18, time.toISOString().replace(/[-:T]|\.\d+/g, ''));
      const info = sequence(ONE, oid('2a03'), sequence(SHA256, der(4, sha256(signature))), ONE, when);
      const attribute = sequence(oid('2a864886f70d010904'), der(0x31, der(4, sha256(info))));
      const signer = sequence(
        ONE,
        sequence(leaf.issuerName.toArrayBuffer(), ONE),
        SHA256,
        der(0xa0, attribute),
        sequence(oid('2a8648ce3d040302')),
        der(4, sign('sha256', der(0x31, attribute), KeyObject.from(keys.privateKey))),
      );
      const data = sequence(
        der(2, [3]),
        der(0x31, SHA256),
        sequence(TST_INFO, der(0xa0, der(4, info))),
        der(0x31, signer),
      );
      const token = sequence(oid('2a864886f70d010702'), der(0xa0, data));
      return { signedTimestamp: sequence(sequence(der(2, [0])), token).toString('base64') };
    },
  };
}

test("a trusted authority's time outside the certificate's validity refuses a signature that the log vouches for", async () => {
  const store = new Store(JSON.parse(fixture('with-referrers.generated.json')));
  const tag = `${store.names['legacy-keyless/v1'].replace(':', '-')}.sig`;
  const [{ mediaType, annotations, digest }] = store.manifest('legacy-keyless', tag).layers;
  const signed = readSigned(mediaType, annotations, Buffer.from(store.contents[digest]));
  const { notAfter } = new x509.X509Certificate(signed.certificate.toString('base64'));
  const trusted = await timestampAuthority();
  const trustedRoot = { ...JSON.parse(fixture('trusted-root.generated.json')), timestampAuthorities: [trusted.entry] };
  const isGenuine = (authority, minutes, more = {}) => {
    const timestamps = [authority.stamp(signed.signature, new Date(notAfter.getTime() + minutes * 60_000))];
    return 'genuine' in examine({ ...signed, timestamps, ...more }, { trustedRoot, transparencyLog: false });
  };
  assert.equal(isGenuine(trusted, -1, { tlogEntries: [] }), true);
  assert.equal(isGenuine(trusted, -1), true);
  assert.equal(isGenuine(trusted, 1), false);
  assert.equal(isGenuine(await timestampAuthority(), 1), true, "a stranger's timestamp counts for nothing");
});
