// Writes test/fixtures/images: what real cosign leaves in a registry, with the referrers API and without.
// The signatures carry their time, so they never expire. Needs openssl on PATH. cosign stays on loopback.

import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cosignIn, WITHOUT_LOG } from '../test/support/cosign.ts';
import { FIXTURES, IDENTITY, ISSUER } from '../test/support/images.ts';
import { startRegistry } from '../test/support/registry.ts';
import { scratch, writeFiles } from '../test/support/scratch.ts';
import { installTools } from '../test/support/tools.ts';
import { startSigstore } from './local-sigstore.ts';

assert.deepEqual(['images', 'cosign2'].flatMap(installTools), []);

const folder = scratch({
  'slsaprovenance1.json': JSON.stringify({
    buildDefinition: { buildType: 'https://ci.test/build/v1', externalParameters: { ref: 'main' } },
    runDetails: { builder: { id: 'https://ci.test/builder' } },
  }),
  'cyclonedx.json': JSON.stringify({
    bomFormat: 'CycloneDX',
    specVersion: '1.5',
    components: [{ type: 'library', name: 'left-pad', version: '1.3.0' }],
  }),
});
const cosign = cosignIn(folder);
const cosign2 = cosignIn(folder, 'cosign2');
const { url, stop } = await startSigstore(folder);

const OTHER_KEYS = { rsa: ['rsa', { modulusLength: 2048 }], p384: ['ec', { namedCurve: 'P-384' }] };
for (const name of ['good', 'other']) await cosign('generate-key-pair', '--output-key-prefix', name);
for (const [name, [type, options]] of Object.entries(OTHER_KEYS)) {
  writeFiles(folder, { plain: generateKeyPairSync(type, options).privateKey.export({ type: 'pkcs8', format: 'pem' }) });
  await cosign('import-key-pair', '--key', 'plain', '--output-key-prefix', name);
}

const SINCE = 'start-time=2020-01-01T00:00:00Z';
const TSA = `${url}/api/v1/timestamp`;
await cosign(
  ['trusted-root', 'create', '--out=trusted-root.json'],
  `--fulcio=url=${url},certificate-chain=fulcio.pem,${SINCE}`,
  `--rekor=url=${url},public-key=rekor.pub,${SINCE}`,
  `--ctfe=url=${url},public-key=ctlog.pub,${SINCE}`,
  `--tsa=url=${TSA},certificate-chain=tsa-chain.pem,${SINCE}`,
);
const service = (name, at = url) => `--${name}=url=${at},api-version=1,${SINCE},operator=test`;
const services = [service('fulcio'), service('oidc-provider'), service('tsa', TSA), '--tsa-config=ANY'];
await cosign('signing-config', 'create', '--out=timestamped.json', services);
await cosign('signing-config', 'create', '--out=logged.json', services, service('rekor'), '--rekor-config=ANY');

const encoded = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
const as = (sub) => `--identity-token=${encoded({ alg: 'RS256' })}.${encoded({ iss: ISSUER, sub })}.c2ln`;
const predicate = (type) => [`--type=${type}`, `--predicate=${type}.json`];
const GOOD = '--key=good.key';
const OTHER = '--key=other.key';
const SLSA = predicate('slsaprovenance1');
const SBOM = predicate('cyclonedx');
const ONLINE = ['--yes', '--oidc-disable-ambient-providers', '--trusted-root=trusted-root.json'];
const OLD_WAY = [
  '--use-signing-config=false',
  '--new-bundle-format=false',
  `--fulcio-url=${url}`,
  `--rekor-url=${url}`,
];

/** The flags for signing with no services, with the log, and with a timestamp in its place. */
const FORMS = {
  legacy: {
    offline: [...WITHOUT_LOG, '--new-bundle-format=false'],
    logged: [...ONLINE, ...OLD_WAY],
    timestamped: [...ONLINE, ...OLD_WAY, '--tlog-upload=false', `--timestamp-server-url=${TSA}`],
  },
  bundle: {
    offline: WITHOUT_LOG,
    logged: [...ONLINE, '--signing-config=logged.json'],
    timestamped: [...ONLINE, '--signing-config=timestamped.json'],
  },
};

async function fill({ host, store }) {
  /** Makes an image, and runs each command on it. */
  const make = async (name, commands, { digest } = store.putImage(name), program = cosign) => {
    for (const command of commands) await program(...command, `${host}/${name}@${digest}`);
  };
  for (const [form, { offline, logged, timestamped }] of Object.entries(FORMS)) {
    const [sign, attest] = ['sign', 'attest'].map((verb) => (...flags) => [verb, offline, ...flags]);
    const images = {
      unsigned: [],
      signed: [sign(GOOD, '-a', 'env=prod')],
      'wrong-key': [sign(OTHER)],
      'two-keys': [sign(OTHER), sign(GOOD)],
      rsa: [sign('--key=rsa.key')],
      p384: [sign('--key=p384.key')],
      attested: [sign(GOOD), attest(GOOD, SLSA), attest(GOOD, SBOM)],
      'sbom-only': [attest(GOOD, SBOM), attest(OTHER, SLSA)],
      keyless: [
        ['sign', logged, as(IDENTITY)],
        ['attest', logged, as(IDENTITY), SLSA],
      ],
      'keyless-stranger': [['sign', logged, as(`${IDENTITY}-evil`)]],
      'key-logged': [['sign', logged, GOOD]],
      'keyless-tsa': [['sign', timestamped, as(IDENTITY)]],
    };
    for (const [name, commands] of Object.entries(images)) await make(`${form}-${name}`, commands);
    await make(`${form}-index`, [sign(GOOD)], store.putIndex(`${form}-index`));
    await make(`${form}-recursive`, [sign(GOOD, '--recursive')], store.putIndex(`${form}-recursive`));
    store.putIndex(`${form}-child-only`);
    await make(`${form}-child-only`, [sign(GOOD)], store.putImage(`${form}-child-only`, 'amd64'));
  }
  const { legacy, bundle } = FORMS;
  await make('legacy-referrer', [['sign', legacy.offline, '--registry-referrers-mode=oci-1-1', GOOD]]);
  await make('legacy-intoto', [
    ['sign', legacy.logged, as(IDENTITY)],
    ['attest', legacy.logged, as(IDENTITY), SLSA, '--rekor-entry-type=intoto'],
  ]);
  await make('legacy-beside-stranger', [
    ['sign', legacy.offline, GOOD],
    ['sign', bundle.offline, OTHER],
  ]);
  const byKey = ['--yes', '--tlog-upload=false', GOOD];
  const commands = [
    ['sign', byKey],
    ['attest', byKey, SLSA],
  ];
  await make('cosign2-signed', commands, undefined, cosign2);
}

for (const [name, referrers] of Object.entries({ 'with-referrers': true, 'without-referrers': false })) {
  const registry = await startRegistry({ referrers });
  await fill(registry);
  registry.stop();
  writeFileSync(join(FIXTURES, `${name}.generated.json`), `${JSON.stringify(registry.store, null, 1)}\n`);
}
for (const name of ['good', 'other', ...Object.keys(OTHER_KEYS)]) {
  copyFileSync(join(folder, `${name}.pub`), join(FIXTURES, `${name}.pub`));
}
writeFileSync(join(FIXTURES, 'trusted-root.generated.json'), readFileSync(join(folder, 'trusted-root.json')));
stop();
