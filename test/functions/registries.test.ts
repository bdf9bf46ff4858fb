// ECR's tokens and KMS's public keys, from moto. Its ECR serves no images, so that half is shown with a stand-in alone.

import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { callAws, ownAccess } from '../../functions/aws.ts';
import { ecrLogin } from '../../functions/registries.ts';
import { loadVerifier } from '../lib/images/harness.ts';
import { BY_KEY, startSignedRegistry, verifyingFleet } from '../support/images.ts';
import { startMoto } from '../support/moto.ts';
import { MANIFEST } from '../support/registry.ts';
import { needs } from '../support/tools.ts';

describe('AWS', needs('moto_server'), () => {
  const { signal } = new AbortController();
  const kms = (action, input): Promise<any> =>
    callAws({ service: 'kms', action, ...ownAccess(undefined, action) }, `TrentService.${action}`, input, signal);
  let moto, registry;
  before(async () => {
    [moto, registry] = await Promise.all([startMoto(), startSignedRegistry()]);
    delete process.env.AWS_SESSION_TOKEN;
    Object.assign(process.env, moto.env);
  });
  after(() => Promise.all([moto?.stop(), registry?.stop()]));

  test("ECR gives a login for the function's role", async () => {
    assert.deepEqual(await ecrLogin('eu-west-1')(signal), { username: 'AWS', password: '123456789012-auth-token' });
  });

  test('a signature by a key in KMS verifies, and a key that cannot be read hides no other signer', async () => {
    const { KeyId, Arn } = (await kms('CreateKey', { KeySpec: 'ECC_NIST_P256', KeyUsage: 'SIGN_VERIFY' })).KeyMetadata;
    const { store, digest, pinned } = registry;
    const image = { 'docker-manifest-digest': digest('legacy-unsigned') };
    const payload = JSON.stringify({ critical: { image, type: 'cosign container image signature' } });
    const { Signature } = await kms('Sign', {
      KeyId,
      Message: btoa(payload),
      MessageType: 'RAW',
      SigningAlgorithm: 'ECDSA_SHA_256',
    });
    const annotations = { 'dev.cosignproject.cosign/signature': Signature };
    const layers = [store.put(payload, 'application/vnd.dev.cosign.simplesigning.v1+json', { annotations })];
    store.putManifest(
      'legacy-unsigned',
      { mediaType: MANIFEST, layers },
      `${digest('legacy-unsigned').replace(':', '-')}.sig`,
    );
    const load = (...signers) => loadVerifier(verifyingFleet(registry, { ...BY_KEY, signers }));

    const known = await load({ kms: `awskms:///${Arn}` });
    assert.equal(await known.judge(pinned('legacy-unsigned')), 'allowed');
    assert.match(await known.judge(pinned('legacy-signed')), /is signed by someone else/);
    const missing = await load({ kms: 'alias/missing' }, ...BY_KEY.signers);
    assert.equal(await missing.judge(pinned('legacy-signed')), 'allowed');
    assert.match(await missing.judge(pinned('legacy-unsigned')), /was not verified: .*key could not be read from KMS/);
  });
});
