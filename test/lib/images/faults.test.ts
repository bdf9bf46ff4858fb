// Ten kinds of fault that other verifiers have shipped. The seventh and eighth are in registries.test.ts.

import assert from 'node:assert/strict';
import { after, beforeEach, describe, test } from 'node:test';
import {
  BY_KEY,
  IDENTITY,
  ISSUER,
  KEYLESS,
  podWith,
  SBOM,
  SLSA,
  startSignedRegistry,
  verifyingFleet,
} from '../../support/images.ts';
import { MANIFEST, Store } from '../../support/registry.ts';
import { pod, reviewOf } from '../../support/reviews.ts';
import { loadVerifier } from './harness.ts';

const registry = await startSignedRegistry();
const { store, host, pinned, tagged, digest } = registry;
const original = new Store(store);
after(registry.stop);
beforeEach(() => {
  Object.assign(store, new Store(original));
  registry.intercept = undefined;
  registry.requests.length = 0;
});

const load = (params: object = BY_KEY, sections = {}) =>
  loadVerifier({ ...verifyingFleet(registry, params), ...sections });
const tagOf = (name, ending) => `${digest(name).replace(':', '-')}${ending}`;
const legacyLayer = (name, ending = '.sig') => store.manifest(name, tagOf(name, ending)).layers[0];
const bundleLayers = (name) =>
  store.referrers(name, digest(name)).map((one) => store.manifest(name, one.digest).layers[0]);
const putLegacy = (name, layers, ending = '.sig') =>
  store.putManifest(name, { schemaVersion: 2, mediaType: MANIFEST, layers }, tagOf(name, ending));
const update = (oldObject, object, more = {}) => reviewOf(object, { operation: 'UPDATE', oldObject, ...more });
const SOON = { queryStringParameters: { timeout: '4s' } };

/** With a registry that each test leaves as it found it, only refusals may be asked of this one. */
const byKey = await load();
const keyless = await load({ ...KEYLESS, attestations: [] });

