// `failurePolicy: Ignore` excuses a registry's outage, and nothing that a requester can bring about.

import assert from 'node:assert/strict';
import { after, afterEach, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { BY_KEY, fixture, podWith, startSignedRegistry, verifyingFleet } from '../../support/images.ts';
import { clusterPolicy } from '../../support/kyverno.ts';
import { checks, kyvernoPolicy } from '../../support/native.ts';
import { listen } from '../../support/registry.ts';
import { reviewOf } from '../../support/reviews.ts';
import { loadVerifier } from './harness.ts';

const registry = await startSignedRegistry();
const { host, pinned, store, digest } = registry;
after(registry.stop);
afterEach(() => {
  registry.intercept = undefined;
});

const answer = (response, status, headers = {}) => Boolean(response.writeHead(status, headers).end());
const SOON = { queryStringParameters: { timeout: '2s' } };
const registries = [{ host, insecure: true }];
const publicKeys = fixture('good.pub');

const RULE = {
  verifyImages: [
    {
      imageReferences: ['*'],
      mutateDigest: false,
      attestors: [{ entries: [{ keys: { publicKeys, rekor: { ignoreTlog: true } } }] }],
    },
  ],
};
const IN_CEL = {
  ...kyvernoPolicy('signed', {
    failurePolicy: 'Ignore',
    validationActions: ['Deny'],
    matchImageReferences: [{ glob: '*' }],
    attestors: [{ name: 'key', cosign: { key: { data: publicKeys }, ctlog: { insecureIgnoreTlog: true } } }],
    validations: checks('images.containers.all(i, verifyImageSignatures(i, [attestors.key]) > 0)'),
  }),
  kind: 'ImageValidatingPolicy',
};
const IN_TYPESCRIPT = `import { defineValidation } from 'pratique';
export default defineValidation({
  name: 'signed',
  failurePolicy: 'Ignore',
  calls: ['signatures'],
  match: { apiGroups: [''], resources: ['pods'], operations: ['CREATE'] },
  async validate({ object }, { images }) {
    for (const { image } of object.spec.containers) {
      const trust = { signers: [{ key: ${JSON.stringify(publicKeys)} }], transparencyLog: false };
      if (!(await images.verify(image, trust)).verified) return [{ message: 'it is not signed' }];
    }
  },
});`;

const LENIENT = { ...BY_KEY, failurePolicy: 'Ignore' };
const VERIFIERS = {
  'verify-images': await loadVerifier(verifyingFleet(registry, LENIENT)),
  verifyImages: await loadVerifier(
    { registries },
    { 'p.yaml': clusterPolicy('signed', RULE, { failurePolicy: 'Ignore' }) },
  ),
  ImageValidatingPolicy: await loadVerifier({ registries }, { 'p.yaml': IN_CEL }),
  TypeScript: await loadVerifier({ registries }, { 'p.ts': IN_TYPESCRIPT }),
};

for (const [name, { judge, refusalOf }] of Object.entries(VERIFIERS)) {
  describe(`${name} under Ignore`, () => {
    test("GHCR's 303 for the referrers API is no outage, and is not followed", async (t) => {
      const elsewhere = await listen((_, response) => answer(response, 404));
      t.after(elsewhere.stop);
      registry.intercept = ({ url }, response) =>
        url.includes('/referrers/') && answer(response, 303, { location: `http://${elsewhere.host}${url}` });
      assert.doesNotMatch(await judge(pinned('legacy-unsigned')), /^allowed|could not ask/);
      assert.equal(await judge(pinned('legacy-signed')), 'allowed');
      assert.equal(elsewhere.connections, 0);
    });

    test('49 slow signed images carry no unsigned one past the deadline', async () => {
      const copies = Array.from({ length: 49 }, (_, index) => `copy-${index}`);
      const tag = `${digest('legacy-signed').replace(':', '-')}.sig`;
      for (const copy of copies) store.names[`${copy}/${tag}`] = store.names[`legacy-signed/${tag}`];
      registry.intercept = ({ url }) => url.includes('/copy-') && sleep(400);
      const images = [...copies.map((copy) => `${host}/${copy}@${digest('legacy-signed')}`), pinned('bundle-unsigned')];
      assert.notEqual(await refusalOf(reviewOf(podWith(...images)), SOON), 'allowed');
    });

    test('a repository that may not be read, is throttled or redirects astray is refused', async () => {
      for (const [status, headers] of [[401], [403], [429], [307, { location: 'ftp://127.0.0.1/' }]] as const) {
        registry.intercept = ({ url }, response) =>
          url.includes('/bundle-unsigned/') && answer(response, status, headers);
        assert.match(await judge(pinned('bundle-unsigned')), /could not ask the registry/, String(status));
      }
    });

    test('an image on a host that is not listed, or with a tag that is not there, is refused', async () => {
      assert.notEqual(await judge(registry.tagged('bundle-signed', 'v9')), 'allowed');
      if (name !== 'verify-images') assert.notEqual(await judge('unlisted.invalid/app:1'), 'allowed');
    });

    test('a registry that fails or is silent for everyone is excused', async () => {
      registry.intercept = (_, response) => answer(response, 507);
      assert.equal(await judge(pinned('bundle-unsigned')), 'allowed');
      registry.intercept = () => true;
      assert.equal(await refusalOf(reviewOf(podWith(pinned('bundle-unsigned'))), SOON), 'allowed');
    });
  });
}

test('a login that the registry no longer takes is an outage, and one repository that it may not read is none', async () => {
  const fleet = verifyingFleet(registry, LENIENT, { credentials: { file: 'login' } });
  const { judge } = await loadVerifier(fleet, {}, { login: 'robot:secret' });
  const challenge = { 'www-authenticate': 'Basic realm="registry"' };
  registry.intercept = (_, response) => answer(response, 401, challenge);
  assert.equal(await judge(pinned('bundle-unsigned')), 'allowed');
  registry.intercept = ({ url, headers }, response) =>
    (url !== '/v2/' || !headers.authorization) && answer(response, 401, challenge);
  assert.match(await judge(pinned('bundle-unsigned')), /HTTP 401/);
});