describe("1. another image's signature does not pass", () => {
  test('copied in either form', async () => {
    putLegacy('legacy-unsigned', [legacyLayer('legacy-signed')]);
    store.attach('bundle-unsigned', digest('bundle-unsigned'), bundleLayers('bundle-signed'));
    for (const name of ['legacy-unsigned', 'bundle-unsigned']) {
      assert.match(
        await byKey.judge(pinned(name)),
        /is not signed \(something attached to it was signed for another image/,
      );
    }
  });

  test('with its digest rewritten', async () => {
    const layer = legacyLayer('legacy-signed');
    const payload = store.contents[layer.digest].replace(digest('legacy-signed'), digest('legacy-unsigned'));
    putLegacy('legacy-unsigned', [store.put(payload, layer.mediaType, { annotations: layer.annotations })]);
    assert.match(await byKey.judge(pinned('legacy-unsigned')), /is signed by someone else/);
  });

  test("nor does another signature's log entry", async () => {
    const layer = legacyLayer('legacy-signed');
    const entry = legacyLayer('legacy-key-logged').annotations['dev.sigstore.cosign/bundle'];
    putLegacy('legacy-signed', [
      { ...layer, annotations: { ...layer.annotations, 'dev.sigstore.cosign/bundle': entry } },
    ]);
    const logged = await load({ signers: BY_KEY.signers, trustedRootFile: 'root.json' });
    assert.match(
      await logged.judge(pinned('legacy-signed')),
      /has a log entry that the trusted root does not vouch for/,
    );
  });

  test("nor an attestation with another's log entry of the old kind, or with its time changed", async () => {
    const BUNDLE = 'dev.sigstore.cosign/bundle';
    const attested = await load({ ...KEYLESS, attestations: [{ type: SLSA }] });
    const [own, other] = ['legacy-intoto', 'legacy-keyless'].map((name) => legacyLayer(name, '.att'));
    const entry = JSON.parse(own.annotations[BUNDLE]);
    putLegacy(
      'legacy-keyless',
      [{ ...other, annotations: { ...other.annotations, [BUNDLE]: JSON.stringify(entry) } }],
      '.att',
    );
    entry.Payload.integratedTime++;
    putLegacy(
      'legacy-intoto',
      [{ ...own, annotations: { ...own.annotations, [BUNDLE]: JSON.stringify(entry) } }],
      '.att',
    );
    for (const name of ['legacy-keyless', 'legacy-intoto']) {
      assert.match(await attested.judge(pinned(name)), /has an attestation of type \S+ that does not count/);
    }
  });

  test('nor content that is not what its digest says', async () => {
    const layer = legacyLayer('legacy-signed');
    const claimed = store.put('x'.repeat(layer.size), layer.mediaType, { annotations: layer.annotations });
    store.contents[claimed.digest] = store.contents[layer.digest];
    putLegacy('legacy-signed', [claimed]);
    assert.match(await byKey.judge(pinned('legacy-signed')), /is not signed \(the registry is not to be believed/);
  });
});

describe('2. a tag cannot move between the check and the pull', () => {
  test('the mutation pins it, once, after a mirror wherever that is listed', async () => {
    const fleet = verifyingFleet(registry);
    const mirror = { name: 'registry-mirror', params: { mirrors: { 'quay.io/acme': host } } };
    const { mutate } = await loadVerifier({ ...fleet, policies: [...fleet.policies, mirror] });
    const { patch } = await mutate(
      reviewOf(podWith('quay.io/acme/bundle-signed:v1', tagged('bundle-signed'), 'nginx:1')),
    );
    assert.deepEqual(
      patch.map(({ path, value }) => [path, value]),
      [0, 1].map((index) => [`/spec/containers/${index}/image`, pinned('bundle-signed')]),
    );
    assert.deepEqual(
      registry.requests.map(({ method }) => method),
      ['HEAD'],
    );
    assert.equal((await mutate(reviewOf(podWith(pinned('bundle-signed'))))).patch, undefined);
  });

  test('the digest is what is verified, whatever tag stands beside it', async () => {
    const unsigned = store.putImage('bundle-signed', 'v2').digest;
    assert.match(await byKey.judge(`${tagged('bundle-signed')}@${unsigned}`), /is not signed/);
  });

  test('a bare tag is refused, unless the mutation could not have been applied', async () => {
    const review = reviewOf(podWith(tagged('legacy-two-keys')));
    assert.match(await byKey.refusalOf(review), /is not pinned to a digest/);
    assert.equal((await byKey.post('/validate/test/s1.older', review)).response.allowed, true);
    const audited = await load(BY_KEY, { clusters: [{ name: 'test', enforcement: 'audit' }] });
    assert.equal((await audited.validate(review)).response.auditAnnotations, undefined);
    const unsigned = await audited.validate(reviewOf(podWith(tagged('legacy-unsigned'))));
    assert.match(unsigned.response.auditAnnotations.findings, /verify-images=violation/);
  });

  test('a missing tag and an image id are refused in their own words', async () => {
    assert.match(await byKey.judge(tagged('bundle-signed', 'v9')), /the registry has no such tag/);
    assert.match(await byKey.judge(digest('bundle-unsigned')), /is not of the form registry\/repository:tag/);
  });
});

describe('3. the cache answers only its own question', () => {
  test('a verified digest costs no call, and a moved tag is seen at once', async () => {
    const { judge, mutate } = await load();
    const pin = async () => (await mutate(reviewOf(podWith(tagged('bundle-signed'))))).patch[0].value;
    assert.equal(await judge(await pin()), 'allowed');
    registry.requests.length = 0;
    assert.equal(await judge(pinned('bundle-signed')), 'allowed');
    assert.equal(registry.requests.length, 0);
    store.names['bundle-signed/v1'] = store.putImage('bundle-signed', 'v2').digest;
    assert.match(await judge(await pin()), /is not signed/);
  });

  test('the same digest in another repository is another image', async () => {
    const { judge } = await load();
    assert.equal(await judge(pinned('bundle-signed')), 'allowed');
    assert.match(await judge(`${host}/elsewhere@${digest('bundle-signed')}`), /is not signed/);
  });

  test('an image passes as soon as it has what it lacked', async () => {
    const { judge } = await load({ ...BY_KEY, attestations: [{ type: SLSA }] });
    const name = `legacy-attested/${tagOf('legacy-attested', '.att')}`;
    delete store.names[name];
    assert.match(await judge(pinned('legacy-attested')), /has no attestation/);
    store.names[name] = original.names[name];
    assert.equal(await judge(pinned('legacy-attested')), 'allowed');
  });

  test('a deleted signature stops counting within five minutes', async (t) => {
    const { judge } = await load();
    assert.equal(await judge(pinned('legacy-signed')), 'allowed');
    putLegacy('legacy-signed', []);
    t.mock.timers.enable({ apis: ['Date'], now: Date.now() + 5 * 60_000 });
    assert.match(await judge(pinned('legacy-signed')), /is not signed/);
  });
});

test('4. the type of an attestation is the signed one, whatever the manifest says', async () => {
  const { judge } = await load({ ...BY_KEY, attestations: [{ type: SLSA }] });
  const { layers } = store.manifest('legacy-attested', tagOf('legacy-attested', '.att'));
  const sbom = layers.find(({ annotations }) => annotations.predicateType === SBOM);
  putLegacy('legacy-attested', [{ ...sbom, annotations: { ...sbom.annotations, predicateType: SLSA } }], '.att');
  assert.match(await judge(pinned('legacy-attested')), /has no attestation of type/);
  // Nor is it a signature for being kept where signatures are.
  putLegacy('legacy-attested', [sbom]);
  assert.match(await judge(pinned('legacy-attested')), /an attestation, which is not a signature/);
});

describe('5. the identity is checked', () => {
  test("the signer's certificate beside a stranger's signature is worth nothing", async () => {
    const CERTIFICATE = 'dev.sigstore.cosign/certificate';
    const layer = legacyLayer('legacy-keyless-stranger');
    const certificate = legacyLayer('legacy-keyless').annotations[CERTIFICATE];
    putLegacy('legacy-keyless-stranger', [
      { ...layer, annotations: { ...layer.annotations, [CERTIFICATE]: certificate } },
    ]);
    assert.match(await keyless.judge(pinned('legacy-keyless-stranger')), /has a signature that does not count/);
  });

  test('the build refuses a signer that would let anyone in', async () => {
    for (const [signer, cause] of [
      [{ identity: IDENTITY }, /an identity needs one of issuer/],
      [{ issuer: ISSUER }, /a signer has exactly one of/],
      [{}, /a signer has exactly one of/],
      [{ subject: IDENTITY, issuer: ISSUER }, /unknown key "subject"/],
      [{ identityRegExp: 'a)|(.*', issuer: ISSUER }, /invalid regular expression/],
    ] as const) {
      await assert.rejects(load({ signers: [signer] }), cause);
    }
  });
});

describe('6. no image field is missed', () => {
  const places = (image) => ({
    'spec.initContainers[0].image': { initContainers: [{ name: 'init', image }] },
    'spec.ephemeralContainers[0].image': { ephemeralContainers: [{ name: 'debug', image }] },
    'spec.volumes[0].image.reference': { volumes: [{ name: 'data', image: { reference: image } }] },
  });
  const reviewWith = (spec) =>
    spec.ephemeralContainers
      ? update(pod(), pod('web', { spec }), { subResource: 'ephemeralcontainers' })
      : reviewOf(pod('web', { spec }));

  test('each is pinned and verified', async () => {
    for (const [field, spec] of Object.entries(places(tagged('bundle-unsigned')))) {
      assert.equal((await byKey.mutate(reviewWith(spec))).patch[0].value, pinned('bundle-unsigned'));
      assert.ok((await byKey.refusalOf(reviewWith(spec))).includes(`${field}: `));
    }
  });

  test('another spelling of the host is the same registry', async () => {
    assert.match(await byKey.judge(pinned('bundle-unsigned').replace(':', ':00')), /is not signed/);
  });
});

describe('9. time is not wasted, and an outage is not a missing signature', () => {
  const failing = (name, status) => (request, response) =>
    request.url.includes(`/${name}/`) && Boolean(response.writeHead(status).end());

  test('images are read side by side, and equal ones once', async () => {
    const { judge } = await load();
    const names = ['legacy-signed', 'legacy-two-keys', 'legacy-index'];
    const isAsked = (name) => registry.requests.some(({ url }) => url.includes(`/${name}/`));
    let release;
    const allAsked = new Promise((resolve) => {
      release = resolve;
    });
    registry.intercept = () => (names.every(isAsked) ? release() : allAsked);
    assert.equal(await judge(...[...names, ...names].map((name) => pinned(name))), 'allowed');
    const urls = registry.requests.map(({ url }) => url);
    assert.deepEqual(urls, [...new Set(urls)]);
  });

  test("only an outage follows the cluster's failurePolicy, and it excuses no other image", async () => {
    registry.intercept = failing('bundle-attested', 507);
    const down = pinned('bundle-attested');
    assert.match(await byKey.judge(down), /was not verified: could not ask the registry: it answered HTTP 507/);
    const lenient = await load(BY_KEY, { clusters: [{ name: 'test', enforcement: 'deny', failurePolicy: 'Ignore' }] });
    const { response, log } = await lenient.validate(reviewOf(podWith(down)));
    assert.deepEqual([response.allowed, log.PolicyErrors], [true, 1]);
    assert.match(await lenient.judge(down, pinned('bundle-unsigned')), /is not signed/);
    assert.match(await lenient.judge(down, pinned('bundle-wrong-key')), /someone else/);
    assert.match(await lenient.judge(tagged('bundle-signed', 'v9')), /no such tag/);
    const many = Array.from({ length: 51 }, (_, index) => tagged('bundle-attested', `v${index}`));
    assert.match(await lenient.judge(...many), /at most 50 different images/);
  });

  test('an image whose registry hangs hides no unsigned one', async () => {
    registry.intercept = ({ url }) => url.includes('/bundle-attested/');
    const lenient = await load({ ...BY_KEY, failurePolicy: 'Ignore' });
    const review = reviewOf(podWith(pinned('bundle-attested'), pinned('bundle-unsigned')));
    assert.match(await lenient.refusalOf(review, SOON), /is not signed/);
  });

  test('an update checks only the images that it brings', async () => {
    const old = podWith(tagged('bundle-unsigned'), 'nginx:1');
    const relabelled = update(old, {
      ...podWith(tagged('bundle-unsigned'), 'nginx:2'),
      metadata: { labels: { a: 'b' } },
    });
    assert.equal((await byKey.mutate(relabelled)).patch, undefined);
    assert.equal(await byKey.refusalOf(relabelled), 'allowed');
    assert.equal(registry.requests.length, 0);
    assert.match(await byKey.refusalOf(update(old, podWith(pinned('bundle-unsigned'), 'nginx:1'))), /is not signed/);
    const debugged = {
      ...old,
      spec: { ...old.spec, ephemeralContainers: [{ name: 'debug', image: tagged('bundle-unsigned') }] },
    };
    assert.match(await byKey.refusalOf(update(old, debugged, { subResource: 'ephemeralcontainers' })), /is not signed/);
  });
});

describe('10. a good signature is found', () => {
  test("beside a stranger's junk, and while another place fails", async () => {
    const [{ mediaType }] = bundleLayers('bundle-signed');
    const junk = [
      store.put('not JSON', mediaType),
      store.put(
        { dsseEnvelope: { payloadType: 'application/vnd.in-toto+json', payload: 7, signatures: [null] } },
        mediaType,
      ),
      { mediaType, digest: `sha256:${'0'.repeat(64)}`, size: 10 },
      { mediaType, digest: '../../other', size: 10 },
      { ...store.put('{}', mediaType), size: 1e12 },
      ...Array.from({ length: 110 }, (_, index) => store.put({ index }, mediaType)),
    ];
    const { judge } = await load();
    for (const layer of junk) store.attach('legacy-signed', digest('legacy-signed'), [layer]);
    for (const layer of junk.slice(0, 5)) store.attach('bundle-signed', digest('bundle-signed'), [layer]);
    assert.equal(await judge(pinned('legacy-signed'), pinned('bundle-signed')), 'allowed');
    registry.intercept = ({ url }, response) => url.includes('/referrers/') && Boolean(response.writeHead(403).end());
    assert.equal(await judge(pinned('legacy-index')), 'allowed');
    assert.match(await judge(pinned('bundle-index')), /could not ask the registry/);
  });

  test('on a later page of referrers', async () => {
    registry.intercept = ({ url }, response) =>
      /\/referrers\/[^?]+$/.test(url) &&
      Boolean(response.writeHead(200, { link: `<${url}?page=2>; rel="next"` }).end('{"manifests":[]}'));
    assert.equal(await (await load()).judge(pinned('bundle-signed')), 'allowed');
  });

  test('in a repository of its own', async () => {
    const tag = tagOf('legacy-signed', '.sig');
    store.names[`signatures/${tag}`] = store.names[`legacy-signed/${tag}`];
    putLegacy('legacy-signed', []);
    assert.equal(
      await (await load({ ...BY_KEY, repository: `${host}/signatures` })).judge(pinned('legacy-signed')),
      'allowed',
    );
  });

  test("an index is pinned to its own digest, and not to one platform's", async () => {
    assert.equal(
      (await byKey.mutate(reviewOf(podWith(tagged('bundle-index'))))).patch[0].value,
      pinned('bundle-index'),
    );
  });
});
